// The CPU's one FFT: forward, in place, of any length. A value holds one line in each lane of its vectors, so the code
// reads as scalar and needs no shuffles. Nothing is ever put in order: callers read through the plan's `order`.
#pragma once

#include "../fourier/fft_work.h"
#include "complex.h"

namespace sk {
namespace {

template <class Value, class Real>
SK_INLINE Value pairAt(const Real *pairs, size_t index) {
  return {pairs[2 * index], pairs[2 * index + 1]};
}

// A radix that the compiler knows, or 0 for any.
template <size_t fixed>
struct Radix {
  static constexpr size_t kFixed = fixed, kMost = fixed ? fixed : kLargestRadix;
  size_t any;
  SK_INLINE operator size_t() const { return fixed ? fixed : any; }
};

template <class Work>
SK_INLINE void withRadix(size_t radix, Work work) {
  switch (radix) {
    case 2: return work(Radix<2>{});
    case 3: return work(Radix<3>{});
    case 4: return work(Radix<4>{});
    case 5: return work(Radix<5>{});
    case 7: return work(Radix<7>{});
    default: return work(Radix<0>{radix});
  }
}

// A transform of `radix` values. For an odd radix, inputs j and radix - j share their cosines and sines.
template <class Value, size_t fixed, class Real>
SK_INLINE void butterfly(Value *v, Radix<fixed> radix, const Real *rotations) {
  if constexpr (fixed == 2) {
    const Value sum = v[0] + v[1];
    v[1] = v[0] - v[1];
    v[0] = sum;
  } else if constexpr (fixed == 4) {
    const Value a = v[0] + v[2], b = v[0] - v[2], c = v[1] + v[3], d = v[1] - v[3];
    v[0] = a + c;
    v[1] = {b.re + d.im, b.im - d.re};
    v[2] = a - c;
    v[3] = {b.re - d.im, b.im + d.re};
  } else {
    const size_t half = radix / 2;
    const Value first = v[0];
    Value sums[Radix<fixed>::kMost / 2], differences[Radix<fixed>::kMost / 2], total = first;
    for (size_t j = 0; j < half; j++) {
      sums[j] = v[1 + j] + v[radix - 1 - j];
      differences[j] = v[1 + j] - v[radix - 1 - j];
      total = total + sums[j];
    }
    v[0] = total;
    for (size_t k = 0; k < half; k++, rotations += 2 * half) {
      Value even = first + sums[0] * rotations[0], odd = differences[0] * rotations[1];
      for (size_t j = 1; j < half; j++) {
        even = even + sums[j] * rotations[2 * j];
        odd = odd + differences[j] * rotations[2 * j + 1];
      }
      v[1 + k] = {even.re - odd.im, even.im + odd.re};
      v[radix - 1 - k] = {even.re + odd.im, even.im - odd.re};
    }
  }
}

// One stage on `count` values, by decimation in frequency. `backward` undoes it, but for a factor of the radix.
// The stage is a copy, or every store to `values` would force its fields to be read again.
template <bool backward, class Value, class Real, size_t fixed>
__attribute__((noinline)) void applyStage(Value *values, size_t count, FftStage<Real> stage, Radix<fixed> radix) {
  const size_t gap = stage.gap;
  const auto step = [&](Value *at, const Real *twiddles, bool twiddled) __attribute__((always_inline)) {
    Value v[Radix<fixed>::kMost];
    for (size_t j = 0; j < radix; j++) {
      v[j] = backward ? swapped(at[j * gap]) : at[j * gap];
      if (backward && twiddled && j > 0) v[j] = v[j] * pairAt<Value>(twiddles, j - 1);
    }
    butterfly(v, radix, stage.rotations);
    for (size_t j = 0; j < radix; j++)
      at[j * gap] = backward ? swapped(v[j]) : twiddled && j > 0 ? v[j] * pairAt<Value>(twiddles, j - 1) : v[j];
  };
  for (Value *block = values; block < values + count; block += radix * gap) {
    step(block, nullptr, false);
    const Real *twiddles = stage.twiddles;
    for (size_t k = 1; k < gap; k++, twiddles += 2 * (radix - 1)) step(block + k, twiddles, true);
  }
}

template <bool backward, class Value, class Real>
void applyStage(Value *values, size_t count, const FftStage<Real> &stage) {
  withRadix(stage.radix, [&](auto radix) { applyStage<backward>(values, count, stage, radix); });
}

// Longer lines are finished one part at a time, while that part is in the nearest cache.
constexpr size_t kCachedValues = 384;

template <class Value, class Real>
void applyStages(Value *values, size_t count, const FftStage<Real> *stage, const FftStage<Real> *end) {
  for (; stage < end; stage++) {
    applyStage<false>(values, count, *stage);
    if (count <= kCachedValues || stage + 1 == end) continue;
    for (size_t part = 0; part < count; part += stage->gap) applyStages(values + part, stage->gap, stage + 1, end);
    return;
  }
}

// The middle of a convolution, in registers: the last stage, the product with the kernel, and that stage undone.
template <class Value, class Real, size_t fixed>
__attribute__((noinline)) void filter(Value *values, size_t count, const Real *rotations, Radix<fixed> radix,
                                      const Real *kernel, Value *extra) {
  for (size_t block = 0; block < count; block += radix, extra = nullptr) {
    Value v[Radix<fixed>::kMost];
    for (size_t j = 0; j < radix; j++) v[j] = values[block + j];
    butterfly(v, radix, rotations);
    const Value sum = v[0];
    for (size_t j = 0; j < radix; j++) v[j] = swapped(v[j] * pairAt<Value>(kernel, block + j));
    if (SK_RARELY(extra)) {
      v[0] = v[0] + swapped(*extra);
      *extra = *extra + sum;
    }
    butterfly(v, radix, rotations);
    for (size_t j = 0; j < radix; j++) values[block + j] = swapped(v[j]);
  }
}

// A cyclic convolution, in place. `extra`, if given, is added to every result, and gains the sum of the values.
template <class Value, class Real>
void convolve(Value *values, size_t count, const FftStage<Real> *stage, const FftStage<Real> *end, const Real *kernel,
              Value *extra) {
  if (stage + 1 == end)
    return withRadix(stage->radix, [&](auto radix) { filter(values, count, stage->rotations, radix, kernel, extra); });
  applyStage<false>(values, count, *stage);
  const size_t length = count <= kCachedValues ? count : stage->gap;
  for (size_t part = 0; part < count; part += length)
    convolve(values + part, length, stage + 1, end, kernel + 2 * part, part ? nullptr : extra);
  applyStage<true>(values, count, *stage);
}

// For a prime p: in the order of a generator's powers, all but the first value make a convolution of length p - 1.
template <class Value, class Real>
void rader(Value *values, const FftPlanOf<Real> &plan) {
  for (const uint32_t *cycle = plan.cycles; const size_t length = *cycle++; cycle += length) {
    Value *to = values + cycle[0];
    const Value first = *to;
    for (size_t i = 1; i < length; i++) {
      Value *const from = values + cycle[i];
      *to = *from;
      to = from;
    }
    *to = first;
  }
  convolve(values + 1, plan.inner.length, plan.inner.first, plan.inner.end, plan.kernel, values);
}

// For any length: a convolution with a chirp, at least twice as long. Half of its input is zeros and half of its
// output is not wanted, so its even and its odd frequencies are done as two convolutions of half the length.
template <class Value, class Real>
void bluestein(Value *values, const FftPlanOf<Real> &plan, Value *scratch) {
  const size_t count = plan.factor, padded = plan.inner.length;
  const Real *const chirps = plan.chirps;
  for (size_t half = 0; half < 2; half++) {
    Value *const line = scratch + half * padded;
    for (size_t i = 0; i < count; i++) line[i] = values[i] * pairAt<Value>(chirps, 3 * i + half);
    for (size_t i = count; i < padded; i++) line[i] = {0, 0};
    convolve<Value>(line, padded, plan.inner.first, plan.inner.end, plan.kernel + 2 * half * padded, nullptr);
  }
  for (size_t i = 0; i < count; i++)
    values[i] = scratch[i] * pairAt<Value>(chirps, 3 * i) + scratch[padded + i] * pairAt<Value>(chirps, 3 * i + 2);
}

// `scratch` holds fftScratch(plan) values.
template <class Value, class Real>
void fft(Value *line, const FftPlanOf<Real> &plan, Value *scratch) {
  applyStages(line, plan.length, plan.stages.first, plan.stages.end);
  if (plan.convolution == Convolution::kNone) return;
  for (Value *part = line; part < line + plan.length; part += plan.factor) {
    if (plan.convolution == Convolution::kRader) rader(part, plan);
    else bluestein(part, plan, scratch);
  }
}

}  // namespace
}  // namespace sk
