// The resolution, by Fourier ring correlation of two reconstructions that each have half of the positions.
// Dealing out a frame's values would not do: a detector's blur and read noise would be the same in both halves.
import { type NdArray, ndArray } from "../../../core/arrays.ts";
import { type Control, partOf } from "../../../core/control.ts";
import { windowed } from "../../../core/display/spectrum.ts";
import { type Fourier, toComplex } from "../../../core/fft.ts";
import { frequencyIndex, type Pair } from "../../../core/geometry.ts";
import { clamp } from "../../../core/maths.ts";
import type { Counts } from "../measured/counts.ts";
import { iterate } from "../solve/iterate.ts";
import type { Problem } from "../solve/problem.ts";
import { type Estimate, Solver } from "../solve/solver.ts";
import { finish } from "./finish.ts";

export interface RingCorrelation {
  /** For each ring: its frequency in 1/angstrom, the correlation, and the half-bit threshold. */
  readonly frc: NdArray<"float64">;
  /** The period of the last ring before the correlation falls below the threshold for good. Absent if the halves share nothing. */
  readonly resolutionAngstrom?: number;
  /** Set if it never does: the pixel then limits the resolution, and not the dose. */
  readonly isAtPixelLimit: boolean;
}

/** A crystal has signal in some rings only. This many in a row must fall short. */
const RINGS_TO_FAIL = 3;
/** Noise alone takes one ring past the threshold in about one run of twenty. */
const LEAST_RINGS = 2;

export const NO_RESOLUTION =
  "The two halves of the scan have no detail in common, so the phase may be only noise, and it has no resolution. Record more electrons, or a larger or finer scan.";

export function ringCorrelation(
  images: readonly ArrayLike<number>[],
  shape: Pair,
  pixelAngstrom: number,
  { fft2 }: Fourier,
): RingCorrelation {
  const [a, b] = images.map((image) => fft2(toComplex(windowed(image, shape)), shape));
  const rings = clamp(Math.floor(Math.min(...shape) / 4), 1, 100);
  const sums = Array.from({ length: rings }, () => ({ cross: 0, first: 0, second: 0, count: 0 }));
  for (let at = 0; at < a.length; at += 2) {
    const down = frequencyIndex(Math.floor(at / 2 / shape[1]), shape[0]) / shape[0];
    const ring =
      sums[Math.floor(2 * rings * Math.hypot(down, frequencyIndex((at / 2) % shape[1], shape[1]) / shape[1]))];
    if (!ring) continue;
    ring.cross += a[at] * b[at] + a[at + 1] * b[at + 1];
    ring.first += a[at] ** 2 + a[at + 1] ** 2;
    ring.second += b[at] ** 2 + b[at + 1] ** 2;
    ring.count++;
  }
  const table = sums.map(({ cross, first, second, count }, ring) => {
    // Van Heel and Schatz, 2005. Opposite frequencies are one value, and the window ties each to about three more.
    const root = Math.sqrt(Math.max(1, count / 2 / 3.8));
    const threshold = (0.2071 + 1.9102 / root) / (1.2071 + 0.9102 / root);
    return [(ring + 0.5) / (2 * rings * pixelAngstrom), cross / (Math.sqrt(first * second) || 1), threshold];
  });
  const passes = table.map(([, correlation, threshold]) => correlation > threshold);
  let last = passes.indexOf(true);
  for (let ring = last + 1; last >= 0 && ring < rings && ring - last <= RINGS_TO_FAIL; ring++)
    if (passes[ring]) last = ring;
  const isResolved = passes.slice(0, last + 1).filter(Boolean).length >= LEAST_RINGS;
  return {
    frc: ndArray("float64", [rings, 3], Float64Array.from(table.flat())),
    resolutionAngstrom: isResolved ? (2 * rings * pixelAngstrom) / (last + 1) : undefined,
    isAtPixelLimit: last === rings - 1,
  };
}

/** The halves are a chessboard's two colours. They share the whole run's probe and positions, and each starts from vacuum. */
export async function measureResolution(
  whole: Problem,
  estimate: Estimate,
  passes: number,
  readCounts: (isTaken: (position: number) => boolean, control: Control) => Promise<Counts>,
  control: Control,
): Promise<RingCorrelation> {
  const { request, layout, field } = whole;
  const [, cols] = field.view.scanShape;
  const problem = {
    ...whole,
    isDistortionSettled: true,
    request: { ...request, fixedProbe: true, fixedPositions: true },
  };
  const first = { ...estimate, logObject: new Float32Array(estimate.logObject.length) };
  const phases: NdArray<"float32">[] = [];
  for (const half of [0, 1]) {
    const isTaken = (position: number): boolean => (Math.floor(position / cols) + (position % cols)) % 2 === half;
    using counts = await readCounts(isTaken, { signal: control.signal });
    using solver = new Solver(problem, counts);
    await solver.begin(first, passes, control);
    await iterate(solver, partOf(control, half, 2));
    phases.push(finish(problem, await solver.estimate()).images.phase);
  }
  return ringCorrelation(
    phases.map(({ data }) => data),
    phases[0].shape as Pair,
    layout.pixelAngstrom,
    field.backend.fourier,
  );
}
