// Forward FFTs of any length on eight lines at once: in place, by decimation in frequency.
#pragma once

#include "floats.h"

namespace sk {
namespace {

SK_INLINE Complex pairAt(const float *pairs, size_t index) { return {pairs[2 * index], pairs[2 * index + 1]}; }

// A transform of `radix` values. For an odd radix, inputs j and radix - j share their cosines and sines.
template <size_t fixedRadix>
SK_INLINE void butterfly(Complex *v, size_t radix, const FftPlan &plan) {
  if constexpr (fixedRadix == 2) {
    const Complex sum = v[0] + v[1];
    v[1] = v[0] - v[1];
    v[0] = sum;
  } else if constexpr (fixedRadix == 4) {
    const Complex a = v[0] + v[2], b = v[0] - v[2], c = v[1] + v[3], d = timesMinusI(v[1] - v[3]);
    v[0] = a + c;
    v[1] = b + d;
    v[2] = a - c;
    v[3] = b - d;
  } else {
    constexpr size_t kHalf = (fixedRadix ? fixedRadix : kLargestRadix) / 2 + 1;
    const size_t step = plan.length / radix;
    const Complex first = v[0];
    Complex sums[kHalf], differences[kHalf];
    for (size_t j = 1; 2 * j < radix; j++) {
      sums[j] = v[j] + v[radix - j];
      differences[j] = timesMinusI(v[j] - v[radix - j]);
      v[0] = v[0] + sums[j];
    }
    for (size_t k = 1; 2 * k < radix; k++) {
      Complex even = first, odd = {0, 0};
      for (size_t j = 1, angle = k; 2 * j < radix; j++, angle = angle + k < radix ? angle + k : angle + k - radix) {
        even = even + sums[j] * plan.roots[2 * angle * step];
        odd = odd + differences[j] * plan.roots[2 * angle * step + 1];
      }
      v[k] = even - odd;
      v[radix - k] = even + odd;
    }
  }
}

// One stage on `count` values, made of transforms of length `length`.
template <size_t fixedRadix>
void stage(Complex *values, size_t count, size_t length, size_t anyRadix, const FftPlan &shared) {
  // A copy, or every store to `values` would force its fields to be read again.
  const FftPlan plan = shared;
  const size_t radix = fixedRadix ? fixedRadix : anyRadix, gap = length / radix, step = plan.length / length;
  for (Complex *block = values; block < values + count; block += length) {
    for (size_t k = 0; k < gap; k++) {
      Complex v[fixedRadix ? fixedRadix : kLargestRadix];
      for (size_t j = 0; j < radix; j++) v[j] = block[k + j * gap];
      butterfly<fixedRadix>(v, radix, plan);
      block[k] = v[0];
      if (k == 0)
        for (size_t j = 1; j < radix; j++) block[j * gap] = v[j];
      else
        for (size_t j = 1; j < radix; j++) block[k + j * gap] = v[j] * pairAt(plan.roots, j * k * step);
    }
  }
}

// Long lines are finished one part at a time, while that part is in the nearest cache.
void stages(Complex *values, size_t count, const uint32_t *radices, const FftPlan &plan) {
  constexpr size_t kCachedValues = 256;
  for (size_t length = count; length > 1; length /= *radices++) {
    switch (*radices) {
      case 2: stage<2>(values, count, length, 2, plan); break;
      case 3: stage<3>(values, count, length, 3, plan); break;
      case 4: stage<4>(values, count, length, 4, plan); break;
      case 5: stage<5>(values, count, length, 5, plan); break;
      default: stage<0>(values, count, length, *radices, plan);
    }
    if (count <= kCachedValues) continue;
    for (size_t part = 0; part < *radices; part++)
      stages(values + part * (count / *radices), count / *radices, radices + 1, plan);
    return;
  }
}

inline void fft(Complex *line, const FftPlan &plan, Complex *scratch) {
  if (!plan.inner) return stages(line, plan.length, plan.radices, plan);
  // Bluestein's method.
  const FftPlan &inner = *plan.inner;
  Complex *const padded = scratch, *const product = scratch + inner.length;
  for (size_t i = 0; i < inner.length; i++)
    padded[i] = i < plan.length ? line[i] * pairAt(plan.chirp, i) : Complex{0, 0};
  stages(padded, inner.length, inner.radices, inner);
  for (size_t i = 0; i < inner.length; i++)
    product[i] = swapped(padded[inner.order[i]] * pairAt(plan.chirpSpectrum, i));
  stages(product, inner.length, inner.radices, inner);
  for (size_t i = 0; i < plan.length; i++) line[i] = swapped(product[inner.order[i]]) * pairAt(plan.chirp, i);
}

}  // namespace
}  // namespace sk
