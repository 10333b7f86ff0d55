// Frames without a header that stemkit knows: the user says how they lie.
import { DTYPES, sizeOf } from "../../core/arrays.ts";
import { checkChoice, checkWhole } from "../../core/checks.ts";
import { invalidOption, StemkitError } from "../../core/errors.ts";
import { InputFile } from "../../core/files.ts";
import { area, formatShape, type Pair } from "../../core/geometry.ts";
import { formatCount, plural } from "../../core/text.ts";
import { NotAnAcquisition, RAW_ADVICE, type RawOptions } from "../access.ts";
import type { Source } from "../source.ts";
import { rawStore } from "../stores.ts";

export function openRaw(file: string, options: RawOptions & { readonly completeRows?: boolean }): Source {
  const { rawShape, rawDtype: dtype, rawOffset: offset = 0, rawGap = 0, rawBigEndian } = options;
  if (!rawShape || !dtype) throw invalidOption("raw frames need both --raw-shape and --raw-dtype");
  checkChoice("the raw dtype", dtype, DTYPES);
  checkWhole("the raw offset", offset, 0);
  checkWhole("the raw gap", rawGap, 0);
  const detectorShape: Pair = [
    checkWhole("a frame's rows", rawShape[0], 1),
    checkWhole("a frame's columns", rawShape[1], 1),
  ];
  using input = new InputFile(file);
  const frameBytes = area(detectorShape) * sizeOf(dtype);
  const stride = frameBytes + rawGap;
  const frameCount = Math.max(0, Math.floor((input.size - offset + rawGap) / stride));
  // The last frame may be followed by all, some or none of a gap.
  const spareBytes = input.size - offset - frameCount * stride;
  const frames = `${plural(frameCount, "frame")} of ${formatShape(detectorShape)} ${dtype}`;
  const found = frameCount > 0 ? `${frames} leave ${formatCount(spareBytes)} bytes over` : `it holds ${frames}`;
  const nextStep = "Check --raw-shape, --raw-dtype, --raw-offset and --raw-gap against the file's size";
  // Spare bytes may as well come first as last, and then every frame would be shifted.
  if (frameCount > 0 && spareBytes > 0 && !options.completeRows) {
    const orElse =
      "If the bytes are a trailer or a part of a frame, --complete-rows leaves them out. A file that is growing can be followed with stemkit live";
    throw new StemkitError("incomplete", found, { file, nextStep: `${nextStep}. ${orElse}` });
  }
  return {
    format: "raw",
    store: rawStore({ file, frameCount, detectorShape, dtype, bigEndian: Boolean(rawBigEndian), offset, stride }),
    problem: spareBytes > 0 || frameCount === 0 ? new StemkitError("incomplete", found, { file, nextStep }) : undefined,
    calibration: {},
    warnings: [],
  };
}

export function openFormat(file: string): Source {
  throw new NotAnAcquisition(file, "it has no header that says what it holds", `If it is bare frames, ${RAW_ADVICE}`);
}
