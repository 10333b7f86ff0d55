// What was asked for, with the defaults filled in. All of it decides the result.
import { invalidOption } from "../../core/errors.ts";
import { givenValues } from "../../instrument/probe/setting.ts";
import type { PtychoOptions } from "./options.ts";

export interface Request {
  /** Of a setting: the aberrations, the rotation, the thickness as `depth`, and the tilt. */
  readonly given: Readonly<Record<string, number>>;
  readonly transposed?: boolean;
  /** Absent if they are to be chosen. */
  readonly slices?: number;
  readonly modes?: number;
  readonly iterations?: number;
  readonly seed: number;
  readonly loss: "poisson" | "amplitude";
  readonly fixedProbe: boolean;
  readonly fixedPositions: boolean;
  readonly depthSmoothing: number;
  readonly denoise: boolean;
  readonly frc: boolean;
}

export function requestOf(options: PtychoOptions): Request {
  const slices = options.slices ?? (options.thicknessNm === 0 ? 1 : undefined);
  if (slices !== 1 && options.thicknessNm === 0) throw invalidOption(`${slices} slices need a thickness above 0`);
  const given = givenValues({ ...options, depthNm: options.thicknessNm });
  if ((given.tiltRow || given.tiltCol) && slices === 1)
    throw invalidOption("a tilt has no effect on one slice: leave out --slices, or take more");
  return {
    given,
    transposed: options.transposed,
    slices,
    modes: options.modes,
    iterations: options.iterations,
    seed: options.seed ?? 42,
    loss: options.loss ?? "poisson",
    fixedProbe: Boolean(options.fixedProbe),
    fixedPositions: Boolean(options.fixedPositions),
    depthSmoothing: options.depthSmoothing ?? 1,
    denoise: Boolean(options.denoise ?? true),
    frc: Boolean(options.frc),
  };
}
