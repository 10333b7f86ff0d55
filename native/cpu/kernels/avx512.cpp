// Bit planes with AVX-512, which counts bits in one instruction and has the lanes to decode a batch at once.
#include "lz4_lanes.h"
#include "planes.h"
#include "run_tile.h"
#include "unshuffle.h"

namespace sk {
namespace {

using Wide = __m512i;

// Indexed by six bits: the sum of the places of the bits in the low four, were they the low or high half of a byte.
struct Places {
  alignas(64) uint8_t low[64], high[64];
  constexpr Places() : low(), high() {
    for (int index = 0; index < 64; index++)
      for (int bit = 0; bit < 4; bit++)
        if (index >> bit & 1) low[index] += bit, high[index] += bit + 4;
  }
};
constexpr Places kPlaces;

uint64_t maskedCount(const BitPlanes &planes, unsigned used, const uint8_t *mask, size_t begin, size_t end) {
  Wide sum{};
  forEachPack(planes, used, [&](auto pack, unsigned first) {
    Wide counts[pack.size] = {};
    for (size_t at = begin; at < end; at += kVector) {
      const Wide inside = load<Wide>(mask + at);
#pragma GCC unroll 8
      for (unsigned bit = 0; bit < pack.size; bit++)
        counts[bit] += _mm512_popcnt_epi64(load<Wide>(pack.plane[bit] + at) & inside);
    }
    Wide total{};
#pragma GCC unroll 8
    for (unsigned bit = pack.size; bit-- > 0;) total += total + counts[bit];
    sum += total << first;
  });
  return uint64_t(_mm512_reduce_add_epi64(sum));
}

void planeMoments(const BitPlanes &planes, unsigned used, const uint8_t *mask, const uint16_t *rows,
                  const uint16_t *cols, uint64_t *sums) {
  const Wide low = load<Wide>(kPlaces.low), high = load<Wide>(kPlaces.high);
  forEachPack(planes, used, [&](auto pack, unsigned first) {
    Wide total{}, rowSum{}, colSum{};
    for (size_t at = 0; at < planes.planeBytes; at += kVector) {
      const Wide good = load<Wide>(mask + at);
      Wide counts{}, places{};
#pragma GCC unroll 8
      for (unsigned bit = pack.size; bit-- > 0;) {
        const Wide v = load<Wide>(pack.plane[bit] + at) & good;
        counts = _mm512_add_epi8(_mm512_add_epi8(counts, counts), _mm512_popcnt_epi8(v));
        const Wide within =
            _mm512_add_epi8(_mm512_permutexvar_epi8(v, low), _mm512_permutexvar_epi8(_mm512_srli_epi16(v, 4), high));
        places = _mm512_dpbusd_epi32(places, within, _mm512_set1_epi8(char(1 << bit)));
      }
      const Wide even = counts & _mm512_set1_epi16(255), odd = _mm512_srli_epi16(counts, 8);
      total += _mm512_sad_epu8(counts, Wide{});
      rowSum = _mm512_dpwssd_epi32(_mm512_dpwssd_epi32(rowSum, even, load<Wide>(rows + at)), odd,
                                   load<Wide>(rows + at + kVector / 2));
      places = _mm512_dpwssd_epi32(_mm512_dpwssd_epi32(places, even, load<Wide>(cols + at)), odd,
                                   load<Wide>(cols + at + kVector / 2));
      colSum = _mm512_add_epi32(colSum, places);
    }
    sums[0] += uint64_t(_mm512_reduce_add_epi64(total)) << first;
    sums[1] += sumLanes((Totals)rowSum) << first;
    sums[2] += sumLanes((Totals)colSum) << first;
  });
}

}  // namespace

Kernels avx512Kernels() {
  Kernels table = avx2Kernels;
  table.name = "avx512";
  table.vectorBytes = kVector;
  table.lz4Batch = lz4Batch;
  table.unshuffleBits = unshuffleBits;
  table.usedPlanes = usedPlanes;
  table.maskedCount = maskedCount;
  table.planeMoments = planeMoments;
  table.countPlanes = countPlanes;
  table.runs.encodeTile = encodeTile;
  return table;
}

}  // namespace sk
