// Vectors of bytes: the few operations in which instruction sets differ.
#pragma once

#include <cstdint>
#include <cstring>

#if defined(SK_AVX2) || defined(SK_AVX512)
#include <immintrin.h>
#define SK_VECTORS 1
#elif defined(SK_NEON)
#include <arm_neon.h>
#define SK_VECTORS 1
#else
#define SK_VECTORS 0
#endif

// With a check on every access, forced inlining takes minutes to compile.
#ifdef __SANITIZE_ADDRESS__
#define SK_INLINE inline
#else
#define SK_INLINE inline __attribute__((always_inline))
#endif
#define SK_RARELY(condition) __builtin_expect(!!(condition), 0)

namespace sk {
namespace {

template <class T>
SK_INLINE T load(const void *from) {
  T value;
  memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
SK_INLINE void store(void *to, T value) {
  memcpy(to, &value, sizeof value);
}

typedef uint8_t Bytes16 __attribute__((vector_size(16)));
typedef uint8_t Bytes32 __attribute__((vector_size(32)));

#if defined(SK_AVX2) || defined(SK_AVX512)
// Indices are below 16.
SK_INLINE Bytes16 pick(Bytes16 table, Bytes16 at) { return (Bytes16)_mm_shuffle_epi8((__m128i)table, (__m128i)at); }
#endif

#if defined(SK_AVX512)

constexpr size_t kVector = 64;
typedef uint8_t Bytes __attribute__((vector_size(64)));
typedef uint16_t Words __attribute__((vector_size(64)));
typedef uint32_t Totals __attribute__((vector_size(64)));

SK_INLINE Bytes zipLow(Bytes a, Bytes b) { return (Bytes)_mm512_unpacklo_epi8((__m512i)a, (__m512i)b); }
SK_INLINE Bytes zipHigh(Bytes a, Bytes b) { return (Bytes)_mm512_unpackhi_epi8((__m512i)a, (__m512i)b); }
SK_INLINE bool any(Bytes v) { return _mm512_test_epi64_mask((__m512i)v, (__m512i)v); }
SK_INLINE Totals addBytes(Totals sums, Bytes v) { return sums + (Totals)_mm512_sad_epu8((__m512i)v, __m512i{}); }
SK_INLINE Totals addProducts(Totals sums, Words a, Words b) {
  return sums + (Totals)_mm512_madd_epi16((__m512i)a, (__m512i)b);
}
SK_INLINE uint64_t sumLanes(Totals sums) {
  const __m512i lanes = (__m512i)sums;
  return uint64_t(_mm512_reduce_add_epi64(_mm512_srli_epi64(lanes, 32) + _mm512_maskz_mov_epi32(0x5555, lanes)));
}

#elif defined(SK_AVX2)

constexpr size_t kVector = 32;
typedef uint8_t Bytes __attribute__((vector_size(32)));
typedef uint16_t Words __attribute__((vector_size(32)));
typedef uint32_t Totals __attribute__((vector_size(32)));

SK_INLINE Bytes lookUp(Bytes16 table, Bytes at) {
  return (Bytes)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256((__m128i)table), (__m256i)at);
}
SK_INLINE bool any(Bytes v) { return !_mm256_testz_si256((__m256i)v, (__m256i)v); }
SK_INLINE Totals addBytes(Totals sums, Bytes v) { return sums + (Totals)_mm256_sad_epu8((__m256i)v, __m256i{}); }
// Both factors are below 2^15.
SK_INLINE Totals addProducts(Totals sums, Words a, Words b) {
  return sums + (Totals)_mm256_madd_epi16((__m256i)a, (__m256i)b);
}
SK_INLINE uint64_t sumLanes(Totals sums) {
  const __m256i pairs =
      _mm256_add_epi64(_mm256_srli_epi64((__m256i)sums, 32), _mm256_blend_epi32((__m256i)sums, __m256i{}, 0xaa));
  const __m128i halves = _mm_add_epi64(_mm256_castsi256_si128(pairs), _mm256_extracti128_si256(pairs, 1));
  return uint64_t(_mm_cvtsi128_si64(halves)) + uint64_t(_mm_extract_epi64(halves, 1));
}
// These interleave within each 16 bytes.
SK_INLINE Bytes zipLow(Bytes a, Bytes b) { return (Bytes)_mm256_unpacklo_epi8((__m256i)a, (__m256i)b); }
SK_INLINE Bytes zipHigh(Bytes a, Bytes b) { return (Bytes)_mm256_unpackhi_epi8((__m256i)a, (__m256i)b); }

#elif defined(SK_NEON)

constexpr size_t kVector = 16;
typedef Bytes16 Bytes;
typedef uint16_t Words __attribute__((vector_size(16)));
typedef uint32_t Totals __attribute__((vector_size(16)));

SK_INLINE Bytes16 pick(Bytes16 table, Bytes16 at) { return (Bytes16)vqtbl1q_u8((uint8x16_t)table, (uint8x16_t)at); }
SK_INLINE Bytes lookUp(Bytes16 table, Bytes at) { return pick(table, at); }
SK_INLINE bool any(Bytes v) { return vmaxvq_u32((uint32x4_t)v) != 0; }
SK_INLINE Totals addBytes(Totals sums, Bytes v) {
  return (Totals)vpadalq_u16((uint32x4_t)sums, vpaddlq_u8((uint8x16_t)v));
}
SK_INLINE Totals addProducts(Totals sums, Words a, Words b) {
  const uint32x4_t low = vmlal_u16((uint32x4_t)sums, vget_low_u16((uint16x8_t)a), vget_low_u16((uint16x8_t)b));
  return (Totals)vmlal_high_u16(low, (uint16x8_t)a, (uint16x8_t)b);
}
SK_INLINE uint64_t sumLanes(Totals sums) { return vaddlvq_u32((uint32x4_t)sums); }
SK_INLINE Bytes zipLow(Bytes a, Bytes b) { return (Bytes)vzip1q_u8((uint8x16_t)a, (uint8x16_t)b); }
SK_INLINE Bytes zipHigh(Bytes a, Bytes b) { return (Bytes)vzip2q_u8((uint8x16_t)a, (uint8x16_t)b); }

#endif

}  // namespace
}  // namespace sk
