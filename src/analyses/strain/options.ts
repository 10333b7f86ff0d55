import { invalidOption } from "../../core/errors.ts";
import type { Pair } from "../../core/geometry.ts";
import { commaAdvice, isPair, kindOf, numberIn, type OptionTable, SWITCH } from "../../core/options.ts";
import { addPair, ELLIPSE, numbersFor, ORIENTATION, PAIRS, REGION } from "../../instrument/options.ts";
import type { AnalysisOptions } from "../definition.ts";
import { SEARCH_OPTIONS } from "../disks/options.ts";

function isBasis(vectors: unknown): boolean {
  if (!(Array.isArray(vectors) && vectors.length === 2 && vectors.every(isPair))) return false;
  const [first, second] = vectors;
  return Math.abs(first[0] * second[1] - first[1] * second[0]) > 0.05 * Math.hypot(...first) * Math.hypot(...second);
}

function parseLattice(text: string): Pair[] {
  const [a, b, c, d] = numbersFor("--lattice", "ROW,COL,ROW,COL", text);
  return [
    [a, b],
    [c, d],
  ];
}

function parseShare(text: string): number {
  const [, number, percent] = /^\s*(\d*\.?\d+)\s*(%?)\s*$/.exec(text) ?? [];
  if (!number)
    throw invalidOption(`--max-strain takes a fraction, or a percentage such as 5%, not ${text}${commaAdvice(text)}`);
  return Number(number) / (percent ? 100 : 1);
}

export const STRAIN_OPTIONS = {
  reference: {
    kind: REGION,
    flag: "--reference <R0:R1,C0:C1>",
    parse: "region",
    help: "the part of the selected scan to take as unstrained, which also chooses the grain (default: compare with the median lattice)",
  },
  ownReference: {
    kind: SWITCH,
    flag: "--own-reference",
    help: "measure every other grain against its own median lattice (default: measure all against the one reference)",
  },
  rotationDeg: {
    ...ORIENTATION.rotationDeg,
    help: "the angle from the detector's axes to the scan's, to give the strain along the scan's axes (default: give it along the detector's)",
  },
  transposed: {
    ...ORIENTATION.transposed,
    help: "swap the detector's rows and columns before rotating; this cannot be measured from Bragg disks",
    negated: "do not swap the detector's rows and columns (the default)",
  },
  latticePx: {
    kind: kindOf<readonly Pair[]>("two vectors in pixels that are not parallel", isBasis),
    flag: "--lattice <ROW,COL,ROW,COL>",
    parse: parseLattice,
    help: "the rough positions of the reflections g1 and g2, in pixels from the direct beam (default: found from the disks)",
  },
  axis: {
    kind: kindOf<Pair>("two indices, not both 0", (pair) => isPair(pair) && (pair[0] !== 0 || pair[1] !== 0)),
    flag: "--axis <H,K>",
    parse: (text: string) => numbersFor("--axis", "H,K", text),
    help: "also give the strain along and across the reflection H g1 + K g2",
  },
  reflections: {
    kind: PAIRS,
    flag: "--reflection <H,K>",
    parse: addPair("--reflection", "H,K"),
    help: "make a dark-field image from the reflection H g1 + K g2; repeat it for more images",
  },
  ...ELLIPSE,
  maxStrain: {
    kind: kindOf<number>(
      "a fraction above 0, up to 0.25",
      (value) => typeof value === "number" && value > 0 && value <= 0.25,
    ),
    flag: "--max-strain <FRACTION>",
    parse: parseShare,
    help: "the largest strain to accept; beyond it a position counts as another phase, and gets NaN (default: 0.1)",
  },
  maxRotationDeg: {
    kind: numberIn("degrees", 0),
    flag: "--max-rotation <DEG>",
    parse: "degrees",
    help: "the largest lattice rotation to accept; beyond it a position gets NaN (default: accept any)",
  },
  ...SEARCH_OPTIONS,
} as const satisfies OptionTable;

export type StrainOptions = AnalysisOptions<typeof STRAIN_OPTIONS>;
