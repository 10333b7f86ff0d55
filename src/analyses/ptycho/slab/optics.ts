// A slab's probe and propagator, and the gradient by the probe's unknowns.
import { frequencyIndex } from "../../../core/geometry.ts";
import { LeastSquares } from "../../../core/linear-algebra.ts";
import { dot } from "../../../core/maths.ts";
import { aberrationPhase } from "../../../core/optics/aberrations.ts";
import { probeOf } from "../../../instrument/probe/setting.ts";
import { frequencyAt } from "../solve/layout.ts";
import type { Problem } from "../solve/problem.ts";
import { degreesOf } from "../start/probe.ts";
import { AT, TERMS } from "./unknowns.ts";

/** Smooth shapes need not be looked at everywhere. */
const SPARSENESS = 7;

/** For each point, the values of polynomials that are orthogonal over the points, and have a mean square of 1. */
function polynomialsAt(rows: Float64Array, cols: Float64Array): Float64Array {
  const terms: Float64Array[] = [];
  for (let term = 0; term < TERMS; term++) {
    const [down, across] = degreesOf(term);
    const values = rows.map((row, i) => row ** down * cols[i] ** across);
    for (const earlier of terms) {
      const share = dot(values, earlier) / rows.length;
      for (let i = 0; i < values.length; i++) values[i] -= share * earlier[i];
    }
    const size = Math.sqrt(dot(values, values) / rows.length) || 1;
    terms.push(values.map((value) => value / size));
  }
  return new Float64Array(TERMS * rows.length).map((_, at) => terms[at % TERMS][Math.floor(at / TERMS)]);
}

export class SlabOptics {
  /** The frequencies of a wave at which the probe has an amplitude. */
  readonly support: Int32Array;
  /** Of each of those, in the scan's frame and in radii of the aperture. */
  readonly #rows: Float64Array;
  readonly #cols: Float64Array;
  /** For each of those too, the phase of the setting's probe at mid-depth. */
  readonly #base: Float64Array;
  readonly #side: number;
  readonly #polynomials: Float64Array;
  /** For each frequency of a wave: its steps along both axes, in radii, and the phase that a unit of thickness takes at the start's tilt. */
  readonly #grid: Float64Array;

  constructor({ layout, support, setting }: Problem) {
    const { tilt, aberrations } = probeOf(setting);
    const { side, aperture } = layout;
    this.support = Int32Array.from(support.keys()).filter((index) => support[index] > 0);
    [this.#rows, this.#cols] = [0, 1].map((axis) =>
      Float64Array.from(this.support, (index) => frequencyAt(layout, index)[axis] / aperture.radius),
    );
    this.#base = this.#rows.map((row, i) => {
      const centring = Math.PI * ((Math.floor(this.support[i] / side) + this.support[i]) % 2);
      const { radius, wavelengthAngstrom } = aperture;
      return centring - aberrationPhase(aberrations, wavelengthAngstrom, radius * row, radius * this.#cols[i]);
    });
    this.#side = side;
    this.#polynomials = polynomialsAt(this.#rows, this.#cols);
    this.#grid = new Float64Array(3 * side * side);
    for (let index = 0; index < side * side; index++) {
      const [row, col] = frequencyAt(layout, index);
      this.#grid[3 * index] = (frequencyIndex(Math.floor(index / side), side) * aperture.pixel) / aperture.radius;
      this.#grid[3 * index + 1] = (frequencyIndex(index % side, side) * aperture.pixel) / aperture.radius;
      this.#grid[3 * index + 2] =
        (row * row + col * col - (2 * (row * tilt[0] + col * tilt[1])) / aperture.wavelengthAngstrom) /
        aperture.radius ** 2;
    }
  }

  /** What crossing the whole slab adds to the phase. The lean is along the wave's own axes. */
  #crossing(point: Float64Array, index: number): number {
    const grid = this.#grid;
    return (
      point[AT.lean] * grid[3 * index] +
      point[AT.lean + 1] * grid[3 * index + 1] -
      point[AT.thickness] * grid[3 * index + 2]
    );
  }

  propagator(point: Float64Array, slices: number): Float32Array {
    const factors = new Float32Array(2 * this.#side ** 2);
    for (let index = 0; slices > 1 && 2 * index < factors.length; index++) {
      const angle = this.#crossing(point, index) / slices;
      factors[2 * index] = Math.cos(angle);
      factors[2 * index + 1] = Math.sin(angle);
    }
    return factors;
  }

  /** Writes the modes' shapes at a frequency of the support, with a total intensity of 1. Returns their size before that. */
  #shapesAt(point: Float64Array, i: number, shapes: Float64Array): number {
    const polynomials = this.#polynomials;
    let intensity = 0;
    for (let part = 0, at = AT.shapes; part < shapes.length; part++) {
      let value = 0;
      for (let term = i * TERMS; term < (i + 1) * TERMS; term++) value += point[at++] * polynomials[term];
      shapes[part] = value;
      intensity += value * value;
    }
    const size = Math.sqrt(intensity);
    for (let part = 0; part < shapes.length; part++) shapes[part] /= size;
    return size;
  }

  /** The phase that all modes share at the first slice. */
  #phaseAt(point: Float64Array, i: number, slices: number): number {
    const row = this.#rows[i];
    const col = this.#cols[i];
    const chi =
      point[AT.aberrations] * (row * row + col * col) +
      point[AT.aberrations + 1] * (row * row - col * col) +
      point[AT.aberrations + 2] * 2 * row * col;
    return this.#base[i] - chi - (this.#crossing(point, this.support[i]) * (slices - 1)) / (2 * slices);
  }

  /** At the first slice. */
  probe(point: Float64Array, slices: number, modes: number): Float32Array {
    const pixels = this.#side ** 2;
    const probe = new Float32Array(2 * modes * pixels);
    const shapes = new Float64Array(2 * modes);
    for (let i = 0; i < this.support.length; i++) {
      const angle = this.#phaseAt(point, i, slices);
      const cos = point[AT.amplitudes + i] * Math.cos(angle);
      const sin = point[AT.amplitudes + i] * Math.sin(angle);
      this.#shapesAt(point, i, shapes);
      for (let part = 0, at = 2 * this.support[i]; part < shapes.length; part += 2, at += 2 * pixels) {
        probe[at] = shapes[part] * cos - shapes[part + 1] * sin;
        probe[at + 1] = shapes[part] * sin + shapes[part + 1] * cos;
      }
    }
    return probe;
  }

  addGradient(gradient: Float64Array, point: Float64Array, slices: number, byProbe: ArrayLike<number>): void {
    const pixels = this.#side ** 2;
    const polynomials = this.#polynomials;
    const shapes = new Float64Array(byProbe.length / pixels);
    const slopes = shapes.slice();
    for (let i = 0; i < this.support.length; i++) {
      const angle = this.#phaseAt(point, i, slices);
      const cos = 2 * Math.cos(angle);
      const sin = 2 * Math.sin(angle);
      const amplitude = point[AT.amplitudes + i];
      const size = this.#shapesAt(point, i, shapes);
      let along = 0;
      let byChi = 0;
      for (let part = 0, at = 2 * this.support[i]; part < shapes.length; part += 2, at += 2 * pixels) {
        slopes[part] = byProbe[at] * cos + byProbe[at + 1] * sin;
        slopes[part + 1] = byProbe[at + 1] * cos - byProbe[at] * sin;
        along += slopes[part] * shapes[part] + slopes[part + 1] * shapes[part + 1];
        byChi += amplitude * (slopes[part] * shapes[part + 1] - slopes[part + 1] * shapes[part]);
      }
      const row = this.#rows[i];
      const col = this.#cols[i];
      gradient[AT.aberrations] += byChi * (row * row + col * col);
      gradient[AT.aberrations + 1] += byChi * (row * row - col * col);
      gradient[AT.aberrations + 2] += byChi * 2 * row * col;
      gradient[AT.amplitudes + i] = along;
      for (let part = 0, at = AT.shapes; part < shapes.length; part++) {
        const slope = (amplitude * (slopes[part] - along * shapes[part])) / size;
        for (let term = i * TERMS; term < (i + 1) * TERMS; term++) gradient[at++] += slope * polynomials[term];
      }
    }
  }

  /** The defocus and astigmatism that the modes' shapes hold, from how their phase changes over a small step. */
  aberrationsOfShapes(point: Float64Array, modes: number): number[] {
    const [own, next] = [new Float64Array(2 * modes), new Float64Array(2 * modes)];
    const termsAt = (i: number): number[] => {
      const [row, col] = [this.#rows[i], this.#cols[i]];
      return [row * row + col * col, row * row - col * col, 2 * row * col, row, col];
    };
    const fit = new LeastSquares(5);
    for (let i = 0; i < this.support.length; i += SPARSENESS) {
      this.#shapesAt(point, i, own);
      for (const step of [1, this.#side]) {
        const other = this.support.indexOf(this.support[i] + step, i);
        if (other < 0 || Math.hypot(this.#rows[i], this.#cols[i]) > 0.9) continue;
        this.#shapesAt(point, other, next);
        const turned = own.reduce((total, part, at) => total + (at % 2 ? -part : part) * next[at ^ 1], 0);
        const [from, to] = [termsAt(i), termsAt(other)];
        fit.add(
          to.map((term, at) => term - from[at]),
          -Math.atan2(turned, dot(own, next)),
        );
      }
    }
    return fit.solve() ?? [0, 0, 0];
  }
}
