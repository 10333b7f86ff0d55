// One pattern and the crystals, as the plain matching holds them.
import type { Vector3 } from "../../../core/crystal/rotations.ts";
import { HEADER, REFLECTION_VALUES, type Setting, SPOT_VALUES } from "./rules.ts";

/** In 1/Å. */
export interface Spot {
  readonly x: number;
  readonly y: number;
  readonly radius: number;
  readonly variance: number;
  readonly intensity: number;
  /** How many strays as bright as this a pattern has, for each e-fold of intensity. */
  readonly strays: number;
  readonly weight: number;
  /** The first grain has it, while a second is sought. */
  isTaken: boolean;
}

export interface Pattern {
  readonly spots: readonly Spot[];
  /** In 1/Å. */
  readonly pixel: number;
  /** The cone's half angle in radians, and the least half width of a rocking curve in 1/Å. */
  readonly precession: number;
  readonly width: number;
}

export interface Reflection {
  readonly g: Vector3;
  readonly length: number;
  readonly ifSeen: number;
  readonly ifUnseen: number;
  readonly isFirst: boolean;
}

export interface Phase {
  readonly reflections: readonly Reflection[];
  readonly toIndices: readonly number[];
  readonly fromIndices: readonly number[];
  readonly symmetries: readonly number[];
}

export function thresholdAt({ thresholds }: Pick<Setting, "thresholds">, radiusPx: number): number {
  return thresholds[Math.min(thresholds.length - 1, Math.floor(radiusPx))];
}

export function patternOf(values: ArrayLike<number>, setting: Setting): Pattern {
  const pixel = values[HEADER.pixel];
  const spots = Array.from({ length: values[HEADER.count] }, (_, i): Spot => {
    const at = HEADER.length + SPOT_VALUES * i;
    const [x, y, error, intensity] = [
      pixel * values[at],
      pixel * values[at + 1],
      pixel * values[at + 2],
      values[at + 3],
    ];
    const radius = Math.sqrt(x * x + y * y);
    const variance = error ** 2 + (values[HEADER.tolerance] * radius) ** 2;
    const excess = Math.max(1, intensity / thresholdAt(setting, radius / pixel));
    const strays = setting.strays / (2 * Math.sqrt(excess)) + (3 * setting.noiseSpots) / excess ** 3;
    return {
      x,
      y,
      radius,
      variance,
      intensity,
      strays,
      weight: setting.faintWeight + Math.log(excess),
      isTaken: false,
    };
  });
  return { spots, pixel, precession: values[HEADER.precession], width: values[HEADER.width] };
}

export function phasesOf(setting: Setting): Phase[] {
  const { reflections, reflectionStarts, symmetries, symmetryStarts } = setting;
  return reflectionStarts.slice(1).map((end, phase) => {
    return {
      reflections: Array.from({ length: end - reflectionStarts[phase] }, (_, i) => {
        const [x, y, z, length, ifSeen, ifUnseen, isFirst] = reflections.subarray(
          REFLECTION_VALUES * (reflectionStarts[phase] + i),
        );
        return { g: [x, y, z], length, ifSeen, ifUnseen, isFirst: isFirst > 0 };
      }),
      toIndices: setting.toIndices.slice(9 * phase, 9 * phase + 9),
      fromIndices: setting.fromIndices.slice(9 * phase, 9 * phase + 9),
      symmetries: symmetries.slice(9 * symmetryStarts[phase], 9 * symmetryStarts[phase + 1]),
    };
  });
}
