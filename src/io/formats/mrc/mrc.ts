// MRC: a header of 1,024 bytes, perhaps an extended one, and a stack of frames.
import { type Dtype, rangeOf, sizeOf } from "../../../core/arrays.ts";
import { StemkitError } from "../../../core/errors.ts";
import { InputFile } from "../../../core/files.ts";
import { area, type Pair } from "../../../core/geometry.ts";
import { type Access, NotAnAcquisition } from "../../access.ts";
import { SINGLE_PATTERN } from "../../axes.ts";
import { float16Store } from "../../float16.ts";
import { samplesOf } from "../../note.ts";
import { knownShape, type Source } from "../../source.ts";
import { checkFrameLimits, cutShort, damagedFile, rawStore } from "../../stores.ts";
import { withInfoFile } from "./direct-electron.ts";
import { areBytesSigned } from "./mrc-bytes.ts";
import { withFeiHeader } from "./mrc-fei.ts";

const HEADER_BYTES = 1024;
const FLOAT16 = 12;
const DTYPES: Readonly<Record<number, Dtype>> = {
  0: "uint8",
  1: "int16",
  2: "float32",
  6: "uint16",
  [FLOAT16]: "uint16",
};
const OTHER_MODES: Readonly<Record<number, string>> = {
  3: "complex",
  4: "complex",
  16: "colours",
  101: "packed in 4 bits",
};
/** Space groups from here on mark a stack of volumes, as which an array with four axes is saved. */
const VOLUME_STACK = 401;
const STANDARD_OF_2014 = 20140;
/** After it comes a word whose lowest bit says that bytes are signed. */
const IMOD_STAMP = 1146047817;

/** Not every writer sets the machine stamp, but only one order makes sense of the mode and of the sides. */
function isBigEndian(header: Buffer): boolean {
  return header.readUInt32LE(12) > 0xffff || (header.readUInt16BE(0) === 0 && header.readUInt16BE(4) === 0);
}

function unreadMode(file: string, mode: number, frameCount: number): StemkitError {
  if (!OTHER_MODES[mode]) return damagedFile(file, "its MRC header is damaged");
  const reason = `its values are ${OTHER_MODES[mode]} (MRC mode ${mode})`;
  const nextStep = "Save it as integers or floats";
  if (frameCount === 1) return new NotAnAcquisition(file, reason, nextStep);
  return new StemkitError("unsupported", reason, { file, nextStep });
}

/** Whether there are only zeros from here on, as far as a sample tells. Some writers reserve room so. */
function isPadding(input: InputFile, start: number): boolean {
  return samplesOf(input, start).every((piece) => piece.every((byte) => byte === 0));
}

export function openFormat(file: string, access: Access): Source {
  using input = new InputFile(file);
  const header = input.read(0, HEADER_BYTES);
  if (header.length < HEADER_BYTES) throw cutShort(file);
  const bigEndian = isBigEndian(header);
  const fields = new DataView(header.buffer, header.byteOffset);
  const word = (index: number): number => fields.getUint32(4 * index, !bigEndian);
  const float = (index: number): number => fields.getFloat32(4 * index, !bigEndian);
  const detectorShape: Pair = [word(1), word(0)];
  const counted = word(2);
  const mode = word(3);
  if (!DTYPES[mode]) throw unreadMode(file, mode, counted);
  checkFrameLimits(file, counted, detectorShape, DTYPES[mode]);
  const offset = HEADER_BYTES + word(23);

  function storedDtype(): Dtype {
    // A greatest value below the least says that neither was measured.
    const [least, greatest] = float(19) <= float(20) ? [float(19), float(20)] : [0, 0];
    // Before mode 6 was agreed on, unsigned values of 16 bits were saved as mode 1.
    if (mode === 1 && least >= 0 && greatest > rangeOf("int16")[1]) return "uint16";
    if (mode !== 0) return DTYPES[mode];
    if (word(38) === IMOD_STAMP) return word(39) & 1 ? "int8" : "uint8";
    if (least < 0) return "int8";
    if (greatest > rangeOf("int8")[1]) return "uint8";
    return areBytesSigned(input, offset, word(27) >= STANDARD_OF_2014) ? "int8" : "uint8";
  }
  const dtype = storedDtype();
  const frameBytes = area(detectorShape) * sizeOf(dtype);
  const present = Math.max(0, Math.floor((input.size - offset) / frameBytes));
  // A writer that is stopped leaves an old count in the header.
  const isUndercounted = present > counted && !isPadding(input, offset + counted * frameBytes);
  const declared = isUndercounted ? present : counted;
  checkFrameLimits(file, declared, detectorShape, dtype);
  const store = rawStore({ file, frameCount: Math.min(declared, present), detectorShape, dtype, bigEndian, offset });
  const perVolume = word(22) >= VOLUME_STACK ? word(9) : 0;
  const source: Source = {
    format: "mrc",
    store: mode === FLOAT16 ? float16Store(store) : store,
    framesExpected: declared,
    framesCounted: isUndercounted ? counted : undefined,
    problem: present < declared ? cutShort(file) : undefined,
    scanShape:
      declared === 1 ? knownShape(1, 1, SINGLE_PATTERN) : knownShape(declared / perVolume, perVolume, "the MRC header"),
    calibration: {},
    warnings: isUndercounted ? [`The header counts ${counted} frames, but the file holds ${present}.`] : [],
  };
  const isFei = /^FEI[12]$/.test(header.toString("latin1", 104, 108)) && offset > HEADER_BYTES;
  return isFei ? withFeiHeader(source, input, HEADER_BYTES) : withInfoFile(source, file, access);
}
