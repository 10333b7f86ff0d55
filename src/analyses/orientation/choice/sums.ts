// A grain's other patterns. Summed, they show the faint outer spots that tell an orientation from its twin, and that
// one pattern leaves in the noise.

import { type Control, Stages } from "../../../core/control.ts";
import { StemkitError } from "../../../core/errors.ts";
import { forEachIndex } from "../../../core/garbage.ts";
import { type Dataset, viewOf } from "../../../dataset/dataset.ts";
import { findDisks } from "../../disks/disks.ts";
import type { DisksOptions } from "../../disks/options.ts";
import { Matcher } from "../matcher.ts";
import { type Optics, Spots } from "../spots.ts";
import { believed, type Lenders, type Verdicts } from "./verdicts.ts";

/** Squares of this many positions a side are summed, which shows spots that are a third as bright. */
const SUMMED_SIDE = 3;

/** They cost another reading of the scan, so they are made only if this share of its crystal is not reliable. */
const UNSURE_SHARE = 0.1;

export function needsSums({ scanShape, positions }: Dataset, directions: Uint8Array, verdictAt: Verdicts): boolean {
  if (positions || Math.max(...scanShape) <= SUMMED_SIDE) return false;
  let unsure = 0;
  forEachIndex(directions.length, (position) => {
    const verdict = directions[position] > 0 && verdictAt(position);
    if (verdict !== false && !verdict?.isReliable && !verdict?.second) unsure++;
  });
  return unsure > UNSURE_SHARE * directions.filter(Boolean).length;
}

/** Along one axis: a position's own square, and the next one if the position lies at its edge. */
function squaresAbout(at: number, squares: number): number[] {
  const near = [at - 1, at, at + 1].map((each) => Math.floor(each / SUMMED_SIDE));
  return [...new Set(near)].filter((square) => square >= 0 && square < squares);
}

/** Undefined if the sums show no disks. `heldBytes` of the budget are in use. */
export async function lendersOf(
  dataset: Dataset,
  matcher: Matcher,
  optics: Optics,
  options: DisksOptions,
  control: Control,
  heldBytes: number,
): Promise<Lenders | undefined> {
  using summed = dataset.select({ scanBin: SUMMED_SIDE * viewOf(dataset).scanBin });
  const search = { ...options, vacuum: undefined };
  const found = await findDisks(summed, search, new Stages({ signal: control.signal }), heldBytes).catch((error) => {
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
    const [down, across] = [
      squaresAbout(Math.floor(position / cols), shape[0]),
      squaresAbout(position % cols, shape[1]),
    ];
    return down.flatMap((row) => across.flatMap((col) => [believed(answersAt(row * shape[1] + col)).rivals]));
  };
}
