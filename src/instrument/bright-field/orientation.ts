// The orientation of a bright field as its centre of mass shows it: where a probe that is given starts from.

import { invalidOption } from "../../core/errors.ts";
import { withLoops } from "../../core/loops.ts";
import { type SettledOrientation, settleOrientation } from "../dpc/dpc.ts";
import { OrientationFinder } from "../dpc/orientation.ts";
import { dpcInputOf } from "../geometry/dpc-input.ts";
import type { OrientationOptions } from "../options.ts";
import type { BrightField } from "./field.ts";

/** The function completes what is given of the orientation. Its first call does the work for all. */
export function orientationByDpc(field: BrightField): (given: OrientationOptions) => SettledOrientation {
  const { view, survey, geometry, calibration, backend } = field;
  let finder: OrientationFinder | undefined;
  return (given) => {
    if (Math.min(...view.scanShape) < 3) {
      const { rotationDeg, transposed = false } = given;
      if (rotationDeg !== undefined) return { rotationDeg, transposed, doubts: [] };
      throw invalidOption("the rotation cannot be found on a scan under 3 positions wide: give it");
    }
    return withLoops(backend.loops, () => {
      finder ??= new OrientationFinder(dpcInputOf(view, survey, geometry, calibration, backend.fourier));
      return settleOrientation(finder, given);
    });
  };
}
