// A fit's free parameters as coordinates in which a step of 1 is about a radian at the aperture's edge.
import type { Aperture } from "../../compute/spectral.ts";
import { clamp } from "../../core/maths.ts";
import { ABERRATION_KINDS, type AberrationKind } from "../../core/optics/aberrations.ts";
import type { Box, Point } from "../../core/optimise/newton.ts";
import type { FitPlan } from "./plan.ts";
import type { Setting } from "./setting.ts";

/** The size in nm at which an aberration of this order gives a radian at the aperture's edge. */
export function radianNm({ wavelengthAngstrom, radius }: Aperture, order: number): number {
  return ((order + 1) * wavelengthAngstrom) / (20 * Math.PI * (wavelengthAngstrom * radius) ** (order + 1));
}

function kindOf(name: string): AberrationKind | undefined {
  return ABERRATION_KINDS.find(({ size, angle }) => name === size || name === angle);
}

function periodOf(name: string): number | undefined {
  const kind = kindOf(name);
  return name === "rotation" ? 360 : name === kind?.angle ? (2 * Math.PI) / kind.fold : undefined;
}

/** The nearest setting that the plan allows. */
export function constrain({ fixed, bounds, transposed }: FitPlan, setting: Setting): Setting {
  const values = { ...setting.values, ...fixed };
  for (const { size, angle, fold } of ABERRATION_KINDS) {
    // With its angle fixed, an aberration keeps the part of itself that lies that way.
    if (angle && angle in fixed && !(size in fixed))
      values[size] = (values[size] ?? 0) * Math.cos(fold * ((setting.values[angle] ?? 0) - fixed[angle]));
  }
  for (const [name, [low, high]] of Object.entries(bounds)) {
    const value = values[name] ?? 0;
    const period = periodOf(name);
    values[name] = clamp(period ? value - period * Math.round((value - (low + high) / 2) / period) : value, low, high);
  }
  return { values, transposed: transposed ?? setting.transposed };
}

export class ParameterSpace {
  readonly box: Box;
  readonly start: Point;
  readonly names: readonly string[];
  /** What a step of 1 is in each parameter. */
  readonly units: readonly number[];
  readonly #base: Setting;
  /** Aberrations whose size and angle are both unconstrained move as two Cartesian parts, which is smooth at 0. */
  readonly #cartesian: readonly AberrationKind[];

  /** The parameters of `names` that the plan frees move; the rest stay as in `base`. */
  constructor(plan: FitPlan, aperture: Aperture, base: Setting, names: readonly string[] = plan.free) {
    const moving = plan.free.filter((name) => names.includes(name));
    const unconstrained = (name: string | undefined): boolean =>
      name !== undefined && moving.includes(name) && !(name in plan.bounds);
    this.#base = base;
    this.names = moving;
    this.#cartesian = ABERRATION_KINDS.filter(({ size, angle }) => unconstrained(size) && unconstrained(angle));
    this.units = moving.map((name) => this.#unitOf(name, aperture));
    this.box = moving.map((name, i) => {
      const [low, high] = plan.bounds[name] ?? [name === "depth" ? 0 : -Infinity, Infinity];
      return [low / this.units[i], high / this.units[i]];
    });
    const values: Record<string, number | undefined> = { ...base.values };
    for (const { size, angle = "", fold } of this.#cartesian) {
      const length = values[size] ?? 0;
      const turned = fold * (values[angle] ?? 0);
      [values[size], values[angle]] = [length * Math.cos(turned), length * Math.sin(turned)];
    }
    this.start = moving.map((name, i) => (values[name] ?? 0) / this.units[i]);
  }

  /** Whether a coordinate is an aberration's size, or a Cartesian part of one. */
  isLength(axis: number): boolean {
    const kind = kindOf(this.names[axis]);
    return kind !== undefined && (this.names[axis] === kind.size || this.#cartesian.includes(kind));
  }

  #unitOf(name: string, aperture: Aperture): number {
    const radians = (kind: AberrationKind): number =>
      Math.abs(this.#base.values[kind.size] ?? 0) / radianNm(aperture, kind.order);
    const kind = kindOf(name);
    if (kind)
      return name === kind.size || this.#cartesian.includes(kind)
        ? radianNm(aperture, kind.order)
        : 1 / (kind.fold * (1 + radians(kind)));
    if (name === "rotation") return 30 / (1 + radians(ABERRATION_KINDS[0]) + radians(ABERRATION_KINDS[1]));
    return name === "depth" ? 3 * radianNm(aperture, 1) : 200 * aperture.wavelengthAngstrom * aperture.radius;
  }

  settingAt(point: Point): Setting {
    const values = {
      ...this.#base.values,
      ...Object.fromEntries(this.names.map((name, i) => [name, point[i] * this.units[i]])),
    };
    for (const { size, angle = "", fold } of this.#cartesian) {
      const a = values[size] ?? 0;
      const b = values[angle] ?? 0;
      [values[size], values[angle]] = [Math.hypot(a, b), Math.atan2(b, a) / fold];
    }
    return { values, transposed: this.#base.transposed };
  }
}
