// Quantum Detectors' Merlin: big-endian frames, each behind an ASCII header, and a .hdr for the acquisition.
// Rows stay in the order in which they are stored.
import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { type Dtype, sizeOf } from "../../core/arrays.ts";
import { StemkitError } from "../../core/errors.ts";
import { InputFile, readText, spelled } from "../../core/files.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { checkLimit, LIMITS } from "../../core/limits.ts";
import { type Access, NotAnAcquisition } from "../access.ts";
import { merlinRawFilter } from "../codecs/detectors.ts";
import { NOTE_NAME, withNote } from "../note.ts";
import { type FrameStore, knownShape, type Source } from "../source.ts";
import {
  checkFrameLimits,
  checkSameFrames,
  cutShort,
  damagedFile,
  joinStores,
  type RawLayout,
  rawStore,
} from "../stores.ts";

const MERLIN_MAGIC = "MQ1,";
const DTYPES: Record<string, Dtype> = { U01: "uint8", U08: "uint8", U16: "uint16", U32: "uint32", U64: "uint64" };
const RAW_DTYPES: Record<number, Dtype> = { 1: "uint8", 6: "uint8", 12: "uint16", 24: "uint32" };
export const LONGEST_HEADER_BYTES = 2048;
const DAMAGED_HEADER = "its first Merlin frame header is damaged";

type Packing = Pick<RawLayout, "detectorShape" | "dtype" | "bigEndian" | "packed">;

/** `width` and `rows` are as the frame's header gives them, which for RAW is before the chips are put in place. */
function rawPacking(file: string, header: string, width: number, rows: number, statedDepth?: number): Packing {
  const fields = header.split(",");
  const chips = Number(fields[3]);
  // Older software leaves the counters' depth to the .hdr.
  const depth = Number(/MQ1A,[^,]*,[^,]*,(\d+)/.exec(header)?.[1] ?? statedDepth);
  // The two halves of 24 bits are counted as columns.
  const cols = depth === 24 ? width / 2 : width;
  const isQuad = chips === 4 && /2x2/.test(fields[7]) && cols === 4 * rows;
  const dtype = RAW_DTYPES[depth];
  if (!dtype || !(chips === 1 || isQuad)) {
    const nextStep = "Record with RAW mode off, or convert the file with Merlin's own software";
    const packing = dtype ? `${depth} bits from ${chips} chips as ${fields[7]?.trim()}` : "an unknown depth";
    throw new StemkitError("unsupported", `its frames are in Merlin's RAW packing, with ${packing}`, {
      file,
      nextStep,
    });
  }
  if (width % 128 !== 0 || (isQuad && rows % 64 !== 0)) throw damagedFile(file, DAMAGED_HEADER);
  const detectorShape: Pair = isQuad ? [2 * rows, 2 * rows] : [rows, cols];
  const storedBytes = (area(detectorShape) * sizeOf(dtype)) / (depth === 1 ? 8 : 1);
  const packed = { filters: [merlinRawFilter(depth, isQuad ? rows : 0)], storedBytes };
  return { detectorShape, dtype, bigEndian: false, packed };
}

/** How a frame lies behind its header. `start` is the text from that header on. */
export function mibFrame(
  file: string,
  start: string,
  depth?: number,
): Packing & { offset: number; stride: number; firstNumber: number } {
  const header = /^MQ1,(\d+),(\d+),\d+,(\d+),(\d+),([UR]\d\d),/.exec(start);
  if (!header) throw start.length < 128 ? cutShort(file) : damagedFile(file, DAMAGED_HEADER);
  const [firstNumber, offset, cols, rows] = header.slice(1, 5).map(Number);
  const isRaw = header[5] === "R64";
  if (isRaw && start.length < Math.min(offset, LONGEST_HEADER_BYTES)) throw cutShort(file);
  const packing: Packing = isRaw
    ? rawPacking(file, start.slice(0, offset), cols, rows, depth)
    : { detectorShape: [rows, cols], dtype: DTYPES[header[5]], bigEndian: true };
  const { detectorShape, dtype, packed } = packing;
  if (!dtype || offset < header[0].length) throw damagedFile(file, DAMAGED_HEADER);
  checkFrameLimits(file, 0, detectorShape, dtype);
  const stride = offset + (packed?.storedBytes ?? area(detectorShape) * sizeOf(dtype));
  return { ...packing, offset, stride, firstNumber };
}

function readMib(file: string, depth?: number): { store: FrameStore; problem?: StemkitError; firstNumber: number } {
  using input = new InputFile(file);
  const { firstNumber, ...layout } = mibFrame(file, input.read(0, LONGEST_HEADER_BYTES).toString("latin1"), depth);
  const { stride } = layout;
  const frameCount = Math.floor(input.size / stride);
  // Bytes lost or added anywhere would move the last header.
  if (frameCount > 0 && input.read((frameCount - 1) * stride, 4).toString("latin1") !== MERLIN_MAGIC)
    throw damagedFile(file, `frame ${frameCount - 1} does not start where the first frame's header says`);
  return {
    store: rawStore({ file, frameCount, ...layout }),
    problem: input.size % stride === 0 ? undefined : cutShort(file),
    firstNumber,
  };
}

/** The .hdr of a .mib: its own, or that of the numbered series that it belongs to. */
function headerOfMib(path: string): string | undefined {
  const stem = path.replace(/\.[^./]*$/, "");
  const series = stem.replace(/\d+$/, "");
  const [own, ofSeries] = [stem, series].map((each) => spelled(each, ".hdr"));
  if (existsSync(own)) return own;
  return existsSync(ofSeries) && !existsSync(spelled(series, ".mib")) ? ofSeries : undefined;
}

function filesOf(header: string): string[] {
  const stem = header.replace(/\.[^./]*$/, "");
  const lone = spelled(stem, ".mib");
  if (existsSync(lone)) return [lone];
  const isHeader = (path?: string): boolean => path?.replace(/\.[^./]*$/, "") === join(stem);
  const numberOf = (path: string): number => Number(path.slice(join(stem).length, -4));
  const series = readdirSync(dirname(resolve(header)))
    .map((name) => join(dirname(header), name))
    .filter((path) => path.startsWith(join(stem)) && /\d\.mib$/i.test(path) && isHeader(headerOfMib(path)));
  checkLimit("the number of its .mib files", series.length, LIMITS.shards, header);
  if (series.length > 0) return series.sort((a, b) => numberOf(a) - numberOf(b));
  throw new StemkitError("incomplete", `this file is missing, and ${basename(header)} describes it`, {
    file: lone,
    nextStep: `Put it beside ${basename(header)}`,
  });
}

function readSeries(files: readonly string[], access: Access, depth?: number): Pick<Source, "store" | "problem"> {
  const stores: FrameStore[] = [];
  let expectedNumber: number | undefined;
  for (const file of files) {
    const { store, problem, firstNumber } = readMib(access.touch(file), depth);
    if (firstNumber !== (expectedNumber ?? firstNumber)) {
      const details = { file, nextStep: "Find the file that comes before it" };
      const gap = new StemkitError("incomplete", `it starts at frame ${firstNumber}, not ${expectedNumber}`, details);
      return { store: joinStores(stores), problem: gap };
    }
    checkSameFrames(stores[0] ?? store, store, file);
    stores.push(store);
    expectedNumber = firstNumber + store.frameCount;
    if (problem) return { store: joinStores(stores), problem };
  }
  return { store: joinStores(stores) };
}

/** Other programs write .hdr files too. */
function checkIsMerlinHeader(path: string): void {
  using file = new InputFile(path);
  if (file.read(0, 16).toString("latin1").replaceAll("\0", "").includes("HDR")) return;
  throw new NotAnAcquisition(path, "this is not a Merlin header");
}

/** A lone .mib stands for itself and its header, and a numbered series is opened by its header. */
export function mainFileOf(path: string, siblings: ReadonlySet<string>): string {
  const isSibling = (each: string): boolean => siblings.has(basename(each));
  const [mib, header] = [".mib", ".hdr"].map((ending) => spelled(path.slice(0, -ending.length), ending, isSibling));
  if (/\.hdr$/i.test(path)) return isSibling(mib) ? mib : path;
  const ofSeries = isSibling(header) ? undefined : headerOfMib(path);
  return ofSeries ? spelled(ofSeries.slice(0, -".hdr".length), ".hdr", isSibling) : path;
}

export function headerField(text: string, name: string): number | undefined {
  return Number(new RegExp(`^${name}[^:\\n]*:[ \\t]*(\\d+)`, "m").exec(text)?.[1]) || undefined;
}

export function openFormat(path: string, access: Access): Source {
  if (/\.hdr$/i.test(path)) checkIsMerlinHeader(path);
  const header = /\.hdr$/i.test(path) ? path : headerOfMib(path);
  const text = header ? readText(access.touch(header), LIMITS.headerBytes) : "";
  const field = (name: string): number | undefined => headerField(text, name);
  const frames = field("Frames in Acquisition");
  const perTrigger = field("Frames per Trigger");
  const byTriggers = frames && perTrigger && perTrigger > 1 && perTrigger < frames;
  const scanShape =
    knownShape(field("ScanY"), field("ScanX"), basename(header ?? "")) ??
    (byTriggers ? knownShape(frames / perTrigger, perTrigger, "one trigger a row") : undefined);
  const source = {
    format: "merlin",
    ...readSeries(header ? filesOf(header) : [path], access, field("Counter Depth")),
    framesExpected: frames,
    scanShape,
    countsFlyback: true,
    calibration: {},
    warnings: [],
  };
  return withNote(source, new RegExp(`^${NOTE_NAME}:\\t(.*)`, "m").exec(text)?.[1]);
}
