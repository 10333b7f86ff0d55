import { kindOf } from "../../core/options.ts";
import { defineAnalysis, SUM_GATE } from "../definition.ts";
import type { ImageResult } from "./image.ts";
import { IMAGE_OPTIONS } from "./options.ts";

export type { ImageOptions } from "./options.ts";
export type { ImageResult };

/** A virtual image for each mask, and the mean or maximum pattern. */
export const image = defineAnalysis<typeof IMAGE_OPTIONS, ImageResult>({
  name: "image",
  summary: "make virtual images with your own detectors, and the mean or maximum pattern of a region",
  options: IMAGE_OPTIONS,
  stored: { arrays: [], results: { detectors: kindOf("a list", Array.isArray) } },
  thumbnails: ["bf", "adf"],
  gates: { "*": SUM_GATE },
  tab: { title: "Masks", group: "Look", place: 2, takesClass: true, role: "detectors" },
  computation: () => import("./image.ts"),
  presentation: () => import("./present.ts"),
});
