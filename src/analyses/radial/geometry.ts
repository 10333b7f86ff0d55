// The geometry that the rings are summed about, and the mean pattern that it gives.

import type { Backend } from "../../compute/backend.ts";
import { isFloat, type TypedArray, toFloat64 } from "../../core/arrays.ts";
import type { Stages } from "../../core/control.ts";
import { StemkitError } from "../../core/errors.ts";
import { area } from "../../core/geometry.ts";
import { withLoops } from "../../core/loops.ts";
import type { View } from "../../dataset/view.ts";
import type { Disk } from "../../instrument/beam/bands.ts";
import { type DiskSearch, measurePattern, unusablePixels } from "../../instrument/beam/find-disk.ts";
import { type Ellipse, ellipseOf, outlineOf } from "../../instrument/beam/outline.ts";
import { fitRings, type RingFit, ringPatternOf } from "../../instrument/beam/rings.ts";
import { grown, penumbraPx, SHADOW } from "../../instrument/beam/stop/shadow.ts";
import { correctedFrames } from "../../instrument/bright-field/corrected-frames.ts";
import { faintestMean } from "../../instrument/detector/model.ts";
import { type Descan, wanderPx } from "../../instrument/geometry/descan.ts";
import { measureGeometry } from "../../instrument/geometry/geometry.ts";
import type { Glimpse } from "../../instrument/survey/survey.ts";
import type { RingOptions } from "./options.ts";

export interface RingGeometry {
  /** The centre, in the middle of the scan, and the direct beam's radius. */
  readonly disk: Disk;
  readonly centreFrom: "given" | "direct beam" | "rings" | "symmetry";
  readonly ellipse?: Ellipse;
  readonly descan?: Descan;
  /** Whether the direct beam is dark, so that the disk's radius may be a beam stop's. */
  readonly beamHidden: boolean;
  /** Standard errors, of what rings gave. */
  readonly centreErrorPx?: number;
  readonly stretchError?: number;
  /** How many pixels were left out for lying behind a beam stop, and beyond the field aperture. */
  readonly shadowedPixels?: { readonly stop: number; readonly outside: number };
}

export interface Measured {
  readonly geometry: RingGeometry;
  readonly search: DiskSearch;
  readonly rings: RingFit | undefined;
  /** The wander that was seen, and kept because the user declined its correction. */
  readonly declined: Descan | undefined;
  /** With descan removed. */
  readonly meanPattern: Float64Array;
  readonly masked: Uint8Array;
  /** The same, widened by as much as descan has smeared it in the mean pattern. */
  readonly maskedInMean: Uint8Array;
}

/** Less than this widens a ring by under a hundredth of a pixel. */
export const LEAST_DESCAN_PX = 0.2;
/** A beam that shows is placed about this well, so only rings that do better replace it. */
const BEAM_ERROR_PX = 0.1;

/** Back ends move frames with different rounding, which must not move a pixel to another ring. */
const rounded = (value: number, digits: number): number => Number(value.toFixed(digits));

/** `found` is of so many frames. */
export async function measureRings(
  view: View,
  backend: Backend,
  found: Glimpse,
  options: RingOptions,
  stages: Stages,
  frames: number = area(view.scanShape),
): Promise<Measured> {
  const shape = view.detectorShape;
  const positions = area(view.scanShape);
  const bad = view.badInView();
  for (const pixel of [...found.faults.deadPixels, ...found.faults.hotPixels]) bad[pixel] = 1;
  const inStage = <Value>(work: () => Value): Promise<Value> =>
    stages.run("rings", () => withLoops(backend.loops, work));
  const search = found.search.isGlance
    ? await inStage(() =>
        measurePattern(
          found.signalPattern,
          shape,
          bad,
          found.detector.dark ? faintestMean(found.detector, frames) : Number(!isFloat(view.dtype)) / frames,
        ),
      )
    : found.search;
  const beam = options.disk ?? search.disk;
  if (!beam) {
    const details = { file: view.acquisition.path, nextStep: "Give the centre with --disk ROW,COL,RADIUS" };
    throw new StemkitError("no-signal", "its mean pattern shows neither a direct beam nor rings", details);
  }
  const { shadow, hidden } = search;
  const faulty = unusablePixels({ ...search, shadow: undefined }, bad, shape);
  const maskOf = (marginPx: number): Uint8Array =>
    shadow ? grown(shadow, shape, marginPx).map((isDark, pixel) => isDark | faulty[pixel]) : faulty;
  const masked = maskOf(penumbraPx(shape));
  const steady = await inStage(() => measureGeometry(view, { ...found, search, disk: beam }, options, LEAST_DESCAN_PX));
  const { descan } = steady;

  const { dark } = found.detector;
  // Without the bad frames, but at the level that was recorded.
  let meanPattern = dark ? found.signalPattern.map((level, pixel) => level + dark[pixel]) : found.signalPattern;
  if (descan) {
    const corners = Uint32Array.of(0, area(shape) - 1);
    const exposure = found.faults.exposure?.map((own) => Number(own > 0));
    const { stream, correction } = correctedFrames(view, backend, corners, { descan, exposure, meanPattern });
    const { pattern } = await stages.run("align", (control) =>
      backend.reduce(stream, { correction, pattern: true }, control),
    );
    meanPattern = toFloat64(pattern as TypedArray).map((sum) => sum / positions);
  }
  let maskedInMean = masked;
  if (descan) {
    // Moving the frames spreads a hot pixel or a seam too, by the shift and the interpolation's reach.
    const smearPx = Math.ceil(wanderPx(descan) / 2);
    const glaring = unusablePixels({ ...search, shadow: undefined }, new Uint8Array(bad.length), shape);
    for (const pixel of found.faults.hotPixels) glaring[pixel] = 1;
    const smeared = grown(glaring, shape, smearPx + 1);
    maskedInMean = maskOf(penumbraPx(shape) + smearPx).map((isOut, pixel) => isOut | smeared[pixel]);
  }
  const given = options.ellipse ?? view.calibration(options).ellipse?.value;
  const start = {
    ...outlineOf(steady.disk, given ?? steady.ellipse),
    ...(search.rings && { row: search.rings.outline.row, col: search.rings.outline.col }),
  };
  // A powder's separate disks were passed over as a crystal's. A standard's ratios will tell whether they are.
  const isSpotty = options.standard && !search.rings && search.edge === "sharp" && !hidden;
  const rings =
    descan || isSpotty || (given && search.rings)
      ? await inStage(() =>
          fitRings(ringPatternOf(meanPattern, shape, maskedInMean, hidden ? 0 : steady.disk.radiusPx), start, !given),
        )
      : search.rings;

  const byRings = rings && (hidden || search.edge === "none" || rings.centreErrorPx < BEAM_ERROR_PX);
  const { row, col } = byRings ? rings.outline : steady.disk;
  const measured = (rings && ellipseOf(rings.outline)) ?? (descan && search.rings ? undefined : steady.ellipse);
  const count = (kind: number): number => shadow?.reduce((total, own) => total + Number(own === kind), 0) ?? 0;
  const geometry: RingGeometry = {
    disk: options.disk ?? { row: rounded(row, 3), col: rounded(col, 3), radiusPx: steady.disk.radiusPx },
    centreFrom: options.disk ? "given" : byRings ? "rings" : hidden ? "symmetry" : "direct beam",
    ellipse: given ?? (measured && { stretch: rounded(measured.stretch, 5), angleDeg: rounded(measured.angleDeg, 2) }),
    descan,
    beamHidden: hidden,
    centreErrorPx: byRings && !options.disk ? rings.centreErrorPx : undefined,
    stretchError: given ? undefined : rings?.stretchError,
    shadowedPixels: shadow && { stop: count(SHADOW.stop), outside: count(SHADOW.outside) },
  };
  return { geometry, search, rings, declined: steady.declined, meanPattern, masked, maskedInMean };
}
