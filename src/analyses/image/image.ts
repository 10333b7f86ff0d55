// Virtual images and a pattern, in one pass, after one more if the bright-field disk must be found.
import { chooseBackend } from "../../compute/choose.ts";
import { fromFloat64, type NdArray, ndArray, sumDtypeOf, toFloat64 } from "../../core/arrays.ts";
import { Stages } from "../../core/control.ts";
import { invalidOption } from "../../core/errors.ts";
import { area } from "../../core/geometry.ts";
import { calibrationWarnings } from "../../dataset/calibration.ts";
import { type Dataset, viewOf } from "../../dataset/dataset.ts";
import { unresolved } from "../../dataset/named-arrays.ts";
import { type Result, recordBackend, recordSource, sha256 } from "../../dataset/provenance.ts";
import { detectorValues, View } from "../../dataset/view.ts";
import type { Disk } from "../../instrument/beam/bands.ts";
import type { Confidence } from "../../instrument/dpc/polarity.ts";
import { beamWarnings, isBeamInDoubt } from "../../instrument/survey/warnings.ts";
import { formOf, type MaskForm, usualMasks } from "../reductions/mask-forms.ts";
import { maskPixels } from "../reductions/masks.ts";
import { checkRoomFor, reduceView, searchForBeam } from "../reductions/reductions.ts";
import type { ImageOptions, Masks } from "./options.ts";

interface ImageFindings {
  /** Each has an array of its name. `pixels` is how many good ones it sums. */
  readonly detectors: readonly { readonly name: string; readonly pixels: number }[];
  /** Present if a detector needed it. */
  readonly disk?: Disk;
  /** In the disk. Present if that had to be found. */
  readonly confidence?: Confidence;
}

/** The arrays are the detectors' images, `mean_dp`, `sum_dp` or `max_dp`, and `detectors`: how many of them cover each pixel. */
export type ImageResult = Result<"image", ImageFindings, Readonly<Record<string, NdArray>>>;

const OWN_ARRAYS = ["mean_dp", "sum_dp", "max_dp", "detectors"];
const MOST_MASKS = 64;

export function check({ masks = {} }: ImageOptions): void {
  const names = Object.keys(masks);
  if (names.length > MOST_MASKS)
    throw invalidOption(`there are ${names.length} detectors, and the most is ${MOST_MASKS}`);
  const taken = new Set(OWN_ARRAYS);
  for (const name of names) {
    if (!/^[a-z]\w{0,63}$/i.test(name))
      throw invalidOption(`a detector's name is a letter, then letters, digits or _, not ${JSON.stringify(name)}`);
    if (taken.size === taken.add(name.toLowerCase()).size) throw invalidOption(`the name ${name} is taken`);
  }
}

function formsOf(masks: Masks): [string, MaskForm][] {
  return Object.entries(masks).map(([name, mask]) => {
    if (typeof mask === "string") throw unresolved(`the detector ${name}`, mask);
    return [name, formOf(mask)];
  });
}

export function parameters(view: View, options: ImageOptions): Result["parameters"] {
  const masks = formsOf(options.masks ?? {}).map(([name, mask]) => {
    if (mask.kind !== "weights") return [name, mask];
    const weights = Float64Array.from(detectorValues("the weights' array", mask.weights, view.detectorShape));
    return [name, { kind: mask.kind, sha256: sha256(weights) }];
  });
  return {
    calibration: view.calibration(options),
    masks: options.masks && Object.fromEntries(masks),
    pattern: options.pattern ?? "mean",
    disk: options.disk,
  };
}

const USUAL_MASKS = 2;

export async function run(dataset: Dataset, options: ImageOptions): Promise<ImageResult> {
  const stages = new Stages(options);
  const view = viewOf(dataset);
  const { dtype, scanShape, detectorShape } = view;
  const warnings = [...view.warnings, ...calibrationWarnings(view, options)];
  let disk = options.disk;
  let confidence: Confidence | undefined;
  async function brightField(): Promise<Disk> {
    if (disk) return disk;
    const search = await stages.run("disk", () => searchForBeam(dataset, options));
    warnings.push(...beamWarnings(search));
    confidence = isBeamInDoubt({ search }, false) ? "low" : "high";
    disk = search.disk;
    return disk;
  }

  await checkRoomFor(view, options.masks ? Object.keys(options.masks).length : USUAL_MASKS, options);
  const named = formsOf(options.masks ?? usualMasks((await brightField()).radiusPx));
  const semiangleMrad = options.semiangleMrad ?? view.selection.semiangleMrad;
  const pixelMrad = options.pixelMrad ?? view.selection.pixelMrad;
  const calibrated = new View(view.acquisition, { ...view.selection, semiangleMrad, pixelMrad });
  const masks: (Uint8Array | Float64Array)[] = [];
  for (const [, mask] of named) masks.push(await maskPixels(calibrated, mask, brightField));
  const wantsMax = options.pattern === "max";
  const reduced = await stages.run("read", () =>
    reduceView(view, { masks, pattern: !wantsMax, extremes: wantsMax }, options),
  );

  const arrays: Record<string, NdArray> = {};
  const bad = view.badInView();
  const coverage = new Uint8Array(area(detectorShape));
  const detectors = named.map(([name], i) => {
    const sums = reduced.sums[i];
    arrays[name] = ndArray(sums instanceof Float64Array ? "float64" : sumDtypeOf(dtype), scanShape, sums);
    let pixels = 0;
    for (const [pixel, weight] of masks[i].entries()) {
      if (weight === 0 || bad[pixel]) continue;
      coverage[pixel]++;
      pixels++;
    }
    if (pixels === 0) warnings.push(`The detector ${name} covers no good pixel. Check its centre and size.`);
    return { name, pixels };
  });
  if (reduced.extremes) arrays.max_dp = ndArray(dtype, detectorShape, fromFloat64(dtype, reduced.extremes.greatest));
  if (reduced.pattern && options.pattern === "sum")
    arrays.sum_dp = ndArray(sumDtypeOf(dtype), detectorShape, reduced.pattern);
  else if (reduced.pattern)
    arrays.mean_dp = ndArray(
      "float64",
      detectorShape,
      toFloat64(reduced.pattern).map((sum) => sum / area(scanShape)),
    );
  arrays.detectors = ndArray("uint8", detectorShape, coverage);
  return {
    operation: "image",
    source: recordSource(view),
    parameters: parameters(view, options),
    backend: recordBackend(await chooseBackend(options)),
    results: { detectors, disk, confidence },
    arrays,
    warnings,
    metrics: { frames: area(scanShape), nonFiniteValues: reduced.nonFinite },
    timing: stages.timing(),
  };
}
