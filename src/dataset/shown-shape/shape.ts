// The shape of a scan that records none, where its frames show it beyond doubt.
import { defaultThreads } from "../../compute/choose.ts";
import { openCpu } from "../../compute/cpu/cpu.ts";
import { indices, sizeOf, type TypedArray, toFloat64 } from "../../core/arrays.ts";
import { StemkitError } from "../../core/errors.ts";
import { area, binnedShape, type Pair } from "../../core/geometry.ts";
import { plural } from "../../core/text.ts";
import { type Counts, plainLayout } from "../layout/scan-layout.ts";
import { holds, type Shown, shapesOf } from "../layout/scan-mismatch.ts";
import { readPositions } from "../stream.ts";
import { type Acquisition, View } from "../view.ts";
import { MOST_FLYBACK } from "./breaks.ts";
import { rowsShown, type ShownRows } from "./rows.ts";
import { Signatures } from "./signatures.ts";

/** A first look takes this many rows of a square, or this many frames if that is more. */
const FIRST_ROWS = 12;
const FIRST_FRAMES = 4096;
/** No look takes more than this, however large the file is. */
const MOST_FRAMES = 2 ** 15;
const MOST_BYTES = 2 ** 32;
/** Tiles along the detector's longer side. Coarse ones see the beam move, and fine ones a shadow image inside it. */
const TILES_ACROSS = [8, 24];
const MOST_SUMS = 2 ** 22;
/** Few, since no memory budget is known yet. */
const MOST_THREADS = 2;

/** How many frames each look takes, from the middle of the scan. */
function lengthsOfLooks({ detectorShape, dtype }: Acquisition["store"], { found, planned }: Counts): number[] {
  const most = Math.min(found, MOST_FRAMES, Math.floor(MOST_BYTES / area(detectorShape) / sizeOf(dtype)));
  const first = Math.max(FIRST_FRAMES, Math.ceil(FIRST_ROWS * Math.sqrt(planned)));
  return 2 * first > most ? [most] : [first, most];
}

/** Frames are dropped only where that leaves a square. Any other odd frame may be a position, so the user is asked. */
function shapeFrom({ length, serpentine, oddLast, oddFirst }: ShownRows, counts: Counts): Shown {
  const { planned, flyback } = counts;
  const rows = Math.ceil(planned / length);
  const spare = length - rows;
  const fitting = (dropped: number, skipFrames = 0): Shown | undefined => {
    const shape: Pair = [rows, length - dropped];
    if (!holds(planned - skipFrames, shape, dropped)) return undefined;
    const flybackSeen = `The frames show ${plural(dropped, "flyback frame")} in each row, which the scan leaves out.`;
    const warnings = dropped > 0 && flyback === undefined ? [flybackSeen] : [];
    return { shape, serpentine, flyback: dropped, skipFrames, warnings };
  };
  const seen = `Its frames come in rows of ${length}`;
  const unfit = {
    doubt: `${seen}, and the last row is not whole: --scan ${rows}x${length} --complete-rows reads the others.`,
  };
  if (flyback !== undefined || spare === 0) return fitting(flyback ?? 0) ?? unfit;
  if (spare === oddLast) return fitting(spare) ?? unfit;
  if (spare === 1 && oddFirst && !oddLast && !serpentine) return fitting(1, 1) ?? unfit;
  if (!oddLast && !oddFirst && (spare < 0 || spare > MOST_FLYBACK)) return fitting(0) ?? unfit;
  if (planned % length !== 0) return unfit;
  const extra = oddLast || (oddFirst ? 1 : spare);
  const flags = `--scan ${rows}x${length - extra} --flyback ${extra}${oddFirst && !oddLast ? " --skip-frames 1" : ""}`;
  return { doubt: `${seen}, which may include flyback: if so, give ${flags}.` };
}

function judged(sums: Float64Array, first: number, count: number, counts: Counts): Shown | undefined {
  const { planned, found, flyback = 0 } = counts;
  const lengths = shapesOf(planned, flyback).map(([, cols]) => cols + flyback);
  const rows = rowsShown(new Signatures(sums, first, count), lengths, planned, flyback);
  const shown = rows && shapeFrom(rows, counts);
  if (counts.spareColumn) return shown?.flyback === 1 ? shown : undefined;
  // A part of the frames cannot tell one tall scan from several square ones.
  const mayBeSeries =
    shown?.shape && count < found && shown.shape[0] > shown.shape[1] && shown.shape[0] % shown.shape[1] === 0;
  return mayBeSeries ? undefined : shown;
}

/** A run of frames, each to be summed over square tiles of this side. */
interface Look {
  readonly frames: Int32Array;
  readonly side: number;
}

/** Asks for one look after another, and is given their sums. A square is taken at once, and any other shape at the last. */
function* looks(store: Acquisition["store"], counts: Counts): Generator<Look, Shown | undefined, Float64Array> {
  const sides = new Set(TILES_ACROSS.map((tiles) => Math.ceil(Math.max(...store.detectorShape) / tiles)));
  let shown: Shown | undefined;
  for (const count of lengthsOfLooks(store, counts)) {
    const first = Math.floor((counts.found - count) / 2);
    shown = undefined;
    for (const side of sides) {
      if (shown || count * area(binnedShape(store.detectorShape, side)) > MOST_SUMS) continue;
      shown = judged(yield { frames: indices(count, counts.skipped + first), side }, first, count, counts);
    }
    if (shown?.shape && shown.shape[0] === shown.shape[1]) break;
  }
  return shown;
}

export async function shapeShown(frames: Omit<Acquisition, "layout">, counts: Counts): Promise<Shown | undefined> {
  const backend = await openCpu(defaultThreads()).catch((error) => {
    if (!(error instanceof StemkitError)) throw error;
  });
  if (!backend) return { doubt: "Its frames cannot be looked at without the cpu back end." };

  const acquisition = { ...frames, layout: plainLayout([1, frames.store.frameCount], "its frames") };
  const modest = { ...backend, threads: Math.min(backend.threads, MOST_THREADS) };
  const asking = looks(frames.store, counts);
  let look = asking.next();
  while (!look.done) {
    const view = new View(acquisition, { bin: look.value.side });
    look = asking.next(toFloat64(await readPositions(view, modest, look.value.frames, {})));
  }
  return look.value;
}

function sumsIn(parts: readonly TypedArray[], [height, width]: Pair, { frames, side }: Look): Float64Array {
  const tiles = binnedShape([height, width], side);
  const tileOf = Int32Array.from(
    { length: height * width },
    (_, pixel) => Math.floor(pixel / width / side) * tiles[1] + Math.floor((pixel % width) / side),
  );
  const sums = new Float64Array(frames.length * area(tiles));
  let frame = -frames[0];
  for (const part of parts) {
    for (let start = 0; start < part.length; start += tileOf.length, frame++) {
      if (frame < 0 || frame >= frames.length) continue;
      const values = toFloat64(part.subarray(start, start + tileOf.length));
      const at = frame * area(tiles);
      for (let pixel = 0; pixel < values.length; pixel++)
        if (Number.isFinite(values[pixel])) sums[at + tileOf[pixel]] += values[pixel];
    }
  }
  return sums;
}

/** The same for frames in memory, without waiting. */
export function shapeShownIn(
  parts: readonly TypedArray[],
  store: Acquisition["store"],
  counts: Counts,
): Shown | undefined {
  const asking = looks(store, counts);
  let look = asking.next();
  while (!look.done) look = asking.next(sumsIn(parts, store.detectorShape, look.value));
  return look.value;
}
