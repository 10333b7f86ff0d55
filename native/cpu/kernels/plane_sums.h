// Sums taken directly on bit planes. Counts are small, so only a few planes hold anything, and a
// sum over pixels is a weighted count of bits. The frame itself is never rebuilt.
#pragma once

#include "planes.h"

#if SK_VECTORS
namespace sk {
namespace {

// For each nibble: how many bits are set, and the sum of their places in the low or high half of a byte.
constexpr Bytes16 kBitCount = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
constexpr Bytes16 kLowPlaces = {0, 0, 1, 1, 2, 2, 3, 3, 3, 3, 4, 4, 5, 5, 6, 6};
constexpr Bytes16 kHighPlaces = {0, 4, 5, 9, 6, 10, 11, 15, 7, 11, 12, 16, 13, 17, 18, 22};

struct Nibbles {
  Bytes low, high;
};

SK_INLINE Nibbles split(Bytes v) { return {v & 15, (Bytes)((Words)v >> 4) & 15}; }

SK_INLINE Nibbles masked(const uint8_t *plane, Nibbles mask) {
  const Bytes v = load<Bytes>(plane);
  return {v & mask.low, (Bytes)((Words)v >> 4) & mask.high};
}

SK_INLINE Bytes weigh(Nibbles v, Bytes16 low, Bytes16 high, unsigned bit) {
  const uint8_t weight = uint8_t(1 << bit);
  return lookUp(low * weight, v.low) + lookUp(high * weight, v.high);
}

uint64_t maskedCount(const BitPlanes &planes, unsigned used, const uint8_t *mask, size_t begin, size_t end) {
  uint64_t sum = 0;
  forEachPack(planes, used, [&](auto pack, unsigned first) {
    Totals total{};
    for (size_t at = begin; at < end; at += kVector) {
      const Nibbles inside = split(load<Bytes>(mask + at));
      Bytes counts{};
#pragma GCC unroll 8
      for (unsigned bit = 0; bit < pack.size; bit++)
        counts += weigh(masked(pack.plane[bit] + at, inside), kBitCount, kBitCount, bit);
      total = addBytes(total, counts);
    }
    sum += sumLanes(total) << first;
  });
  return sum;
}

void planeMoments(const BitPlanes &planes, unsigned used, const uint8_t *mask, const uint16_t *rows,
                  const uint16_t *cols, uint64_t *sums) {
  forEachPack(planes, used, [&](auto pack, unsigned first) {
    Totals total{}, rowSum{}, colSum{};
    for (size_t at = 0; at < planes.planeBytes; at += kVector) {
      const Nibbles good = split(load<Bytes>(mask + at));
      // A byte's places sum to 28, so they overflow after three planes.
      Bytes counts{}, places[2] = {};
#pragma GCC unroll 8
      for (unsigned bit = 0; bit < pack.size; bit++) {
        const Nibbles v = masked(pack.plane[bit] + at, good);
        counts += weigh(v, kBitCount, kBitCount, bit);
        places[bit / 3] += weigh(v, kLowPlaces, kHighPlaces, bit % 3);
      }
      const Words even = (Words)counts & 255, odd = (Words)counts >> 8;
      total = addBytes(total, counts);
      rowSum =
          addProducts(addProducts(rowSum, even, load<Words>(rows + at)), odd, load<Words>(rows + at + kVector / 2));
      colSum =
          addProducts(addProducts(colSum, even, load<Words>(cols + at)), odd, load<Words>(cols + at + kVector / 2));
      colSum = addBytes(colSum, places[0]);
      if (pack.size > 3) colSum += addBytes(Totals{}, places[1]) << 3;
    }
    sums[0] += sumLanes(total) << first;
    sums[1] += sumLanes(rowSum) << first;
    sums[2] += sumLanes(colSum) << first;
  });
}

}  // namespace
}  // namespace sk
#endif
