// How well a slab's patterns determine it. Its free phase fits some of their noise, so the loss's curvature would
// promise far too much. These are the errors that simulated crystals show, which fall as the root of the signal.
import type { Matrix } from "../../../core/linear-algebra.ts";
import { radianNm } from "../../../instrument/probe/parameter-space.ts";
import type { Sounding } from "./sounding.ts";
import type { Slab, SlabTrial } from "./trial.ts";

/** At a signal of 1: of the thickness in radians, of the lean in inverse radii of the aperture, and of the scan's shape. */
const ERRORS = { thickness: 150, lean: 18, shape: 3 };
/** What no dose improves on, as shares. */
const LEAST = { thickness: 0.04, shape: 0.003 };
/** How far out a specimen and a scan usually are. A result that is less sure than this is worse than none. */
const USUAL = { tiltMrad: 5, shape: 0.015 };

export function errorsOf({ patch, thickness }: SlabTrial): NonNullable<Sounding["errors"]> {
  const { aperture } = patch.problem.field;
  const noise = 1 / Math.sqrt(patch.signal);
  const radian = radianNm(aperture, 1);
  return {
    thicknessNm: radian * Math.hypot(ERRORS.thickness * noise, LEAST.thickness * thickness),
    // A sheet shows no tilt at all.
    tiltMrad: Math.min(100, (100 * ERRORS.lean * noise) / (aperture.radius * radian * Math.abs(thickness))),
    shape: Math.max(LEAST.shape, ERRORS.shape * noise),
  };
}

/** Its tilt and its scan's shape stay where they are well determined, and otherwise fall back to 0 and to what was given. */
export function asDetermined(slab: Slab, errors: NonNullable<Sounding["errors"]>): Slab {
  const [ofTilt, ofShape] = (["tiltMrad", "shape"] as const).map((name) => 1 / (1 + (errors[name] / USUAL[name]) ** 4));
  const { tiltRow = 0, tiltCol = 0 } = slab.setting.values;
  const values = { ...slab.setting.values, tiltRow: ofTilt * tiltRow, tiltCol: ofTilt * tiltCol };
  const distortion = [1, 0, 0, 1].map((given, at) => given + ofShape * (slab.distortion[at] - given));
  return { ...slab, setting: { ...slab.setting, values }, distortion: distortion as unknown as Matrix };
}
