// A folder with a numbered file for each frame. Each file is opened by its own format, as a single pattern.
import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import type { FrameBlock } from "../../core/blocks.ts";
import { pause } from "../../core/control.ts";
import { readFailure, StemkitError } from "../../core/errors.ts";
import { area, formatShape } from "../../core/geometry.ts";
import { checkLimit, LIMITS } from "../../core/limits.ts";
import { type Access, NotAnAcquisition } from "../access.ts";
import { noSuchDataset } from "../candidates.ts";
import { type Chunking, type FrameRequest, type FrameStore, knownShape, type Source } from "../source.ts";
import { BLOCK_CHUNKS, chunkingOf, costliestChunking } from "../stores.ts";
import { frameOrderOf, type NumberedFiles, numberedFilesAmong } from "./frame-names.ts";

/** A file's name, its identity and its store. */
const HELD_BYTES_PER_FILE = 2048;

/** The largest first. */
function setsOfFiles(folder: string, dataset: string | undefined): NumberedFiles[] {
  let all: NumberedFiles[];
  try {
    all = numberedFilesAmong(readdirSync(folder));
  } catch (error) {
    throw readFailure(folder, error);
  }
  if (all.length === 0) {
    const reason = "this is not a file, nor a folder with a numbered TIFF, DM, MRC or .npy file for each frame";
    throw new NotAnAcquisition(folder, reason);
  }
  const chosen = all.filter(({ template }) => template.includes(dataset ?? ""));
  if (chosen.length > 0) return chosen;
  const candidates = all.map(({ template, names }) => ({ path: template, shape: [names.length] }));
  throw noSuchDataset(folder, dataset ?? "", candidates);
}

/** Chunks that the back end reads itself go to it together, whichever files they lie in. */
function joinBlocks(blocks: readonly FrameBlock[]): FrameBlock {
  return {
    ...blocks[0],
    files: blocks.map(({ file }) => file),
    offsets: Float64Array.from(blocks, ({ offsets }) => offsets[0]),
    sizes: Uint32Array.from(blocks, ({ sizes }) => sizes[0]),
    skipped: Uint32Array.from(blocks, ({ skipped }) => skipped[0]),
    frames: new Int32Array(blocks.length),
    targets: Int32Array.from(blocks, ({ targets }) => targets[0]),
  };
}

function storeOfFiles(stores: readonly FrameStore[]): FrameStore {
  async function* blocks(request: FrameRequest): AsyncGenerator<FrameBlock> {
    let waiting: FrameBlock[] = [];
    let waitingEncoding = "";
    for (const [i, frame] of request.frames.entries()) {
      const own = { ...request, frames: Int32Array.of(0), targets: Int32Array.of(request.targets[i]) };
      for await (const block of stores[frame].blocks(own)) {
        const encoding = block.bytes || block.tiling ? "" : JSON.stringify(block.encoding);
        if (waiting.length > 0 && (encoding !== waitingEncoding || waiting.length === BLOCK_CHUNKS)) {
          yield joinBlocks(waiting);
          waiting = [];
        }
        waitingEncoding = encoding;
        if (encoding) waiting.push(block);
        else yield block;
      }
    }
    if (waiting.length > 0) yield joinBlocks(waiting);
  }
  const costliest = costliestChunking(stores);
  let heldBytes: number | undefined;
  function chunking(): Chunking {
    // One file is read at a time.
    heldBytes ??= stores.reduce((most, store) => Math.max(most, chunkingOf(store).heldBytes), 0);
    return { ...costliest(), heldBytes: heldBytes + HELD_BYTES_PER_FILE * stores.length };
  }
  const { detectorShape, dtype } = stores[0];
  return { frameCount: stores.length, detectorShape, dtype, chunking, blocks };
}

const kindOf = ({ detectorShape, dtype }: FrameStore): string => `${formatShape(detectorShape)} ${dtype}`;

/** By name, each file's pattern or why it has none. All are looked at, since any one may be a whole acquisition. */
async function patternsIn(
  folder: string,
  names: readonly string[],
  openFile: (path: string) => Promise<Source>,
): Promise<{ first: Source; patterns: Map<string, FrameStore | StemkitError> }> {
  const patterns = new Map<string, FrameStore | StemkitError>();
  const notFrames = (reason: string): StemkitError =>
    new NotAnAcquisition(folder, `its files are not the frames of one scan: ${reason}`);
  let first: { name: string; source: Source; kind: string } | undefined;
  for (const name of names) {
    await pause({});
    const source = await openFile(join(folder, name)).catch((error) => {
      if (error instanceof NotAnAcquisition) throw notFrames(`as for ${name}, ${error.reason}`);
      if (error instanceof StemkitError) return error;
      throw error;
    });
    if (source instanceof StemkitError) {
      patterns.set(name, source);
      continue;
    }
    const { store, scanShape, framesExpected, repeats = 1, problem } = source;
    const frames = scanShape ? repeats * area(scanShape.value) : (framesExpected ?? store?.frameCount);
    if (!store || frames !== 1 || store.frameCount > 1) throw notFrames(`${name} holds several`);
    first ??= { name, source, kind: kindOf(store) };
    if (kindOf(store) !== first.kind)
      throw notFrames(`${name} is ${kindOf(store)}, but ${first.name} is ${first.kind}`);
    patterns.set(name, problem ?? store);
  }
  if (first) return { first: first.source, patterns };
  throw notFrames(`as for ${names[0]}, ${(patterns.get(names[0]) as StemkitError).reason}`);
}

export async function openFrameFolder(
  folder: string,
  access: Access,
  dataset: string | undefined,
  openFile: (path: string) => Promise<Source>,
): Promise<Source> {
  const [files, next] = setsOfFiles(folder, dataset);
  checkLimit("the number of its files", files.names.length, LIMITS.shards, folder);
  const { first, patterns } = await patternsIn(folder, files.names.toSorted(), async (path) =>
    openFile(access.touch(path)),
  );
  if (next?.names.length === files.names.length) {
    const nextStep = `Choose one with --dataset: ${files.template}, ${next.template}`;
    throw new StemkitError("ambiguous", "it holds two sets of as many numbered files", { file: folder, nextStep });
  }
  const { names, framesExpected, shape, missing } = frameOrderOf(folder, files);
  const stores: FrameStore[] = [];
  let problem: StemkitError | undefined;
  for (const pattern of names.map((name) => patterns.get(name))) {
    if (pattern instanceof StemkitError) problem ??= pattern;
    else if (pattern && !problem) stores.push(pattern);
  }
  if (missing) {
    const details = { file: join(folder, missing), nextStep: `Put it back in ${basename(folder)}` };
    problem ??= new StemkitError("incomplete", "this file is missing from the numbered frames", details);
  }
  // A single image's axes say nothing of a scan.
  const { stepAngstrom: _, ...calibration } = first.calibration;
  return {
    format: `${first.format}-folder`,
    dataset: files.template,
    store: stores.length > 0 ? storeOfFiles(stores) : undefined,
    framesExpected,
    problem,
    scanShape: knownShape(shape?.[0], shape?.[1], "the files' names"),
    calibration,
    warnings: [],
  };
}
