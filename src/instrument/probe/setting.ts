// Everything that a reconstruction depends on, as one flat record that fits can work with.

import type { Probe } from "../../compute/spectral.ts";
import { type Pair, wrapDegrees } from "../../core/geometry.ts";
import { apply, type Matrix } from "../../core/linear-algebra.ts";
import {
  ABERRATION_KINDS,
  ABERRATION_NAMES,
  type Aberrations,
  aberrationTerms,
  checkAberrations,
  type Values,
} from "../../core/optics/aberrations.ts";
import { explainShifts, imageShift, orientationMatrix } from "../../core/optics/shifts.ts";
import type { ProbeOptions } from "../options.ts";

export const PARAMETER_NAMES: readonly string[] = [...ABERRATION_NAMES, "rotation", "depth", "tiltRow", "tiltCol"];

export interface Setting {
  /** By parameter name; nm, radians for phi, degrees and mrad. What is absent is 0. */
  readonly values: Values;
  readonly transposed: boolean;
}

/** The values that the user gave. */
export function givenValues(options: ProbeOptions): Record<string, number> {
  const { rotationDeg, depthNm, tiltMrad } = options;
  return {
    ...checkAberrations(options.aberrations),
    ...(rotationDeg !== undefined && { rotation: rotationDeg }),
    ...(depthNm !== undefined && { depth: depthNm }),
    ...(tiltMrad && { tiltRow: tiltMrad[0], tiltCol: tiltMrad[1] }),
  };
}

export function probeOf({ values, transposed }: Setting): Probe {
  return {
    orientation: orientationMatrix(values.rotation ?? 0, transposed),
    aberrations: aberrationTerms(values),
    depthAngstrom: 10 * (values.depth ?? 0),
    tilt: [1e-3 * (values.tiltRow ?? 0), 1e-3 * (values.tiltCol ?? 0)],
  };
}

/** The setting 180 degrees away, with chi(u) replaced by -chi(-u). It fits equally well, and negates the phase. */
export function otherBranch({ values, transposed }: Setting): Setting {
  const other: Record<string, number | undefined> = { ...values, rotation: wrapDegrees((values.rotation ?? 0) + 180) };
  for (const name of ["tiltRow", "tiltCol"]) if (values[name]) other[name] = -values[name];
  for (const { size, angle, order, fold } of ABERRATION_KINDS) {
    if (order % 2 === 0 || !values[size]) continue;
    if (angle) other[angle] = (values[angle] ?? 0) + ((values[angle] ?? 0) > 0 ? -Math.PI : Math.PI) / fold;
    else other[size] = -values[size];
  }
  return { values: other, transposed };
}

export function sameProbe(a: Setting, b: Setting): boolean {
  const partsOf = ({ orientation, tilt, aberrations }: Probe): number[] => [
    ...orientation,
    ...tilt,
    ...aberrations.flatMap(({ sizeAngstrom, fold, angle }) => [
      sizeAngstrom * Math.cos(fold * angle),
      sizeAngstrom * Math.sin(fold * angle),
    ]),
  ];
  const first = partsOf(probeOf(a));
  const second = partsOf(probeOf(b));
  return (
    first.length === second.length &&
    first.every((value, i) => Math.abs(value - second[i]) <= 1e-9 * (1 + Math.abs(value)))
  );
}

/** `shift = matrix * angle` by the defocus and astigmatism, in angstrom and detector-frame mrad. */
export function shiftMatrixOf({ values: { C10, C12, phi12, rotation = 0 }, transposed }: Setting): Matrix {
  const shiftAt = (angle: Pair): Pair =>
    imageShift({ C10, C12, phi12 }, apply(orientationMatrix(rotation, transposed), angle));
  const down = shiftAt([1, 0]);
  const across = shiftAt([0, 1]);
  return [down[0], across[0], down[1], across[1]];
}

/** The same shifts with the other handedness, where they pass for astigmatism. */
export function mirrorOf(setting: Setting): Setting {
  const { aberrations, rotationDeg, transposed } = explainShifts(shiftMatrixOf(setting), {
    transposed: !setting.transposed,
  });
  return { values: { ...aberrations, rotation: rotationDeg }, transposed };
}

/** The defocus, and the two Cartesian parts of the astigmatism. */
export function firstOrderParts({ values: { C10 = 0, C12 = 0, phi12 = 0 } }: Setting): number[] {
  return [C10, C12 * Math.cos(2 * phi12), C12 * Math.sin(2 * phi12)];
}

export function describeSetting({
  values,
  transposed,
}: Setting): Required<ProbeOptions> & { aberrations: Required<Pick<Aberrations, "C10" | "C12" | "phi12">> } {
  const present = ABERRATION_NAMES.filter((name) => values[name] !== undefined).map((name) => [name, values[name]]);
  return {
    aberrations: { C10: 0, C12: 0, phi12: 0, ...Object.fromEntries(present) },
    rotationDeg: values.rotation ?? 0,
    transposed,
    depthNm: values.depth ?? 0,
    tiltMrad: [values.tiltRow ?? 0, values.tiltCol ?? 0],
  };
}
