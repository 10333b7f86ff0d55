// Finds where a sequence jumps at regular places, as frames do when the beam returns to the start of a row.
import { mean, median } from "../../core/maths.ts";

/** In standard errors. Thousands of periods are tried, so chance reaches 4. */
const SURE = 5.5;
/** Flyback frames move the jump up to this many steps earlier, and a spoilt first frame one step later. */
export const MOST_FLYBACK = 2;
/** No step counts as less than this share of the mean, so that equal frames have a logarithm. */
const FLOOR = 0.02;
/** Of those logarithms. Frames without noise do not make a slight difference sure. */
const LEAST_SPREAD = 0.1;
/** How many of the likeliest periods are looked at closely. */
const SHORTLIST = 8;

/** The sizes of the steps from each item to the next. */
export class Steps {
  readonly #logs: Float64Array;
  readonly #first: number;

  /** `first` is the number of the item from which the first step leads. */
  constructor(sizes: Float64Array, first: number) {
    const floor = FLOOR * mean(sizes) || 1;
    const logs = sizes.map((size) => Math.log(size + floor));
    const level = mean(logs);
    this.#logs = logs.map((log) => log - level);
    this.#first = first;
  }

  /** The steps that lead into this place of each period. Place -1 is the last. */
  #into(place: number, period: number): number[] {
    const logs: number[] = [];
    const start = (((place - 1 - this.#first) % period) + period) % period;
    for (let at = start; at < this.#logs.length; at += period) logs.push(this.#logs[at]);
    return logs;
  }

  /**
   * How much larger the steps into each of `places` are than the usual and than the largest elsewhere, in standard
   * errors. Those count the noise, and also the differences among the other places, which a crystal makes.
   */
  #excesses(period: number, places: readonly number[]): { overUsual: number; overAll: number }[] {
    const others = Array.from({ length: period }, (_, place) => place)
      .filter((place) => !places.includes(place) && !places.includes(place - period))
      .map((place) => this.#into(place, period));
    const levels = others.map(mean);
    const scatter = others.flatMap((logs, at) => logs.map((log) => (log - levels[at]) ** 2));
    const spread = Math.max(LEAST_SPREAD ** 2, (mean(scatter) * scatter.length) / (scatter.length - others.length));
    const roughness = levels.length > 1 ? mean(levels.slice(1).map((level, at) => (level - levels[at]) ** 2)) / 2 : 0;
    const usual = median(levels);
    const largest = Math.max(...levels);
    return places.map((place) => {
      const logs = this.#into(place, period);
      const error = Math.sqrt(Math.max(roughness, spread / logs.length + spread / scatter.length));
      // Every period must jump, and not a few of them greatly.
      const level = Math.min(mean(logs), median(logs) + error);
      return { overUsual: (level - usual) / error, overAll: (level - largest) / error };
    });
  }

  hasJump(period: number, places: readonly number[] = edgesOf(period), errors = SURE): boolean {
    return this.#excesses(period, places).some(({ overUsual }) => overUsual > errors);
  }

  /** The places near a row's ends that are entered by a larger step than any in the specimen. */
  oddPlaces(period: number): number[] {
    const places = edgesOf(period);
    const excesses = this.#excesses(period, places);
    return places.filter((_, at) => excesses[at].overUsual > SURE && excesses[at].overAll > SURE / 2);
  }

  /** The periods of jumps that are seen at least twice, the clearest first. */
  periods(): number[] {
    const scored: { period: number; score: number }[] = [];
    for (let period = 3; period <= (this.#logs.length + 1) / 3; period++) {
      const scores = edgesOf(period).map((place) => {
        const logs = this.#into(place, period);
        return mean(logs) * Math.sqrt(logs.length);
      });
      scored.push({ period, score: Math.max(...scores) });
    }
    return scored
      .sort((a, b) => b.score - a.score)
      .slice(0, SHORTLIST)
      .map(({ period }) => period)
      .filter((period) => this.hasJump(period));
  }
}

/** The places at the ends of a row where a jump may lead. A short row keeps most of its places to compare them with. */
function edgesOf(period: number): number[] {
  return [0, -1, 1, -MOST_FLYBACK].slice(0, Math.ceil(period / 3));
}
