// From gradients to a step. The object is kept as its logarithm: the log of its amplitude, and its phase.
// Its step is the gradient over the root of the illumination, filtered, and over that root again.
import { defineArrayKernel } from "../../../compute/arrays/array-kernel.ts";
import { modulo } from "../../../core/geometry.ts";
import { clamp } from "../../../core/maths.ts";

/** The range of a slice's log amplitude. The kernels' own exponential holds within it. */
const LEAST_LOG = -4;
const MOST_LOG = 1;

/**
 * A thread for each voxel adds the penalties, on amplitudes away from 1 and on differences between neighbouring slices.
 * They count in proportion to the first slice's illumination, so their strength is the same at any dose.
 * It also adds the bare gradient to `total`, which begins anew if the batch `isFirst`.
 */
export const WEIGH_GRADIENT = defineArrayKernel({
  name: "weighGradient",
  parameters: { pixels: "u32", damping: "f32", amplitudePenalty: "f32", depthPenalty: "f32", isFirst: "bool" },
  reads: { gradient: "complex", illumination: "f32", logObject: "complex" },
  writes: { total: "complex", weighed: "complex" },
  lengths: ({ threads }) => ({
    gradient: threads,
    illumination: threads,
    logObject: threads,
    total: threads,
    weighed: threads,
  }),
  reference(
    { threads, pixels, damping, amplitudePenalty, depthPenalty, isFirst },
    { gradient, illumination, logObject, total, weighed },
  ) {
    for (let at = 0; at < 2 * threads; at++) {
      const voxel = at >> 1;
      total[at] = isFirst ? gradient[at] : total[at] + gradient[at];
      let penalty = at % 2 === 0 ? amplitudePenalty * logObject[at] : 0;
      if (voxel >= pixels) penalty += depthPenalty * (logObject[at] - logObject[at - 2 * pixels]);
      if (voxel + pixels < threads) penalty += depthPenalty * (logObject[at] - logObject[at + 2 * pixels]);
      weighed[at] = (gradient[at] + illumination[voxel % pixels] * penalty) / Math.sqrt(illumination[voxel] + damping);
    }
  },
});

/**
 * A thread for each frequency of each slice mixes the slices by the matrix of its ring, and multiplies the phase by
 * the ring's boost. The spectrum of the amplitude is the part that is conjugate at the opposite frequency.
 */
export const FILTER_SLICES = defineArrayKernel({
  name: "filterSlices",
  parameters: { rows: "u32", cols: "u32", slices: "u32", amplitudeGain: "f32" },
  reads: { rings: "u32", mixings: "f32", boosts: "f32", spectra: "complex" },
  writes: { filtered: "complex" },
  lengths: ({ threads, rows, cols, slices }) => ({
    rings: rows * cols,
    mixings: 0,
    boosts: 0,
    spectra: slices * rows * cols,
    filtered: threads,
  }),
  reference({ threads, rows, cols, slices, amplitudeGain }, { rings, mixings, boosts, spectra, filtered }) {
    const pixels = rows * cols;
    filtered.fill(0, 0, 2 * threads);
    for (let i = 0; i < threads; i++) {
      const ring = rings[i % pixels];
      const opposite = modulo(-Math.floor(i / cols), rows) * cols + modulo(-i, cols);
      const ofOwn = (amplitudeGain + boosts[ring]) / 2;
      const ofOpposite = (amplitudeGain - boosts[ring]) / 2;
      for (let slice = 0; slice < slices; slice++) {
        const weight = mixings[(ring * slices + Math.floor(i / pixels)) * slices + slice];
        const own = 2 * (slice * pixels + (i % pixels));
        const other = 2 * (slice * pixels + opposite);
        filtered[2 * i] += weight * (ofOwn * spectra[own] + ofOpposite * spectra[other]);
        filtered[2 * i + 1] += weight * (ofOwn * spectra[own + 1] - ofOpposite * spectra[other + 1]);
      }
    }
  },
});

/** A thread for each voxel takes a step with Nesterov's momentum, and clears the sums for the next batch. */
export const STEP_OBJECT = defineArrayKernel({
  name: "stepObject",
  parameters: { length: "f32", momentum: "f32", damping: "f32" },
  constants: { f32: { LEAST_LOG, MOST_LOG } },
  reads: { filtered: "complex" },
  writes: { gradient: "complex", illumination: "f32", velocity: "complex", logObject: "complex", object: "complex" },
  lengths: ({ threads }) => ({
    filtered: threads,
    gradient: threads,
    illumination: threads,
    velocity: threads,
    logObject: threads,
    object: threads,
  }),
  reference({ threads, length, momentum, damping }, { filtered, gradient, illumination, velocity, logObject, object }) {
    for (let i = 0; i < threads; i++) {
      for (const at of [2 * i, 2 * i + 1]) {
        const step = (-length * filtered[at]) / Math.sqrt(illumination[i] + damping);
        velocity[at] = momentum * velocity[at] + step;
        logObject[at] += momentum * velocity[at] + step;
        gradient[at] = 0;
      }
      illumination[i] = 0;
      logObject[2 * i] = clamp(logObject[2 * i], LEAST_LOG, MOST_LOG);
      object[2 * i] = Math.exp(logObject[2 * i]) * Math.cos(logObject[2 * i + 1]);
      object[2 * i + 1] = Math.exp(logObject[2 * i]) * Math.sin(logObject[2 * i + 1]);
    }
  },
});

/**
 * A thread for each frequency. The counts show a change of the probe's intensity there at once, but any other change
 * only through what is scattered into it, so those get a longer step: 1 + intensity / `scattered` times as long.
 */
export const STEP_PROBE = defineArrayKernel({
  name: "stepProbe",
  parameters: { modes: "u32", length: "f32", momentum: "f32", scattered: "f32" },
  reads: { support: "f32" },
  writes: { gradient: "complex", velocity: "complex", probe: "complex" },
  lengths: ({ threads, modes }) => ({
    support: threads,
    gradient: modes * threads,
    velocity: modes * threads,
    probe: modes * threads,
  }),
  reference({ threads, modes, length, momentum, scattered }, { support, gradient, velocity, probe }) {
    for (let i = 0; i < threads; i++) {
      const parts = Array.from({ length: 2 * modes }, (_, part) => 2 * ((part >> 1) * threads + i) + (part % 2));
      const intensity = parts.reduce((sum, at) => sum + probe[at] ** 2, 0);
      const along = parts.reduce((sum, at) => sum + probe[at] * gradient[at], 0);
      for (const at of parts) {
        const step = -length * support[i] * (gradient[at] + (intensity * gradient[at] - along * probe[at]) / scattered);
        velocity[at] = momentum * velocity[at] + step;
        probe[at] += momentum * velocity[at] + step;
        gradient[at] = 0;
      }
    }
  },
});

/** A thread for each frequency. `rates` are the inverses of one pattern's curvature. */
export const STEP_BACKGROUND = defineArrayKernel({
  name: "stepBackground",
  parameters: { length: "f32" },
  reads: { rates: "f32" },
  writes: { gradient: "f32", background: "f32" },
  lengths: ({ threads }) => ({ rates: threads, gradient: threads, background: threads }),
  reference({ threads, length }, { rates, gradient, background }) {
    for (let i = 0; i < threads; i++) background[i] = Math.max(0, background[i] - length * rates[i] * gradient[i]);
    gradient.fill(0, 0, threads);
  },
});
