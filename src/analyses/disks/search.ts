// Finds the disks of one frame. A binned copy says cheaply where disks may be, and only there is the frame itself
// correlated, with a filter that sees nothing but a disk's edges. native/cpu/works/disks.cpp is the tuned version.
import { defineWork, type FrameFunction } from "../../compute/frame-work.ts";
import type { Pair } from "../../core/geometry.ts";
import { coarseSearch } from "./coarse.ts";
import { searchOnDevice } from "./on-device.ts";
import { Padded, withStandIns } from "./pixels.ts";
import { diskNear, keptApart, type Responses } from "./refine.ts";
import { reachOf, type Search } from "./rules.ts";

function plainSearch(search: Search, shape: Pair): FrameFunction {
  const placesIn = coarseSearch(search, shape);
  const image = new Padded(shape, reachOf(search.edge) + 2);
  const responseTo = (filter: ArrayLike<number>): Responses["edge"] => {
    const taps = image.tapsOf(filter);
    return (row, col) => image.response(taps, row, col);
  };
  const edge = responseTo(search.edge);
  const heights = new Float64Array(image.values.length);
  const responses: Responses = {
    edge(row, col) {
      heights[image.at(row, col)] ||= edge(row, col);
      return heights[image.at(row, col)];
    },
    level: responseTo(new Float64Array(search.edge).map((weight) => weight * weight)),
    shadeDown: responseTo(search.shadeDown),
    shadeAcross: responseTo(search.shadeAcross),
    counts: responseTo(search.counts),
  };
  return (frame) => {
    const filled = withStandIns(frame, search.standIns);
    image.set(filled);
    heights.fill(0);
    const found = placesIn(filled).flatMap((place) => diskNear(place, responses, search, shape));
    return keptApart(found, search.apartPx);
  };
}

export const diskSearch = defineWork("disks", "float32", plainSearch, searchOnDevice);
