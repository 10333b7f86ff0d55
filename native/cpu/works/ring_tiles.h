// Sums small counts into the cells of a pattern with AVX-512, exactly. Seven bits of a tile of 8 by 8 pixels lie in one
// register, and it touches few rings. Each step moves up to four pixels of each of 16 consecutive cells side by side,
// and adds them there.
#pragma once

#include <immintrin.h>

#include <algorithm>
#include <array>
#include <vector>

#include "../device/dtype.h"

#define SK_TILES __attribute__((target("avx512f,avx512bw,avx512vl,avx512vbmi,avx512vnni")))

namespace sk {

class RingTiles {
 public:
  // `cellOf` gives each pixel's cell.
  template <class CellOf>
  void plan(size_t frameRows, size_t frameCols, size_t cells, CellOf cellOf) {
    rows = frameRows, cols = frameCols;
    const size_t across = roundUp(cols, kRunCols) / kSide, count = ceilDiv(rows, kSide) * across;
    for (std::vector<Tile> &digits : tiles) digits.resize(count);
    sums.resize(cells + kLanes);
    squares.resize(cells + kLanes);
    groups.resize(ceilDiv(cells, kSharing));
    for (Group &group : groups) group.picks.clear(), group.tiles.clear();
    for (size_t tile = 0; tile < count; tile++) {
      uint32_t own[kPixels];
      for (size_t i = 0; i < kPixels; i++) {
        const size_t row = tile / across * kSide + i / kSide, col = tile % across * kSide + i % kSide;
        own[i] = row < rows && col < cols ? cellOf(row * cols + col) : kDone;
      }
      planTile(uint32_t(tile), own);
    }
    for (Group &group : groups)
      while (group.tiles.size() % kChains) group.addStep(0);
  }

  // False if a count has more than two digits.
  template <class Count>
  SK_TILES bool sum(const Count *frame) {
    unsigned digits = wasWide ? takeDigits<2>(frame) : takeDigits<1>(frame);
    if (digits == 2 && !wasWide) takeDigits<2>(frame);
    wasWide = digits > 1;
    if (digits == 1) sumDigits<1>();
    if (digits == 2) sumDigits<2>();
    return digits <= 2;
  }

  // By cell.
  std::vector<double> sums, squares;

 private:
  static constexpr size_t kSide = 8, kPixels = kSide * kSide, kLanes = 16, kRunCols = 32;
  // One factor of a product of bytes has a sign.
  static constexpr unsigned kDigitBits = 7;
  // So many sums do not wait for one another, and so many steps keep a sum of squares within 32 bits.
  static constexpr size_t kChains = 4, kMostSteps = 1 << 14;
  static constexpr uint32_t kDone = UINT32_MAX;
  // Tiles whose first cells are this close share their registers.
  static constexpr uint32_t kSharing = 4;

  struct alignas(64) Tile : std::array<uint8_t, kPixels> {};
  struct Group {
    std::vector<Tile> picks;
    std::vector<uint32_t> tiles;

    // What is picked from beyond the tile is 0.
    void addStep(uint32_t tile) {
      picks.emplace_back().fill(kPixels);
      tiles.push_back(tile);
    }
  };

  void planTile(uint32_t tile, uint32_t *cellOf) {
    for (uint32_t least; (least = *std::min_element(cellOf, cellOf + kPixels)) != kDone;) {
      Group &group = groups[least / kSharing];
      const size_t firstStep = group.tiles.size();
      uint8_t taken[kLanes] = {};
      for (uint8_t pixel = 0; pixel < kPixels; pixel++) {
        const uint32_t lane = cellOf[pixel] - (least - least % kSharing);
        if (lane >= kLanes) continue;
        const size_t step = firstStep + taken[lane] / 4;
        if (step == group.tiles.size()) group.addStep(tile);
        group.picks[step][4 * lane + taken[lane]++ % 4] = pixel;
        cellOf[pixel] = kDone;
      }
    }
  }

  SK_TILES static __m512i load(__mmask32 inside, const uint16_t *from) {
    return _mm512_maskz_loadu_epi16(inside, from);
  }
  SK_TILES static __m512i load(__mmask32 inside, const uint8_t *from) {
    return _mm512_cvtepu8_epi16(_mm256_maskz_loadu_epi8(inside, from));
  }

  // Four tiles at a time. Returns how many digits the counts have, up to 3.
  template <unsigned Digits, class Count>
  SK_TILES unsigned takeDigits(const Count *frame) {
    const size_t height = rows, width = cols;
    const __m512i most = _mm512_set1_epi16((1 << kDigitBits) - 1);
    Tile *out[] = {tiles[0].data(), tiles[1].data()};
    __m512i bits{};
    for (size_t row = 0; row < height; row += kSide) {
      for (size_t col = 0; col < width; col += kRunCols) {
        const __mmask32 inside = width - col < kRunCols ? (1u << (width - col)) - 1 : ~0u;
        __m512i lines[kSide];
#pragma GCC unroll 8
        for (size_t i = 0; i < kSide; i++)
          bits |= lines[i] = load(inside, frame + std::min(row + i, height - 1) * width + col);
#pragma GCC unroll 2
        for (unsigned digit = 0; digit < Digits; digit++) {
#pragma GCC unroll 2
          for (size_t half = 0; half < 2; half++) {
            __m512i pairs[4];
#pragma GCC unroll 4
            for (size_t i = 0; i < 4; i++) {
              const __m512i upper = lines[2 * i], lower = lines[2 * i + 1];
              pairs[i] = digit        ? _mm512_packus_epi16(_mm512_srli_epi16(upper, kDigitBits),
                                                            _mm512_srli_epi16(lower, kDigitBits))
                         : Digits > 1 ? _mm512_packus_epi16(upper & most, lower & most)
                                      : _mm512_packus_epi16(upper, lower);
            }
            const __m512i top =
                half ? _mm512_shuffle_i64x2(pairs[0], pairs[1], 0xee) : _mm512_shuffle_i64x2(pairs[0], pairs[1], 0x44);
            const __m512i bottom =
                half ? _mm512_shuffle_i64x2(pairs[2], pairs[3], 0xee) : _mm512_shuffle_i64x2(pairs[2], pairs[3], 0x44);
            _mm512_store_si512(out[digit]++, _mm512_shuffle_i64x2(top, bottom, 0x88));
            _mm512_store_si512(out[digit]++, _mm512_shuffle_i64x2(top, bottom, 0xdd));
          }
        }
      }
    }
    const __m512i second = _mm512_srli_epi16(bits, kDigitBits), third = _mm512_srli_epi16(second, kDigitBits);
    return _mm512_test_epi16_mask(third, third) ? 3 : _mm512_test_epi16_mask(second, second) ? 2 : 1;
  }

  template <unsigned Digits>
  SK_TILES void sumDigits() {
    std::fill(sums.begin(), sums.end(), 0);
    std::fill(squares.begin(), squares.end(), 0);
    const __m512i ones = _mm512_set1_epi8(1);
    const Tile *const lows = tiles[0].data(), *const highs = tiles[1].data();
    for (size_t cell = 0; cell < kSharing * groups.size(); cell += kSharing) {
      const auto &[picks, places] = groups[cell / kSharing];
      for (size_t step = 0; step < places.size();) {
        // Of the low digits and their squares; of the high ones, their products with the low, and their squares.
        __m512i totals[5][kChains] = {};
        for (const size_t end = std::min(places.size(), step + kMostSteps); step < end; step += kChains) {
#pragma GCC unroll 4
          for (size_t i = 0; i < kChains; i++) {
            const __m512i pick = _mm512_load_si512(&picks[step + i]);
            const __m512i low = _mm512_permutex2var_epi8(_mm512_load_si512(lows + places[step + i]), pick, __m512i{});
            totals[0][i] = _mm512_dpbusd_epi32(totals[0][i], low, ones);
            totals[1][i] = _mm512_dpbusd_epi32(totals[1][i], low, low);
            if (Digits == 1) continue;
            const __m512i high = _mm512_permutex2var_epi8(_mm512_load_si512(highs + places[step + i]), pick, __m512i{});
            totals[2][i] = _mm512_dpbusd_epi32(totals[2][i], high, ones);
            totals[3][i] = _mm512_dpbusd_epi32(totals[3][i], high, low);
            totals[4][i] = _mm512_dpbusd_epi32(totals[4][i], high, high);
          }
        }
        constexpr double kBase = 1 << kDigitBits, kWeights[] = {1, 1, kBase, 2 * kBase, kBase * kBase};
#pragma GCC unroll 5
        for (size_t which = 0; which < (Digits == 1 ? 2 : 5); which++) {
          // No lane overflows, so they may be added as pairs.
          const __m512i lanes = totals[which][0] + totals[which][1] + totals[which][2] + totals[which][3];
          double *const to = which == 0 || which == 2 ? &sums[cell] : &squares[cell];
          const __m512d first = _mm512_cvtepi32_pd(_mm512_castsi512_si256(lanes));
          const __m512d last = _mm512_cvtepi32_pd(_mm512_extracti64x4_epi64(lanes, 1));
          _mm512_storeu_pd(to, _mm512_loadu_pd(to) + kWeights[which] * first);
          _mm512_storeu_pd(to + 8, _mm512_loadu_pd(to + 8) + kWeights[which] * last);
        }
      }
    }
  }

  size_t rows = 0, cols = 0;
  // Whether the last frame had two digits, as the next then probably has.
  bool wasWide = false;
  std::vector<Tile> tiles[2];
  std::vector<Group> groups;
};

}  // namespace sk
