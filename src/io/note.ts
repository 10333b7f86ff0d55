// The JSON note that `save` leaves with the frames, for what the formats themselves have no place for.
// docs/exporting.md describes it.

import { statSync } from "node:fs";
import { crc32 } from "node:zlib";
import type { Calibration } from "../core/calibration.ts";
import type { InputFile } from "../core/files.ts";
import { area, type Pair } from "../core/geometry.ts";
import { isPair, isRecord } from "../core/options.ts";
import { QUANTITIES } from "../core/plausible.ts";
import { plural } from "../core/text.ts";
import { NotAnAcquisition } from "./access.ts";
import { parseJson } from "./json.ts";
import { known, knownPair, knownShape, type Narrowing, type Source } from "./source.ts";

export const NOTE_NAME = "stemkit";
/** The root attribute of a file that holds a result's arrays. */
export const RESULT_NAME = "stemkit_result";
const FORMAT = "stemkit-acquisition";
const VERSION = 1;
const ORIGIN = "the note saved with the frames";

/** What `live` knew of the frames that it recorded. */
export interface Recorded {
  /** The stream's address. */
  readonly from: string;
  /** The note's `scanShape` counts these as columns. */
  readonly flyback: number;
  readonly serpentine: boolean;
  /** How many frames never came and hold zeros, and the first and last of each run of them, counting from 0. */
  readonly missing: number;
  readonly missingRuns: readonly Pair[];
}

export interface Note {
  readonly scanShape: Pair;
  readonly detectorShape: Pair;
  readonly calibration: Calibration;
  /** Indices into a frame. */
  readonly badPixels: readonly number[];
  readonly narrowing?: Narrowing;
  /** The pixel size on the file's axes was measured for other programs, and is no part of the calibration. */
  readonly pixelFromDisk?: boolean;
  /** Of a note that is a file of its own, and so may outlive its frames: `sampleOf` their file. */
  readonly sampleCrc32?: number;
  readonly recorded?: Recorded;
  /** For people: where the frames came from. */
  readonly origin?: object;
}

/** A note that is a file of its own: its path, and the file of its frames. */
interface Beside {
  readonly note: string;
  readonly frames: InputFile;
}

/** A megabyte in all: quick to read from a file of any size, and enough to hold counts even at a low dose. */
const SAMPLE = { pieces: 16, bytes: 2 ** 16 };

/** Evenly spaced pieces of a file, from `first` to its end. */
export function samplesOf(file: InputFile, first = 0): Buffer[] {
  const stride = Math.max(0, file.size - first - SAMPLE.bytes) / (SAMPLE.pieces - 1);
  const starts = new Set(Array.from({ length: SAMPLE.pieces }, (_, piece) => first + Math.round(piece * stride)));
  return [...starts].map((start) => file.read(start, SAMPLE.bytes));
}

/** A checksum of those. Unlike a file's times, it survives copying. */
export function sampleOf(file: InputFile): number {
  return samplesOf(file).reduce((sum, piece) => crc32(piece, sum), 0);
}

/** A note was written just before its frames. So long may they have taken, or a copy of them: a coarse clock, and a slow disk. */
const WRITING = { leastMs: 2000, bytesPerMs: 2000 };

/** All that a note without a checksum has to go by. Frames that were binned or selected took as long as their source. */
function wereWrittenLater({ origin }: Record<string, unknown>, { frames, note }: Beside): boolean {
  let bytes = frames.size;
  for (let from = Object(origin); from; from = from.derivedFrom)
    for (const file of Array.isArray(from.files) ? from.files : []) bytes += Number(file?.bytes) || 0;
  return statSync(frames.path).mtimeMs - statSync(note).mtimeMs > WRITING.leastMs + bytes / WRITING.bytesPerMs;
}

export function noteText(note: Omit<Note, "scanShape"> & Partial<Note>): string {
  const { scanShape, detectorShape, badPixels, narrowing, pixelFromDisk, sampleCrc32, recorded, origin } = note;
  const rest = { scanShape, detectorShape, badPixels, narrowing, pixelFromDisk, sampleCrc32, recorded, origin };
  const values = Object.entries(note.calibration).map(([name, sourced]) => [name, sourced?.value]);
  return `${JSON.stringify({ format: FORMAT, version: VERSION, ...Object.fromEntries(values), ...rest })}\n`;
}

/** Some of a result's arrays have three or four axes, and would be taken for frames. */
export function refuseResult(file: string, record: string | undefined): void {
  if (record !== undefined) throw new NotAnAcquisition(file, "it holds a stemkit result, and no frames");
}

export function narrowingWarnings(narrowing: Narrowing | undefined): string[] {
  if (narrowing?.kind === "browse-only")
    return [`These frames are for browsing only: ${narrowing.changed} values were clipped or rounded.`];
  if (narrowing?.kind !== "scaled") return [];
  return [`These frames are scaled: each true value is ${narrowing.min} + ${narrowing.scale} × the stored one.`];
}

/** It is copied into results, so nothing that is nested in it may come along. */
function narrowingIn({ narrowing }: Record<string, unknown>): Narrowing | undefined {
  if (!narrowing || typeof narrowing !== "object") return undefined;
  return Object.fromEntries(Object.entries(narrowing).filter(([, value]) => typeof value !== "object")) as Narrowing;
}

function calibrationIn(note: Record<string, unknown>, pair: (name: string) => [number?, number?]): Calibration {
  const number = (name: string): Calibration["voltageKv"] =>
    known(typeof note[name] === "number" ? note[name] : undefined, ORIGIN);
  const [down, across] = pair("stepAngstrom");
  const calibration = {
    voltageKv: number("voltageKv"),
    semiangleMrad: number("semiangleMrad"),
    stepAngstrom: knownPair(down, across, ORIGIN),
    pixelPerAngstrom: number("pixelPerAngstrom"),
    pixelMrad: number("pixelMrad"),
  };
  return Object.fromEntries(Object.entries(calibration).filter(([, value]) => value));
}

const RUNS_NAMED = 8;

export function formatRuns(runs: readonly Pair[]): string {
  const named = runs.slice(0, RUNS_NAMED).map(([first, last]) => (first === last ? first : `${first} to ${last}`));
  return named.join(", ") + (runs.length > RUNS_NAMED ? " and more" : "");
}

function withRecorded(source: Source, { flyback, serpentine, missing, missingRuns }: Partial<Recorded>): Source {
  const [rows, cols] = source.scanShape?.value ?? [0, 0];
  const dropped = Number.isInteger(flyback) && Number(flyback) > 0 && Number(flyback) < cols ? Number(flyback) : 0;
  const runs = formatRuns(Array.isArray(missingRuns) ? missingRuns.filter(isPair) : []);
  const holes = `${plural(Number(missing), "frame")} never came from the detector, and zeros were recorded instead (${missing === 1 ? "number" : "numbers"} ${runs}).`;
  return {
    ...source,
    scanShape: source.scanShape && { ...source.scanShape, value: [rows, cols - dropped] },
    flyback: dropped,
    countsFlyback: false,
    serpentine: serpentine === true || undefined,
    mayStopEarly: true,
    warnings: Number(missing) > 0 ? [...source.warnings, holes] : source.warnings,
  };
}

/** Frames that are missing say nothing against it. A scan of one row or column may be stored as a plain stack. */
function isOfScan({ scanShape, store, framesExpected }: Source, noted: Pair): boolean {
  if (scanShape) return `${scanShape.value}` === `${noted}`;
  return framesExpected ? framesExpected === area(noted) : (store?.frameCount ?? 0) <= area(noted);
}

/** A note that does not describe these frames is left out, with a warning. Give `beside` if it lies outside their file. */
export function withNote(source: Source, text: string | undefined, beside?: Beside): Source {
  if (text === undefined || !source.store) return source;
  const note: Record<string, unknown> = Object(parseJson(text.replace(/^\uFEFF/, "")));
  const numbers = (name: string): number[] => (Array.isArray(note[name]) ? note[name].filter(Number.isFinite) : []);
  const pair = (name: string): [number?, number?] => [numbers(name)[0], numbers(name)[1]];
  const { detectorShape, dtype } = source.store;
  const scanShape = knownShape(pair("scanShape")[0], pair("scanShape")[1], ORIGIN);
  const isOfTheseFrames =
    `${pair("detectorShape")}` === `${detectorShape}` &&
    (!scanShape || isOfScan(source, scanShape.value)) &&
    (!beside || (Object(note.origin).dtype ?? dtype) === dtype) &&
    // What is cut short has its own error, and its note may still be needed for the rows that are whole.
    (!beside || source.problem || note.sampleCrc32 === undefined || note.sampleCrc32 === sampleOf(beside.frames));
  if (note.format !== FORMAT || note.version !== VERSION || !isOfTheseFrames) {
    const warning = "The stemkit note beside the frames is damaged, newer, or for other frames, so it was not used.";
    return { ...source, warnings: [...source.warnings, warning] };
  }
  if (beside && note.sampleCrc32 === undefined && wereWrittenLater(note, beside)) {
    const warning =
      "The frames were written after the stemkit note beside them, so it was not used. If it is theirs, save or touch it again.";
    return { ...source, warnings: [...source.warnings, warning] };
  }
  const pixelMask = source.pixelMask ?? new Uint8Array(area(detectorShape));
  for (const pixel of numbers("badPixels")) pixelMask[pixel] = 1;
  const narrowing = narrowingIn(note);
  const calibration = calibrationIn(note, pair);
  const measuredPixel = note.pixelFromDisk === true && { pixelMrad: undefined, pixelPerAngstrom: undefined };
  const read: Record<string, unknown> = { ...calibration, scanShape };
  const unreadable = ["scanShape", ...Object.keys(QUANTITIES)]
    .filter((name) => name in note && !read[name])
    .map((name) => `In the stemkit note, ${name} is not made of numbers above 0, so it was not used.`);
  const noted = {
    ...source,
    scanShape: source.scanShape ?? scanShape,
    calibration: { ...source.calibration, ...measuredPixel, ...calibration },
    pixelMask,
    narrowing,
    warnings: [...source.warnings, ...unreadable, ...narrowingWarnings(narrowing)],
  };
  return isRecord(note.recorded) ? withRecorded(noted, note.recorded) : noted;
}
