// What radial profiles say of the pixel's size, and whether they can be used as they are.
import type { SavedCalibration } from "../../core/calibration.ts";
import { StemkitError } from "../../core/errors.ts";
import { pixelFrequency, wavelengthAngstrom } from "../../core/optics/wavelength.ts";
import type { View } from "../../dataset/view.ts";
import { outlineOf } from "../../instrument/beam/outline.ts";
import type { RingFit } from "../../instrument/beam/rings.ts";
import { wanderPx } from "../../instrument/geometry/descan.ts";
import { scaleByProfile } from "./calibration/by-profile.ts";
import { scaleByRing } from "./calibration/by-ring.ts";
import { type Match, scaleByStandard } from "./calibration/by-standard.ts";
import type { Scale } from "./calibration/calibrate.ts";
import { ringsOfStandard, type StandardRings } from "./calibration/standards.ts";
import { fineProfile, type ProfilePoint } from "./fit-peaks.ts";
import type { Measured } from "./geometry.ts";
import type { RingOptions } from "./options.ts";

export interface PixelFindings extends Partial<Scale> {
  /** With `ring` or `standard`: where the highest ring that was used lies. */
  readonly ringRadiusPx?: number;
  /** With `standard`: how the rings' heights speak against it, if they do. */
  readonly objection?: string;
  /** With `ring` or `standard`, and the voltage: what `--pixel-size` is for this camera length. */
  readonly pixelMrad?: number;
  /** With those: what to give other files as `calibration`. */
  readonly calibration?: SavedCalibration;
}

/** A centre or an ellipse that moves a ring by more than this has widened it. */
const BLURRING_PX = 0.5;
/** Beyond this share, an error of the pixel confuses one material's spacings with another's. */
const USEFUL_ERROR = 0.01;
/** Of a ring's values. The direct beam is often clipped, and does no harm. */
const MOST_CLIPPED = 0.05;
/** Clipping lowers both sides of a ring alike, and so does not move it until this share is clipped and it has lost its top. */
const FLATTENED = 0.5;

/** The mean pattern's profile in steps of less than a pixel, whole and without the radii at which the detector clips. */
export function profilesOf(
  view: View,
  { geometry, meanPattern, maskedInMean }: Measured,
  clipped: readonly number[],
  options: RingOptions,
): Record<"whole" | "unclipped", ProfilePoint[]> {
  const whole = fineProfile(
    meanPattern,
    view.detectorShape[1],
    maskedInMean,
    outlineOf(geometry.disk, geometry.ellipse),
  );
  const isClipped = ({ radiusPx }: ProfilePoint): boolean =>
    clipped[Math.round(radiusPx / (options.ringWidthPx ?? 1))] > MOST_CLIPPED;
  return { whole, unclipped: whole.filter((point) => !isClipped(point)) };
}

function matchOf(view: View, measured: Measured, clipped: readonly number[], options: RingOptions): Match {
  const { search, rings } = measured;
  const { ring, standard } = options;
  const refusal = (reason: string, nextStep: string): StemkitError =>
    new StemkitError("no-signal", reason, { file: view.acquisition.path, nextStep });
  if (!rings)
    throw refusal(
      "its mean pattern has no ring that runs all the way round, and separate spots, as from too few grains, do not calibrate",
      "Use a powder, such as a gold film, and if its grains are coarse, record a larger area of it. The spots of one crystal are for stemkit strain",
    );
  const { whole: profile, unclipped } = profilesOf(view, measured, clipped, options);
  function byStandard(known: StandardRings, found: RingFit): Match | undefined {
    const byPeaks = (): Match | undefined => scaleByStandard(profile, found, known);
    const byProfile = (): Match | undefined => scaleByProfile(unclipped, found, known);
    // Rings that a probe's disk has merged can pass for single ones.
    return search.edge === "sharp" ? (byProfile() ?? byPeaks()) : (byPeaks() ?? byProfile());
  }
  const scale = ring && scaleByRing(profile, rings, ring);
  const match = standard ? byStandard(ringsOfStandard(standard), rings) : scale && { scale };
  if (match) return match;
  const radii = rings.rings.map(({ radiusPx }) => Math.round(radiusPx)).sort((a, b) => a - b);
  const seen = `${radii.length > 1 ? "rings lie" : "one ring lies"} at ${radii.join(", ")} pixels`;
  if (ring)
    throw refusal(
      `its profile has no ring${ring.radiusPx ? ` near ${ring.radiusPx} pixels` : " that is clear enough"} to calibrate by; its ${seen}`,
      "Name one of those with --ring SPACING@RADIUS",
    );
  throw refusal(
    `it does not show two or more rings in the ratios of ${typeof standard === "string" ? standard : "these spacings"}; its ${seen}`,
    "Check the standard. If its rings are only a few spots, record more grains, and if a texture hides the inner ones, calibrate by one ring with --ring SPACING@RADIUS",
  );
}

export function pixelFindings(
  view: View,
  measured: Measured,
  options: RingOptions,
  clipped: readonly number[] = [],
): PixelFindings {
  const { geometry, search, rings } = measured;
  const known = view.calibration(options);
  if (!options.ring && !options.standard) {
    // The semiangle is the radius of an aperture's image, and not that of a soft spot or a shadow.
    const radiusPx = options.disk || search.edge === "sharp" ? geometry.disk.radiusPx : undefined;
    return { pixelPerAngstrom: pixelFrequency(known, radiusPx) };
  }
  const { scale, objection } = matchOf(view, measured, clipped, options);
  const voltageKv = known.voltageKv?.value;
  const pixelPerAngstrom = scale.pixelPerAngstrom / view.bin;
  const isRound = rings && rings.stretchError < USEFUL_ERROR / 4;
  return {
    ...scale,
    objection,
    ringRadiusPx: scale.calibratingRings[0].radiusPx,
    pixelMrad: voltageKv && 1e3 * pixelPerAngstrom * wavelengthAngstrom(voltageKv),
    calibration: {
      pixelPerAngstrom,
      ellipse: geometry.ellipse ?? (isRound ? { stretch: 1, angleDeg: 0 } : undefined),
      voltageKv,
      detectorShape: view.acquisition.store.detectorShape,
    },
  };
}

/** Each doubt makes the confidence low. The notes do not. */
export function judge(
  measured: Measured,
  pixel: PixelFindings,
  clipped: readonly number[],
  options: RingOptions,
): { doubts: string[]; notes: string[] } {
  const { geometry, search, rings, declined } = measured;
  const { disk, centreFrom, centreErrorPx = 0, ellipse } = geometry;
  const place = (at: { row: number; col: number }): string => `(${at.row.toFixed(1)}, ${at.col.toFixed(1)})`;
  const doubts: string[] = [];
  if (centreFrom !== "given" && centreFrom !== "rings" && search.doubtful)
    doubts.push(`The direct beam is in doubt, and taken to be at ${place(disk)}. Check the pattern, or give --disk.`);
  if (centreErrorPx > 2 * BLURRING_PX)
    doubts.push(
      `The rings place the centre only within ${centreErrorPx.toFixed(1)} px. Give it with --disk if you know it.`,
    );
  const seen = rings?.outline ?? (search.doubtful ? undefined : search.disk);
  if (
    options.disk &&
    seen &&
    Math.hypot(seen.row - disk.row, seen.col - disk.col) > 2 * BLURRING_PX + 3 * (rings?.centreErrorPx ?? 0)
  )
    doubts.push(
      `The pattern is centred on ${place(seen)}, and not on the given ${place(disk)}. Leave out --disk to use that.`,
    );
  if (search.rings && ellipse) {
    const [used, own] = [outlineOf(disk, ellipse), search.rings.outline];
    const departure = Math.hypot(used.u - own.u, used.v - own.v) - 4 * search.rings.stretchError;
    const isGiven = geometry.stretchError === undefined && rings;
    if (isGiven && (departure * search.rings.rings[0].radiusPx) / 2 > BLURRING_PX)
      doubts.push(
        "The rings do not have the ellipse that was given, so they are blurred. Leave it out to have it measured.",
      );
  }
  if (declined && wanderPx(declined) > 2 * BLURRING_PX)
    doubts.push(
      `The pattern wanders by ${wanderPx(declined).toFixed(1)} px over the scan, which blurs the rings. Leave out --no-descan.`,
    );
  const widthPx = options.ringWidthPx ?? 1;
  // Inside the first ring lie only the direct beam and its glow.
  const firstPx = rings ? Math.min(...rings.rings.map((ring) => ring.radiusPx - ring.widthPx)) : 2 * disk.radiusPx + 2;
  const lastOver = (most: number): number =>
    clipped.findLastIndex((own, ring) => own > most && ring * widthPx > firstPx);
  const spoiled = lastOver(MOST_CLIPPED);
  // A standard's other rings check those that are clipped.
  const isPlaced = options.standard || (options.ring && lastOver(FLATTENED) < 0);
  const notes: string[] = [];
  if (spoiled >= 0)
    (isPlaced ? notes : doubts).push(
      `The detector clips the rings out to ${Math.round(spoiled * widthPx)} px, so their means and variances are too low. Record with a shorter exposure.`,
    );
  if (pixel.objection)
    doubts.push(
      `The specimen may not be ${options.standard}: ${pixel.objection}. Check the standard. If a texture is the cause, list the spacings that show in place of the name.`,
    );
  const share = (pixel.pixelError ?? 0) / (pixel.pixelPerAngstrom ?? 1);
  if (share > USEFUL_ERROR)
    doubts.push(
      `The rings give the pixel only within ${(100 * share).toFixed(1)}%. Calibrate by a standard with sharper rings, or a longer exposure.`,
    );
  return { doubts, notes };
}
