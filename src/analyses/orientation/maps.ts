// From the verdict at each position to the arrays of the result.
import { ndArray } from "../../core/arrays.ts";
import { type Control, pause } from "../../core/control.ts";
import {
  IDENTITY,
  type Matrix3,
  nearestEquivalent,
  times,
  toEuler,
  transform,
  transposed,
} from "../../core/crystal/rotations.ts";
import { area, type Pair } from "../../core/geometry.ts";
import type { Verdicts } from "./choice/verdicts.ts";
import { strainOf } from "./indexing.ts";
import type { Answer, Matcher } from "./matcher.ts";
import { AFTERGLOW, type Maps } from "./result.ts";
import type { Optics, Spot } from "./spots.ts";

export async function mapsOf(
  matcher: Matcher,
  optics: Optics,
  verdictAt: Verdicts,
  shape: Pair,
  control: Control,
): Promise<Maps> {
  const floats = (...more: number[]) =>
    ndArray("float32", [...shape, ...more], new Float32Array(area(shape) * (more[0] ?? 1)).fill(Number.NaN));
  const numbers = () => ndArray("int32", shape, new Int32Array(area(shape)).fill(-1));
  const peaks = matcher.spots.peaks.errorsPx.length;
  const maps: Maps = {
    euler: floats(3),
    crystal: numbers(),
    reliable: ndArray("uint8", shape, new Uint8Array(area(shape))),
    margin: floats(),
    explained: floats(),
    second_euler: floats(3),
    second_crystal: numbers(),
    strain_rr: floats(),
    strain_cc: floats(),
    strain_rc: floats(),
    strain_error: floats(),
    peak_indices: ndArray("int16", [peaks, 3], new Int16Array(3 * peaks)),
    peak_grain: ndArray("uint8", [peaks], new Uint8Array(peaks)),
  };

  for (const [peak, isGlow] of matcher.spots.afterglows?.entries() ?? [])
    maps.peak_grain.data[peak] = isGlow * AFTERGLOW;

  function record(position: number, spots: readonly Spot[], answer: Answer, number: 1 | 2) {
    const { basis, symmetries } = matcher.crystals[answer.crystal];
    const matrix: Matrix3 = nearestEquivalent(answer.matrix, IDENTITY, symmetries);
    (number === 1 ? maps.euler : maps.second_euler).data.set(toEuler(matrix), 3 * position);
    (number === 1 ? maps.crystal : maps.second_crystal).data[position] = answer.crystal;
    const toIndices = transposed(times(matrix, basis));
    const indexed = matcher.index(spots, answer, optics);
    for (const { spot, g } of indexed) {
      const indices = transform(toIndices, g);
      for (let i = 0; i < 3; i++) maps.peak_indices.data[3 * spot.peak + i] = Math.round(indices[i]);
      maps.peak_grain.data[spot.peak] = number;
    }
    return indexed;
  }

  for (let position = 0; position < area(shape); position++) {
    if (position % shape[1] === 0) await pause(control);
    const verdict = verdictAt(position);
    if (!verdict) continue;
    const spots = matcher.spots.at(position, optics);
    const strain = strainOf(record(position, spots, verdict, 1), optics.pixel);
    if (verdict.second)
      record(
        position,
        spots.filter(({ peak }) => !maps.peak_grain.data[peak]),
        verdict.second,
        2,
      );
    maps.reliable.data[position] = Number(verdict.isReliable);
    maps.margin.data[position] = verdict.margin;
    maps.explained.data[position] = verdict.explained;
    if (!strain) continue;
    maps.strain_rr.data[position] = strain.along;
    maps.strain_cc.data[position] = strain.across;
    maps.strain_rc.data[position] = strain.shear;
    maps.strain_error.data[position] = strain.error;
  }
  return maps;
}
