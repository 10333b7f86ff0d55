// A float32 image as a baseline TIFF of one strip, with its pixel size where ImageJ and DigitalMicrograph keep theirs.
import { bytesOf } from "../arrays.ts";
import type { Pair } from "../geometry.ts";
import type { PixelScale } from "./scale-bar.ts";

interface Field {
  readonly type: number;
  readonly count: number;
  readonly bytes: Uint8Array;
}

const short = (value: number): Field => ({ type: 3, count: 1, bytes: bytesOf(Uint16Array.of(value)) });
const long = (value: number): Field => ({ type: 4, count: 1, bytes: bytesOf(Uint32Array.of(value)) });
const double = (value: number): Field => ({ type: 12, count: 1, bytes: bytesOf(Float64Array.of(value)) });
const ascii = (text: string): Field => ({ type: 2, count: text.length + 1, bytes: Buffer.from(`${text}\0`) });

/** The larger of its two terms is a billion, so that most sizes are exact. */
function reciprocal(value: number): Field {
  const terms = value < 1 ? [1e9, 1e9 * value] : [1e9 / value, 1e9];
  return { type: 5, count: 1, bytes: bytesOf(Uint32Array.from(terms, Math.round)) };
}

const TAGS = {
  width: 256,
  height: 257,
  bitsPerSample: 258,
  compression: 259,
  photometric: 262,
  description: 270,
  stripOffset: 273,
  samplesPerPixel: 277,
  rowsPerStrip: 278,
  stripBytes: 279,
  resolutionAcross: 282,
  resolutionDown: 283,
  resolutionUnit: 296,
  sampleFormat: 339,
  // DigitalMicrograph's, from which RosettaSciIO takes the unit.
  unitAcross: 65003,
  unitDown: 65004,
  sizeAcross: 65009,
  sizeDown: 65010,
} as const;

type Fields = Partial<Record<keyof typeof TAGS, Field>>;

const NONE = 1;
const BLACK_IS_ZERO = 1;
const FLOAT = 3;
const HEADER_BYTES = 512;
const ENTRY_BYTES = 12;

/** TIFF's text is ASCII, which has no Å. */
const UNITS = {
  Å: ["nm", 0.1],
  "1/Å": ["1/nm", 10],
  mrad: ["mrad", 1],
  "1/mrad": ["1/mrad", 1],
  "1/px": ["1/px", 1],
} as const;

function calibrationFields(scale: PixelScale | undefined): Fields {
  if (!scale || scale.unit === "px") return {};
  const [unit, factor] = UNITS[scale.unit];
  const [down, across] = scale.size.map((size) => size * factor);
  return {
    description: ascii(`ImageJ=1.11a\nunit=${unit}\n`),
    resolutionAcross: reciprocal(across),
    resolutionDown: reciprocal(down),
    resolutionUnit: short(NONE),
    unitAcross: ascii(unit),
    unitDown: ascii(unit),
    sizeAcross: double(across),
    sizeDown: double(down),
  };
}

export function encodeFloatTiff(values: Float32Array, [rows, cols]: Pair, scale?: PixelScale): Buffer {
  const fields: Fields = {
    width: long(cols),
    height: long(rows),
    bitsPerSample: short(32),
    compression: short(NONE),
    photometric: short(BLACK_IS_ZERO),
    stripOffset: long(HEADER_BYTES),
    samplesPerPixel: short(1),
    rowsPerStrip: long(rows),
    stripBytes: long(values.byteLength),
    sampleFormat: short(FLOAT),
    ...calibrationFields(scale),
  };
  const entries = Object.entries(fields)
    .map(([name, field]) => ({ tag: TAGS[name as keyof Fields], ...field }))
    .sort((a, b) => a.tag - b.tag);
  const header = Buffer.alloc(HEADER_BYTES);
  header.write("II*\0\x08", "latin1");
  let at = header.writeUInt16LE(entries.length, 8);
  // Values of more than four bytes follow the entries, and the zero that ends the list of images.
  let spare = at + ENTRY_BYTES * entries.length + 4;
  for (const { tag, type, count, bytes } of entries) {
    header.writeUInt16LE(tag, at);
    header.writeUInt16LE(type, at + 2);
    header.writeUInt32LE(count, at + 4);
    if (bytes.length <= 4) header.set(bytes, at + 8);
    else {
      header.writeUInt32LE(spare, at + 8);
      header.set(bytes, spare);
      spare += bytes.length + (bytes.length % 2);
    }
    at += ENTRY_BYTES;
  }
  return Buffer.concat([header, bytesOf(values)]);
}
