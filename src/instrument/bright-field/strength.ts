// Whether a specimen is too strong for a direct method. Those take the disk's contrast to be in proportion to the
// phase, which cannot hold once the contrast is a good part of the disk's own brightness, at any defocus.
import { toFloat64 } from "../../core/arrays.ts";
import type { Control } from "../../core/control.ts";
import { area } from "../../core/geometry.ts";
import { dot, mean, sum } from "../../core/maths.ts";
import { leastReading } from "../../dataset/reading.ts";
import { readPositions } from "../../dataset/stream.ts";
import type { BrightField } from "./field.ts";

const FRAMES = 24;
/** Of the disk's radius. Nearer to the rim, descan would pass for contrast. */
const INNER = 0.8;
/** Pixels this far apart share most of a crystal's fringes, and hardly any noise. */
const APART_PX = 2;
/** Root mean square. Simulated crystals pass it at 3 to 5 nm, where their direct phase no longer has the columns' shapes. */
const MOST_CONTRAST = 0.32;
/** At low dose, noise alone can give such a contrast. It must be this many of its standard errors. */
const LEAST_ERRORS = 3.5;

/** One doubt, or none. */
export async function strengthDoubts(field: BrightField, control: Control): Promise<string[]> {
  const { view, backend, pixels, frequencies, aperture, signalPattern, detector } = field;
  const inner = new Set(
    pixels.filter(
      (pixel, i) =>
        signalPattern[pixel] > 0 && Math.hypot(frequencies[2 * i], frequencies[2 * i + 1]) < INNER * aperture.radius,
    ),
  );
  const firsts = [...inner].filter((pixel) => inner.has(pixel + APART_PX));
  const total = area(view.scanShape);
  if (total < FRAMES || firsts.length === 0) return [];
  const positions = Int32Array.from({ length: FRAMES }, (_, i) =>
    Math.floor(((i + ((0.618034 * i) % 1)) * total) / FRAMES),
  );
  // The budget may be spent on the spectra by now.
  const frames = toFloat64(await readPositions(view, { ...backend, reading: leastReading(view) }, positions, control));
  const covariances = Array.from(positions, (_, frame) => {
    const [own, next] = [0, APART_PX].map((step) =>
      Float64Array.from(firsts, (first) => {
        const pixel = first + step;
        return (
          (frames[frame * signalPattern.length + pixel] - (detector.dark?.[pixel] ?? 0)) / signalPattern[pixel] || 0
        );
      }),
    );
    return dot(own, next) / firsts.length - mean(own) * mean(next);
  });
  const variance = mean(covariances);
  const error = Math.sqrt(sum(covariances.map((each) => (each - variance) ** 2))) / FRAMES;
  if (!(variance > Math.max(MOST_CONTRAST ** 2, LEAST_ERRORS * error))) return [];
  return [
    `The specimen is too thick or heavy for this method: the disk varies by ${Math.round(100 * Math.sqrt(variance))}% of its brightness, so columns can come out as rings or pits, and the phase is too weak. Use ptycho, which finds the thickness.`,
  ];
}
