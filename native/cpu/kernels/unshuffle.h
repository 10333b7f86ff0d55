// From bit planes back to elements.
#pragma once

#include "kernels.h"
#include "bit_matrix.h"

namespace sk {
namespace {

// Elements are rebuilt this many at a time, one byte of each per slice.
constexpr size_t kUnshuffleRun = 1024;

#if SK_VECTORS
template <int step>
SK_INLINE void swapBits(Bytes *rows, uint8_t keep) {
#pragma GCC unroll 8
  for (int i = 0; i < 8; i++) {
    if (i & step) continue;
    const Bytes swap = ((Bytes)((Words)rows[i] >> step) ^ rows[i + step]) & keep;
    rows[i + step] ^= swap;
    rows[i] ^= (Bytes)((Words)swap << step);
  }
}

SK_INLINE void zipRows(const Bytes *from, Bytes *to) {
#pragma GCC unroll 4
  for (int i = 0; i < 4; i++) {
    to[2 * i] = zipLow(from[i], from[i + 4]);
    to[2 * i + 1] = zipHigh(from[i], from[i + 4]);
  }
}
#endif

#ifdef SK_AVX512
// Zipping works within quarters of a vector. Bytes that are first put in this order come out of it in their own.
struct ZipOrder {
  alignas(64) uint8_t from[64];
  constexpr ZipOrder() : from() {
    for (int at = 0; at < 64; at++) from[at] = uint8_t(at % 16 / 2 * 8 + at / 16 * 2 + at % 2);
  }
};
constexpr ZipOrder kZipOrder;
#endif

// One byte of each element, from planes `first` to `first + count`, bytes `begin` to `end`.
inline void unshuffleSlice(const BitPlanes &planes, unsigned first, unsigned count, size_t begin, size_t end,
                           uint8_t *out) {
  static const uint8_t empty[kUnshuffleRun / 8] = {};
  const uint8_t *rows[8];
  for (unsigned bit = 0; bit < 8; bit++) rows[bit] = bit < count ? planeOf(planes, first + bit) + begin : empty;
  for (size_t at = 0; at < end - begin;) {
#if defined(SK_AVX512)
    // A byte of each plane, the highest first, is a matrix that one instruction transposes.
    Bytes a[8], b[8];
#pragma GCC unroll 8
    for (int bit = 0; bit < 8; bit++)
      a[7 - bit] = (Bytes)_mm512_permutexvar_epi8(load<__m512i>(kZipOrder.from), load<__m512i>(rows[bit] + at));
    zipRows(a, b);
    zipRows(b, a);
    zipRows(a, b);
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++)
      store(out + 8 * at + 64 * i, _mm512_gf2p8affine_epi64_epi8(_mm512_set1_epi64(0x8040201008040201), (__m512i)b[i], 0));
    at += kVector;
#elif SK_VECTORS
    Bytes a[8], b[8];
#pragma GCC unroll 8
    for (int bit = 0; bit < 8; bit++) a[bit] = load<Bytes>(rows[bit] + at);
    swapBits<4>(a, 0x0f);
    swapBits<2>(a, 0x33);
    swapBits<1>(a, 0x55);
    zipRows(a, b);
    zipRows(b, a);
    zipRows(a, b);
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++)
      for (size_t half = 0; half < kVector / 16; half++)
        memcpy(out + 8 * at + 128 * half + 16 * i, reinterpret_cast<const uint8_t *>(&b[i]) + 16 * half, 16);
    at += kVector;
#else
    uint64_t bits = 0;
    for (int bit = 0; bit < 8; bit++) bits |= uint64_t(rows[bit][at]) << 8 * bit;
    store(out + 8 * at++, transposeBits(bits));
#endif
  }
}

template <class T>
void unshuffleAs(const BitPlanes &planes, unsigned used, uint8_t *out) {
  alignas(64) uint8_t slice[kUnshuffleRun];
  for (size_t begin = 0; begin < planes.planeBytes; begin += kUnshuffleRun / 8) {
    const size_t end = begin + kUnshuffleRun / 8 < planes.planeBytes ? begin + kUnshuffleRun / 8 : planes.planeBytes;
    const size_t count = 8 * (end - begin);
    uint8_t *const run = out + 8 * begin * sizeof(T);
    unshuffleSlice(planes, 0, used, begin, end, slice);
    for (size_t i = 0; i < count; i++) store(run + i * sizeof(T), T(slice[i]));
    for (unsigned first = 8; first < used; first += 8) {
      unshuffleSlice(planes, first, used - first, begin, end, slice);
      for (size_t i = 0; i < count; i++)
        store(run + i * sizeof(T), T(load<T>(run + i * sizeof(T)) | T(slice[i]) << first));
    }
  }
}

void unshuffleBits(const BitPlanes &planes, unsigned used, size_t elementSize, uint8_t *out) {
  switch (elementSize) {
    case 1: return unshuffleAs<uint8_t>(planes, used, out);
    case 2: return unshuffleAs<uint16_t>(planes, used, out);
    case 4: return unshuffleAs<uint32_t>(planes, used, out);
    default: return unshuffleAs<uint64_t>(planes, used, out);
  }
}

}  // namespace
}  // namespace sk
