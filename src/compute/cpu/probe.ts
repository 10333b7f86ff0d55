// A probe as the floats that native kernels take (native/api/spectra.h says what each means).
import type { Aperture, Probe } from "../spectral.ts";

/** Chi is a polynomial in the row and the column, with this many powers of each. */
const CHI_POWERS = 7;
/** Where each part begins, after the orientation's four floats. */
const PARTS = { PROBE_EDGE: 4, PROBE_DEPTH: 5, PROBE_TILT: 6, PROBE_CHI: 8 } as const;
export const PROBE_FLOATS = PARTS.PROBE_CHI + CHI_POWERS ** 2;
export const PROBE_LAYOUT = { ...PARTS, PROBE_FLOATS, CHI_POWERS } as const;

function choose(n: number, k: number): number {
  return k === 0 ? 1 : (choose(n - 1, k - 1) * n) / k;
}

/** Each aberration is a polynomial: `(r^2 + c^2)^h * Re((r + i c)^m exp(-i m angle))`. */
export function packProbe({ wavelengthAngstrom, radius, pixel }: Aperture, probe: Probe): number[] {
  const semiangle = wavelengthAngstrom * radius;
  const packed = [...probe.orientation, ...new Array<number>(PROBE_FLOATS - probe.orientation.length).fill(0)];
  packed[PARTS.PROBE_EDGE] = radius / pixel;
  packed[PARTS.PROBE_DEPTH] = (probe.depthAngstrom * semiangle * radius) / 4;
  for (const axis of [0, 1]) packed[PARTS.PROBE_TILT + axis] = (probe.depthAngstrom * radius * probe.tilt[axis]) / 2;
  for (const { order, fold, sizeAngstrom, angle } of probe.aberrations) {
    const turns = (sizeAngstrom * semiangle ** (order + 1)) / (order + 1) / wavelengthAngstrom;
    const radial = (order + 1 - fold) / 2;
    for (let j = 0; j <= fold; j++) {
      const angular = choose(fold, j) * Math.cos((j * Math.PI) / 2 - fold * angle);
      for (let h = 0; h <= radial; h++) {
        const colPower = j + 2 * h;
        packed[PARTS.PROBE_CHI + CHI_POWERS * (order + 1 - colPower) + colPower] += turns * angular * choose(radial, h);
      }
    }
  }
  return packed;
}

export function inUnitsOf(unit: number, values: Float64Array): Float32Array {
  const scaled = new Float32Array(values.length);
  for (let i = 0; i < values.length; i++) scaled[i] = values[i] / unit;
  return scaled;
}
