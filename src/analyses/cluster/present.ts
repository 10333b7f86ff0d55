import { type NdArray, ndArray, product } from "../../core/arrays.ts";
import { colourOfClass } from "../../core/display/colours.ts";
import { formatNumber, formatPercent, plural } from "../../core/text.ts";
import { detectorFacts } from "../presentation/detector.ts";
import { confidenceFacts, correctionFacts } from "../presentation/evidence.ts";
import {
  type ArrayScale,
  axesOf,
  beamCentre,
  detectorScale,
  type Panel,
  type PixelScale,
  type Presentation,
  scanScale,
  shapeFacts,
} from "../presentation/presentation.ts";
import type { ClusterResult } from "./cluster.ts";

/** The report shows the largest classes, and the bundle holds them all. */
const MOST_SHOWN = 24;

function layersOf(stack: NdArray<"float32"> | undefined): NdArray[] {
  if (!stack) return [];
  const [count, ...shape] = stack.shape;
  const size = product(shape);
  return Array.from({ length: count }, (_, at) =>
    ndArray("float32", shape, stack.data.subarray(at * size, (at + 1) * size)),
  );
}

export function present(result: ClusterResult): Presentation {
  const { arrays, results, parameters } = result;
  const { classes, cellPx, componentShares } = results;
  const onScan = scanScale(result);
  const onDetector = detectorScale(result, undefined);
  const onCells: PixelScale = { ...onDetector, size: [onDetector.size[0] * cellPx, onDetector.size[1] * cellPx] };
  const shareOf = (label: number): string => formatPercent(classes[label].positions / arrays.label.data.length);
  const centre = results.disk && beamCentre(result, results.disk);
  const pattern = { scale: onDetector, centre, palette: "heat", log: true, unit: "counts" } as const;

  const parts = (["component", "factor"] as const).flatMap((kind) => {
    const patterns = layersOf(arrays[`${kind}_patterns`]);
    const [name, palette] = kind === "factor" ? ["Factor", "heat" as const] : ["Component", "diverging" as const];
    return layersOf(arrays[`${kind}_maps`]).flatMap((array, at): Panel[] => {
      const note =
        kind === "component" && componentShares ? `${formatPercent(componentShares[at])} of the variance` : "map";
      return [
        { name: `${kind}_map_${at}`, array, title: `${name} ${at}`, note, scale: onScan, palette },
        { name: `${kind}_${at}`, array: patterns[at], title: `${name} ${at}'s pattern`, scale: onCells, palette },
      ];
    });
  });
  const stackOf = (scale: PixelScale): ArrayScale => ({
    axes: [null, ...axesOf(scale)],
  });
  const gaps = classes.flatMap(({ nearest }) => nearest?.gap ?? []);
  return {
    title: "Kinds of pattern",
    facts: [
      ...shapeFacts(result),
      { label: "Classes", value: String(classes.length), note: parameters.classes ? "given" : "found" },
      { label: "Largest", value: shareOf(0), note: plural(classes[0].positions, "position") },
      ...correctionFacts(results),
      ...detectorFacts(results.detector),
      ...confidenceFacts(results),
    ],
    panels: [
      {
        name: "label",
        array: ndArray("float32", arrays.label.shape, Float32Array.from(arrays.label.data, colourOfClass)),
        title: "Classes",
        scale: onScan,
        colours: classes
          .slice(0, MOST_SHOWN)
          .map((_, label) => ({ label: String(label), colour: colourOfClass(label) })),
        large: true,
      },
      { name: "mean_dp", array: arrays.mean_dp, title: "Mean pattern", note: "log scale", ...pattern, large: true },
      ...layersOf(arrays.class_patterns)
        .slice(0, MOST_SHOWN)
        .map((array, at) => ({ name: `class_${at}`, array, title: `Class ${at}`, note: shareOf(at), ...pattern })),
      ...parts,
      {
        name: "likeness",
        array: arrays.likeness,
        title: "Likeness to the class",
        note: "1 is the same",
        scale: onScan,
        limits: [0, 1],
        evidence: true,
      },
    ],
    evidence: [
      { label: "Unexplained", value: formatPercent(Math.max(0, results.unexplainedShare)), note: "of the signal" },
      ...(gaps.length > 0
        ? [{ label: "Narrowest gap", value: formatNumber(Math.min(...gaps), 2), note: "in the two classes' widths" }]
        : []),
    ],
    scales: {
      label: { axes: axesOf(onScan) },
      class_patterns: { ...stackOf(onDetector), unit: "counts" },
      ...(arrays.component_maps && { component_maps: stackOf(onScan), component_patterns: stackOf(onCells) }),
      ...(arrays.factor_maps && { factor_maps: stackOf(onScan), factor_patterns: stackOf(onCells) }),
    },
  };
}
