// The two-dimensional transform of a wave, in the halves that work.h describes. Wide butterflies let most sides
// through in two stages, of which the last is always of radix 8.
#pragma once

#include "../kernels/fft.h"
#include "vectors.h"
#include "work.h"

namespace sk {
namespace {

SK_INLINE void butterfly(Value *v, Radix<8>, const float *) {
  constexpr float kRootHalf = .70710678f;
  Value even[4], odd[4];
#pragma GCC unroll 4
  for (size_t j = 0; j < 4; j++) {
    even[j] = v[j] + v[j + 4];
    odd[j] = v[j] - v[j + 4];
  }
  odd[1] = Value{odd[1].re + odd[1].im, odd[1].im - odd[1].re} * Vector(kRootHalf);
  odd[2] = {odd[2].im, Vector(-odd[2].re.raw)};
  odd[3] = Value{odd[3].re - odd[3].im, odd[3].re + odd[3].im} * Vector(-kRootHalf);
  butterfly(even, Radix<4>{}, (const float *)nullptr);
  butterfly(odd, Radix<4>{}, (const float *)nullptr);
#pragma GCC unroll 4
  for (size_t j = 0; j < 4; j++) {
    v[2 * j] = even[j];
    v[2 * j + 1] = odd[j];
  }
}

// Good and Thomas: factors that share no divisor need no twiddles between them.
template <size_t even, size_t odd>
SK_INLINE void coprimeButterfly(Value *v) {
  static constexpr float kThirds[] = {-.5f, -.86602540f};
  static constexpr float kFifths[] = {.30901699f,  -.95105652f, -.80901699f, -.58778525f,
                                      -.80901699f, -.58778525f, .30901699f,  .95105652f};
  Value grid[even][odd];
#pragma GCC unroll 5
  for (size_t j = 0; j < odd; j++) {
    Value column[even];
    for (size_t i = 0; i < even; i++) column[i] = v[(odd * i + even * j) % (even * odd)];
    butterfly(column, Radix<even>{}, kThirds);
    for (size_t i = 0; i < even; i++) grid[i][j] = column[i];
  }
#pragma GCC unroll 4
  for (size_t i = 0; i < even; i++) butterfly(grid[i], Radix<odd>{}, odd == 3 ? kThirds : kFifths);
#pragma GCC unroll 12
  for (size_t k = 0; k < even * odd; k++) v[k] = grid[k % even][k % odd];
}

SK_INLINE void butterfly(Value *v, Radix<6>, const float *) { coprimeButterfly<2, 3>(v); }
SK_INLINE void butterfly(Value *v, Radix<10>, const float *) { coprimeButterfly<2, 5>(v); }
SK_INLINE void butterfly(Value *v, Radix<12>, const float *) { coprimeButterfly<4, 3>(v); }

template <class Work>
SK_INLINE void withWideRadix(size_t radix, Work work) {
  switch (radix) {
    case 2: return work(Radix<2>{});
    case 3: return work(Radix<3>{});
    case 4: return work(Radix<4>{});
    case 5: return work(Radix<5>{});
    case 6: return work(Radix<6>{});
    case 7: return work(Radix<7>{});
    case 8: return work(Radix<8>{});
    case 10: return work(Radix<10>{});
    default: return work(Radix<12>{});
  }
}

// Both leave out the forward transform's `first` and `last` stages.
void forwardStrip(Value *strip, const FftStages<float> &stages, size_t first = 0, size_t last = 0) {
  for (auto *stage = stages.first + first; stage < stages.end - last; stage++)
    withWideRadix(stage->radix, [&](auto radix) { applyStage<false>(strip, stages.length, *stage, radix); });
}
void inverseStrip(Value *strip, const FftStages<float> &stages, size_t first = 0, size_t last = 0) {
  for (auto *stage = stages.end - last; stage-- > stages.first + first;)
    withWideRadix(stage->radix, [&](auto radix) { applyStage<true>(strip, stages.length, *stage, radix); });
}

// The first stage undone, `change(value, row, turn)`, and that stage again. `turn` counts the calls.
template <size_t radix, class Change>
__attribute__((noinline)) void changeWithinStage(Value *strip, FftStage<float> stage, Radix<radix>, Change change) {
  const size_t gap = stage.gap;
  const auto step = [&](size_t k, const float *twiddles, bool twiddled) __attribute__((always_inline)) {
    Value v[radix];
#pragma GCC unroll 12
    for (size_t j = 0; j < radix; j++) {
      v[j] = swapped(strip[k + j * gap]);
      if (twiddled && j > 0) v[j] = v[j] * pairAt<Value>(twiddles, j - 1);
    }
    butterfly(v, Radix<radix>{}, stage.rotations);
#pragma GCC unroll 12
    for (size_t j = 0; j < radix; j++) v[j] = change(swapped(v[j]), k + j * gap, k * radix + j);
    butterfly(v, Radix<radix>{}, stage.rotations);
#pragma GCC unroll 12
    for (size_t j = 0; j < radix; j++)
      strip[k + j * gap] = twiddled && j > 0 ? v[j] * pairAt<Value>(twiddles, j - 1) : v[j];
  };
  step(0, nullptr, false);
  for (size_t k = 1; k < gap; k++) step(k, stage.twiddles + 2 * (radix - 1) * (k - 1), true);
}

// Forward, times the factors or their conjugates, and back. The middle of that stays in registers.
template <bool conjugated>
void filterStrip(Value *strip, const Value *factors, const FftStages<float> &stages) {
  forwardStrip(strip, stages, 0, 1);
  for (size_t block = 0; block < stages.length; block += 8) {
    Value v[8];
    for (size_t j = 0; j < 8; j++) v[j] = strip[block + j];
    butterfly(v, Radix<8>{}, nullptr);
    for (size_t j = 0; j < 8; j++)
      v[j] = swapped(conjugated ? timesConjugate(v[j], factors[block + j]) : v[j] * factors[block + j]);
    butterfly(v, Radix<8>{}, nullptr);
    for (size_t j = 0; j < 8; j++) strip[block + j] = swapped(v[j]);
  }
  inverseStrip(strip, stages, 0, 1);
}

// Takes the strip from column `left` on into real space, changes it there, and puts it back. Only the spectrum's first
// `given` strips are not 0, and only the first `wanted` are written. Along their lines, both are in real space.
template <class Change>
void changeInRealSpace(const MultisliceModel &model, Value *spectrum, size_t given, size_t wanted, size_t left,
                       Value *line, Change change) {
  const size_t side = model.side;
  for (size_t strip = 0; strip < given; strip++) {
    const Value *const from = spectrum + strip * side + left;
    const uint32_t *const at = model.orderOfLanes + strip * kWidth;
    transposeSquare([&](size_t i) { return from[i].re; }, [&](size_t j) -> Vector & { return line[at[j]].re; });
    transposeSquare([&](size_t i) { return from[i].im; }, [&](size_t j) -> Vector & { return line[at[j]].im; });
  }
  for (size_t row = given * kWidth; row < side; row++) line[model.orderOfLanes[row]] = {0.f, 0.f};
  inverseStrip(line, model.stages, 1);
  const FftStage<float> &first = *model.stages.first;
  withWideRadix(first.radix, [&](auto radix) { changeWithinStage(line, first, radix, change); });
  forwardStrip(line, model.stages, 1);
  for (size_t strip = 0; strip < wanted; strip++) {
    Value *const to = spectrum + strip * side + left;
    const uint32_t *const at = model.orderOfLanes + strip * kWidth;
    transposeSquare([&](size_t i) { return line[at[i]].re; }, [&](size_t j) -> Vector & { return to[j].re; });
    transposeSquare([&](size_t i) { return line[at[i]].im; }, [&](size_t j) -> Vector & { return to[j].im; });
  }
}

}  // namespace
}  // namespace sk
