// A quick look at whether the data bears out a probe, from a few of the spectra that a reconstruction visits anyway.
// It can only confirm. What it does not confirm is for the blind fit to judge, which costs far more.
import { OVERLAP_SUMS, type QPoints } from "../../compute/spectral.ts";
import { area, modulo, type Pair } from "../../core/geometry.ts";
import { multiply } from "../../core/linear-algebra.ts";
import { dot, sum } from "../../core/maths.ts";
import type { BrightField } from "../bright-field/field.ts";
import type { Batch } from "../bright-field/spectra-set.ts";
import { taperOf } from "../dpc/faded-spectrum.ts";
import { DarkFieldWitness } from "../dpc/polarity.ts";
import { agreementOf, FIRST_ORDER } from "./agreement.ts";
import { bandLimits, isSignificant, noisePower } from "./band.ts";
import { chooseBranch, PEAKED } from "./branch.ts";
import { phaseOf } from "./dark-field.ts";
import { LEAST_LEAD, LEAST_SHARE, STEP_TOLERANCE } from "./evidence.ts";
import { ParameterSpace } from "./parameter-space.ts";
import { BLIND_PLAN } from "./plan.ts";
import { mirrorOf, probeOf, type Setting } from "./setting.ts";

const PEAKS = 32;
/** A setting that beats its neighbours this far to either side is within half of that of the best. */
const MOST_TURN_DEG = 8;
/** The spectra are not faded, so the dark field is faded only enough to take the jump off its edges. */
const FADED_SHARE = 0.1;

/** A branch that the user chose needs no proof, only a second: peaks in the phase, or a dark field of this many σ. */
const SECONDING_SIGMAS = 3;

interface Peak {
  readonly entry: number;
  readonly cell: number;
  readonly q: Pair;
}

/** Where a frequency lies between cells, from three amplitudes. Both ratios are exact for one; a mixture gets the smaller. */
function offsetOf(before: number, here: number, after: number): number {
  const larger = Math.max(before, after);
  return (
    Math.sign(after - before) * Math.min(Math.abs(after - before) / (after + before), larger / (here + larger)) || 0
  );
}

/** The strongest peaks of the fit's band. `powers` are those at `cells`. */
function strongestPeaks(field: BrightField, cells: Uint32Array, powers: Float64Array, noise: number): Peak[] {
  const [rows, cols] = field.view.scanShape;
  const [height, width] = [rows * field.step[0], cols * field.step[1]];
  const [above, upTo] = bandLimits(field);
  const map = new Float64Array(area(field.view.scanShape));
  for (let entry = 0; entry < cells.length; entry++) map[cells[entry]] = powers[entry];
  const cellAt = (row: number, col: number): number => modulo(row, rows) * cols + modulo(col, cols);
  const amplitudeAt = (row: number, col: number): number =>
    Math.sqrt(Math.max(0, (map[cellAt(row, col)] || map[cellAt(-row, -col)]) - noise));

  const peaks: Peak[] = [];
  const ranked = powers.toSorted();
  for (let rank = ranked.length - 1; rank >= Math.max(0, ranked.length - 16 * PEAKS) && peaks.length < PEAKS; rank--) {
    const entry = powers.indexOf(ranked[rank]);
    const cell = cells[entry];
    const col = cell % cols;
    const row = modulo((cell - col) / cols + (rows >> 1), rows) - (rows >> 1);
    const here = amplitudeAt(row, col);
    const up = amplitudeAt(row - 1, col);
    const down = amplitudeAt(row + 1, col);
    const left = amplitudeAt(row, col - 1);
    const right = amplitudeAt(row, col + 1);
    if (!(here > Math.max(up, down, left, right))) continue;
    const q: Pair = [(row + offsetOf(up, here, down)) / height, (col + offsetOf(left, here, right)) / width];
    const length = Math.hypot(...q);
    if (length > above && length <= upTo) peaks.push({ entry, cell, q });
  }
  return peaks;
}

/** About a radian to either side, in the defocus, the astigmatism and the rotation. */
function neighboursOf({ aperture }: BrightField, setting: Setting): Setting[] {
  const space = new ParameterSpace(BLIND_PLAN, aperture, setting, FIRST_ORDER);
  return space.names.flatMap((name, axis) => {
    const step = name === "rotation" ? Math.min(1, MOST_TURN_DEG / space.units[axis]) : 1;
    return [-step, step].map((by) => space.settingAt(space.start.with(axis, space.start[axis] + by)));
  });
}

/** The other transposition that leaves this frequency where it is on the detector. */
function reflectedAbout([row, col]: Pair, setting: Setting): Setting {
  const twice = 2 * Math.atan2(col, row);
  const [cos, sin] = [Math.cos(twice), Math.sin(twice)];
  const [a, b, c, d] = multiply([cos, sin, sin, -cos], probeOf(setting).orientation);
  const rotation = ((setting.transposed ? Math.atan2(c, a) : Math.atan2(d, b)) * 180) / Math.PI;
  return { values: { ...setting.values, rotation }, transposed: !setting.transposed };
}

/** Some settings, tried at the peaks. */
interface Trial {
  readonly settings: readonly Setting[];
  readonly qPoints: QPoints;
  readonly sums: Float64Array;
}

function agreementsOf({ settings, sums }: Trial): number[] {
  const length = sums.length / settings.length;
  return settings.map((_, index) => agreementOf(sums.subarray(index * length, (index + 1) * length)));
}

export class Glance {
  readonly #field: BrightField;
  readonly #cells: Uint32Array;
  readonly #setting: Setting;
  #peaks: Peak[] = [];
  /** First the setting, its two mirror images and its neighbours; then the setting with a shorter and a longer step. */
  #trials: Trial[] = [];
  /** Summed over the pixels: at all the peaks, and of noise at one. */
  #power = 0;
  #noise = 0;

  /** `cells` are the frequencies that the batches will hold. */
  constructor(field: BrightField, cells: Uint32Array, setting: Setting) {
    this.#field = field;
    this.#cells = cells;
    this.#setting = setting;
  }

  #trialOf(settings: Setting[], stepFactor: number): Trial {
    const qPoints = {
      sources: Int32Array.from(this.#peaks, ({ entry }) => entry),
      q: Float64Array.from(this.#peaks.flatMap(({ q }) => [q[0] / stepFactor, q[1] / stepFactor])),
    };
    return { settings, qPoints, sums: new Float64Array(OVERLAP_SUMS * settings.length * this.#peaks.length) };
  }

  async #begin({ spectra, part }: Batch): Promise<void> {
    const [field, setting] = [this.#field, this.#setting];
    const powers = await spectra.power({});
    const noise = noisePower(powers, spectra.count);
    this.#noise = (noise * sum(field.means)) / sum(part(field.means, 1));
    this.#peaks = strongestPeaks(field, this.#cells, powers, noise);
    if (this.#peaks.length === 0) return;
    const mirrors = [mirrorOf(setting), reflectedAbout(this.#peaks[0].q, setting)];
    // The image's shifts, in scan positions, stay as they are.
    const withStep = (factor: number): Trial => {
      const { C10 = 0, C12 = 0 } = setting.values;
      return this.#trialOf(
        [{ ...setting, values: { ...setting.values, C10: C10 * factor, C12: C12 * factor } }],
        factor,
      );
    };
    this.#trials = [
      this.#trialOf([setting, ...mirrors, ...neighboursOf(field, setting)], 1),
      ...[STEP_TOLERANCE ** -2, STEP_TOLERANCE ** 2].map(withStep),
    ];
  }

  /** Call this for each batch, in order. */
  async see(batch: Batch, first: number): Promise<void> {
    if (first === 0) await this.#begin(batch);
    const { aperture, frequencies } = this.#field;
    const pixels = batch.part(frequencies);
    for (const { settings, qPoints, sums } of this.#trials) {
      const part = await batch.spectra.overlap({ aperture, pixels, qPoints }, settings.map(probeOf), false, {});
      for (let at = 0; at < sums.length; at++) sums[at] += part[at];
    }
    for (const { entry } of this.#peaks) {
      const values = await batch.spectra.read(entry);
      this.#power += dot(values, values);
    }
  }

  /** Whether the setting explains most of the signal, better than any near it, and on the right branch. */
  confirms(isBranchChosen: boolean): boolean {
    if (this.#peaks.length === 0) return false;
    const { pixels, darkFields, view, backend } = this.#field;
    const [own, mirrored, reflected, ...near] = this.#trials.flatMap(agreementsOf);
    const count = this.#peaks.length;
    const isBest = own > LEAST_LEAD * Math.max(mirrored, reflected) && own > Math.max(...near);
    const explainsMost = own > LEAST_SHARE * (this.#power - count * this.#noise);
    if (!(isBest && explainsMost && isSignificant((own * pixels.length) / this.#power, count))) return false;
    const witness = new DarkFieldWitness(
      darkFields,
      view.scanShape,
      taperOf(view.scanShape, FADED_SHARE),
      backend.fourier,
    );
    const phase = phaseOf(this.#peaks, this.#trials[0].sums, this.#noise / pixels.length);
    const { flip, clear, darkField, skewness } = chooseBranch(this.#field, this.#setting, phase, witness);
    const isSeconded = skewness >= PEAKED || (darkField.significance >= SECONDING_SIGMAS && skewness > 0);
    return !flip && (clear || (isBranchChosen && isSeconded));
  }
}
