// Finds the disks of one frame. Each is first found as a blob, and then placed by what suits it: by the template's
// edges if they fit, and else by its middle. native/cpu/works/disks.cpp is the tuned version.
import { defineWork, type FrameFunction, type FrameWork } from "../../compute/frame-work.ts";
import type { Pair } from "../../core/geometry.ts";
import { Blobs, type Top } from "./blobs.ts";
import { madeReady } from "./pixels.ts";
import { keptApart, Placer } from "./place.ts";
import { FIXED, type Search } from "./rules.ts";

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
  return keptApart(blobs.tops(search).flatMap(diskAt), Math.max(2, search.radiusPx));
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
