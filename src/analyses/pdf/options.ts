import { choice, kindOf, numberIn, type OptionTable, TEXT } from "../../core/options.ts";
import { isPositions, type Positions } from "../../dataset/positions.ts";
import { ELLIPSE, GEOMETRY } from "../../instrument/options.ts";
import type { AnalysisOptions } from "../definition.ts";
import { RADIAL_OPTIONS } from "../radial/options.ts";

export const PDF_OPTIONS = {
  composition: {
    kind: TEXT,
    flag: "--composition <FORMULA>",
    help: "what the specimen is made of, by numbers of atoms, such as Zr2Cu, Zr65Cu27.5Al7.5 or Ca3(PO4)2",
  },
  each: {
    kind: choice(["position"]),
    flag: "--each <WHAT>",
    help: "also save each scan position's own G(r), and map its first two distances",
  },
  classes: {
    kind: kindOf<Positions>("an image of the scan", isPositions),
    flag: "--classes <IMAGE>",
    namesArrays: "of the scan",
    help: "also analyse each class of positions by itself; IMAGE numbers them, and is FILE.npy or an array such as BUNDLE/label",
  },
  qMaxPerAngstrom: {
    kind: numberIn("1/Å", 3),
    flag: "--q-max <Q>",
    parse: "number",
    help: "end the transform at this Q = 2π/d in 1/Å, to compare specimens over one range (default: where the detector or the signal ends)",
  },
  ring: RADIAL_OPTIONS.ring,
  standard: RADIAL_OPTIONS.standard,
  ...GEOMETRY,
  ...ELLIPSE,
} as const satisfies OptionTable;

export type PdfOptions = AnalysisOptions<typeof PDF_OPTIONS>;
