// Counted electrons, as stempy saves them: for each frame of the camera, a list of the pixels that were hit.
// The lists of one position are handed on together, and become a frame only in the back end.
import { bytesOf, indices, sizeOf, swapBytes, toFloat64, viewAs } from "../../core/arrays.ts";
import type { FrameBlock } from "../../core/blocks.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { checkLimit, LIMITS } from "../../core/limits.ts";
import { Hdf5File, reading } from "../hdf5/structure/file.ts";
import { ListReader } from "../hdf5/structure/lists.ts";
import type { Hdf5Node } from "../hdf5/tree.ts";
import { type FrameRequest, type FrameStore, knownShape, type Source } from "../source.ts";
import { BLOCK_BYTES, BLOCK_CHUNKS, checkFrameLimits, chunkingOf, damagedFile } from "../stores.ts";

const FRAMES = "electron_events/frames";
const POSITIONS = "electron_events/scan_positions";
/** Heaps and blocks on their way to the back end, which linger until they are collected. */
const UNCOLLECTED_BYTES = 24 * BLOCK_BYTES;

/** Which lists belong to each position. */
interface Grouping {
  listsAt(position: number): Int32Array;
  /** The most electrons that one pixel can have at a position. */
  readonly mostCounts: number;
  readonly bytes: number;
}

export function isStempy(root: Hdf5Node): boolean {
  return root.link("electron_events") !== undefined && Boolean(root.get(FRAMES)?.isDataset);
}

/** Where a dataset's values lie, which stempy never compresses. */
function offsetOf({ header, files, filePath, path }: Hdf5Node): number {
  if (header.placement?.kind !== "contiguous") throw files.file(filePath).unsupported(`chunks for ${path}`);
  if (!Number.isFinite(header.placement.offset)) throw damagedFile(filePath, `${path} was never written`);
  return header.placement.offset;
}

/** Before version 3, each list has its position beside it, and a position may have any number of them. */
function listedGrouping(node: Hdf5Node, listCount: number, positions: number, version: number): Grouping {
  const { dtype, count, size, bigEndian } = node.header;
  const misplaced = (): Error => damagedFile(node.filePath, "its scan_positions do not place its frames in the scan");
  if (!dtype || count !== listCount) throw misplaced();
  const offset = offsetOf(node);
  const stored = node.files.file(node.filePath).input.read(offset, count * size);
  if (bigEndian) swapBytes(stored, size);
  const owners = toFloat64(viewAs(dtype, stored));
  if (!owners.every((owner) => Number.isInteger(owner) && owner >= 0 && owner < positions)) throw misplaced();
  const lists = indices(listCount).sort((a, b) => owners[a] - owners[b]);
  const starts = new Int32Array(positions + 1);
  for (const owner of owners) starts[owner + 1]++;
  const mostLists = starts.reduce((a, b) => Math.max(a, b));
  for (let position = 0; position < positions; position++) starts[position + 1] += starts[position];
  return {
    listsAt: (position) => lists.subarray(starts[position], starts[position + 1]),
    // Version 1 may have joined a position's frames into one list.
    mostCounts: version < 2 ? Number.POSITIVE_INFINITY : mostLists,
    bytes: lists.byteLength + starts.byteLength,
  };
}

function evenGrouping(file: string, listCount: number, positions: number): Grouping {
  const each = listCount / positions;
  if (!Number.isInteger(each) || each === 0)
    throw damagedFile(file, `its ${listCount} frames cannot be shared among its ${positions} positions`);
  return { listsAt: (position) => indices(each, position * each), mostCounts: each, bytes: 0 };
}

function eventStore(node: Hdf5Node, grouping: Grouping, frameCount: number, detectorShape: Pair): FrameStore {
  const file = node.filePath;
  const { listOf } = node.header;
  if ((listOf?.dtype !== "uint32" && listOf?.dtype !== "uint16") || listOf.bigEndian)
    throw damagedFile(file, `${FRAMES} does not hold lists of pixels`);
  const indexDtype = listOf.dtype;
  const offset = offsetOf(node);
  const facts = { frameCount, detectorShape, dtype: grouping.mostCounts > 255 ? "uint16" : "uint8" } as const;
  checkFrameLimits(file, frameCount, detectorShape, facts.dtype);
  const encoding = {
    dtype: facts.dtype,
    bigEndian: false,
    filters: [{ kind: "events", parameter: 0 }],
    framesPerChunk: 1,
  } as const;

  function* blocks({ frames, targets }: FrameRequest): Generator<FrameBlock> {
    using input = new Hdf5File(file);
    const reader = new ListReader(input, offset, sizeOf(indexDtype));
    function eventsOf(list: number): Uint8Array {
      const stored = reading(file, `the list of electrons in frame ${list}`, () => reader.at(list));
      return indexDtype === "uint32" ? stored : bytesOf(Uint32Array.from(viewAs("uint16", stored)));
    }
    for (let first = 0, end = 0; first < frames.length; first = end) {
      const lists: Uint8Array[] = [];
      const starts: number[] = [];
      let total = 0;
      for (; end < frames.length && end - first < BLOCK_CHUNKS && total < BLOCK_BYTES; end++) {
        starts.push(total);
        for (const list of grouping.listsAt(frames[end])) total += lists[lists.push(eventsOf(list)) - 1].length;
        checkLimit("the size of one position's electrons in bytes", total, LIMITS.chunkBytes, file);
      }
      yield {
        file,
        bytes: Buffer.concat(lists),
        encoding,
        offsets: Float64Array.from(starts),
        sizes: Uint32Array.from(starts, (start, i) => (starts[i + 1] ?? total) - start),
        skipped: new Uint32Array(starts.length),
        frames: frames.subarray(first, end),
        targets: targets.subarray(first, end),
      };
    }
  }
  const heldBytes = UNCOLLECTED_BYTES + grouping.bytes;
  return { ...facts, blocks, chunking: () => ({ ...chunkingOf(facts), heldBytes }) };
}

export function readStempy(root: Hdf5Node): Source {
  const file = root.filePath;
  const frames = root.get(FRAMES) as Hdf5Node;
  const scanPositions = root.get(POSITIONS);
  // Nx is the scan's columns, but the detector's rows.
  const scanShape = knownShape(
    scanPositions?.numberAttribute("Ny"),
    scanPositions?.numberAttribute("Nx"),
    "stempy's attributes",
  );
  const detectorShape = knownShape(frames.numberAttribute("Nx"), frames.numberAttribute("Ny"), "")?.value;
  if (!scanPositions?.isDataset || !scanShape || !detectorShape)
    throw damagedFile(file, "its electron_events lack the shape of the scan or of the detector");
  const positions = area(scanShape.value);
  const listCount = frames.header.count;
  checkLimit("the number of frames", Math.max(positions, listCount), LIMITS.frames, file);
  const version = root.numberAttribute("version") ?? 1;
  const grouping =
    version < 3
      ? listedGrouping(scanPositions, listCount, positions, version)
      : evenGrouping(file, listCount, positions);
  return {
    format: "stempy",
    store: eventStore(frames, grouping, positions, detectorShape),
    scanShape,
    countsFlyback: true,
    calibration: {},
    warnings: [],
  };
}
