// Vectors of floats as wide as the instruction set has them, and the shuffles that strips need.
#pragma once

#include <utility>

#include "../kernels/complex.h"

namespace sk {
namespace {

#if defined(SK_AVX512)
constexpr size_t kWidth = 16;
#elif defined(SK_AVX2)
constexpr size_t kWidth = 8;
#else
constexpr size_t kWidth = 4;
#endif
typedef float Raw __attribute__((vector_size(4 * kWidth), may_alias));
typedef int32_t Bits __attribute__((vector_size(4 * kWidth)));

struct __attribute__((may_alias)) Vector {
  Raw raw;

  Vector() = default;
  SK_INLINE Vector(Raw value) : raw(value) {}
  SK_INLINE Vector(float value) : raw(value - Raw{}) {}
};
using Value = ComplexOf<Vector>;

SK_INLINE Vector operator+(Vector a, Vector b) { return a.raw + b.raw; }
SK_INLINE Vector operator-(Vector a, Vector b) { return a.raw - b.raw; }
SK_INLINE Vector operator*(Vector a, Vector b) { return a.raw * b.raw; }
SK_INLINE Vector operator/(Vector a, Vector b) { return a.raw / b.raw; }
SK_INLINE Vector choose(Bits mask, Vector yes, Vector no) { return mask ? yes.raw : no.raw; }
SK_INLINE Vector least(Vector a, Vector b) { return a.raw < b.raw ? a.raw : b.raw; }
SK_INLINE Vector greatest(Vector a, Vector b) { return a.raw > b.raw ? a.raw : b.raw; }
SK_INLINE Vector vectorAt(const float *values) { return load<Raw>(values); }
SK_INLINE void addAt(float *values, Vector more) { store(values, load<Raw>(values) + more.raw); }

SK_INLINE Bits lanesBefore(size_t count) {
  Bits lanes;
  for (size_t lane = 0; lane < kWidth; lane++) lanes[lane] = int32_t(lane);
  return lanes < int32_t(count);
}

SK_INLINE Vector squareRoot(Vector a) {
#if defined(SK_AVX512)
  return (Raw)_mm512_sqrt_ps(a.raw);
#elif defined(SK_AVX2)
  return (Raw)_mm256_sqrt_ps(a.raw);
#else
  for (size_t lane = 0; lane < kWidth; lane++) a.raw[lane] = __builtin_sqrtf(a.raw[lane]);
  return a;
#endif
}

SK_INLINE float sumOf(Vector a) {
  float sum = 0;
  for (size_t lane = 0; lane < kWidth; lane++) sum += a.raw[lane];
  return sum;
}

// Of a positive number: its exponent, and the series of 2 artanh for the rest, which lies between 0.71 and 1.41.
SK_INLINE Vector logarithm(Vector a) {
  const Bits exponent = ((Bits)a.raw - 0x3f3504f3) >> 23;
  const Raw rest = (Raw)((Bits)a.raw - exponent * 0x800000), t = (rest - 1) / (rest + 1), s = t * t;
  return __builtin_convertvector(exponent, Raw) * .69314718f + t * (2 + s * (2.f / 3 + s * (2.f / 5 + s * (2.f / 7))));
}

SK_INLINE Value timesConjugate(Value a, Value b) { return {a.re * b.re + a.im * b.im, a.im * b.re - a.re * b.im}; }
SK_INLINE Vector squared(Value a) { return a.re * a.re + a.im * a.im; }

// Lane i of the result is lane Pick::at(i) of a, or of b from kWidth on.
template <class Pick, size_t... lane>
SK_INLINE Vector shuffleLanes(Vector a, Vector b, std::index_sequence<lane...>) {
#if defined(__clang__)
  return __builtin_shufflevector(a.raw, b.raw, Pick::at(lane)...);
#else
  return __builtin_shuffle(a.raw, b.raw, Bits{int32_t(Pick::at(lane))...});
#endif
}

template <class Pick>
SK_INLINE Vector shuffle(Vector a, Vector b) {
  return shuffleLanes<Pick>(a, b, std::make_index_sequence<kWidth>());
}

template <size_t first>
struct EveryOther {
  static constexpr size_t at(size_t lane) { return first + 2 * lane; }
};

// The first or the second halves of each `span` lanes of two vectors, taken in turn.
template <size_t span, size_t half>
struct Zip {
  static constexpr size_t at(size_t lane) {
    return lane % 2 * kWidth + lane / span * span + (half * span + lane % span) / 2;
  }
};

// Of each two neighbouring runs of lanes, the first or the second: a's, then b's.
template <size_t run, size_t which>
struct Runs {
  static constexpr size_t at(size_t lane) {
    return lane & run ? kWidth + lane - run + which * run : lane + which * run;
  }
};

// From and to complex numbers whose parts alternate in memory.
SK_INLINE Value valueAt(const float *pairs) {
  const Vector low = vectorAt(pairs), high = vectorAt(pairs + kWidth);
  return {shuffle<EveryOther<0>>(low, high), shuffle<EveryOther<1>>(low, high)};
}
SK_INLINE void storeValueAt(float *pairs, Value value) {
  store(pairs, shuffle<Zip<kWidth, 0>>(value.re, value.im).raw);
  store(pairs + kWidth, shuffle<Zip<kWidth, 1>>(value.re, value.im).raw);
}
SK_INLINE void addValueAt(float *pairs, Value more) {
  addAt(pairs, shuffle<Zip<kWidth, 0>>(more.re, more.im));
  addAt(pairs + kWidth, shuffle<Zip<kWidth, 1>>(more.re, more.im));
}

template <size_t run>
SK_INLINE void exchangeRuns(Vector *square) {
  if constexpr (run < kWidth) {
#pragma GCC unroll 16
    for (size_t i = 0; i < kWidth; i++) {
      if (i & run) continue;
      const Vector a = square[i], b = square[i + run];
      square[i] = shuffle<Runs<run, 0>>(a, b);
      square[i + run] = shuffle<Runs<run, 1>>(a, b);
    }
    exchangeRuns<2 * run>(square);
  }
}

// Lane j of from(i) becomes lane i of to(j). Squares of four come first, by the shuffles that every processor has.
template <class From, class To>
SK_INLINE void transposeSquare(From from, To to) {
  Vector square[kWidth];
#pragma GCC unroll 4
  for (size_t i = 0; i < kWidth; i += 4) {
    const Vector a = from(i), b = from(i + 1), c = from(i + 2), d = from(i + 3);
    const Vector abLow = shuffle<Zip<4, 0>>(a, b), abHigh = shuffle<Zip<4, 1>>(a, b);
    const Vector cdLow = shuffle<Zip<4, 0>>(c, d), cdHigh = shuffle<Zip<4, 1>>(c, d);
    square[i] = shuffle<Runs<2, 0>>(abLow, cdLow);
    square[i + 1] = shuffle<Runs<2, 1>>(abLow, cdLow);
    square[i + 2] = shuffle<Runs<2, 0>>(abHigh, cdHigh);
    square[i + 3] = shuffle<Runs<2, 1>>(abHigh, cdHigh);
  }
  exchangeRuns<4>(square);
#pragma GCC unroll 16
  for (size_t j = 0; j < kWidth; j++) to(j) = square[j];
}

}  // namespace
}  // namespace sk
