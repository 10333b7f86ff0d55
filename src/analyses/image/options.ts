import { invalidOption } from "../../core/errors.ts";
import { choice, commaAdvice, isRecord, kindOf, type OptionTable } from "../../core/options.ts";
import { ARRAY_NAME } from "../../dataset/named-arrays.ts";
import { DISK } from "../../instrument/options.ts";
import type { AnalysisOptions } from "../definition.ts";
import { isMask, type Mask } from "../reductions/mask-forms.ts";

/** A command, a batch and the server also take the name of an array. */
export type Masks = Readonly<Record<string, Mask | string>>;

const NUMBER = String.raw`(-?\d*\.?\d+)`;
const ROUND = new RegExp(`^(disk|annulus):${NUMBER}(?::${NUMBER})?(px|mrad)?(?:@${NUMBER},${NUMBER})?$`);
const RECTANGLE = /^rectangle:(\d+):(\d+),(\d+):(\d+)$/;

function parseMask(text: string): Mask | undefined {
  const box = RECTANGLE.exec(text)?.slice(1).map(Number);
  if (box) return { kind: "rectangle", rows: [box[0], box[1]], cols: [box[2], box[3]] };
  const [, kind, first, second, unit, row, col] = ROUND.exec(text) ?? [];
  if (!kind || (kind === "annulus") !== (second !== undefined)) return undefined;
  const at = row === undefined ? {} : { center: [Number(row), Number(col)] as const };
  const inner = Number(first);
  const outer = Number(second);
  if (kind === "disk") return { kind, ...at, ...(unit === "mrad" ? { radiusMrad: inner } : { radiusPx: inner }) };
  const radii = unit === "mrad" ? { innerMrad: inner, outerMrad: outer } : { innerPx: inner, outerPx: outer };
  return { kind: "annulus", ...at, ...radii };
}

function addMask(text: string, earlier: Masks = {}): Masks {
  const [, name, shape = ""] = /^\s*([^=]+?)\s*=(.*)$/s.exec(text) ?? [];
  const mask = ARRAY_NAME.test(shape) ? shape.trim() : parseMask(shape.replace(/\s/g, ""));
  if (!mask) {
    const forms =
      "NAME=disk:RADIUS, NAME=annulus:INNER:OUTER, NAME=rectangle:R0:R1,C0:C1, NAME=FILE.npy or NAME=BUNDLE/ARRAY";
    throw invalidOption(
      `--detector takes ${forms}, not ${text}${commaAdvice(text)}. Radii may end in mrad, and @ROW,COL sets the centre`,
    );
  }
  if (Object.hasOwn(earlier, name)) throw invalidOption(`two detectors are named ${name}`);
  return { ...earlier, [name]: mask };
}

export const IMAGE_OPTIONS = {
  masks: {
    kind: kindOf<Masks>(
      "masks by name, each a disk, an annulus, a rectangle or an array",
      (masks) => isRecord(masks) && Object.values(masks).every((mask) => typeof mask === "string" || isMask(mask)),
    ),
    flag: "--detector <NAME=SHAPE>",
    parse: addMask,
    namesArrays: "each",
    help: "a virtual detector to make an image with, such as adf=annulus:40:80mrad, spot=disk:3@20,31 or mine=weights.npy; repeat it for more images (default: bf and adf)",
  },
  pattern: {
    kind: choice(["mean", "sum", "max"]),
    flag: "--pattern <KIND>",
    help: "whether to save the mean, the sum or the maximum of all the selected frames (default: mean)",
  },
  ...DISK,
} as const satisfies OptionTable;

export type ImageOptions = AnalysisOptions<typeof IMAGE_OPTIONS>;
