// From a description of a virtual detector to its pixels.
import { checkChoice, checkFinite } from "../../core/checks.ts";
import { invalidOption, StemkitError } from "../../core/errors.ts";
import { area, checkRegion, type Pair } from "../../core/geometry.ts";
import { detectorValues, type View } from "../../dataset/view.ts";
import { bandMask, type Disk } from "../../instrument/beam/bands.ts";
import { formOf, isMask, type Mask, type MaskForm } from "./mask-forms.ts";

export type { Mask };

type RoundMask = Extract<MaskForm, { kind: "disk" | "annulus" }>;

function radiiOf(mask: RoundMask): { radii: Pair; mrad: boolean } {
  if ("radiusPx" in mask) return { radii: [0, mask.radiusPx], mrad: false };
  if ("radiusMrad" in mask) return { radii: [0, mask.radiusMrad], mrad: true };
  if ("innerPx" in mask) return { radii: [mask.innerPx, mask.outerPx], mrad: false };
  return { radii: [mask.innerMrad, mask.outerMrad], mrad: true };
}

async function roundMask(view: View, mask: RoundMask, brightField: () => Promise<Disk>): Promise<Uint8Array> {
  const { radii, mrad } = radiiOf(mask);
  if (!(checkFinite("a mask's inner radius", radii[0]) >= 0 && radii[1] >= radii[0]))
    throw invalidOption(`a mask's radii must rise from 0 or more, not from ${radii[0]} to ${radii[1]}`);
  const { semiangleMrad, pixelMrad } = view.calibration();
  if (mrad && !semiangleMrad && !pixelMrad) {
    const details = {
      file: view.acquisition.path,
      nextStep: "Give --semiangle (semiangleMrad) or --pixel-size (pixelMrad), or the mask in pixels",
    };
    throw new StemkitError(
      "missing-calibration",
      "a mask in mrad needs the semiangle or the pixel size, which it does not record",
      details,
    );
  }
  const semiangle = mrad ? semiangleMrad?.value : undefined;
  const disk = semiangle || !mask.center ? await brightField() : undefined;
  const [row, col] = (mask.center ?? [disk?.row, disk?.col]).map((at) => checkFinite("a mask's centre", at as number));
  const inPixels = (angle: number): number =>
    semiangle && disk ? (angle * disk.radiusPx) / semiangle : angle / (pixelMrad?.value as number);
  const [inner, outer] = mrad ? radii.map(inPixels) : radii;
  return bandMask(view.detectorShape, { row, col }, inner, outer);
}

/** `brightField` is called only by masks that need the disk. */
export async function maskPixels(
  view: View,
  given: Mask,
  brightField: () => Promise<Disk>,
): Promise<Uint8Array | Float64Array> {
  const shape = view.detectorShape;
  const mask = formOf(given);
  checkChoice("a mask's kind", mask?.kind, ["disk", "annulus", "rectangle", "weights"]);
  if (!isMask(mask)) {
    const fields = Object.keys(mask).join(", ");
    throw invalidOption(`a mask of kind ${mask.kind} cannot be made of ${fields}: check their names and their values`);
  }
  if (mask.kind === "weights") {
    const weights = Float64Array.from(detectorValues("the weights' array", mask.weights, shape));
    if (!weights.every(Number.isFinite)) throw invalidOption("a mask's weights must be finite");
    return weights.every((weight) => weight === 0 || weight === 1) ? new Uint8Array(weights) : weights;
  }
  if (mask.kind !== "rectangle") return roundMask(view, mask, brightField);
  const { rows, cols } = checkRegion(mask, shape, "detector");
  const pixels = new Uint8Array(area(shape));
  for (let row = rows[0]; row < rows[1]; row++) pixels.fill(1, row * shape[1] + cols[0], row * shape[1] + cols[1]);
  return pixels;
}
