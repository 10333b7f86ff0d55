// All that a search needs besides its template: how frames are made ready, and how noisy they are.
import { area, type Pair } from "../../core/geometry.ts";
import type { DetectorModel } from "../../instrument/detector/model.ts";
import { filtersOf, type Template } from "./filters.ts";
import { Blobs } from "./frame/blobs.ts";
import { madeReady, NO_FLOOR, type Readying } from "./frame/pixels.ts";
import { Placer } from "./frame/place.ts";
import { FOUND_VALUES, type Search } from "./frame/rules.ts";
import { disksAmong } from "./frame/search.ts";
import { type Stop, standInsFor, usableCentres } from "./masked-pixels.ts";
import { type Blur, type Noise, noiseIn } from "./noise.ts";
import { measureSpreads, type Scored, UNIT_SPREADS } from "./spreads.ts";

/** A pattern that has been made ready, and what the search found in it. */
export interface Searched {
  readonly pattern: Float64Array;
  readonly found: ArrayLike<number>;
}

export const USUAL_THRESHOLD = 4.5;
/** The edge holds less of a disk's signal than the whole does, and is asked for this share of the threshold. */
const EDGE_SHARE = 0.7;
/** What a camera's threshold sets to 0 lay, near the spots, at about this share of it. */
const FLOOR_SHARE = 0.8;
/** Where a mean of frames reaches this share of the saturation, many of them are clipped. */
const CLIPPED_SHARE = 0.85;
const LEAST_UNCLIPPED = 4;
/** A template is made only of reflections that pass the usual tests so many times over. */
const CLEAR = 2;
/** So many scores tell their noise at each level to a few percent. */
const ENOUGH_SCORES = 2 ** 14;

export class Setting {
  readonly shape: Pair;
  readonly #frames: readonly Float64Array[];
  readonly #masked: Uint8Array;
  readonly #stop: Stop;
  readonly #clippedMean: number;
  readonly #readying: Readying;
  readonly #noise: Noise;
  readonly #blur: Blur | undefined;

  /** `frames` are a few of the scan's. */
  constructor(
    frames: readonly Float64Array[],
    shape: Pair,
    masked: Uint8Array,
    detector: DetectorModel,
    stop: Stop = {},
  ) {
    const { threshold, dark } = detector;
    this.shape = shape;
    this.#masked = masked;
    this.#clippedMean = CLIPPED_SHARE * detector.saturation.value;
    this.#stop = stop;
    this.#readying = {
      floor: threshold.value > 0 ? FLOOR_SHARE * threshold.value : NO_FLOOR,
      dark: dark ?? [],
      standIns: standInsFor(masked, shape),
    };
    this.#frames = frames.map((frame) => madeReady(frame, this.#readying));
    const { noise, blur } = noiseIn(this.#frames, shape, detector);
    this.#noise = noise;
    this.#blur = blur;
  }

  /** As if the pixels' noise were independent. */
  #roughSearch(template: Template, threshold: number): Search | undefined {
    const filters = 2 * template.outline.radiusPx + 4 > Math.min(...this.shape) ? undefined : filtersOf(template);
    return (
      filters && {
        ...filters,
        ...this.#readying,
        ...this.#noise,
        ...UNIT_SPREADS,
        coarseThreshold: threshold,
        edgeThreshold: EDGE_SHARE * threshold,
        usable: usableCentres(this.#masked, this.shape, template, filters.edge, this.#stop),
      }
    );
  }

  /** Undefined if the template is no disk or spot that fits on the detector. */
  searchFor(template: Template, threshold: number): Search | undefined {
    const rough = this.#roughSearch(template, threshold);
    if (!rough || !this.#blur) return rough;
    const frames = this.#frames.slice(0, Math.ceil((ENOUGH_SCORES * rough.bin ** 2) / area(this.shape)));
    const scored = frames.map((frame): Scored => [frame, new Blobs(rough, this.shape).score(frame)]);
    return {
      ...rough,
      ...measureSpreads(scored, this.shape, rough, this.#blur),
    };
  }

  /** Clipping widens a disk and gives a spot a rim, so such are left out, unless too few would stay. */
  #unclipped(found: number[], mean: Float64Array): number[] {
    const kept = found.filter((_, at) => {
      const first = at - (at % FOUND_VALUES);
      return mean[Math.round(found[first]) * this.shape[1] + Math.round(found[first + 1])] < this.#clippedMean;
    });
    return kept.length >= LEAST_UNCLIPPED * FOUND_VALUES ? kept : found;
  }

  /** Gives the function that finds the clear reflections in a mean of so many frames. */
  searcherOfMeans(template: Template): ((mean: Float64Array, frames: number) => Searched) | undefined {
    const rough = this.#roughSearch(template, CLEAR * USUAL_THRESHOLD);
    return (
      rough &&
      ((mean, frames) => {
        const pattern = madeReady(mean, rough);
        const ofMean = { ...rough, gain: rough.gain / frames, leastContrast: CLEAR * rough.leastContrast };
        const blobs = new Blobs(ofMean, this.shape).score(pattern);
        const search = {
          ...ofMean,
          ...(this.#blur && measureSpreads([[pattern, blobs]], this.shape, ofMean, this.#blur)),
        };
        const found = disksAmong(blobs, pattern, new Placer(search, this.shape), search);
        return { pattern, found: this.#unclipped(found, mean) };
      })
    );
  }
}
