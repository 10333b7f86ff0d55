// NanoMEGAS block files: a header, a virtual bright field, and square frames of 8 or 16 bits, each behind a tag.
import { sizeOf } from "../../core/arrays.ts";
import { InputFile } from "../../core/files.ts";
import { known, knownPair, knownShape, type Source } from "../source.ts";
import { cutShort, damagedFile, rawStore } from "../stores.ts";

const HEADER_BYTES = 56;
/** A mark, and the frame's number. */
const TAG_BYTES = 6;
const TAG_MARKS = ["aa55", "55aa"];
const NOTE_BYTES = 4096;
const ORIGIN = "the .blo header";

export function openFormat(file: string): Source {
  using input = new InputFile(file);
  const header = input.read(0, HEADER_BYTES);
  if (header.length < HEADER_BYTES) throw cutShort(file);
  const firstTag = header.readUInt32LE(12);
  const side = header.readUInt16LE(20);
  const scanCols = header.readUInt16LE(24);
  const scanRows = header.readUInt16LE(26);
  if (header.toString("latin1", 0, 6) !== "IMGBLO" || side * scanRows * scanCols === 0 || firstTag < HEADER_BYTES)
    throw damagedFile(file, "its .blo header is damaged");

  const layouts = (["uint8", "uint16"] as const).map((dtype) => {
    const stride = TAG_BYTES + side * side * sizeOf(dtype);
    const frameCount = Math.min(scanRows * scanCols, Math.max(0, Math.floor((input.size - firstTag) / stride)));
    const isTagged = (frame: number): boolean =>
      TAG_MARKS.includes(input.read(firstTag + frame * stride, 2).toString("hex"));
    // Bytes lost or added anywhere would move the last tag.
    const untagged = [0, 1, frameCount - 1].find((frame) => frame >= 0 && frame < frameCount && !isTagged(frame));
    return { dtype, stride, frameCount, untagged };
  });
  // The note says the depth, but programs that save the file again in 8 bits keep the note. So the tags must agree.
  if (/Bit Depth: *16/i.test(input.read(0, Math.min(firstTag, NOTE_BYTES)).toString("latin1"))) layouts.reverse();
  const [noted, other] = layouts;
  const isOther = other.untagged === undefined && other.frameCount === scanRows * scanCols;
  const { dtype, stride, frameCount, untagged } = noted.untagged !== undefined && isOther ? other : noted;
  if (untagged !== undefined) throw damagedFile(file, `frame ${untagged} does not start where the header says`);
  const frames = { frameCount, detectorShape: [side, side], dtype, bigEndian: false } as const;
  const pixelCm = 100 / header.readUInt16LE(50);
  const cameraLengthCm = header.readUInt32LE(52) / 100;
  return {
    format: "blo",
    store: rawStore({ file, ...frames, offset: firstTag + TAG_BYTES, stride }),
    problem: frameCount < scanRows * scanCols ? cutShort(file) : undefined,
    scanShape: knownShape(scanRows, scanCols, ORIGIN),
    calibration: {
      voltageKv: known(header.readUInt32LE(46) / 1000, ORIGIN),
      stepAngstrom: knownPair(header.readDoubleLE(38), header.readDoubleLE(30), ORIGIN, 10),
      pixelMrad: known(pixelCm / cameraLengthCm, `${ORIGIN}'s pixel and camera length`, 1000),
    },
    warnings: [],
  };
}
