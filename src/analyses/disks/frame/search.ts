// Finds the disks of one frame. Each is first found as a blob, and then placed by what suits it: by the template's
// edges if they fit, and else by its middle. native/cpu/works/disks.cpp is the tuned version.
import { defineWork, type FrameFunction, type FrameWork } from "../../../compute/frame-work.ts";
import type { Pair } from "../../../core/geometry.ts";
import { Blobs, type Top } from "./blobs.ts";
import { madeReady } from "./pixels.ts";
import { keptApart, Placer } from "./place.ts";
import { FIXED, type Search } from "./rules.ts";

/** A disk that brighter ones touch makes no blob, but it has a rim. It is sought where two that touch point to a third. */
function withOutshone(
  disks: readonly number[][],
  placer: Placer,
  spread: number,
  { radiusPx, touchingRadii }: Search,
): number[][] {
  const isWithin = (disk: readonly number[], [row, col]: readonly number[], radii: number): boolean =>
    (disk[0] - row) ** 2 + (disk[1] - col) ** 2 < (radii * radiusPx) ** 2;
  const all = [...disks];
  const isClear = (place: readonly number[], radii: number): boolean =>
    !all.some((known) => isWithin(known, place, radii));
  /** At so many steps from one disk toward another. */
  function seek(one: number[], other: number[], steps: number, clearRadii: number): void {
    const next: Pair = [one[0] + steps * (other[0] - one[0]), one[1] + steps * (other[1] - one[1])];
    const disk = isClear(next, clearRadii) && placer.byRimAlone(next, spread);
    if (disk && isClear(disk, 1)) all.push(disk);
  }
  // Where every second disk is dim, the bright ones point only to each other.
  const brightest = disks.reduce((a, b) => (b[2] > a[2] ? b : a), disks[0]);
  if (disks.some((disk) => disk !== brightest && isWithin(disk, brightest, 2 * FIXED.roomRadii)))
    for (const disk of disks)
      if (isWithin(disk, brightest, FIXED.straddlingRadii)) seek(brightest, disk, 0.5, FIXED.roomRadii);
  for (const [i, one] of all.entries()) {
    for (const other of all.slice(0, i)) {
      if (!isWithin(one, other, touchingRadii) || isWithin(one, other, FIXED.sameRadii)) continue;
      seek(one, other, 2, 1);
      seek(other, one, 2, 1);
    }
  }
  return all.length > disks.length ? all.sort((a, b) => a[0] - b[0]) : all;
}

/** Row, column, intensity and error of each disk. The blobs are those of the frame, which has been made ready. */
export function disksAmong(blobs: Blobs, frame: Float64Array, placer: Placer, search: Search): number[] {
  function diskAt(top: Top): number[] {
    const byRim = search.hasRim && blobs.shoulderOf(top) < search.mostShoulder && placer.byEdge(top);
    if (byRim) return byRim;
    const middle = blobs.middleOf(top);
    if (!middle || placer.isSpike(top, middle)) return [];
    return (!search.hasRim && placer.byEdge(top)) || placer.byMiddle(top, middle);
  }
  placer.set(frame);
  const tops = blobs.tops(search);
  const disks = tops.map(diskAt).filter(({ length }) => length > 0);
  const spread = tops.reduce((most, top) => Math.max(most, top.spread), 0);
  const all = search.hasRim ? withOutshone(disks, placer, spread, search) : disks;
  return keptApart(all.flat(), Math.max(2, search.radiusPx));
}

function plainSearch(search: Search, shape: Pair): FrameFunction {
  const blobs = new Blobs(search, shape);
  const placer = new Placer(search, shape);
  return (frame) => {
    const ready = madeReady(frame, search);
    return disksAmong(blobs.score(ready), ready, placer, search);
  };
}

export function diskSearch(search: Search): FrameWork {
  return defineWork("disks", "float32", plainSearch)({ ...search, ...FIXED });
}
