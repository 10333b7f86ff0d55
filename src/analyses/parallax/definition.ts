import { ABERRATIONS_KIND, DISK_KIND, ORIENTATION, UPSAMPLE } from "../../instrument/options.ts";
import { defineAnalysis, EVIDENCE_GATES, FITTED, SUM_GATE } from "../definition.ts";
import { PARALLAX_OPTIONS } from "./options.ts";
import type { ParallaxResult } from "./parallax.ts";

export type { ParallaxOptions } from "./options.ts";
export type { ParallaxResult };

/** The aligned bright-field image, the phase in it, and the defocus, astigmatism and rotation that its shifts imply. */
export const parallax = defineAnalysis<typeof PARALLAX_OPTIONS, ParallaxResult>({
  name: "parallax",
  summary:
    "make a tilt-corrected bright field, by aligning the images of the disk's pixels with given or fitted aberrations",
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
    phase: { ofLargest: 1e-3 },
    shifts: FITTED,
    measured_shifts: FITTED,
    ...EVIDENCE_GATES,
  },
  tab: { group: "Phase", place: 5 },
  computation: () => import("./parallax.ts"),
  presentation: () => import("./present.ts"),
});
