// What the pass shows to be wrong with single frames, and its sums without that.

import type { Backend, Reduced } from "../../../compute/backend.ts";
import { combination, placesOf, type TypedArray, toFloat64 } from "../../../core/arrays.ts";
import type { Control } from "../../../core/control.ts";
import type { Pair } from "../../../core/geometry.ts";
import { withLoops } from "../../../core/loops.ts";
import { dot, sum } from "../../../core/maths.ts";
import { percentile } from "../../../core/robust.ts";
import type { View } from "../../../dataset/view.ts";
import { massesOf } from "../../dpc/center-of-mass.ts";
import { type DetectorModel, type Faults, type FrameFault, lessDark, type Moments } from "../model.ts";
import type { Examined } from "./examine.ts";
import { edgeExposures, flickerOf } from "./exposure.ts";
import { findSuspects, jumpsEarly, repeatedShareOf } from "./suspects.ts";

/** What a pass gave, as it was recorded. */
export interface Passed {
  readonly meanPattern: Float64Array;
  readonly moments: NonNullable<Reduced["moments"]>;
  readonly brightField: { readonly mask: Uint8Array; readonly sums: TypedArray; readonly radiusPx: number };
  /** What brings each partial bin of the scan up to a whole one. */
  readonly binWeights?: Float64Array;
  /** Hot pixels, and the value at which the sums hold each. */
  readonly held?: ReadonlyMap<number, number>;
}

export interface Mended {
  readonly faults: Omit<Faults, "deadPixels" | "hotPixels">;
  /** Less the dark level and the spikes. A bad frame's total is 0. */
  readonly moments: Moments;
  /** The mean of the good frames, likewise. */
  readonly signalPattern: Float64Array;
}

/** With fewer electrons than this in a usual frame, an empty one may be chance. */
const LEAST_ELECTRONS = 30;
/** Of a usual frame. Even a grid's bar lets more through than this, or its noise is as much. */
const EMPTY_SHARE = 0.002;

/** A sum's variance may be this many times what an inexact model gives, as with offsets of whole lines. That is no flicker. */
const NOISE_MARGIN = 2.5;

const less = (values: Float64Array, amount: number): Float64Array =>
  amount === 0 ? values : values.map((value) => value - amount);

/** The moments without a pattern that is in every frame. A frame that has no mass keeps none. */
export function momentsLess(moments: Moments, pattern: Float64Array, [, cols]: Pair): Moments {
  let [total, row, col] = [0, 0, 0];
  for (let pixel = 0; pixel < pattern.length; pixel++) {
    total += pattern[pixel];
    row += pattern[pixel] * Math.floor(pixel / cols);
    col += pattern[pixel] * (pixel % cols);
  }
  return {
    total: moments.total.map((own) => own && own - total),
    row: less(moments.row, row),
    col: less(moments.col, col),
  };
}

/** Of a frame's sum. */
export function varianceOfSum({ noiseUnits, readNoise }: DetectorModel, pixels: number, total: number): number {
  return noiseUnits * total + pixels * readNoise.value ** 2;
}

function findEmpty(totals: Float64Array, detector: DetectorModel, pixels: number): Set<number> {
  // A scan that was joined late, or shared with another receiver, has more lost frames than others.
  const usual =
    percentile(totals, 0.5, 256) ||
    percentile(
      totals.filter((total) => total !== 0),
      0.5,
      256,
    );
  const noise = 5 * Math.sqrt(varianceOfSum(detector, pixels, 0));
  const empty = new Set<number>();
  if (!(usual > LEAST_ELECTRONS * detector.noiseUnits)) return empty;
  if (detector.kind === "counting") return new Set(placesOf(totals, 0));
  // Noise that is cut off at zero adds more to an empty frame than it does where the beam falls.
  const unlit = detector.dark ? Math.max(0, pixels * percentile(detector.dark, 0.5) - sum(detector.dark)) : 0;
  const most = Math.min(usual / 4, EMPTY_SHARE * usual + 1.2 * unlit + noise);
  for (let at = 0; at < totals.length; at++) if (totals[at] <= most) empty.add(at);
  return empty;
}

/** What evens out the sums for all but flicker. Undefined if nothing need. */
function evenWeights(edges: Pair, [rows, cols]: Pair, binWeights: Float64Array | undefined): Float64Array | undefined {
  if (edges[0] === 1 && edges[1] === 1) return binWeights;
  const weights = binWeights?.slice() ?? new Float64Array(rows * cols).fill(1);
  for (let first = 0; first < weights.length; first += cols) {
    weights[first] /= edges[0];
    weights[first + cols - 1] /= edges[1];
  }
  return weights;
}

function weighted(values: Float64Array, weights: Float64Array | undefined): Float64Array {
  return weights ? values.map((value, at) => value * weights[at]) : values;
}

function withoutSpikes(moments: Moments, { spikes }: Examined, cols: number, { glow }: DetectorModel): Moments {
  const [total, row, col] = [moments.total.slice(), moments.row.slice(), moments.col.slice()];
  for (const { position, pixel, excess } of spikes) {
    const whole = excess / (1 - (glow?.share ?? 0));
    total[position] -= whole;
    row[position] -= whole * Math.floor(pixel / cols);
    col[position] -= whole * (pixel % cols);
  }
  return { total, row, col };
}

export async function mend(
  view: View,
  backend: Backend,
  control: Control,
  detector: DetectorModel,
  passed: Passed,
): Promise<Mended> {
  const { scanShape: shape, detectorShape } = view;
  const { dark } = detector;
  const { brightField, binWeights, held } = passed;
  const [total, inDisk] = withLoops(backend.loops, () => [passed.moments.total, brightField.sums].map(toFloat64));
  const recorded = { ...passed.moments, total };
  const darkened = dark ? momentsLess(recorded, dark, detectorShape) : recorded;
  const usual = lessDark(passed.meanPattern, detector);
  const pixels = usual.length;
  const bright = less(inDisk, dark ? dot(dark, brightField.mask) : 0);

  const empty = findEmpty(darkened.total, detector, pixels);
  const edges = edgeExposures({ shape, totals: weighted(darkened.total, binWeights), bright });
  const weights = evenWeights(edges, shape, binWeights);
  const images = [darkened.total, bright, darkened.row, darkened.col].map((image) => weighted(image, weights));
  const suspects = withLoops(backend.loops, () => findSuspects(images[0], images.slice(1), shape)).filter(
    ({ position }) => !empty.has(position),
  );
  const scene = {
    view,
    detector,
    usual,
    totals: darkened.total,
    beamRadiusPx: brightField.radiusPx,
    weights,
    empty,
    held,
  };
  const examined =
    suspects.length > 0 ? await (await import("./examine.ts")).examine(scene, suspects, backend, control) : undefined;

  const bad = [...Array.from(empty, (at): [number, FrameFault] => [at, "empty"]), ...(examined?.badFrames ?? [])];
  const badFrames = new Map(bad.sort((a, b) => a[0] - b[0]));
  const spikes = examined?.spikes ?? [];
  const isSound = badFrames.size === 0 && spikes.length === 0;
  const moments =
    examined && !isSound
      ? withoutSpikes(darkened, examined, detectorShape[1], detector)
      : { ...darkened, total: isSound ? darkened.total : darkened.total.slice() };
  for (const position of badFrames.keys()) moments.total[position] = 0;

  const totals = weighted(isSound ? moments.total : moments.total.map((total) => total || Number.NaN), weights);
  const margin = detector.unitsPerElectron.uncertainty === 0 ? 1 : NOISE_MARGIN;
  const flicker =
    view.positions || detector.kind === "unknown"
      ? undefined
      : flickerOf({ shape, totals, bright: images[1] }, (total) => varianceOfSum(detector, pixels, total), margin);
  const exposure =
    flicker || weights !== binWeights || badFrames.size > 0
      ? totals.map((_, at) =>
          badFrames.has(at) ? 0 : ((flicker?.[at] ?? 1) * (binWeights?.[at] ?? 1)) / (weights?.[at] ?? 1),
        )
      : undefined;
  const mayLack = empty.has(totals.length - 1) || (!view.positions && jumpsEarly(moments, shape));
  const missed =
    mayLack && (await import("./missed-triggers.ts")).missedTriggers(massesOf(moments).centres, shape, badFrames);
  const isNoisy = detector.kind === "counting" || detector.kind === "integrating";
  const repeatedShare = isNoisy ? repeatedShareOf(moments, LEAST_ELECTRONS * detector.noiseUnits) : undefined;
  const faults = {
    exposure,
    badFrames,
    spikes,
    repeatedShare,
    edgeExposures: edges,
    ...(missed && { missedTriggers: missed }),
  };
  if (isSound) return { faults, moments, signalPattern: usual };

  const [frames, good] = [totals.length, totals.length - badFrames.size];
  const signalPattern = combination(frames / good, usual, -1 / good, examined?.badSum ?? new Float64Array(pixels));
  for (const { pixel, excess } of spikes) signalPattern[pixel] -= excess / good;
  // A lost frame holds zeros, and not even the dark level.
  const lost = [...empty].filter((position) => recorded.total[position] === 0).length;
  return { faults, moments, signalPattern: dark ? combination(1, signalPattern, lost / good, dark) : signalPattern };
}
