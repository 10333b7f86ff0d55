// What the disk's rim shows of the detector. An aperture's edge is sharp and little lies beyond it, so in the mean pattern
// its softness is the blur, its skirt the glow, and the level far from it what is left of the pedestal.
import type { Pair } from "../../core/geometry.ts";
import { LeastSquares } from "../../core/linear-algebra.ts";
import { clamp } from "../../core/maths.ts";
import { type DetectorModel, isKnown, measured } from "../detector/model.ts";
import { wanderPx } from "../geometry/descan.ts";
import { type PatternGeometry, roundingMatrix } from "../geometry/geometry.ts";

interface Ring {
  readonly radius: number;
  readonly level: number;
  readonly pixels: number;
}

interface Edge {
  readonly floor: number;
  readonly softPx: number;
  readonly glow: { readonly share: number; readonly blurPx: number };
}

const RING_PX = 0.5;
const SOFTNESSES_PX = Array.from({ length: 28 }, (_, step) => 0.3 + 0.1 * step);
const GLOWS_PX = [4, 5, 6, 7.5, 9, 12];
/** A glow makes the disk look smaller, so its radius is fitted too. */
const RADIUS_CHANGES_PX = Array.from({ length: 9 }, (_, step) => 0.1 * step - 0.2);
/** The pixels and the rings themselves soften an edge by this. */
const SHARPEST_PX = 0.4;
/** Under this, a skirt is a thin specimen's scattering, and over that it is a thick one's. */
const GLOW_SHARES = [0.06, 0.5] as const;
/** In electrons. A detector with less read noise sees electrons directly, and has no glow. */
const SCINTILLATOR_NOISE = 0.15;
/** Standard errors by which a measured pedestal may be changed. */
const PEDESTAL_SLACK = 3;
const FAR_SHARE = 0.15;

export function isScintillator({ readNoise, noiseUnits }: DetectorModel): boolean {
  return readNoise.value > SCINTILLATOR_NOISE * noiseUnits;
}

function ringsOf(signal: Float64Array, [, cols]: Pair, bad: Uint8Array, { disk, ellipse }: PatternGeometry): Ring[] {
  const [a, b, c, d] = roundingMatrix(ellipse);
  const sums: { radius: number; level: number; pixels: number }[] = [];
  for (let pixel = 0; pixel < signal.length; pixel++) {
    if (bad[pixel] || !Number.isFinite(signal[pixel])) continue;
    const [row, col] = [Math.floor(pixel / cols) - disk.row, (pixel % cols) - disk.col];
    const radius = Math.hypot(a * row + b * col, c * row + d * col);
    sums[Math.floor(radius / RING_PX)] ??= { radius: 0, level: 0, pixels: 0 };
    const ring = sums[Math.floor(radius / RING_PX)];
    ring.radius += radius;
    ring.level += signal[pixel];
    ring.pixels++;
  }
  return sums.flat().map(({ radius, level, pixels }) => ({ radius: radius / pixels, level: level / pixels, pixels }));
}

/** The normal distribution's share below so many standard deviations, within 0.0002. */
export function shareBelow(deviations: number): number {
  return 1 / (1 + Math.exp(-1.5958 * deviations * (1 + 0.044715 * deviations * deviations)));
}

/** A disk of level 1 under a Gaussian blur, at each ring. */
function blurredDisk(rings: readonly Ring[], radiusPx: number, blurPx: number): number[] {
  return rings.map(({ radius }) => {
    let [total, weights] = [0, 0];
    for (let deviations = 0.125; deviations < 3.5; deviations += 0.25) {
      const weight = Math.exp((-deviations * deviations) / 2);
      const chord = Math.sqrt(Math.max(0, radiusPx ** 2 - (deviations * blurPx) ** 2));
      total += weight * (shareBelow((chord - radius) / blurPx) - shareBelow((-chord - radius) / blurPx));
      weights += weight;
    }
    return total / weights;
  });
}

function fitEdge(rings: readonly Ring[], radiusPx: number): Edge | undefined {
  const skirts = GLOWS_PX.map((blurPx) => blurredDisk(rings, radiusPx, blurPx));
  let best: { edge: Edge; error: number } | undefined;
  for (const change of RADIUS_CHANGES_PX) {
    for (const softPx of SOFTNESSES_PX) {
      const core = blurredDisk(rings, radiusPx + change, softPx);
      for (const [at, skirt] of skirts.entries()) {
        const fit = new LeastSquares(3);
        for (const [i, { level, pixels }] of rings.entries()) fit.add([1, core[i], skirt[i]], level, pixels);
        const [floor = 0, sharp = 0, wide = 0] = fit.solve() ?? [];
        const error = rings.reduce(
          (total, { level, pixels }, i) => total + pixels * (level - floor - sharp * core[i] - wide * skirt[i]) ** 2,
          0,
        );
        if (sharp > 0 && !(best && best.error <= error))
          best = { error, edge: { floor, softPx, glow: { share: wide / (sharp + wide), blurPx: GLOWS_PX[at] } } };
      }
    }
  }
  return best?.edge;
}

/** The mean level of the pixels that lie furthest out. */
function farLevel(rings: readonly Ring[]): number {
  const wanted = FAR_SHARE * rings.reduce((total, { pixels }) => total + pixels, 0);
  let [total, count] = [0, 0];
  for (const { level, pixels } of rings.toReversed()) {
    if (count >= wanted) break;
    total += level * pixels;
    count += pixels;
  }
  return total / count;
}

/**
 * Fills in what the frames' noise left unknown. `signal` is the mean pattern less the dark level, and `floor` is what
 * was added to that level.
 */
export function refineByRim(
  detector: DetectorModel,
  signal: Float64Array,
  shape: Pair,
  bad: Uint8Array,
  geometry: PatternGeometry,
): { detector: DetectorModel; floor: number } {
  const { kind, pedestal, blurPx, unitsPerElectron, dark } = detector;
  if (kind !== "integrating") return { detector, floor: 0 };
  const { disk, descan } = geometry;
  const rings = ringsOf(signal, shape, bad, geometry);
  if (rings[rings.length - 1].radius < 2 * disk.radiusPx) return { detector, floor: 0 };
  // The rim cannot tell a glow from the specimen's inelastic haze, so it yields to what the noise has shown.
  // A clipped beam leaves the units in doubt, but not the glow around it.
  const isOpen = !(isKnown(blurPx) && (isKnown(unitsPerElectron) || (detector.clipped && detector.glow)));
  const edge = isOpen || detector.glow ? fitEdge(rings, disk.radiusPx) : undefined;
  const share = edge?.glow.share ?? 0;
  const glow = isOpen && isScintillator(detector) && share > GLOW_SHARES[0] && share < GLOW_SHARES[1] && edge?.glow;

  const slack = isKnown(pedestal) ? PEDESTAL_SLACK * (pedestal.uncertainty ?? 0) : Number.POSITIVE_INFINITY;
  const underGlow = edge && (glow || detector.glow) ? edge.floor : Number.POSITIVE_INFINITY;
  const floor = clamp(Math.min(farLevel(rings), underGlow), -slack, slack);
  const wanderVariance = descan ? wanderPx(descan) ** 2 / 12 : 0;
  const ownBlurPx = edge && Math.sqrt(Math.max(0, edge.softPx ** 2 - SHARPEST_PX ** 2 - wanderVariance));
  const refined: DetectorModel = {
    ...detector,
    ...(floor !== 0 && {
      pedestal: { ...pedestal, value: pedestal.value + floor },
      dark: signal.map((_, pixel) => (dark?.[pixel] ?? 0) + floor),
    }),
    ...(glow && { glow }),
    ...(ownBlurPx !== undefined &&
      !isKnown(blurPx) && { blurPx: measured(ownBlurPx, SOFTNESSES_PX[1] - SOFTNESSES_PX[0]) }),
  };
  return { detector: refined, floor };
}
