// The bins at the far edges of a binned scan hold fewer frames than the others.
import { type Pair, shapeOfRegion } from "../../core/geometry.ts";
import type { View } from "../../dataset/view.ts";

/** For each position, what brings a partial bin at the scan's far edges up to a whole one. Undefined if there is none. */
export function partialBinWeights({ region, scanBin, scanShape }: View): Float64Array | undefined {
  const lastWeights = shapeOfRegion(region).map((length) => Math.min(scanBin, length) / (((length - 1) % scanBin) + 1));
  if (lastWeights.every((weight) => weight === 1)) return undefined;
  const [rows, cols]: Pair = scanShape;
  return Float64Array.from(
    { length: rows * cols },
    (_, at) => (at >= (rows - 1) * cols ? lastWeights[0] : 1) * (at % cols === cols - 1 ? lastWeights[1] : 1),
  );
}
