import type { NdArray } from "../../core/arrays.ts";
import type { Pair, Region } from "../../core/geometry.ts";
import { percentile } from "../../core/robust.ts";
import { formatNumber } from "../../core/text.ts";
import { wanderPx } from "../../instrument/geometry/descan.ts";
import { blockMap, isSeen } from "../../instrument/geometry/shift-map.ts";
import { detectorFacts } from "../presentation/detector.ts";
import { confidenceFacts, correctionFacts } from "../presentation/evidence.ts";
import {
  axesOf,
  diskFact,
  type Fact,
  type Mark,
  type Panel,
  type Presentation,
  patternPanel,
  rotationFact,
  scanScale,
  shapeFacts,
} from "../presentation/presentation.ts";
import type { FieldsResult } from "./fields.ts";

const ARROWS_ACROSS = 14;
/** Of the longest arrow. A shorter one would be a blot. */
const SHORTEST = 0.15;

const PART_NAMES = { deflection: "Deflection", magnetic: "B", electric: "E", shift: "Shift" };
const ZEROS = {
  vacuum: "the vacuum scan",
  reference: "the reference region",
  sides: "both sides of the field",
  mean: "the scan's mean",
};
const DRIFTS = ["right only if the beam did not drift between the scans", "the scan itself bears it out"];
const DESCANS = {
  vacuum: "measured in the vacuum scan",
  plateaus: "measured where the field is even",
  smooth: "all that is smooth; a field could be too",
  none: "not measured",
};

type Image = NdArray<"float64">;

function arrowsOf(down: Image, across: Image): Mark[] {
  const shape: Pair = [down.shape[0], down.shape[1]];
  const blocks = blockMap({ row: down.data, col: across.data }, shape, ARROWS_ACROSS).sightings.filter(isSeen);
  const longest = percentile(
    blocks.map(({ centre }) => Math.hypot(...centre)),
    0.98,
  );
  const reach = (0.4 * Math.max(1, Math.min(...shape) / ARROWS_ACROSS)) / longest;
  return blocks
    .filter(({ centre }) => Math.hypot(...centre) > SHORTEST * longest)
    .map(({ position, centre }) => {
      const end = (sign: number): Pair => [
        position[0] + sign * reach * centre[0],
        position[1] + sign * reach * centre[1],
      ];
      return { kind: "arrow", from: end(-1), to: end(1), colour: "white" };
    });
}

function strongest(down: Image, across: Image): number {
  return percentile(
    down.data.map((own, at) => Math.sqrt(own * own + across.data[at] ** 2)),
    0.99,
  );
}

export function present(result: FieldsResult): Presentation {
  const { arrays, results, parameters } = result;
  const { zero, units, pixelMicrorad, noisePx, corrected } = results;
  const scale = scanScale(result);
  const region = parameters.reference as Region | undefined;
  const outlined: Mark[] = region ? [{ kind: "rectangle", region, colour: "yellow", dashed: true }] : [];
  const vectors = [
    ["deflection", "Deflection", "µrad", "hue is direction"],
    ["magnetic", "If magnetic: B", units.magnetic, "in the plane"],
    ["electric", "If electric: E", units.electric, "in the plane"],
    ["shift", pixelMicrorad ? undefined : "Shift of the disk", "px", "hue is direction"],
  ] as const;
  const shown = vectors.flatMap(([name, title, unit, note]) => {
    const [array, across] = [arrays[`${name}_row`], arrays[`${name}_col`]];
    return array && across ? [{ name, title, unit, note, array, across }] : [];
  });
  const titled = shown.filter(({ title }) => title);
  const wheels = titled.map(
    (own): Panel => ({ ...own, scale, large: true, marks: [...arrowsOf(own.array, own.across), ...outlined] }),
  );
  const parts = shown.flatMap(({ name, unit, array, across }) =>
    Object.entries({ row: array, col: across }).map(([axis, part]): Panel => {
      const label = `${PART_NAMES[name]} ${axis === "row" ? "down" : "across"}`;
      const title = name === "deflection" ? label : undefined;
      return { name: `${name}_${axis}`, title, label, array: part, scale, unit, palette: "diverging" };
    }),
  );
  const panel = (name: "phase" | "charge_density", style: Partial<Panel>): Panel[] => {
    const array = arrays[name];
    return array ? [{ name, array, scale, ...style }] : [];
  };
  const descan: Fact = {
    label: "Descan",
    value: corrected?.descan ? `${wanderPx(corrected.descan).toFixed(2)} px` : "none",
    note: DESCANS[zero.descanFrom],
  };
  return {
    title: "Fields",
    facts: [
      ...shapeFacts(result),
      ...detectorFacts(results.detector),
      diskFact(results.disk),
      {
        label: "Zero",
        value: ZEROS[zero.from],
        note: zero.from === "vacuum" ? DRIFTS[Number(zero.isChecked ?? false)] : undefined,
      },
      descan,
      ...correctionFacts({ corrected: { ellipse: corrected?.ellipse } }),
      rotationFact(
        results.rotationDeg,
        results.transposed,
        parameters.rotationDeg === undefined ? "or 180° from that" : "given",
      ),
      ...titled.map(({ title = "", unit, array, across }) => ({
        label: title,
        value: `up to ${formatNumber(strongest(array, across))} ${unit}`,
      })),
      { label: "Kind of field", value: "unknown", note: "one scan cannot tell magnetic from electric" },
      {
        label: "Noise",
        value: `${formatNumber(noisePx * (pixelMicrorad ?? 1), 2)} ${pixelMicrorad ? "µrad" : "px"}`,
        note: "at each position",
      },
      ...(results.resolutionSteps
        ? [
            {
              label: "Resolution",
              value: `${formatNumber(results.resolutionSteps, 2)} steps`,
              note: "shorter periods read under half",
            },
          ]
        : []),
      ...confidenceFacts(results),
    ],
    panels: [
      ...wheels,
      ...panel("phase", { title: "Phase", unit: "rad" }),
      ...panel("charge_density", { title: "If electric: charge", unit: units.chargeDensity, palette: "diverging" }),
      ...parts,
      patternPanel(result, arrays.mean_dp, results.disk, true),
    ],
    scales: { disk_centre: { axes: [...axesOf(scale), null], unit: "px" } },
  };
}
