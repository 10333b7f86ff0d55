// Radial profiles and polar patterns: one pass to measure the rings' geometry and, unless a sample foretold it, one to sum them.
import { chooseBackend } from "../../compute/choose.ts";
import type { FrameWork } from "../../compute/frame-work.ts";
import { isFloat, isSigned, type NdArray, ndArray, sizeOf } from "../../core/arrays.ts";
import { Stages } from "../../core/control.ts";
import { invalidOption } from "../../core/errors.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { calibrationWarnings } from "../../dataset/calibration.ts";
import { type Dataset, viewOf } from "../../dataset/dataset.ts";
import { type Result, recordBackend, recordSource } from "../../dataset/provenance.ts";
import { planReading } from "../../dataset/reading.ts";
import type { View } from "../../dataset/view.ts";
import { type DetectorFindings, recordDetector } from "../../instrument/detector/record.ts";
import { detectorWarnings } from "../../instrument/detector/warnings.ts";
import type { Confidence } from "../../instrument/dpc/polarity.ts";
import { surveyBytes } from "../../instrument/survey/budget.ts";
import { type Glimpse, survey } from "../../instrument/survey/survey.ts";
import { judge, type PixelFindings, pixelFindings, profilesOf } from "./findings.ts";
import { fluctuationsOf } from "./fluctuation.ts";
import { type Measured, measureRings, type RingGeometry } from "./geometry.ts";
import { centresOf, layoutOf, polarOfMean } from "./layout.ts";
import { borneOut, measureEarly } from "./one-pass.ts";
import type { RadialOptions } from "./options.ts";
import { type ProfilePeak, peaksOf } from "./peaks.ts";
import { type Kept, keep, passBytes, sumRings, typicalOf } from "./profiles.ts";
import { ringStatistics } from "./rings.ts";

interface RadialFindings extends RingGeometry, PixelFindings {
  /** In the centre, the ellipse and the pixel. `low` comes with a warning that says what would settle it. */
  readonly confidence: Confidence;
  readonly peaks?: readonly ProfilePeak[];
  readonly detector?: DetectorFindings;
}

type Profile = NdArray<"float64">;

type RadialArrays = Readonly<
  Record<"radius_px" | "radial_counts" | "radial_mean" | "radial_variance" | "ring_variance" | "mean_dp", Profile> & {
    polar: NdArray<"float32">;
    profile_counts?: NdArray<"uint32" | "float64">;
  } & Partial<
      Record<
        "radius_per_angstrom" | "radial_dark" | "fluctuation" | "fluctuation_error" | "fluctuation_between_positions",
        Profile
      >
    > &
    Partial<Record<"profile_mean" | "profile_variance" | "polar_patterns", NdArray<"float32">>>
>;

export type RadialResult = Result<"radial", RadialFindings, RadialArrays>;

const USUAL_SECTORS = 90;
/** For the survey, the work that is done alongside it, and their temporaries. */
const BYTES_PER_POSITION = 320;

export function parameters(view: View, options: RadialOptions): Result["parameters"] {
  const { each, ringWidthPx = 1, sectors = USUAL_SECTORS, ring, standard, disk, descan, ellipse } = options;
  if (ring && standard) throw invalidOption("--ring and --standard both calibrate the pixel, so give only one");
  return { calibration: view.calibration(options), each, ringWidthPx, sectors, ring, standard, disk, descan, ellipse };
}

export async function run(dataset: Dataset, options: RadialOptions): Promise<RadialResult> {
  const stages = new Stages(options);
  const view = viewOf(dataset);
  const { scanShape, detectorShape, dtype } = view;
  const { each, ringWidthPx = 1, sectors = USUAL_SECTORS } = options;
  const positions = area(scanShape);
  const chosen = await chooseBackend(options);
  const passSectors = each === "polar" ? sectors : 1;
  const countsDtype =
    !isFloat(dtype) &&
    !isSigned(dtype) &&
    sizeOf(dtype) <= 2 &&
    ringWidthPx * (detectorShape[0] + detectorShape[1]) < 2 ** 14
      ? "uint32"
      : "float64";
  const keptBytes = each ? 8 + sizeOf(countsDtype) + (each === "polar" ? 4 * sectors : 0) : 0;
  const planFor = (rings: number): ReturnType<typeof planReading> =>
    planReading(view, chosen, options, {
      bytes:
        surveyBytes(view) +
        positions * (BYTES_PER_POSITION + rings * keptBytes) +
        (each ? passBytes(view, rings * passSectors) : 0),
      share: 0.5,
      nextStep: `Raise --memory, or give a --region${each ? ", a greater --ring-width or fewer --sectors" : ""}`,
    });
  const fewestRings = Math.ceil(Math.hypot(...detectorShape) / 2 / ringWidthPx);
  const first = planFor(fewestRings);
  let early: Measured | undefined;
  async function alongside(glimpse: Glimpse): Promise<FrameWork | undefined> {
    early = await measureEarly(view, first.backend, glimpse, options, stages);
    // Cells that are kept come in bands, and plain work is too slow to risk.
    if (!early || each || chosen.name !== "cpu") return undefined;
    const layout = { ...layoutOf(view, early.geometry, ringWidthPx), sectors: 1, masked: early.masked };
    const centres: Pair = [early.geometry.disk.row, early.geometry.disk.col];
    const typical = await typicalOf(view, first.backend, layout, centres, 0, { signal: options.signal });
    return ringStatistics({ ...layout, centres, typical, keepsCells: 0 });
  }
  const found = await survey(view, chosen, options.disk, stages, first, { alongside });
  const ofAll = await measureRings(view, first.backend, found, options, stages);
  const agreed = early && borneOut(early, ofAll, view, ringWidthPx);
  const measured = agreed ?? ofAll;
  const { geometry, masked } = measured;
  const { disk } = geometry;
  const layout = layoutOf(view, geometry, ringWidthPx);
  const { rings } = layout;
  const { backend } = planFor(rings);

  const kept: Kept | undefined = each && {
    counts: countsDtype === "uint32" ? new Uint32Array(positions * rings) : new Float64Array(positions * rings),
    means: new Float32Array(positions * rings),
    variances: new Float32Array(positions * rings),
    polar: each === "polar" ? new Float32Array(positions * rings * sectors) : undefined,
  };
  const profiles = await stages.run("sum", (control) =>
    sumRings(
      view,
      backend,
      { ...layout, sectors: passSectors, masked },
      centresOf(view, geometry),
      kept && ((cells, position) => keep(kept, cells, position, rings)),
      found,
      control,
      agreed !== undefined,
    ),
  );

  const { mean, betweenPositions, aroundRing, nonFinite } = profiles;
  const asked = parameters(view, options);
  const whole = { ...layout, sectors: 1, masked, centres: [disk.row, disk.col] };
  const fluctuations = fluctuationsOf(profiles, found, whole, view);
  const pixel = pixelFindings(view, measured, options, fluctuations.clipped);
  const { pixelPerAngstrom } = pixel;
  const { doubts, notes } = judge(measured, pixel, fluctuations.clipped, options);
  const detector = recordDetector(view, found.detector, found);
  const profile = (values: Float64Array): Profile => ndArray("float64", [rings], values);
  const radii = mean.map((_, ring) => ring * ringWidthPx);
  const unscaled =
    asked.calibration.semiangleMrad && asked.calibration.voltageKv && !pixelPerAngstrom
      ? [
          "The pattern shows no sharp rim of the aperture, so the semiangle gives no scale, and radii are in pixels. Give --pixel-size, --calibration or --standard.",
        ]
      : [];
  return {
    operation: "radial",
    source: recordSource(view),
    parameters: asked,
    backend: recordBackend(backend),
    results: {
      confidence: doubts.length > 0 ? "low" : "high",
      ...geometry,
      ...pixel,
      peaks: peaksOf(measured, profilesOf(view, measured, fluctuations.clipped, options).unclipped, pixel),
      detector,
    },
    arrays: {
      radius_px: profile(radii),
      ...(pixelPerAngstrom && { radius_per_angstrom: profile(radii.map((radiusPx) => radiusPx * pixelPerAngstrom)) }),
      radial_counts: profile(profiles.counts),
      radial_mean: profile(mean),
      radial_variance: profile(betweenPositions),
      ring_variance: profile(aroundRing),
      fluctuation: profile(fluctuations.aroundRing),
      fluctuation_error: profile(fluctuations.aroundRingError),
      fluctuation_between_positions: profile(fluctuations.betweenPositions),
      ...(found.detector.dark && { radial_dark: profile(fluctuations.dark) }),
      polar: ndArray(
        "float32",
        [sectors, rings],
        polarOfMean(measured, detectorShape, { ...layout, sectors }, ringWidthPx),
      ),
      mean_dp: ndArray("float64", detectorShape, measured.meanPattern),
      ...(kept && {
        profile_counts: ndArray(countsDtype, [...scanShape, rings], kept.counts),
        profile_mean: ndArray("float32", [...scanShape, rings], kept.means),
        profile_variance: ndArray("float32", [...scanShape, rings], kept.variances),
      }),
      ...(kept?.polar && { polar_patterns: ndArray("float32", [...scanShape, sectors, rings], kept.polar) }),
    },
    warnings: [
      ...view.warnings,
      ...calibrationWarnings(view, options),
      ...detectorWarnings({ ...detector, clipped: undefined }, found.search.hidden),
      ...unscaled,
      ...doubts,
      ...notes,
    ],
    metrics: { frames: positions, nonFiniteValues: nonFinite },
    timing: stages.timing(),
  };
}
