import { materialNamed } from "../../core/crystal/materials.ts";
import type { Cif } from "../../core/crystal/source.ts";
import { between, kindOf, type OptionTable, SWITCH } from "../../core/options.ts";
import { ELLIPSE, ORIENTATION } from "../../instrument/options.ts";
import type { AnalysisOptions } from "../definition.ts";
import { SEARCH_OPTIONS } from "../disks/options.ts";

const MOST_CRYSTALS = 16;

function isCrystal(crystal: unknown): boolean {
  if (typeof crystal === "string") return materialNamed(crystal) !== undefined;
  return [Object(crystal).name, Object(crystal).cif].every((text) => typeof text === "string");
}

export const ORIENTATION_OPTIONS = {
  crystals: {
    kind: kindOf<readonly (string | Cif)[]>(
      `a list of 1 to ${MOST_CRYSTALS} crystals, each a material's name such as "Au", or a CIF from readCif`,
      (list) => Array.isArray(list) && list.length > 0 && list.length <= MOST_CRYSTALS && list.every(isCrystal),
    ),
    flag: "--crystal <FILE|NAME>",
    parse: "addCrystal",
    help: "a CIF, or a common material such as Au, Si or ferrite; repeat it for each phase that the specimen may hold",
  },
  precessionDeg: {
    kind: between("a number of degrees", 0, 5),
    flag: "--precession <DEG>",
    parse: "degrees",
    help: "the half angle of the cone on which the beam was precessed (default: 0)",
  },
  rotationDeg: {
    ...ORIENTATION.rotationDeg,
    help: "the angle from the detector's axes to the scan's, to give orientations in the scan's frame (default: give them in the detector's)",
  },
  transposed: {
    ...ORIENTATION.transposed,
    help: "swap the detector's rows and columns before rotating; this cannot be measured from Bragg disks",
    negated: "do not swap the detector's rows and columns (the default)",
  },
  refine: {
    kind: SWITCH,
    flag: "--refine",
    help: "refine the pixel size and the distortion against the crystals (the default)",
    negated:
      "keep the pixel size and the distortion as they are given, to measure strain against a calibration of your own",
  },
  ...ELLIPSE,
  ...SEARCH_OPTIONS,
  threshold: {
    ...SEARCH_OPTIONS.threshold,
    help: "how many standard deviations a disk must stand above the noise to be kept (default: 3.3)",
  },
} as const satisfies OptionTable;

export type OrientationOptions = AnalysisOptions<typeof ORIENTATION_OPTIONS>;
