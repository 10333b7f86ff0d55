// What an EMPAD's XML does not say of its frames: whether they end in two rows that are not image, and are floats at all.
import { InputFile } from "../../../core/files.ts";

export const SIDE = 128;
export const BARE_BYTES = SIDE * SIDE * 4;
export const FOOTED_BYTES = (SIDE + 2) * SIDE * 4;
/** By this frame the two readings lie half a detector apart. */
const TELLING_FRAME = 32;
const CLEAR_LEAD = 0.2;

/** Integers that are read as floats come out denormal or nearly so, far below anything that is measured. */
const LEAST_MEASURED = 1e-30;
const TELLING_SHARE = 0.75;

/** As the second generation's raw frames are, whose XML calls them float32 all the same. */
export function holdsIntegers(path: string): boolean {
  using file = new InputFile(path);
  const first = new Float32Array(SIDE * SIDE);
  file.readInto(new Uint8Array(first.buffer), 0);
  const values = first.filter((value) => value !== 0 && Number.isFinite(value));
  return values.filter((value) => Math.abs(value) < LEAST_MEASURED).length > TELLING_SHARE * values.length;
}

/** Less its mean, and of length 1. */
function normalisedFrame(file: InputFile, offset: number): Float64Array {
  const stored = new Float32Array(SIDE * SIDE);
  file.readInto(new Uint8Array(stored.buffer), offset);
  const values = Float64Array.from(stored, (value) => (Number.isFinite(value) ? value : 0));
  const mean = values.reduce((sum, value) => sum + value) / values.length;
  const length = Math.sqrt(values.reduce((sum, value) => sum + (value - mean) ** 2, 0));
  return values.map((value) => (value - mean) / length);
}

/** With the right size of frame the beam stays in its place. Undefined if the frames do not tell. */
function frameBytesByContent(path: string): number | undefined {
  using file = new InputFile(path);
  const later = Math.min(TELLING_FRAME, Math.floor(file.size / FOOTED_BYTES) - 1);
  if (later < 1) return undefined;
  const first = normalisedFrame(file, 0);
  const [bare, footed] = [BARE_BYTES, FOOTED_BYTES].map((bytes) =>
    normalisedFrame(file, later * bytes).reduce((sum, value, at) => sum + value * first[at], 0),
  );
  if (bare > footed + CLEAR_LEAD) return BARE_BYTES;
  return footed > bare + CLEAR_LEAD ? FOOTED_BYTES : undefined;
}

/** `stated` are the numbers of frames that the name and the XML give, the most trusted first. */
export function frameBytesOf(path: string, fileBytes: number, stated: readonly number[]): number {
  const fitting = stated
    .flatMap((frames) => [FOOTED_BYTES, BARE_BYTES].filter((bytes) => frames * bytes === fileBytes))
    .at(0);
  if (fitting === FOOTED_BYTES) return FOOTED_BYTES;
  // The size alone can mislead: a copy that was cut short usually ends at a multiple of 64 KiB, a bare frame.
  const bySize = fileBytes % BARE_BYTES === 0 && fileBytes % FOOTED_BYTES !== 0 ? BARE_BYTES : FOOTED_BYTES;
  return frameBytesByContent(path) ?? fitting ?? bySize;
}
