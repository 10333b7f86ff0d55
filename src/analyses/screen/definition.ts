import { kindOf, SWITCH } from "../../core/options.ts";
import { DISK_KIND } from "../../instrument/options.ts";
import { defineAnalysis, type Gate, SUM_GATE } from "../definition.ts";
import { SCREEN_OPTIONS } from "./options.ts";
import type { ScreenResult } from "./screen.ts";

export type { ScreenOptions } from "./options.ts";
export type { ScreenResult };

const SUMS = ["mean_dp", "total", "bf", "abf", "adf", "df"];
const PIXELS: Gate = { absolute: 1e-5 };

/** The mean pattern, the disk, virtual images, the centre of mass, the scan rotation and iDPC. */
export const screen = defineAnalysis<typeof SCREEN_OPTIONS, ScreenResult>({
  name: "screen",
  summary: "take a first look: the mean pattern, virtual images, centre of mass, scan rotation and iDPC",
  options: SCREEN_OPTIONS,
  stored: {
    arrays: [...SUMS, "com_row", "com_col"],
    results: {
      disk: DISK_KIND,
      rotationDeg: kindOf("a number or null", (value) => value === null || Number.isFinite(value)),
      transposed: SWITCH,
    },
  },
  thumbnails: ["mean_dp", "adf", "idpc"],
  gates: {
    ...Object.fromEntries(SUMS.map((name) => [name, SUM_GATE])),
    com_row: PIXELS,
    com_col: PIXELS,
    dpc_row: PIXELS,
    dpc_col: PIXELS,
    idpc: { absolute: 1e-5, relative: 1e-5 },
  },
  tab: {
    title: "Screening",
    group: "Look",
    place: 1,
    aspect: { name: "camera", summary: "check what the detector is, and whether it recorded the scan soundly" },
    role: "opening",
    live: {},
  },
  computation: () => import("./screen.ts"),
  presentation: () => import("./present.ts"),
});
