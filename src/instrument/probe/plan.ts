// What a fit may change, checked before any data is read.

import { checkChoice } from "../../core/checks.ts";
import { invalidOption } from "../../core/errors.ts";
import { ABERRATION_KINDS } from "../../core/optics/aberrations.ts";
import type { FitOptions, ProbeOptions } from "../options.ts";
import { givenValues, PARAMETER_NAMES } from "./setting.ts";

type Range = readonly [low: number, high: number];

export interface FitPlan {
  readonly objective: "agreement" | "variance";
  readonly free: readonly string[];
  readonly fixed: Readonly<Record<string, number>>;
  readonly bounds: Readonly<Record<string, Range>>;
  readonly transposed?: boolean;
  readonly trials: number;
  readonly seed: number;
}

function checkBounds(bounds: Readonly<Record<string, Range | undefined>>, fixed: FitPlan["fixed"]): FitPlan["bounds"] {
  const entries = Object.entries(bounds).flatMap(([name, range]) => {
    if (!range) return [];
    checkChoice("a bounded parameter", name, PARAMETER_NAMES);
    if (name in fixed) throw invalidOption(`${name} is both given and bounded`);
    const [low, high] = range;
    if (low >= high || (name === "depth" && low < 0))
      throw invalidOption(`the bounds of ${name}, ${low} to ${high}, are empty or impossible`);
    return [[name, [low, high]]];
  });
  return Object.fromEntries(entries);
}

/** Any aberration, rotation, depth or tilt that is given is held fixed. */
export function planFit(given: ProbeOptions, options: FitOptions): FitPlan {
  const fixed = givenValues(given);
  const bounds = checkBounds(options.bounds ?? {}, fixed);
  const order = options.order ?? 1;
  const tilt = options.tilt || "tiltRow" in bounds || "tiltCol" in bounds;
  const wanted = new Set([
    "rotation",
    ...Object.keys(bounds),
    ...(tilt ? ["tiltRow", "tiltCol"] : []),
    ...(tilt || options.depth ? ["depth"] : []),
  ]);
  for (const kind of ABERRATION_KINDS) {
    const names = kind.angle ? [kind.size, kind.angle] : [kind.size];
    if (kind.order > order && !names.some((name) => name in bounds)) continue;
    // An aberration of size 0 has no angle to fit.
    if (fixed[kind.size] !== 0) for (const name of names) wanted.add(name);
  }
  const free = PARAMETER_NAMES.filter((name) => wanted.has(name) && !(name in fixed));
  if (free.length === 0) throw invalidOption("every parameter is given, so there is nothing to fit");
  if (tilt && fixed.depth === 0) throw invalidOption("a specimen of depth 0 has no tilt to fit");
  return {
    objective: options.objective ?? "agreement",
    free,
    fixed,
    bounds,
    transposed: given.transposed,
    trials: options.trials ?? 200,
    seed: options.seed ?? 42,
  };
}

/** Defocus, astigmatism and orientation, with nothing given. */
export const BLIND_PLAN: FitPlan = planFit({}, {});

export function isConstrained({ fixed, bounds, transposed }: FitPlan): boolean {
  return transposed !== undefined || Object.keys({ ...fixed, ...bounds }).length > 0;
}
