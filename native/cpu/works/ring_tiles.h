// Sums small counts into the cells of a pattern with AVX-512, exactly. A tile of 8 by 8 pixels lies in two registers, and
// touches few rings. Each step moves up to two pixels of each of 16 consecutive cells side by side, and adds them there.
#pragma once

#include <immintrin.h>

#include <algorithm>
#include <vector>

namespace sk {

class RingTiles {
 public:
  static constexpr size_t kSide = 8, kLanes = 16;
  // With kMostSteps, this keeps a sum of squares within 32 bits.
  static constexpr uint16_t kMostCount = 8191;

  // `cellOf` gives each pixel's cell. Both sides must be at least kSide.
  template <class CellOf>
  void plan(size_t rows, size_t cols, size_t cells, CellOf cellOf) {
    stride = cols;
    sums.resize(cells + kLanes);
    squares.resize(cells + kLanes);
    visits.clear();
    steps.clear();
    for (size_t row = 0; row < rows; row += kSide) {
      for (size_t col = 0; col < cols; col += kSide) {
        // A tile at the far edge moves inward, and passes over what its neighbours have.
        const size_t top = std::min(row, rows - kSide), left = std::min(col, cols - kSide);
        uint32_t own[kPixels];
        for (size_t i = 0; i < kPixels; i++) {
          const size_t down = top + i / kSide, across = left + i % kSide;
          own[i] = down < row || across < col ? kDone : cellOf(down * cols + across);
        }
        planTile(top * cols + left, own);
      }
    }
    std::stable_sort(visits.begin(), visits.end(), [](auto &a, auto &b) { return a.firstCell < b.firstCell; });
    std::vector<Step> inOrder;
    inOrder.reserve(steps.size());
    for (const Visit &visit : visits)
      inOrder.insert(inOrder.end(), steps.begin() + visit.firstStep, steps.begin() + visit.firstStep + visit.steps);
    steps.swap(inOrder);
  }

  // False if a count is over kMostCount.
  __attribute__((target("avx512f,avx512bw"))) bool sum(const uint16_t *frame) {
    std::fill(sums.begin(), sums.end(), 0);
    std::fill(squares.begin(), squares.end(), 0);
    const __m512i ones = _mm512_set1_epi16(1);
    __m512i bits{};
    const Step *step = steps.data();
    for (const Visit *visit = visits.data(), *const end = visit + visits.size(); visit < end;) {
      const uint32_t firstCell = visit->firstCell;
      __m512i sum{}, square{};
      for (const Step *const last = step + kMostSteps;
           visit < end && visit->firstCell == firstCell && visit->steps <= last - step; visit++) {
        const __m512i upper = fourRows(frame + visit->corner), lower = fourRows(frame + visit->corner + 4 * stride);
        bits |= upper | lower;
        for (const Step *const stop = step + visit->steps; step < stop; step++) {
          const __m512i from = _mm512_cvtepu8_epi16(_mm256_loadu_si256(reinterpret_cast<const __m256i *>(step->from)));
          const __m512i pairs = _mm512_maskz_permutex2var_epi16(step->used, upper, from, lower);
          sum = _mm512_add_epi32(sum, _mm512_madd_epi16(pairs, ones));
          square = _mm512_add_epi32(square, _mm512_madd_epi16(pairs, pairs));
        }
      }
      addLanes(sum, &sums[firstCell]);
      addLanes(square, &squares[firstCell]);
    }
    return _mm512_test_epi16_mask(bits, _mm512_set1_epi16(int16_t(~kMostCount))) == 0;
  }

  // By cell.
  std::vector<double> sums, squares;

 private:
  static constexpr size_t kPixels = kSide * kSide, kMostSteps = kPixels / 2;
  static constexpr uint32_t kDone = UINT32_MAX;
  // Tiles whose first cells are this close share their registers.
  static constexpr uint32_t kSharing = 4;

  struct Step {
    uint8_t from[2 * kLanes];
    uint32_t used;
  };
  struct Visit {
    uint32_t corner, firstCell, firstStep, steps;
  };

  void planTile(size_t corner, uint32_t *cellOf) {
    for (uint32_t least; (least = *std::min_element(cellOf, cellOf + kPixels)) != kDone;) {
      const uint32_t firstCell = least - least % kSharing;
      const size_t firstStep = steps.size();
      uint8_t taken[kLanes] = {};
      for (uint8_t pixel = 0; pixel < kPixels; pixel++) {
        const uint32_t lane = cellOf[pixel] - firstCell;
        if (lane >= kLanes) continue;
        const size_t step = firstStep + taken[lane] / 2, slot = 2 * lane + taken[lane] % 2;
        if (step == steps.size()) steps.emplace_back();
        steps[step].from[slot] = pixel;
        steps[step].used |= 1u << slot;
        taken[lane]++;
        cellOf[pixel] = kDone;
      }
      visits.push_back({uint32_t(corner), firstCell, uint32_t(firstStep), uint32_t(steps.size() - firstStep)});
    }
  }

  __attribute__((target("avx512f"))) __m512i fourRows(const uint16_t *first) const {
    const auto row = [&](size_t down) { return reinterpret_cast<const __m128i *>(first + down * stride); };
    __m512i rows = _mm512_zextsi128_si512(_mm_loadu_si128(row(0)));
    rows = _mm512_inserti32x4(rows, _mm_loadu_si128(row(1)), 1);
    rows = _mm512_inserti32x4(rows, _mm_loadu_si128(row(2)), 2);
    return _mm512_inserti32x4(rows, _mm_loadu_si128(row(3)), 3);
  }

  __attribute__((target("avx512f"))) static void addLanes(__m512i lanes, double *to) {
    _mm512_storeu_pd(to, _mm512_loadu_pd(to) + _mm512_cvtepu32_pd(_mm512_castsi512_si256(lanes)));
    _mm512_storeu_pd(to + 8, _mm512_loadu_pd(to + 8) + _mm512_cvtepu32_pd(_mm512_extracti64x4_epi64(lanes, 1)));
  }

  size_t stride = 0;
  std::vector<Visit> visits;
  std::vector<Step> steps;
};

}  // namespace sk
