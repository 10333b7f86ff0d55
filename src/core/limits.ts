// Sizes past which input is refused before anything large is allocated. docs/formats.md states them.
import { StemkitError } from "./errors.ts";

export const LIMITS = {
  frames: 2 ** 26,
  detectorSide: 16_384,
  detectorPixels: 2 ** 26,
  chunkBytes: 2 ** 30,
  shards: 2 ** 20,
  linkDepth: 16,
  groupDepth: 32,
  hdf5Objects: 100_000,
  tags: 2 ** 22,
  headerBytes: 2 ** 22,
  /** Of all the JSON of an acquisition. A Zarr store's root may repeat all that is below it. */
  jsonBytes: 2 ** 24,
  /** Far less than would overflow the stack of code that walks it. */
  jsonDepth: 256,
  /** In JSON or as DM tags. Each may take 100 bytes or more once it is parsed. */
  metadataValues: 2 ** 20,
  /** Bun's typed arrays stop at 4 GiB. */
  arrayBytes: 2 ** 32 - 8,
} as const;

export function checkLimit(what: string, value: number, limit: number, file?: string): void {
  if (value <= limit) return;
  const reason = `${what} is ${value.toLocaleString("en")}, and the limit is ${limit.toLocaleString("en")}`;
  throw new StemkitError("limit", reason, { file, nextStep: file && "Check that the file is not damaged" });
}
