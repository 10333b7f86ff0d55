// The detector's share of a ring's variance. At a low dose it must be known far better than the detector was measured,
// and at a high one a glass's speckle passes for noise. So it is fitted to the rings, with that measurement as a guide:
// noise grows as the level, and the specimen's variance as its square.
import { LeastSquares } from "../../core/linear-algebra.ts";
import { clamp, dot } from "../../core/maths.ts";
import { type DetectorModel, isKnown, unsharedNoise } from "../../instrument/detector/model.ts";

export interface RingLevel {
  /** Less the dark level that is known. */
  readonly level: number;
  readonly variance: number;
  /** The variance's standard error. */
  readonly error: number;
}

/** A pixel's variance is `read + shot * (level - pedestal)`. */
export type RingNoise = Record<"read" | "shot" | "pedestal" | "readError" | "shotError", number>;

/** How much the specimen's fluctuation usually differs from one ring to another. */
const FLUCTUATION_SPREAD = 0.15;
/** As shares: how far the measured shot noise may be off, if its units are known and if not. */
const SHOT_ERRORS = { known: 0.15, unknown: 2 };
/** In standard errors. A ring that varies more than this above the fit holds spots, and counts less. */
const OUTLYING = 2;
const ROUNDS = 4;
const FEWEST_RINGS = 9;

/** The level at which the dimmest third of the rings would have read noise alone. */
function pedestalOf(rings: readonly RingLevel[], read: number): number {
  const dimmest = rings.toSorted((a, b) => a.level - b.level).slice(0, rings.length / 3);
  const line = new LeastSquares(2);
  for (const { level, variance } of dimmest) line.add([1, level - dimmest[0].level], variance, 1 / variance ** 2);
  const [atDimmest = 0, slope = 0] = line.solve() ?? [];
  return slope > 0 ? clamp(dimmest[0].level - (atDimmest - read) / slope, 0, Math.max(0, dimmest[0].level)) : 0;
}

/** `isRecorded` says that the frames are whole numbers, and so from a camera even if no noise was seen. */
export function ringNoiseOf(rings: readonly RingLevel[], detector: DetectorModel, isRecorded: boolean): RingNoise {
  const { kind, dark, readNoise, unitsPerElectron } = detector;
  const model = {
    read: readNoise.value ** 2,
    shot: detector.noiseUnits * unsharedNoise(detector),
    pedestal: 0,
    readError: 0,
    shotError: 0,
  };
  if (kind === "counting" || (kind === "noiseless" && !isRecorded) || rings.length < FEWEST_RINGS) return model;
  const quietest = Math.min(...rings.map(({ variance }) => variance));
  const pedestal = dark || isKnown(detector.pedestal) ? 0 : pedestalOf(rings, Math.min(model.read, quietest));
  const shotError = model.shot * SHOT_ERRORS[isKnown(unitsPerElectron) ? "known" : "unknown"];
  if (!(shotError > 0)) return { ...model, pedestal };
  let fitted: number[] | undefined;
  let errors: number[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const fit = new LeastSquares(3);
    fit.add([0, 1, 0], model.shot, 1 / shotError ** 2);
    for (const { level, variance, error } of rings) {
      const terms = [1, level - pedestal, (level - pedestal) ** 2];
      const spread = Math.hypot(error, FLUCTUATION_SPREAD * terms[2]);
      const excess =
        (variance - (fitted ? dot(fitted, terms) : Math.min(variance, dot([model.read, model.shot], terms)))) / spread;
      fit.add(terms, variance, 1 / (spread * Math.max(1, excess / OUTLYING)) ** 2);
    }
    fitted = fit.solve();
    errors = fit.variances()?.map(Math.sqrt) ?? [];
  }
  if (!fitted) return model;
  const shot = clamp(fitted[1], 0, model.shot * (1 + 2 * SHOT_ERRORS.known));
  return { read: Math.min(fitted[0], quietest), shot, pedestal, readError: errors[0], shotError: errors[1] };
}
