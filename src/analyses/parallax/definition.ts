import { ABERRATIONS_KIND, DISK_KIND, ORIENTATION, UPSAMPLE } from "../../instrument/options.ts";
import { defineAnalysis, type Gate, SUM_GATE } from "../definition.ts";
import { PARALLAX_OPTIONS } from "./options.ts";
import type { ParallaxResult } from "./parallax.ts";

export type { ParallaxOptions } from "./options.ts";
export type { ParallaxResult };

const FITTED: Gate = { ofLargest: 1e-4 };
/** These multiply the fit's error by the probe's phase. */
const PREDICTED: Gate = { ofLargest: 1e-3 };

/** The aligned bright-field image, and the defocus, astigmatism and rotation that its shifts imply. */
export const parallax = defineAnalysis<typeof PARALLAX_OPTIONS, ParallaxResult>({
  name: "parallax",
  summary: "the aligned bright-field image, and the aberrations that it implies",
  options: PARALLAX_OPTIONS,
  stored: {
    arrays: ["image", "shifts", "mean_dp"],
    results: {
      disk: DISK_KIND,
      aberrations: ABERRATIONS_KIND,
      rotationDeg: ORIENTATION.rotationDeg.kind,
      transposed: ORIENTATION.transposed.kind,
      upsample: UPSAMPLE.upsample.kind,
    },
  },
  thumbnails: ["image"],
  gates: {
    mean_dp: SUM_GATE,
    image: { ofLargest: 1e-5 },
    shifts: FITTED,
    measured_shifts: FITTED,
    overlap: FITTED,
    dark_field: FITTED,
    overlap_model: PREDICTED,
    dark_field_model: PREDICTED,
  },
  tab: { place: 3 },
  computation: () => import("./parallax.ts"),
  presentation: () => import("./present.ts"),
});
