// From the centre of mass to the scan's orientation and the integrated phase.
import { checkFinite } from "../base/checks.ts";
import type { Fourier } from "../base/fft.ts";
import { type Pair, wrapDegrees } from "../base/geometry.ts";
import type { VectorField } from "./center-of-mass.ts";
import { integrateGradient } from "./integrate.ts";
import { judgePolarity, type Polarity } from "./polarity.ts";
import { type CurlFit, minimiseCurl, type Orientation, toScanFrame } from "./rotation.ts";

/** What is left out is found from the data, but a rotation given alone means "not transposed". */
export type OrientationOptions = Partial<Orientation>;

export interface Dpc extends Orientation {
  readonly gradient: VectorField;
  readonly phase: Float64Array;
  /** Present if the rotation was found from the data. */
  readonly evidence?: Polarity & Omit<CurlFit, keyof Orientation>;
}

export function checkOrientation({ rotationDeg, transposed }: OrientationOptions): OrientationOptions {
  if (rotationDeg === undefined) return { transposed };
  return { rotationDeg: checkFinite("the rotation", rotationDeg), transposed: transposed ?? false };
}

function negate(values: Float64Array): void {
  for (let i = 0; i < values.length; i++) values[i] = -values[i];
}

/** The scan must be at least 3 × 3. `aspect` is the column step over the row step. */
export function analyseDpc(
  com: VectorField,
  darkField: Float64Array,
  shape: Pair,
  options: OrientationOptions,
  aspect: number,
  fourier?: Fourier,
): Dpc {
  const { rotationDeg, transposed } = checkOrientation(options);
  const fit = rotationDeg === undefined ? minimiseCurl(com, shape, transposed, aspect) : undefined;
  const orientation = {
    rotationDeg: rotationDeg ?? fit?.rotationDeg ?? 0,
    transposed: transposed ?? fit?.transposed ?? false,
  };
  const gradient = toScanFrame(com, orientation);
  const phase = integrateGradient(gradient, shape, aspect, fourier);
  if (!fit) return { ...orientation, gradient, phase };

  const { flip, ...polarity } = judgePolarity(phase, darkField, shape);
  if (flip) for (const values of [gradient.row, gradient.col, phase]) negate(values);
  const evidence = {
    ...polarity,
    curlRatio: fit.curlRatio,
    uncertaintyDeg: fit.uncertaintyDeg,
    smoothingPx: fit.smoothingPx,
  };
  return {
    rotationDeg: wrapDegrees(fit.rotationDeg + (flip ? 180 : 0)),
    transposed: fit.transposed,
    gradient,
    phase,
    evidence,
  };
}
