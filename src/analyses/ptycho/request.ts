// What was asked for, with the defaults filled in. All of it decides the result.
import { invalidOption } from "../../core/errors.ts";
import { givenValues } from "../../instrument/probe/setting.ts";
import type { PtychoOptions } from "./options.ts";

export interface Request {
  /** Of a setting: the aberrations, the rotation, the thickness as `depth`, and the tilt. */
  readonly given: Readonly<Record<string, number>>;
  readonly transposed?: boolean;
  readonly slices: number;
  readonly modes: number;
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
  const slices = options.slices ?? 1;
  if (slices > 1 && !options.thicknessNm)
    throw invalidOption(`${slices} slices need the specimen's thickness: give --thickness NM`);
  const given = givenValues({ ...options, depthNm: options.thicknessNm });
  if ((given.tiltRow || given.tiltCol) && slices === 1)
    throw invalidOption("a tilt has no effect on one slice: give --slices and --thickness");
  return {
    given,
    transposed: options.transposed,
    slices,
    modes: options.modes ?? 1,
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
