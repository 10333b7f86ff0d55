// The frames of a TIFF stack. Strips and tiles go to the back end as they are stored.
import { type Dtype, sizeOf } from "../../core/arrays.ts";
import type { Filter } from "../../core/blocks.ts";
import { StemkitError } from "../../core/errors.ts";
import { type ChunkIndex, chunkBlocks, chunkingOfGrid } from "../chunked.ts";
import { predictorParameter } from "../codecs/tiff.ts";
import { FrameGrid } from "../frame-grid.ts";
import type { FrameStore } from "../source.ts";
import type { PageKind } from "./pages.ts";

export type FrameKind = PageKind & { readonly dtype: Dtype };

export const UNCOMPRESSED = 1;
export const NO_PREDICTOR = 1;

type ByCode = Readonly<Record<number, readonly Filter["kind"][]>>;

const COMPRESSIONS: ByCode = {
  [UNCOMPRESSED]: [],
  5: ["lzw"],
  8: ["gzip"],
  32773: ["packbits"],
  32946: ["gzip"],
  50000: ["zstd"],
};
const PREDICTORS: ByCode = { [NO_PREDICTOR]: [], 2: ["differences"], 3: ["float-differences"] };

export function checkCompression(file: string, { compression, predictor }: PageKind): void {
  if (COMPRESSIONS[compression] && PREDICTORS[predictor]) return;
  const reason = `its TIFF compression (${compression}, with predictor ${predictor}) is not one that stemkit reads`;
  throw new StemkitError("unsupported", reason, { file, nextStep: "Save it uncompressed, or with deflate or LZW" });
}

/** `places` lists the tiles of each frame in turn. */
export function tiffStore(
  file: string,
  kind: FrameKind,
  frameCount: number,
  places: Pick<ChunkIndex, "offsets" | "sizes">,
): FrameStore {
  const { shape, tileShape, isPadded, dtype, bigEndian, predictor, compression } = kind;
  const grid = new FrameGrid([frameCount, ...shape], [1, ...tileShape], "frames");
  const parameter = predictorParameter(tileShape[1], bigEndian);
  const filters: Filter[] = PREDICTORS[predictor].map((kind) => ({ kind, parameter }));
  const index = { ...places, skipped: new Uint32Array(places.sizes.length) };
  const lastRows = isPadded ? 0 : shape[0] % tileShape[0];
  if (lastRows > 0) {
    const [strips] = grid.tiles;
    index.skipped.fill(1 << filters.length);
    for (let last = strips - 1; last < index.skipped.length; last += strips) index.skipped[last] = 0;
    filters.push({ kind: "short-strip", parameter: lastRows * shape[1] * sizeOf(dtype) });
  }
  filters.push(...COMPRESSIONS[compression].map((kind) => ({ kind, parameter: 0 })));
  const encoding = { dtype, bigEndian, filters };
  return {
    frameCount,
    detectorShape: shape,
    dtype,
    chunking: () => chunkingOfGrid(grid, encoding, () => index.sizes),
    blocks: (request) => chunkBlocks(file, grid, encoding, index, request),
  };
}
