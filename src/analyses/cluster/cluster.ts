// The kinds of pattern in a scan: one pass to survey it, one to compress it, and one to sum each class.
import { chooseBackend } from "../../compute/choose.ts";
import { indices, type NdArray, ndArray, toFloat64 } from "../../core/arrays.ts";
import { type Control, Stages } from "../../core/control.ts";
import { invalidOption, StemkitError } from "../../core/errors.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { Random } from "../../core/random.ts";
import { plural } from "../../core/text.ts";
import { calibrationWarnings } from "../../dataset/calibration.ts";
import { type Dataset, viewOf } from "../../dataset/dataset.ts";
import { type Result, recordBackend, recordSource } from "../../dataset/provenance.ts";
import { planReading } from "../../dataset/reading.ts";
import { sumInGroups } from "../../dataset/reduce-scan.ts";
import type { View } from "../../dataset/view.ts";
import type { Disk } from "../../instrument/beam/bands.ts";
import { type DetectorFindings, recordDetector } from "../../instrument/detector/record.ts";
import { detectorWarnings } from "../../instrument/detector/warnings.ts";
import type { Confidence } from "../../instrument/dpc/polarity.ts";
import { type Corrections, correctionsOf, measureGeometry } from "../../instrument/geometry/geometry.ts";
import { surveyBytes } from "../../instrument/survey/budget.ts";
import { checkDisk, survey } from "../../instrument/survey/survey.ts";
import { MOST_WHOLE_CELLS } from "./cells.ts";
import { classesOf } from "./classes.ts";
import { DIRECTIONS, MOST_SAMPLED, type Scene, scoresToSort, scoresToSplit, settingOf } from "./compress.ts";
import { nonNegativeFactors, type Parts, principalComponents } from "./decompose.ts";
import { type ClassFindings, doubtsOf } from "./doubts.ts";
import { type ClusterOptions, MOST_CLASSES } from "./options.ts";
import { multiplierOn, transposed } from "./rows.ts";

interface ClusterFindings {
  /** In the classes' number and their borders. `low` comes with a warning that says what would settle it. */
  readonly confidence: Confidence;
  /** By their labels, the largest first. */
  readonly classes: readonly ClassFindings[];
  /** The share of the signal, apart from noise, by which patterns differ from their class's mean. */
  readonly unexplainedShare: number;
  readonly disk?: Disk;
  /** The side of the cells in which patterns were compared. */
  readonly cellPx: number;
  /** Each principal component's share of the variance. */
  readonly componentShares?: readonly number[];
  readonly corrected?: Corrections;
  readonly detector: DetectorFindings;
}

type Split = Partial<Record<`${"component" | "factor"}_${"maps" | "patterns"}`, NdArray<"float32">>>;

type ClusterArrays = Readonly<
  Split & {
    label: NdArray<"int32">;
    likeness: NdArray<"float32">;
    class_patterns: NdArray<"float32">;
    mean_dp: NdArray<"float64">;
  }
>;

export type ClusterResult = Result<"cluster", ClusterFindings, ClusterArrays>;

/** The survey's images, and the scores as the pass gives them, as directions, and with their products. */
const BYTES_PER_POSITION = 300 + 16 * DIRECTIONS;
/** The sample's cells as read, and evened by rows and by columns, with the pass's copies. */
const BYTES_PER_SAMPLE = MOST_WHOLE_CELLS ** 2 * 24;
const LEAST_DESCAN_PX = 0.2;

export function parameters(view: View, options: ClusterOptions): Result["parameters"] {
  const { classes, components, factors, disk, descan } = options;
  if (classes && classes > area(view.scanShape))
    throw invalidOption(`--classes is ${classes}, and the scan has ${plural(area(view.scanShape), "position")}`);
  return { calibration: view.calibration(options), classes, components, factors, disk: checkDisk(disk), descan };
}

async function split(
  scene: Scene,
  { components, factors }: ClusterOptions,
  control: Control,
): Promise<{ arrays: Split; componentShares?: number[] }> {
  if (!components && !factors) return { arrays: {} };
  const { noise, ...compressed } = await scoresToSplit(scene, control);
  const stack = (shape: Pair, values: Float32Array): NdArray<"float32"> =>
    ndArray("float32", [values.length / area(shape), ...shape], values);
  const arraysOf = (name: string, { weights, patterns }: Parts): Split => ({
    [`${name}_maps`]: stack(scene.view.scanShape, transposed(weights).values),
    [`${name}_patterns`]: stack(
      scene.setting.shape,
      patterns.values.map((value, at) => value * noise[at % noise.length]),
    ),
  });
  const principal = components ? await principalComponents(compressed, components, scene.multiply) : undefined;
  return {
    arrays: {
      ...(principal && arraysOf("component", principal)),
      ...(factors && arraysOf("factor", await nonNegativeFactors(compressed, factors, scene.multiply))),
    },
    componentShares: principal?.shares,
  };
}

export async function run(dataset: Dataset, options: ClusterOptions): Promise<ClusterResult> {
  const stages = new Stages(options);
  const view = viewOf(dataset);
  const asked = parameters(view, options);
  const { scanShape, detectorShape } = view;
  const [positions, pixels] = [area(scanShape), area(detectorShape)];
  const chosen = await chooseBackend(options);
  const planFor = (classes: number): ReturnType<typeof planReading> =>
    planReading(view, chosen, options, {
      bytes:
        surveyBytes(view) +
        positions * BYTES_PER_POSITION +
        Math.min(positions, MOST_SAMPLED) * BYTES_PER_SAMPLE +
        classes * pixels * 20,
      share: 0.5,
      nextStep: "Raise --memory, or give a --region or a --bin",
    });
  const plan = planFor(Math.min(options.classes ?? 1, MOST_CLASSES));
  const found = await survey(view, chosen, checkDisk(options.disk), stages, plan);
  const geometry = await stages.run("disk", () => measureGeometry(view, found, options, LEAST_DESCAN_PX));
  const good = indices(positions).filter((position) => !found.faults.badFrames.has(position));
  if (good.length === 0) throw new StemkitError("no-signal", "it has no sound frame", { file: view.acquisition.path });

  const hasBeam = Boolean(options.disk ?? found.search.disk);
  const random = new Random(1);
  const scene: Scene = {
    view,
    backend: plan.backend,
    setting: settingOf(view, found, geometry, hasBeam),
    sample: random
      .sample(good.length, Math.min(good.length, MOST_SAMPLED))
      .map((at) => good[at])
      .sort(),
    random,
    multiply: multiplierOn(chosen, options),
  };
  const { scores, isSpotty } = await stages.run("compress", (control) => scoresToSort(scene, control));
  const sorting = { wanted: options.classes, scanShape: view.positions ? undefined : scanShape, isSpotty };
  const classes = await stages.run("sort", () => classesOf(scores, good, sorting, random, scene.multiply));
  const parts = await stages.run("split", (control) => split(scene, options, control));

  const members = Map.groupBy(good, (position) => classes.label[position]);
  const groups = classes.rivals.map((_, label) => members.get(label) ?? []);
  const { frames } = await stages.run("sum", (control) =>
    sumInGroups(view, planFor(groups.length).backend, groups, control),
  );
  const patterns = new Float32Array(groups.length * pixels);
  for (const [label, { length }] of groups.entries()) {
    const sums = toFloat64(frames.subarray(label * pixels, (label + 1) * pixels));
    for (let pixel = 0; pixel < pixels; pixel++) patterns[label * pixels + pixel] = sums[pixel] / length;
  }

  const findings = groups.map(({ length }, label) => ({ positions: length, nearest: classes.rivals[label] }));
  const detector = recordDetector(view, found.detector, found);
  const doubts = doubtsOf(findings, classes, scanShape, options);
  return {
    operation: "cluster",
    source: recordSource(view),
    parameters: asked,
    backend: recordBackend(chosen),
    results: {
      confidence: doubts.length > 0 ? "low" : "high",
      classes: findings,
      unexplainedShare: classes.unexplained,
      disk: hasBeam ? geometry.disk : undefined,
      cellPx: scene.setting.side,
      componentShares: parts.componentShares,
      ...correctionsOf({ descan: geometry.descan }),
      detector,
    },
    arrays: {
      label: ndArray("int32", scanShape, classes.label),
      likeness: ndArray("float32", scanShape, classes.likeness),
      class_patterns: ndArray("float32", [groups.length, ...detectorShape], patterns),
      mean_dp: ndArray("float64", detectorShape, found.meanPattern),
      ...parts.arrays,
    },
    warnings: [
      ...view.warnings,
      ...calibrationWarnings(view, options),
      ...detectorWarnings({ ...detector, clipped: undefined }, found.search.hidden),
      ...doubts,
    ],
    metrics: { frames: positions, nonFiniteValues: found.nonFinite },
    timing: stages.timing(),
  };
}
