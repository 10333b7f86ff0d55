// Each position's own G(r). The background and the transform are linear, so the whole scan's serve every position.
import { ndArray } from "../../core/arrays.ts";
import type { Pair } from "../../core/geometry.ts";
import { dot } from "../../core/maths.ts";
import { deviationAboutZero } from "../../core/robust.ts";
import type { Profile } from "./profile.ts";
import type { PdfArrays } from "./result.ts";
import type { Structure } from "./structure.ts";
import { applied, summitFrom } from "./transform.ts";

const STEP = 0.05;
const DISTANCES = Float64Array.from({ length: 201 }, (_, at) => at / 20);
export const BYTES_PER_PDF: number = 4 * (DISTANCES.length + 6);
/** Of the scan's mean scattering. A position with less is a hole. */
const LEAST_SHARE = 0.05;
/** In Å. A maximum further than this from the scan's belongs to another shell, or to noise. */
const REACH = 0.5;

export interface Gatherer<Gathered> {
  add(position: number, intensity: Float64Array): void;
  finish(): Gathered;
}

export function positionGatherer(whole: Profile, structure: Structure, scanShape: Pair): Gatherer<Partial<PdfArrays>> {
  const { q } = whole;
  const rows = structure.transformTo(DISTANCES);
  const columns = Array.from(q, (_, point) => applied(rows, structure.reduced(q.map((__, i) => Number(i === point)))));
  const operator = Array.from(DISTANCES, (_, at) => Float64Array.from(columns, (column) => column[at]));
  const total = dot(q, whole.intensity);
  const blank = (each = 1): Float32Array => new Float32Array(scanShape[0] * scanShape[1] * each).fill(Number.NaN);
  const [pdfs, shares] = [blank(DISTANCES.length), blank()];
  const maps = structure.peaks
    .slice(0, 2)
    .map(({ distanceAngstrom }) => ({ usual: distanceAngstrom, distances: blank() }));

  /** Noise falls as the root of the signal, and shows in how a position differs from the one before. */
  function errorsOf(distances: Float32Array): Float32Array {
    const steps = distances.map(
      (own, at) => (own - distances[at - 1]) / Math.sqrt(1 / shares[at] + 1 / shares[at - 1]),
    );
    const usual = deviationAboutZero(steps);
    return distances.map((own, at) => (Number.isNaN(own) ? Number.NaN : usual / Math.sqrt(shares[at])));
  }
  return {
    add(position, intensity) {
      const share = dot(q, intensity) / total;
      if (!(share > LEAST_SHARE)) return;
      shares[position] = share;
      const pdf = applied(operator, intensity).map((value) => value / share);
      pdfs.set(pdf, position * pdf.length);
      for (const { usual, distances } of maps) {
        const distance = STEP * summitFrom(pdf, Math.round(usual / STEP));
        if (Math.abs(distance - usual) < REACH) distances[position] = distance;
      }
    },
    finish: () => ({
      position_r_angstrom: ndArray("float64", [DISTANCES.length], DISTANCES.slice()),
      position_reduced_pdf: ndArray("float32", [...scanShape, DISTANCES.length], pdfs),
      ...Object.fromEntries(
        maps.flatMap(({ distances }, index) => [
          [`${["first", "second"][index]}_distance`, ndArray("float32", scanShape, distances)],
          [`${["first", "second"][index]}_distance_error`, ndArray("float32", scanShape, errorsOf(distances))],
        ]),
      ),
    }),
  };
}
