// Whether an MRC file's bytes are signed. The standard of 2014 says that they are, but cameras write unsigned ones.
import type { InputFile } from "../../../core/files.ts";

const SAMPLES = 16;
const SAMPLE_BYTES = 2 ** 14;
/** How many values on each side of a seam are counted. */
const SEAM_WIDTH = 8;
const CLEAR_LEAD = 4;

function sampledHistogram(input: InputFile, offset: number): Uint32Array {
  const counts = new Uint32Array(256);
  const stride = Math.max(SAMPLE_BYTES, Math.floor((input.size - offset) / SAMPLES));
  for (let at = offset; at < input.size; at += stride) for (const byte of input.read(at, SAMPLE_BYTES)) counts[byte]++;
  return counts;
}

/**
 * Signed values run on from 255 to 0, and unsigned ones from 127 to 128. If neither seam is clearly crossed,
 * a file that claims the standard is taken at its word.
 */
export function areBytesSigned(input: InputFile, offset: number, claimsStandard: boolean): boolean {
  const counts = sampledHistogram(input, offset);
  const from = (first: number, length = SEAM_WIDTH): number =>
    counts.subarray(first, first + length).reduce((sum, count) => sum + count);
  // 255 itself may be a saturated pixel as well as -1.
  const acrossZero = Math.min(from(255 - SEAM_WIDTH), from(0));
  const acrossMiddle = Math.min(from(128 - SEAM_WIDTH), from(128));
  if (acrossZero > CLEAR_LEAD * acrossMiddle) return true;
  return claimsStandard && from(128, 128) > 0 && acrossMiddle <= CLEAR_LEAD * acrossZero;
}
