// Which of the arrays in a file is the scan.
import { StemkitError } from "../core/errors.ts";
import { formatShape } from "../core/geometry.ts";
import { NotAnAcquisition } from "./access.ts";
import { isPattern, scanAxesOf } from "./axes.ts";

/** An array that may hold frames. */
export interface Candidate {
  /** As `--dataset` takes it. */
  readonly path: string;
  readonly shape: readonly number[];
}

const LISTED = 8;

/** A stack that is not of real numbers is kept, so that its error says so. */
export function mayHoldFrames(shape: readonly number[], isReal: boolean): boolean {
  return shape.length >= 3 || (isReal && isPattern(shape));
}

export function holdsNoFrames(file: string): NotAnAcquisition {
  return new NotAnAcquisition(file, "it holds no pattern, and no stack of them");
}

function listOf(candidates: readonly Candidate[]): string {
  const stacksFirst = candidates.toSorted((a, b) => Number(isPattern(a.shape)) - Number(isPattern(b.shape)));
  const listed = stacksFirst.slice(0, LISTED).map(({ path, shape }) => `${path} (${formatShape(shape)})`);
  return `${listed.join(", ")}${candidates.length > LISTED ? ", ..." : ""}`;
}

export function noSuchDataset(file: string, path: string, candidates: readonly Candidate[]): StemkitError {
  const nextStep = candidates.length > 0 ? `It has ${listOf(candidates)}` : "Check the file";
  return new StemkitError("not-found", `it has no dataset ${path}`, { file, nextStep });
}

/** HyperSpy, EMD and NeXus call their signal `data`, and may keep other images among its metadata. */
function onlyPattern<Each extends Candidate>(file: string, patterns: readonly Each[]): Each | undefined {
  const signals = patterns.filter(({ path }) => path.endsWith("/data") && !/metadata\//.test(path));
  const best = signals.length > 0 ? signals : patterns;
  if (best.length <= 1) return best[0];
  const nextStep = `If one is a pattern, choose it with --dataset: ${listOf(best)}`;
  throw new NotAnAcquisition(file, `it holds ${best.length} images, and no stack of frames`, nextStep);
}

/**
 * A scan is preferred to a series, that to a mere stack of frames, and that to a single pattern. Two of the same kind
 * are for the user to choose from.
 */
export function bestCandidate<Each extends Candidate>(file: string, candidates: readonly Each[]): Each | undefined {
  if (candidates.every(({ shape }) => isPattern(shape))) return onlyPattern(file, candidates);
  const withAxes = (count: number): Each[] => candidates.filter(({ shape }) => scanAxesOf(shape).length === count);
  const best =
    [withAxes(2), withAxes(3), withAxes(1)].find((list) => list.length > 0) ??
    candidates.filter(({ shape }) => !isPattern(shape));
  if (best.length <= 1) return best[0];
  const nextStep = `Choose one with --dataset: ${listOf(best)}`;
  throw new StemkitError("ambiguous", `it holds ${best.length} datasets that could be the scan`, { file, nextStep });
}
