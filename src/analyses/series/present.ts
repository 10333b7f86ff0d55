// A series in one result, and how that is shown.
import type { NdArray } from "../../core/arrays.ts";
import type { Pair } from "../../core/geometry.ts";
import { formatLength } from "../../core/text.ts";
import type { Origin, Result } from "../../dataset/provenance.ts";
import type { Fact, Panel, PixelScale, Presentation } from "../presentation/presentation.ts";
import type { SsbResult } from "../ssb/ssb.ts";

interface Member {
  readonly name: string;
  readonly results: SsbResult["results"];
  readonly pixel: PixelScale;
}

interface SeriesFindings {
  readonly confidence: "high" | "low";
  readonly members: readonly Member[];
  /** With an average: how far each member lay from the first. */
  readonly driftPx?: readonly Pair[];
}

/** Its arrays are the members' phases, from `phase_0` on, and any average's `phase`. */
export type SeriesResult = Result<"series", SeriesFindings, Readonly<Record<string, NdArray<"float32">>>, Origin>;

function factOf({ name, results: { aberrations, rotationDeg } }: Member): Fact {
  const [C10, C12] = [aberrations.C10, aberrations.C12].map((nm) => formatLength(10 * nm, "nm"));
  return { label: name, value: `C10 ${C10}, C12 ${C12}, rotation ${rotationDeg.toFixed(1)}°` };
}

export function present({ arrays, results: { members, driftPx } }: SeriesResult): Presentation {
  const panel = (name: string, title: string, scale: PixelScale): Panel[] =>
    arrays[name] ? [{ name, array: arrays[name], title, scale, unit: "rad" }] : [];
  const furthestPx = driftPx && Math.max(...driftPx.map((drift) => Math.hypot(...drift)));
  const drift = furthestPx === undefined ? [] : [{ label: "Drift", value: `up to ${furthestPx.toFixed(2)} px` }];
  return {
    title: "Series",
    facts: [...members.map(factOf), ...drift],
    panels: [
      ...panel("phase", "Average", members[0].pixel),
      ...members.flatMap(({ name, pixel }, index) => panel(`phase_${index}`, name, pixel)),
    ],
  };
}
