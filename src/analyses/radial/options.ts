import { invalidOption } from "../../core/errors.ts";
import { choice, commaAdvice, isRecord, kindOf, numberIn, type OptionTable, whole } from "../../core/options.ts";
import { ELLIPSE, GEOMETRY } from "../../instrument/options.ts";
import type { AnalysisOptions } from "../definition.ts";

export interface KnownRing {
  readonly spacingAngstrom: number;
  /** Roughly. Default: the highest ring. */
  readonly radiusPx?: number;
}

function isRing(ring: unknown): boolean {
  const isSize = (value: unknown): boolean => Number.isFinite(value) && Number(value) > 0;
  if (!isRecord(ring)) return false;
  const { spacingAngstrom, radiusPx = 1, ...unknown } = ring;
  return isSize(spacingAngstrom) && isSize(radiusPx) && Object.keys(unknown).length === 0;
}

function parseRing(text: string): KnownRing {
  const [, spacing, unit, radius] =
    /^(\d*\.?\d+)(nm|A|Å|Å)?(?:@(\d*\.?\d+)(?:px)?)?$/.exec(text.replace(/\s/g, "")) ?? [];
  if (!spacing)
    throw invalidOption(`--ring takes a spacing in Å, such as 2.355 or 2.355@41, not ${text}${commaAdvice(text)}`);
  return { spacingAngstrom: Number(spacing) * (unit === "nm" ? 10 : 1), ...(radius && { radiusPx: Number(radius) }) };
}

export const RADIAL_OPTIONS = {
  each: {
    kind: choice(["profile", "polar"]),
    flag: "--each <WHAT>",
    help: "also keep each position's profiles, or those and its polar pattern",
  },
  ringWidthPx: {
    kind: numberIn("pixels", 0.25),
    flag: "--ring-width <PX>",
    parse: "number",
    help: "the step of the profiles (default: 1)",
  },
  sectors: { kind: whole(1, 720), flag: "--sectors <N>", parse: "number", help: "of a polar pattern (default: 90)" },
  ring: {
    kind: kindOf<KnownRing>("a spacingAngstrom above 0, and perhaps a radiusPx", isRing),
    flag: "--ring <SPACING[@RADIUS]>",
    parse: parseRing,
    help: "calibrate the pixel by planes this many Å apart, whose ring is the highest or lies near RADIUS pixels",
  },
  ...GEOMETRY,
  ...ELLIPSE,
} as const satisfies OptionTable;

export type RadialOptions = AnalysisOptions<typeof RADIAL_OPTIONS>;
