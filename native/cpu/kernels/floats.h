// Vectors of eight floats, and the elementary functions on them.
#pragma once

#include "../fourier/spectral_work.h"
#include "complex.h"

namespace sk {
namespace {

// Compilers split wide vectors well for arithmetic but not for comparisons, so those go part by part.
#if defined(SK_AVX2)
constexpr size_t kParts = 1;
#else
constexpr size_t kParts = 2;
#endif
typedef float Part __attribute__((vector_size(32 / kParts), may_alias));
typedef int32_t PartMask __attribute__((vector_size(32 / kParts)));

struct __attribute__((may_alias)) Floats {
  Part part[kParts];

  Floats() = default;
  SK_INLINE Floats(float value) {
    for (Part &each : part) each = value - Part{};
  }
  SK_INLINE float operator[](size_t lane) const { return part[lane / (kLanes / kParts)][lane % (kLanes / kParts)]; }
};

#define SK_EACH_PART(expression)                                   \
  Floats result;                                                   \
  for (size_t i = 0; i < kParts; i++) result.part[i] = expression; \
  return result

SK_INLINE Floats operator+(Floats a, Floats b) { SK_EACH_PART(a.part[i] + b.part[i]); }
SK_INLINE Floats operator-(Floats a, Floats b) { SK_EACH_PART(a.part[i] - b.part[i]); }
SK_INLINE Floats operator*(Floats a, Floats b) { SK_EACH_PART(a.part[i] * b.part[i]); }
SK_INLINE Floats operator/(Floats a, Floats b) { SK_EACH_PART(a.part[i] / b.part[i]); }
SK_INLINE Floats operator-(Floats a) { SK_EACH_PART(-a.part[i]); }

SK_INLINE Part choosePart(PartMask mask, Part yes, Part no) {
  return (Part)((mask & (PartMask)yes) | (~mask & (PartMask)no));
}
SK_INLINE Floats ifLess(Floats a, Floats b, Floats yes, Floats no) {
  SK_EACH_PART(choosePart(a.part[i] < b.part[i], yes.part[i], no.part[i]));
}
SK_INLINE Floats magnitude(Floats a) { SK_EACH_PART((Part)((PartMask)a.part[i] & 0x7fffffff)); }

#if defined(SK_AVX2)
SK_INLINE Floats least(Floats a, Floats b) { SK_EACH_PART(_mm256_min_ps(a.part[i], b.part[i])); }
SK_INLINE Floats greatest(Floats a, Floats b) { SK_EACH_PART(_mm256_max_ps(a.part[i], b.part[i])); }
SK_INLINE Floats squareRoot(Floats a) { SK_EACH_PART(_mm256_sqrt_ps(a.part[i])); }
SK_INLINE bool anyLess(Floats a, Floats b) { return _mm256_movemask_ps((__m256)(a.part[0] < b.part[0])); }
#elif defined(SK_NEON)
SK_INLINE Floats least(Floats a, Floats b) { SK_EACH_PART(vminq_f32(a.part[i], b.part[i])); }
SK_INLINE Floats greatest(Floats a, Floats b) { SK_EACH_PART(vmaxq_f32(a.part[i], b.part[i])); }
SK_INLINE Floats squareRoot(Floats a) { SK_EACH_PART(vsqrtq_f32(a.part[i])); }
SK_INLINE bool anyLess(Floats a, Floats b) { return any((Bytes)((a.part[0] < b.part[0]) | (a.part[1] < b.part[1]))); }
#else
SK_INLINE Floats least(Floats a, Floats b) { return ifLess(a, b, a, b); }
SK_INLINE Floats greatest(Floats a, Floats b) { return ifLess(b, a, a, b); }
SK_INLINE Part rootOfPart(Part a) {
  return Part{__builtin_sqrtf(a[0]), __builtin_sqrtf(a[1]), __builtin_sqrtf(a[2]), __builtin_sqrtf(a[3])};
}
SK_INLINE Floats squareRoot(Floats a) { SK_EACH_PART(rootOfPart(a.part[i])); }
SK_INLINE bool anyLess(Floats a, Floats b) {
  const PartMask less = (a.part[0] < b.part[0]) | (a.part[1] < b.part[1]);
  return less[0] | less[1] | less[2] | less[3];
}
#endif

template <class T>
SK_INLINE Floats convertLanes(const T *values) {
#if defined(SK_AVX2)
  Floats wide;
  if constexpr (sizeof(T) == 1)
    wide.part[0] = _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)values)));
  if constexpr (sizeof(T) == 2)
    wide.part[0] = _mm256_cvtepi32_ps(_mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)values)));
  if constexpr (sizeof(T) <= 2) return wide;
#endif
  typedef T Values __attribute__((vector_size(kLanes / kParts * sizeof(T))));
  SK_EACH_PART(__builtin_convertvector(load<Values>(values + i * kLanes / kParts), Part));
}

SK_INLINE float sumOf(Floats v) { return ((v[0] + v[4]) + (v[2] + v[6])) + ((v[1] + v[5]) + (v[3] + v[7])); }

// 1 in the lanes of a group that hold one of `pixelImages` pixel images, else 0.
SK_INLINE Floats lanesInUse(size_t group, size_t pixelImages) {
  static const float numbers[kLanes] = {0, 1, 2, 3, 4, 5, 6, 7};
  return ifLess(convertLanes(numbers), float(pixelImages - group * kLanes), 1, 0);
}

using Complex = ComplexOf<Floats>;

SK_INLINE Complex *asComplex(Lanes *lanes) { return reinterpret_cast<Complex *>(lanes); }
SK_INLINE const Complex *asComplex(const Lanes *lanes) { return reinterpret_cast<const Complex *>(lanes); }
SK_INLINE Complex timesConjugate(Complex a, Complex b) {
  return {a.re * b.re + a.im * b.im, a.im * b.re - a.re * b.im};
}
SK_INLINE Floats squared(Complex a) { return a.re * a.re + a.im * a.im; }

constexpr float kPi = 3.14159265358979323846f;

// exp(2 pi i turns), from the Taylor series of half the angle.
SK_INLINE Complex turn(Floats turns) {
  // Adding 1.5 * 2^23 rounds to a whole number.
  const Floats rounder = 12582912.f, half = (turns - ((turns + rounder) - rounder)) * kPi;
  const Floats x = half * half, x2 = x * x;
  const Floats sin = half * ((1.f - x * (1.f / 6)) +
                             x2 * ((1.f / 120 - x * (1.f / 5040)) + x2 * (1.f / 362880 - x * (1.f / 39916800))));
  const Floats cos = (1.f - x * .5f) + x2 * ((1.f / 24 - x * (1.f / 720)) +
                                             x2 * ((1.f / 40320 - x * (1.f / 3628800)) + x2 * (1.f / 479001600)));
  const Floats twice = sin + sin;
  return {1.f - twice * sin, twice * cos};
}

SK_INLINE Floats sincOfTurns(Floats turns) {
  const Floats safe = greatest(magnitude(turns), 1e-6f);
  return turn(safe).im / (safe * (2 * kPi));
}

// The Taylor series of the arctangent, after folding the angle to within pi / 8.
SK_INLINE Floats argument(Complex z) {
  const Floats x = magnitude(z.re), y = magnitude(z.im), small = least(x, y), large = greatest(greatest(x, y), 1e-30f);
  const Floats bound = large * .41421356f;
  const Floats t = ifLess(small, bound, small, small - large) / ifLess(small, bound, large, small + large), s = t * t,
               s2 = s * s;
  const Floats series =
      (1.f - s * (1.f / 3)) +
      s2 * ((1.f / 5 - s * (1.f / 7)) + s2 * ((1.f / 9 - s * (1.f / 11)) + s2 * (1.f / 13 - s * (1.f / 15))));
  Floats angle = t * series + ifLess(small, bound, 0, kPi / 4);
  angle = ifLess(x, y, kPi / 2 - angle, angle);
  angle = ifLess(z.re, 0, kPi - angle, angle);
  return ifLess(z.im, 0, -angle, angle);
}

}  // namespace
}  // namespace sk
