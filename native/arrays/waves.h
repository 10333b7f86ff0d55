// The bodies of src/compute/arrays/wave-kernels.ts.
#pragma once

#include "complex.h"

// In cycles for each pixel, and negative from the middle on.
FUNCTION float frequencyOf(u32 index, u32 side) {
  return (float(index) - (2 * index < side ? 0.f : float(side))) / float(side);
}

KERNEL(shiftProbe) {
  if (THREAD >= p.threads) return;
  const u32 perPosition = p.modes * p.rows * p.cols;
  const Complex shift = shifts[THREAD / perPosition];
  const float turns =
      frequencyOf(THREAD / p.cols % p.rows, p.rows) * shift.re + frequencyOf(THREAD % p.cols, p.cols) * shift.im;
  waves[THREAD] = probe[THREAD % perPosition] * (turn(-turns) * p.scale);
}

KERNEL(transmit) {
  if (THREAD >= p.threads) return;
  const u32 corner = p.slice * p.objectRows * p.objectCols + corners[THREAD / (p.modes * p.rows * p.cols)];
  const Complex factor = slices[corner + THREAD / p.cols % p.rows * p.objectCols + THREAD % p.cols];
  const Complex product = waves[THREAD] * factor;
  waves[THREAD] = product;
  exits[THREAD] = product;
}

KERNEL(multiply) {
  if (THREAD >= p.threads) return;
  const Complex factor = factors[THREAD % p.period] * p.scale;
  waves[THREAD] = waves[THREAD] * (p.conjugated ? conjugate(factor) : factor);
}

KERNEL(intensity) {
  if (THREAD >= p.threads) return;
  const u32 first = THREAD / p.pixels * p.modes * p.pixels + THREAD % p.pixels;
  float sum = 0;
  for (u32 mode = 0; mode < p.modes; mode++) sum += squared(waves[first + mode * p.pixels]);
  patterns[THREAD] = sum;
}
