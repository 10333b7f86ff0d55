// The probe to start from, and the propagator. A probe is a spectrum for each mode, centred in its window.
import { multiply } from "../../../core/fft.ts";
import { frequencyIndex, modulo } from "../../../core/geometry.ts";
import { clamp, dot, median } from "../../../core/maths.ts";
import { aberrationPhase } from "../../../core/optics/aberrations.ts";
import { probeOf, type Setting } from "../../../instrument/probe/setting.ts";
import { frequencyAt, type Layout } from "../solve/layout.ts";

/** The share of the dose that all further modes start with. */
const INCOHERENT_SHARE = 0.05;
/** How far to either side of its radius a detector spreads the aperture's edge. */
const RIM_PX = 1.5;

/** Over a distance down the specimen's columns, which may lean. */
export function propagatorOf(layout: Layout, setting: Setting, distanceAngstrom: number): Float64Array {
  const { wavelengthAngstrom } = layout.aperture;
  const { tilt } = probeOf(setting);
  const factors = new Float64Array(2 * layout.side ** 2);
  for (let index = 0; index < layout.side ** 2; index++) {
    const [row, col] = frequencyAt(layout, index);
    const angle =
      Math.PI * distanceAngstrom * (2 * (row * tilt[0] + col * tilt[1]) - wavelengthAngstrom * (row * row + col * col));
    factors[2 * index] = Math.cos(angle);
    factors[2 * index + 1] = Math.sin(angle);
  }
  return factors;
}

export function modesOf(probe: Float64Array, side: number): Float64Array[] {
  const length = 2 * side * side;
  return Array.from({ length: probe.length / length }, (_, mode) => probe.subarray(mode * length, (mode + 1) * length));
}

/** The same frequencies, on a grid of another side. */
export function onSide(probe: Float64Array, from: number, side: number): Float64Array {
  const moved = new Float64Array((probe.length / from ** 2) * side ** 2);
  const placeOf = (index: number): number => modulo(frequencyIndex(index % from, from), side);
  for (let index = 0; 2 * index < probe.length; index++) {
    const line = Math.floor(index / from);
    const at = (Math.floor(line / from) * side + placeOf(line)) * side + placeOf(index);
    moved[2 * at] += probe[2 * index];
    moved[2 * at + 1] += probe[2 * index + 1];
  }
  return moved;
}

export function propagated(probe: Float64Array, side: number, factors: Float64Array): Float64Array {
  const moved = probe.slice();
  for (const mode of modesOf(moved, side)) multiply(mode, mode, factors);
  return moved;
}

/** 1 where the probe may be refined: the aperture and a rim, as a detector blurs its edge. Beyond lies scattering. */
export function supportOf(layout: Layout): { support: Float64Array; reach: number } {
  const { radius, pixel } = layout.aperture;
  const { side } = layout;
  const support = new Float64Array(side * side);
  let reach = 0;
  for (let index = 0; index < support.length; index++) {
    const furthest = Math.max(
      Math.abs(frequencyIndex(Math.floor(index / side), side)),
      Math.abs(frequencyIndex(index % side, side)),
    );
    const [row, col] = frequencyAt(layout, index);
    if (Math.sqrt(row * row + col * col) > 1.05 * radius + 2 * pixel || 2 * furthest >= side) continue;
    support[index] = 1;
    reach = Math.max(reach, furthest);
  }
  return { support, reach };
}

/** Degrees of the polynomials by which further modes differ from the first, as those of a wide source do. */
export function degreesOf(mode: number): [number, number] {
  const order = Math.floor((Math.sqrt(8 * mode + 1) - 1) / 2);
  const across = mode - (order * (order + 1)) / 2;
  return [order - across, across];
}

function chebyshev(degree: number, value: number): number {
  return Math.cos(degree * Math.acos(clamp(value, -1, 1)));
}

/** The amplitude at each frequency, up to 1, of a round aperture. */
export function idealOpening(layout: Layout): Float64Array {
  const { radius, pixel } = layout.aperture;
  return new Float64Array(layout.side ** 2).map((_, index) =>
    clamp((radius - Math.hypot(...frequencyAt(layout, index))) / pixel + 0.5, 0, 1),
  );
}

/**
 * The same with the rim that the mean pattern shows. Unless the probe is refined, the least error there outweighs a
 * weak specimen. Both arrays have a value for each frequency.
 */
export function measuredOpening(layout: Layout, means: Float64Array, gains: Float64Array): Float64Array {
  const { radius, pixel } = layout.aperture;
  const pastRim = means.map((_, index) => (Math.hypot(...frequencyAt(layout, index)) - radius) / pixel);
  const levelBetween = (inner: number, outer: number): number =>
    median(means.filter((_, index) => gains[index] > 0 && pastRim[index] > inner && pastRim[index] < outer));
  const reach = RIM_PX * layout.subpixels;
  const inside = levelBetween(-2 * reach, -reach);
  const outside = levelBetween(reach, 2 * reach);
  return idealOpening(layout).map((ideal, index) =>
    gains[index] > 0 && inside > outside && Math.abs(pastRim[index]) < reach
      ? Math.sqrt(Math.max(0, (means[index] - outside) / (inside - outside)))
      : ideal,
  );
}

/** At mid-depth. */
export function startingProbe(
  layout: Layout,
  setting: Setting,
  opening: Float64Array,
  modes: number,
  dose: number,
): Float64Array {
  const { side, aperture } = layout;
  const { aberrations } = probeOf(setting);
  const { support } = supportOf(layout);
  const probe = new Float64Array(2 * modes * side * side);
  for (const [number, mode] of modesOf(probe, side).entries()) {
    const [down, across] = degreesOf(number);
    for (let index = 0; index < support.length; index++) {
      if (!support[index]) continue;
      const [row, col] = frequencyAt(layout, index);
      const centring = (Math.floor(index / side) + index) % 2 ? -1 : 1;
      const shape = chebyshev(down, row / aperture.radius) * chebyshev(across, col / aperture.radius);
      const size = opening[index] && centring * opening[index] * shape;
      const chi = aberrationPhase(aberrations, aperture.wavelengthAngstrom, row, col);
      mode[2 * index] = size * Math.cos(chi);
      mode[2 * index + 1] = -size * Math.sin(chi);
    }
    const share = number > 0 ? INCOHERENT_SHARE / (modes - 1) : 1 - (modes > 1 ? INCOHERENT_SHARE : 0);
    const scale = Math.sqrt((share * dose) / (dot(mode, mode) || 1));
    for (let at = 0; at < mode.length; at++) mode[at] *= scale;
  }
  return probe;
}
