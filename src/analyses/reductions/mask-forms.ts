// How a virtual detector is described.
import type { NdArray } from "../../core/arrays.ts";
import type { Pair, Region } from "../../core/geometry.ts";
import { isPair, isRecord } from "../../core/options.ts";

interface Round {
  /** In pixels. Default: the centre of the bright-field disk. */
  readonly center?: Pair;
}

/** In the dataset's own pixels. An annulus holds `inner < d <= outer`, and its centre too if `inner` is 0. */
export type MaskForm =
  | (Round & { readonly kind: "disk" } & ({ readonly radiusPx: number } | { readonly radiusMrad: number }))
  | (Round & { readonly kind: "annulus" } & (
        | { readonly innerPx: number; readonly outerPx: number }
        | { readonly innerMrad: number; readonly outerMrad: number }
      ))
  | ({ readonly kind: "rectangle" } & Region)
  /** One number for each pixel. Sums with weights are float64, unless every weight is 0 or 1. */
  | { readonly kind: "weights"; readonly weights: ArrayLike<number> | NdArray };

/** A bare array of the detector's shape is its weights. */
export type Mask = MaskForm | NdArray;

/** The bright field and the annular dark field of a disk with this radius. */
export function usualMasks(radiusPx: number): Record<string, MaskForm> {
  return { bf: { kind: "disk", radiusPx }, adf: { kind: "annulus", innerPx: radiusPx, outerPx: 2 * radiusPx } };
}

export function formOf(mask: Mask): MaskForm {
  return isRecord(mask) && "data" in mask ? { kind: "weights", weights: mask as NdArray } : (mask as MaskForm);
}

/** The sets of fields that each kind of mask may have. */
const FORMS: Readonly<Record<string, readonly string[]>> = {
  disk: ["radiusPx", "radiusMrad"],
  annulus: ["innerPx outerPx", "innerMrad outerMrad"],
  rectangle: ["cols rows"],
  weights: ["weights"],
};

export function isMask(given: unknown): boolean {
  const mask: unknown = formOf(given as Mask);
  if (!isRecord(mask) || !Object.hasOwn(FORMS, String(mask.kind))) return false;
  const { kind, center, ...sizes } = mask;
  const isRound = kind === "disk" || kind === "annulus";
  const isSize = isRound
    ? Number.isFinite
    : kind === "rectangle"
      ? isPair
      : (value: unknown) => Object(value) === value;
  return (
    FORMS[String(kind)].includes(Object.keys(sizes).sort().join(" ")) &&
    Object.values(sizes).every(isSize) &&
    (center === undefined || (isRound && isPair(center)))
  );
}
