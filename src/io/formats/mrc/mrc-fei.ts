// The extended header that Velox and EPU put in an MRC file: a record for each frame, of which the first is read.
import type { InputFile } from "../../../core/files.ts";
import { area, sameShape } from "../../../core/geometry.ts";
import { calibrationOfAxes } from "../../axes.ts";
import { known, knownShape, type Source } from "../../source.ts";

const ORIGIN = "the FEI header";
/** FEI2's. That of FEI1 lacks the fields from byte 768 on. */
const RECORD_BYTES = 888;
const SERPENTINE = 2;

/** Where it lies, where the mask lies that says whether it is set, and its bit there. */
type Field = readonly [offset: number, mask: number, bit: number];

const VOLTS: Field = [84, 8, 5];
const PIXEL_X: Field = [156, 8, 14];
const PIXEL_Y: Field = [164, 8, 15];
const SCAN_LEFT: Field = [587, 490, 17];
const SCAN_TOP: Field = [591, 490, 18];
const SCAN_RIGHT: Field = [595, 490, 19];
const SCAN_BOTTOM: Field = [599, 490, 20];
const SCAN_MODE: Field = [792, 748, 5];

export function withFeiHeader(source: Source, input: InputFile, offset: number): Source {
  const record = Buffer.alloc(RECORD_BYTES);
  input.readInto(record, offset);
  const isSet = ([at, mask, bit]: Field): boolean =>
    at < record.readUInt32LE(0) && ((record.readUInt32LE(mask) >>> bit) & 1) === 1;
  const real = (field: Field): number => (isSet(field) ? record.readDoubleLE(field[0]) : Number.NaN);
  const whole = (field: Field): number => (isSet(field) ? record.readInt32LE(field[0]) : Number.NaN);
  // An image's pixel is in metres and a pattern's in 1/m, many powers of ten to either side of 1.
  const pixels = [PIXEL_Y, PIXEL_X].map(real).map((step) => ({ step, unit: step > 1 ? "1/m" : "m" }));
  const calibration = { ...calibrationOfAxes(pixels, ORIGIN), voltageKv: known(real(VOLTS) / 1000, ORIGIN) };

  const { framesExpected = 0, store } = source;
  const scanShape = knownShape(whole(SCAN_BOTTOM) - whole(SCAN_TOP), whole(SCAN_RIGHT) - whole(SCAN_LEFT), ORIGIN);
  if (!scanShape || source.scanShape) return { ...source, calibration };
  const scans = framesExpected / area(scanShape.value);
  // In a series of STEM images, the scan is each frame's own.
  if (!Number.isInteger(scans) && sameShape(scanShape.value, store?.detectorShape ?? []))
    return { ...source, calibration };
  const repeats = Number.isInteger(scans) && scans > 1 ? scans : undefined;
  return { ...source, scanShape, repeats, serpentine: whole(SCAN_MODE) === SERPENTINE, calibration };
}
