import { invalidOption } from "../../core/errors.ts";
import { choice, commaAdvice, isRecord, kindOf, numberIn, type OptionTable, whole } from "../../core/options.ts";
import { ELLIPSE, GEOMETRY } from "../../instrument/options.ts";
import type { AnalysisOptions } from "../definition.ts";
import { STANDARD_NAMES, type Standard, standardNamed } from "./calibration/standards.ts";

const MOST_SPACINGS = 32;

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

function isStandard(standard: unknown): boolean {
  if (typeof standard === "string") return standardNamed(standard) !== undefined;
  const isSpacing = (value: unknown): boolean => Number.isFinite(value) && Number(value) > 0;
  return (
    Array.isArray(standard) && standard.length >= 2 && standard.length <= MOST_SPACINGS && standard.every(isSpacing)
  );
}

const A_STANDARD = `one of ${STANDARD_NAMES.join(", ")}, or from 2 to ${MOST_SPACINGS} spacings in Å such as 2.355,2.039,1.442`;

function parseStandard(text: string): Standard {
  // Each needs its point, since 2,355 could be one spacing or two.
  const spacings = text.split(",").map((part) => (/^\s*\d*\.\d+\s*$/.test(part) ? Number(part) : Number.NaN));
  const standard = standardNamed(text) ?? spacings;
  if (isStandard(standard)) return standard;
  throw invalidOption(`--standard takes ${A_STANDARD}, not ${text}${commaAdvice(text)}`);
}

export const RADIAL_OPTIONS = {
  each: {
    kind: choice(["profile", "polar"]),
    flag: "--each <WHAT>",
    help: "also save each scan position's own profiles, or with polar, its polar pattern as well",
  },
  ringWidthPx: {
    kind: numberIn("pixels", 0.25),
    flag: "--ring-width <PX>",
    parse: "number",
    help: "how wide each ring of a radial profile is, in detector pixels (default: 1)",
  },
  sectors: {
    kind: whole(1, 720),
    flag: "--sectors <N>",
    parse: "number",
    help: "how many sectors to divide the circle into in a polar pattern (default: 90)",
  },
  ring: {
    kind: kindOf<KnownRing>("a spacingAngstrom above 0, and perhaps a radiusPx", isRing),
    flag: "--ring <SPACING[@RADIUS]>",
    parse: parseRing,
    help: "calibrate the pixel size from a ring whose lattice spacing is SPACING Å; it is the highest ring, or the one near RADIUS pixels",
  },
  standard: {
    kind: kindOf<Standard>(A_STANDARD, isStandard),
    flag: "--standard <NAME|SPACINGS>",
    parse: parseStandard,
    help: `calibrate the pixel size from all the rings of a powder: ${STANDARD_NAMES.join(", ")}, or a list of its spacings in Å`,
  },
  ...GEOMETRY,
  ...ELLIPSE,
} as const satisfies OptionTable;

export type RadialOptions = AnalysisOptions<typeof RADIAL_OPTIONS>;

/** Those that say where the rings are, and what calibrates them. */
export type RingOptions = Omit<RadialOptions, "each" | "sectors">;
