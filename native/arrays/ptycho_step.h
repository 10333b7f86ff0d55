// The bodies of src/analyses/ptycho/step/kernels.ts.
#pragma once

#include "complex.h"

// From -4 to 1: the Taylor series of an eighth, squared three times.
FUNCTION float exponential(float value) {
  const float x = value / 8;
  const float root =
      1 + x * (1 + x * (.5f + x * (1.f / 6 + x * (1.f / 24 + x * (1.f / 120 + x * (1.f / 720 + x * (1.f / 5040)))))));
  const float fourth = root * root * root * root;
  return fourth * fourth;
}

KERNEL(weighGradient) {
  if (THREAD >= p.threads) return;
  total[THREAD] = p.isFirst ? gradient[THREAD] : total[THREAD] + gradient[THREAD];
  const Complex own = logObject[THREAD];
  Complex penalty = {p.amplitudePenalty * own.re, 0};
  if (THREAD >= p.pixels) penalty = penalty + (own - logObject[THREAD - p.pixels]) * p.depthPenalty;
  if (THREAD + p.pixels < p.threads) penalty = penalty + (own - logObject[THREAD + p.pixels]) * p.depthPenalty;
  weighed[THREAD] = (gradient[THREAD] + penalty * illumination[THREAD % p.pixels]) *
                    (1 / squareRoot(illumination[THREAD] + p.damping));
}

KERNEL(filterSlices) {
  if (THREAD >= p.threads) return;
  const u32 pixels = p.rows * p.cols, pixel = THREAD % pixels, row = pixel / p.cols, col = pixel % p.cols;
  const u32 opposite = (row ? p.rows - row : 0) * p.cols + (col ? p.cols - col : 0), ring = rings[pixel];
  Complex own = {0, 0}, other = {0, 0};
  for (u32 slice = 0; slice < p.slices; slice++) {
    const float weight = mixings[(ring * p.slices + THREAD / pixels) * p.slices + slice];
    own = own + spectra[slice * pixels + pixel] * weight;
    other = other + spectra[slice * pixels + opposite] * weight;
  }
  filtered[THREAD] =
      own * ((p.amplitudeGain + boosts[ring]) / 2) + conjugate(other) * ((p.amplitudeGain - boosts[ring]) / 2);
}

KERNEL(stepObject) {
  if (THREAD >= p.threads) return;
  const Complex step = filtered[THREAD] * (-p.length / squareRoot(illumination[THREAD] + p.damping));
  const Complex speed = velocity[THREAD] * p.momentum + step;
  Complex next = logObject[THREAD] + speed * p.momentum + step;
  next.re = next.re < kMostLog ? atLeast(next.re, kLeastLog) : kMostLog;
  velocity[THREAD] = speed;
  logObject[THREAD] = next;
  object[THREAD] = turn(next.im * .15915494f) * exponential(next.re);
  gradient[THREAD] = Complex{0, 0};
  illumination[THREAD] = 0;
}

KERNEL(stepProbe) {
  if (THREAD >= p.threads) return;
  float intensity = 0, along = 0;
  for (u32 at = THREAD; at < p.modes * p.threads; at += p.threads) {
    intensity += squared(probe[at]);
    along += (conjugate(probe[at]) * gradient[at]).re;
  }
  for (u32 at = THREAD; at < p.modes * p.threads; at += p.threads) {
    const Complex across = (gradient[at] * intensity - probe[at] * along) * (1 / p.scattered);
    const Complex step = (gradient[at] + across) * (-p.length * support[THREAD]);
    const Complex speed = velocity[at] * p.momentum + step;
    velocity[at] = speed;
    probe[at] = probe[at] + speed * p.momentum + step;
    gradient[at] = Complex{0, 0};
  }
}

KERNEL(stepBackground) {
  if (THREAD >= p.threads) return;
  background[THREAD] = atLeast(background[THREAD] - p.length * rates[THREAD] * gradient[THREAD], 0);
  gradient[THREAD] = 0;
}
