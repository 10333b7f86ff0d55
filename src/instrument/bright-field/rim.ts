// What the disk's rim shows of the detector. An aperture's edge is sharp and little lies beyond it, so in the mean pattern
// its softness is the blur, its skirt the glow, and the level far from it what is left of the pedestal.
import type { Pair } from "../../core/geometry.ts";
import { LeastSquares } from "../../core/linear-algebra.ts";
import { clamp } from "../../core/maths.ts";
import { blurredDisk, farLevel, type Ring, radiiOf, ringsOf } from "../beam/soft-disk.ts";
import { type DetectorModel, isKnown, measured } from "../detector/model.ts";
import { wanderPx } from "../geometry/descan.ts";
import { type PatternGeometry, roundingMatrix } from "../geometry/geometry.ts";

interface Edge {
  readonly floor: number;
  readonly softPx: number;
  readonly glow: { readonly share: number; readonly blurPx: number };
}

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

export function isScintillator({ readNoise, noiseUnits }: DetectorModel): boolean {
  return readNoise.value > SCINTILLATOR_NOISE * noiseUnits;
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
  const rings = ringsOf(signal, radiiOf(shape, disk, roundingMatrix(geometry.ellipse)), bad);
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
