// Where the rings are centred, how that point wanders, and how they are distorted.
import type { Backend } from "../../compute/backend.ts";
import { isFloat, type TypedArray, toFloat64 } from "../../core/arrays.ts";
import type { Stages } from "../../core/control.ts";
import { StemkitError } from "../../core/errors.ts";
import { area } from "../../core/geometry.ts";
import { reduceScan } from "../../dataset/reduce-scan.ts";
import type { View } from "../../dataset/view.ts";
import type { Disk } from "../../instrument/beam/bands.ts";
import { findDisk } from "../../instrument/beam/find-disk.ts";
import { type Ellipse, ellipseOf, type Outline, outlineOf } from "../../instrument/beam/outline.ts";
import { patternOf, squareMeans } from "../../instrument/beam/pattern.ts";
import { correctedFrames } from "../../instrument/bright-field/corrected-frames.ts";
import { massesOf } from "../../instrument/dpc/center-of-mass.ts";
import { type Descan, fitDescan, wanderPx } from "../../instrument/geometry/descan.ts";
import { measureGeometry, type Sighted } from "../../instrument/geometry/geometry.ts";
import { sampleScan } from "../../instrument/survey/sample.ts";
import { maskedPixels } from "../disks/masked-pixels.ts";
import { fitRings, type RingPattern } from "./fit-rings.ts";
import type { RadialOptions } from "./options.ts";

export interface RingGeometry {
  /** The centre, in the middle of the scan, and the direct beam's radius. */
  readonly disk: Disk;
  readonly centreFrom: "given" | "direct beam" | "rings";
  readonly ellipse?: Ellipse;
  readonly descan?: Descan;
  /** Whether the direct beam is dark, so that the disk's radius may be a beam stop's. */
  readonly beamHidden: boolean;
}

export interface Measured {
  readonly geometry: RingGeometry;
  readonly isDoubtful: boolean;
  /** With descan removed. */
  readonly meanPattern: Float64Array;
  readonly masked: Uint8Array;
  /** The same, widened by as much as descan has smeared it in the mean pattern. */
  readonly maskedInMean: Uint8Array;
}

const LEAST_DESCAN_PX = 0.2;

function widened(masked: Uint8Array, { detectorShape }: View, byPx: number): Uint8Array {
  const cols = detectorShape[1];
  const shareAt = squareMeans(patternOf(Float64Array.from(masked), detectorShape, 0), byPx + 0.5);
  // A lone pixel has been replaced by its neighbours' median before it was moved.
  const lone = 1.5 / (2 * byPx + 1) ** 2;
  return masked.map((own, pixel) => own | Number(shareAt([Math.floor(pixel / cols), pixel % cols]) > lone));
}

/** Back ends move frames with different rounding, which must not move a pixel to another ring. */
function rounded({ row, col, radiusPx, u, v }: Outline): Outline {
  const to = (value: number, digits: number): number => Number(value.toFixed(digits));
  return { row: to(row, 3), col: to(col, 3), radiusPx, u: to(u, 5), v: to(v, 5) };
}

/** A hidden beam's radius may be that of the dark middle of the first ring. */
export function beamReachPx({ radiusPx }: Disk, isHidden: boolean): number {
  return isHidden ? 0.5 * radiusPx : 1.2 * radiusPx + 2;
}

/** The rings of each part of the scan have a centre, even behind a beam stop. */
function descanOfRings(
  view: View,
  { cells }: Sighted,
  whole: RingPattern,
  rings: Outline,
  isForced: boolean,
): Descan | undefined {
  const sightings = cells.flatMap(({ pattern, position }) => {
    const outline = fitRings({ ...whole, values: pattern }, rings, false);
    return outline ? [{ position, centre: [outline.row, outline.col] as const }] : [];
  });
  const fit = fitDescan(sightings, view.scanShape, () => ({ downScanPx: [0, 0], acrossScanPx: [0, 0] }));
  return fit && (isForced || (fit.significant && wanderPx(fit.descan) >= LEAST_DESCAN_PX)) ? fit.descan : undefined;
}

async function sight(view: View, backend: Backend, options: RadialOptions, stages: Stages): Promise<Sighted> {
  const positions = area(view.scanShape);
  const { cells } = await stages.run("sample", ({ signal }) => sampleScan(view, backend, { signal }));
  const { pattern, moments } = await stages.run("read", (control) =>
    reduceScan(view, backend, { pattern: true, moments: true }, control),
  );
  const meanPattern = toFloat64(pattern as TypedArray).map((sum) => sum / positions);
  const search = findDisk(meanPattern, view.detectorShape, view.badInView(), isFloat(view.dtype) ? 0 : 1 / positions);
  const disk = options.disk ?? search.disk;
  if (disk) return { disk, meanPattern, search, cells, ...massesOf(moments as NonNullable<typeof moments>) };
  const details = { file: view.acquisition.path, nextStep: "Give the centre with --disk ROW,COL,RADIUS" };
  throw new StemkitError("no-signal", "its mean pattern shows neither a direct beam nor rings", details);
}

export async function measureRings(
  view: View,
  backend: Backend,
  options: RadialOptions,
  stages: Stages,
): Promise<Measured> {
  const shape = view.detectorShape;
  const positions = area(view.scanShape);
  const surveyed = await sight(view, backend, options, stages);
  const { search } = surveyed;
  const countStep = isFloat(view.dtype) ? 0 : 1 / positions;
  const masked = maskedPixels(surveyed.meanPattern, shape, view.badInView(), countStep, 0, search.hotPixels);
  const ofBeam = measureGeometry(
    view,
    surveyed,
    search.hidden ? { ...options, descan: false } : options,
    LEAST_DESCAN_PX,
  );
  const beam = outlineOf(ofBeam.disk, options.ellipse ?? ofBeam.ellipse);
  const whole = { values: surveyed.meanPattern, shape, masked, innerPx: beamReachPx(beam, search.hidden) };
  let rings = await stages.run("rings", () => fitRings(whole, beam, !options.ellipse));
  const ofRings =
    rings && options.descan !== false && !view.positions
      ? descanOfRings(view, surveyed, whole, rings, Boolean(options.descan))
      : undefined;
  const descan = ofRings ?? ofBeam.descan;

  let { meanPattern } = surveyed;
  if (descan) {
    const corners = Uint32Array.of(0, area(shape) - 1);
    const { stream, correction } = correctedFrames(view, backend, corners, { descan, meanPattern });
    const { pattern } = await stages.run("align", (control) =>
      backend.reduce(stream, { correction, pattern: true }, control),
    );
    meanPattern = toFloat64(pattern as TypedArray).map((sum) => sum / positions);
  }
  const maskedInMean = descan ? widened(masked, view, Math.ceil(wanderPx(descan) / 2)) : masked;
  if (descan)
    rings = fitRings({ ...whole, values: meanPattern, masked: maskedInMean }, rings ?? beam, !options.ellipse);
  rings &&= rounded(rings);
  const { row, col, radiusPx } = options.disk ?? rings ?? beam;
  const geometry: RingGeometry = {
    disk: { row, col, radiusPx },
    centreFrom: options.disk ? "given" : rings ? "rings" : "direct beam",
    ellipse: options.ellipse ?? ellipseOf(rings ?? beam),
    descan,
    beamHidden: search.hidden,
  };
  return {
    geometry,
    isDoubtful: geometry.centreFrom === "direct beam" && search.doubtful,
    meanPattern,
    masked,
    maskedInMean,
  };
}
