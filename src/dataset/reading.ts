// Shares a memory budget between an operation's own work and the reading of its frames.
import type { Backend, Reading } from "../compute/backend.ts";
import { budgetFor, PROCESS_BYTES, type RunOptions } from "../compute/choose.ts";
import { isFloat, sizeOf } from "../core/arrays.ts";
import { area } from "../core/geometry.ts";
import { clamp } from "../core/maths.ts";
import { chunkingOf } from "../io/stores.ts";
import type { View } from "./view.ts";

const MIB = 2 ** 20;
/** The part of `PROCESS_BYTES` that is for reading. It covers ordinary files on a few threads. */
export const INCLUDED_BYTES: number = 40 * MIB;
/** The least that the native pass holds of tiled frames, and what it likes to hold for each thread. */
const LEAST_SHELF_BYTES = 2 * MIB;
const SHELF_BYTES_PER_THREAD = 4 * MIB;
const LEAST_BAND_BYTES = 4 * MIB;
const USUAL_BAND_BYTES = 16 * MIB;
/** A budget that would have a chunk decoded more often than this is refused. */
const MOST_DECODES = 64;
/** Frame numbers and targets, in the request and in its blocks. */
const BYTES_PER_FRAME = 32;

export interface Work {
  /** What the operation holds while it reads, beyond the process itself. */
  readonly bytes: number;
  /** Set if it takes the frames themselves in the order of the scan: the fewest that it can take at a time. */
  readonly framesInOrder?: number;
  /** The most that reading may take of what is left over. Default: all. */
  readonly share?: number;
  readonly nextStep?: string;
}

export interface ReadingPlan {
  readonly reading: Reading;
  /** The back end, reading in that way. */
  readonly backend: Backend;
  /** What is left of the budget after the work and the reading. */
  readonly spareBytes: number;
}

interface Range {
  readonly least: number;
  /** More than this would save no time. */
  readonly ideal: number;
}

const NONE: Range = { least: 0, ideal: 0 };

export function frameBytesOf({ detectorShape, dtype }: View): number {
  return area(detectorShape) * sizeOf(dtype);
}

/** The shortest run of the view's positions that shares no chunk with the next run, or at least with the one after. */
export function positionsPerSpan({ acquisition: { store, layout }, scanShape, scanBin, positions }: View): number {
  const { spanFrames } = chunkingOf(store);
  if (positions) return 1;
  return spanFrames < layout.shape[1] ? spanFrames : Math.ceil((spanFrames * scanShape[1]) / layout.shape[1] / scanBin);
}

function bandRange(view: View, threads: number, leastFrames: number): Range {
  const frameBytes = frameBytesOf(view);
  const wholeBytes = area(view.scanShape) * frameBytes;
  const spanBytes = Math.min(wholeBytes, positionsPerSpan(view) * frameBytes);
  const busyBytes = threads * chunkingOf(view.acquisition.store).chunkBytes;
  const least = Math.max(LEAST_BAND_BYTES, leastFrames * frameBytes, spanBytes / MOST_DECODES);
  const ideal = spanBytes * Math.ceil(Math.max(least, USUAL_BAND_BYTES, busyBytes) / spanBytes);
  return { least: Math.min(wholeBytes, least), ideal: Math.min(wholeBytes, ideal) };
}

function costsOf(
  view: View,
  threads: number,
  framesInOrder?: number,
): { fixed: number; perThread: number; shelf: Range; band: Range } {
  const { store, layout } = view.acquisition;
  const { decoderBytes, stackBytes, heldBytes } = chunkingOf(store);
  const pixels = area(store.detectorShape);
  const frameBytes = pixels * sizeOf(store.dtype);
  const leastShelf = Math.max(LEAST_SHELF_BYTES, frameBytes, stackBytes / MOST_DECODES);
  const idealShelf = Math.max(leastShelf, stackBytes, threads * SHELF_BYTES_PER_THREAD);
  // Binned positions, and the scans of a series, are summed band by band, and then go through a second pass.
  const binned = view.framesPerPosition > 1;
  const strips = framesInOrder || binned ? 4 * Math.max(LEAST_BAND_BYTES, frameBytesOf(view)) : 0;
  // A thread's share of the pattern and its extremes, and a binned frame. Float shares also wait for their turn.
  const sumBytes = pixels * (isFloat(view.pixelDtype) ? 48 : 28) * (binned ? 2 : 1);
  const flatBytes = view.flatField?.dark.byteLength ?? 0;
  return {
    fixed:
      // The flat field is two arrays, of which a pass has a copy.
      4 * flatBytes +
      heldBytes +
      BYTES_PER_FRAME * area(view.scanShape) * (layout.scans?.summed ?? 1) +
      (binned ? strips : strips / 2),
    perThread: decoderBytes + flatBytes + sumBytes + (stackBytes > 0 ? Math.max(MIB, frameBytes) : 0),
    shelf: stackBytes > 0 ? { least: leastShelf, ideal: idealShelf } : NONE,
    band: framesInOrder || binned ? bandRange(view, threads, framesInOrder ?? 1) : NONE,
  };
}

/** The best use of `bytes` beyond the least that reading takes. */
function readingWith(view: View, mostThreads: number, bytes: number, framesInOrder?: number): Reading {
  const { fixed, perThread, shelf, band } = costsOf(view, mostThreads, framesInOrder);
  const shelfWants = shelf.ideal - shelf.least;
  const bandWants = band.ideal - band.least;
  const forThreads = Math.max(bytes / 3, bytes - shelfWants - bandWants);
  const threads = Math.min(mostThreads, 1 + Math.floor(forThreads / perThread));
  const rest = bytes - (threads - 1) * perThread;
  const forShelf = clamp(Math.max(rest / 2, rest - bandWants), 0, shelfWants);
  const shelfBytes = shelf.least + forShelf;
  const bandBytes = band.least + clamp(rest - forShelf, 0, bandWants);
  return { threads, shelfBytes, bandBytes, bytes: fixed + threads * perThread + shelfBytes + bandBytes };
}

/** For a back end that has been given no plan, there is no limit. */
export function readingOf(view: View, backend: Pick<Backend, "reading" | "threads">, framesInOrder?: number): Reading {
  return backend.reading ?? readingWith(view, backend.threads, Number.MAX_SAFE_INTEGER, framesInOrder);
}

/** What reading adds to `PROCESS_BYTES`. */
export function extraBytes({ bytes }: Reading): number {
  return Math.max(0, bytes - INCLUDED_BYTES);
}

export function leastReading(view: View, framesInOrder?: number): Reading {
  return readingWith(view, 1, 0, framesInOrder);
}

/** The least budget within which some work can be done. */
export function neededBytes(view: View, work: Work): number {
  return PROCESS_BYTES + work.bytes + extraBytes(leastReading(view, work.framesInOrder));
}

/** Refuses a budget that is too small, with a figure that suffices. */
export function planReading(view: View, backend: Backend, options: RunOptions, work: Work): ReadingPlan {
  const needed = neededBytes(view, work);
  const nextStep = work.nextStep ?? "Raise --memory, or give a --region";
  const budget = budgetFor(needed, options, view.acquisition.path, nextStep);
  const included = Math.max(0, INCLUDED_BYTES - leastReading(view, work.framesInOrder).bytes);
  const bytes = included + (work.share ?? 1) * (budget - needed);
  const reading = readingWith(view, backend.threads, bytes, work.framesInOrder);
  const spareBytes = Math.max(0, budget - PROCESS_BYTES - work.bytes - extraBytes(reading));
  return { reading, backend: { ...backend, reading }, spareBytes };
}
