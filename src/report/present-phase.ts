// How ptychography and parallax are shown.
import { type NdArray, ndArray } from "../base/arrays.ts";
import { fft2, toComplex } from "../base/fft.ts";
import type { Pair } from "../base/geometry.ts";
import { mean } from "../base/maths.ts";
import { formatLength, formatNumber } from "../base/text.ts";
import { ABERRATION_KINDS, type Values } from "../optics/aberrations.ts";
import type { ParallaxResult } from "../parallax/parallax.ts";
import type { SsbResult } from "../ssb/ssb.ts";
import {
  detectorScale,
  type Fact,
  type Panel,
  type PixelScale,
  type Presentation,
  patternPanel,
  rotationFact,
  scanScale,
  shapeFacts,
} from "./presentation.ts";

function aberrationFacts(values: Values): Fact[] {
  return ABERRATION_KINDS.filter(({ size }) => values[size] !== undefined).map(({ size, angle }) => ({
    label: size,
    value: formatLength(10 * (values[size] ?? 0), "nm"),
    note: angle ? `${angle} ${formatNumber(values[angle] ?? 0)} rad` : size === "C10" ? "minus the defocus" : undefined,
  }));
}

/** The magnitude of an image's spectrum under a Hann window, with frequency 0 in the middle. */
function spectrumPanel(image: NdArray<"float32" | "float64">, { size }: PixelScale): Panel {
  const [rows, cols] = image.shape;
  const centre = mean(image.data);
  const [down, across] = [rows, cols].map((length) =>
    Float64Array.from({ length }, (_, at) => Math.sin((Math.PI * (at + 0.5)) / length) ** 2),
  );
  const windowed = new Float64Array(image.data);
  for (let at = 0; at < windowed.length; at++)
    windowed[at] = (windowed[at] - centre) * down[Math.floor(at / cols)] * across[at % cols];
  const spectrum = fft2(toComplex(windowed), [rows, cols]);
  const magnitudes = new Float32Array(rows * cols);
  for (let at = 0; at < magnitudes.length; at++) {
    const centred = ((Math.floor(at / cols) + (rows >> 1)) % rows) * cols + (((at % cols) + (cols >> 1)) % cols);
    magnitudes[centred] = Math.sqrt(spectrum[2 * at] * spectrum[2 * at] + spectrum[2 * at + 1] * spectrum[2 * at + 1]);
  }
  const pixel: Pair = [1 / (rows * size[0]), 1 / (cols * size[1])];
  const array = ndArray("float32", image.shape, magnitudes);
  return {
    name: "fft",
    array,
    title: "Its FFT",
    note: "log scale",
    scale: { size: pixel, unit: "1/Å" },
    palette: "heat",
    log: true,
    large: true,
  };
}

export function presentSsb(result: SsbResult): Presentation {
  const { arrays, results, parameters } = result;
  const { aberrations, rotationDeg, transposed, depthNm, tiltMrad, varianceLoss, fit, disk, upsample } = results;
  const scale = scanScale(result, upsample);
  const fromDpc = !fit && !("rotation" in (parameters.given as object));
  const origin = fit?.polarity
    ? `180° choice: ${fit.polarity.confidence} confidence`
    : fromDpc
      ? "from DPC"
      : fit?.free.includes("rotation")
        ? "fitted"
        : "given";
  const facts = [...shapeFacts(result), ...aberrationFacts(aberrations), rotationFact(rotationDeg, transposed, origin)];
  if (depthNm > 0)
    facts.push({
      label: "Depth",
      value: `${formatNumber(depthNm)} nm`,
      note: `tilt ${tiltMrad.map((lean) => lean.toFixed(1)).join(", ")} mrad`,
    });
  if (fit) facts.push({ label: "Agreement", value: `${formatNumber(fit.agreementGain)} ×`, note: "that of noise" });
  if (varianceLoss !== undefined) facts.push({ label: "Variance loss", value: formatNumber(varianceLoss, 4) });
  const phase: Panel = {
    name: "phase",
    array: arrays.phase,
    title: "Phase",
    note: upsample > 1 ? `upsampled ${upsample} ×` : undefined,
    scale,
    unit: "rad",
    large: true,
  };
  return {
    title: "Single-sideband ptychography",
    facts,
    panels: [phase, spectrumPanel(arrays.phase, scale), patternPanel(result, arrays.mean_dp, disk, true)],
  };
}

export function presentParallax(result: ParallaxResult): Presentation {
  const { arrays, results } = result;
  const { aberrations, rotationDeg, transposed, polarity, residualAngstrom, disk, upsample } = results;
  const scale = scanScale(result, upsample);
  const shiftPanel = (axis: number, direction: string): Panel => ({
    name: `shift_${axis === 0 ? "row" : "col"}`,
    array: ndArray(
      "float64",
      arrays.mean_dp.shape,
      arrays.shifts.data.filter((_, at) => at % 2 === axis),
    ),
    title: `Shift, ${direction}`,
    scale: detectorScale(result, disk.radiusPx),
    palette: "diverging",
    unit: "Å",
  });
  return {
    title: "Parallax",
    facts: [
      ...shapeFacts(result),
      ...aberrationFacts(aberrations),
      rotationFact(rotationDeg, transposed, polarity ? `180° choice: ${polarity.confidence} confidence` : "given"),
      { label: "Fit of the shifts", value: formatLength(residualAngstrom), note: "median miss" },
    ],
    panels: [
      { name: "image", array: arrays.image, title: "Aligned bright field", scale, unit: "counts", large: true },
      spectrumPanel(arrays.image, scale),
      patternPanel(result, arrays.mean_dp, disk, true),
      shiftPanel(0, "down"),
      shiftPanel(1, "across"),
    ],
  };
}
