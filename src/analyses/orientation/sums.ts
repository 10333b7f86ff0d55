// A grain's other patterns. Summed, they show the faint outer spots that tell an orientation from its twin, and that
// one pattern leaves in the noise.
import { type Control, Stages } from "../../core/control.ts";
import { StemkitError } from "../../core/errors.ts";
import type { Pair } from "../../core/geometry.ts";
import { type Dataset, viewOf } from "../../dataset/dataset.ts";
import { findDisks } from "../disks/disks.ts";
import type { DisksOptions } from "../disks/options.ts";
import { Matcher } from "./matcher.ts";
import { type Optics, Spots } from "./spots.ts";
import { believed, type Lenders, type Verdict, type Verdicts } from "./verdicts.ts";

/** Squares of this many positions a side are summed, which shows spots that are a third as bright. */
export const SUMMED_SIDE = 3;

/** They cost another reading of the scan, so they are made only if this share of its crystal is not reliable. */
const UNSURE_SHARE = 0.1;

export function needsSums({ scanShape, positions }: Dataset, directions: Uint8Array, verdictAt: Verdicts): boolean {
  if (positions || Math.max(...scanShape) < SUMMED_SIDE) return false;
  const diffracting = directions.filter(Boolean).length;
  const isUnsure = (verdict: Verdict | undefined): boolean => !verdict || (!verdict.isReliable && !verdict.second);
  return (
    directions.filter((count, position) => count > 0 && isUnsure(verdictAt(position))).length >
    UNSURE_SHARE * diffracting
  );
}

/** Undefined if the sums show no disks. */
export async function lendersOf(
  dataset: Dataset,
  matcher: Matcher,
  optics: Optics,
  options: DisksOptions,
  control: Control,
  side = SUMMED_SIDE,
): Promise<Lenders | undefined> {
  using summed = dataset.select({ scanBin: side * viewOf(dataset).scanBin });
  const search = { ...options, vacuum: undefined };
  const found = await findDisks(summed, search, new Stages({ signal: control.signal })).catch((error) => {
    if (!(error instanceof StemkitError && error.code === "no-signal")) throw error;
  });
  if (!found) return undefined;
  const ofSums = new Matcher(
    new Spots(found, matcher.spots.afterglows !== undefined),
    matcher.crystals,
    matcher.library,
    matcher.backend,
  );
  const shape = summed.scanShape;
  const answersAt = await ofSums.matchAll(optics, control);
  const cols = dataset.scanShape[1];
  return (position) => {
    // Its own square, and those next to it on the sides where it lies.
    const [down, across] = ([Math.floor(position / cols), position % cols] satisfies Pair).map((at, axis) =>
      [...new Set([0, -0.5, 0.5].map((shift) => Math.floor((at + 0.5) / side + shift * 1.01)))].filter(
        (square) => square >= 0 && square < shape[axis],
      ),
    );
    return down.flatMap((row) => across.flatMap((col) => [believed(answersAt(row * shape[1] + col)).rivals]));
  };
}
