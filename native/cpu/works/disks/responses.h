// What the filters of src/analyses/disks/frame/place.ts make of a frame, near one place.
#pragma once

#include "image.h"
#if defined(__x86_64__) && !defined(__clang__)
#include <immintrin.h>
#endif

namespace sk {
namespace {

#if defined(__clang__)
inline void loadHalves(const float *low, const float *high, Vector<kMostLanes>::Lanes &lanes) {
  const Vector<kLanes>::Lanes first = Vector<kLanes>::at(low), second = Vector<kLanes>::at(high);
  lanes = __builtin_shufflevector(first, second, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
}
#elif defined(__x86_64__)
__attribute__((target("avx512f"))) inline void loadHalves(const float *low, const float *high, __m512 &lanes) {
  const __m512d half = _mm512_castpd256_pd512(_mm256_castps_pd(_mm256_loadu_ps(low)));
  lanes = _mm512_castpd_ps(_mm512_insertf64x4(half, _mm256_castps_pd(_mm256_loadu_ps(high)), 1));
}
#endif

// The edge filter's responses on patches of the frame, as many as fit side by side in a vector.
template <int Width>
class Hills {
 public:
  static constexpr int kPatches = Width / kLanes;

  Hills(Padded<Width> &image, const std::vector<double> &edge) : image(image), taps(edge, image.stride) {}

  // It has no heights until `compute`.
  void move(int patch, int row, int col) { tops[patch] = row - kRows / 2, lefts[patch] = col - 3; }

  // Whether it has the heights up to `reach` away from a pixel.
  bool holds(int patch, int row, int col, int reach) const {
    const int down = row - tops[patch], across = col - lefts[patch];
    return (across >= reach) & (across + reach < kLanes) & (down >= reach) & (down + reach < kRows);
  }

  // Its neighbours are at steps of `Width` and 1.
  const float *at(int patch, int row, int col) const {
    return heights + (row - tops[patch]) * Width + patch * kLanes + col - lefts[patch];
  }

  void compute() {
    const float *const first = image.at(tops[0], lefts[0]);
    const float *const last = image.at(tops[kPatches - 1], lefts[kPatches - 1]);
    const auto load = [&](ptrdiff_t step, auto &lanes) {
      if constexpr (kPatches == 1) lanes = Vector<kLanes>::at(first + step);
      else loadHalves(first + step, last + step, lanes);
    };
    taps.respond<Width>(load, heights, Width);
  }

 private:
  Padded<Width> &image;
  const Taps taps;
  int tops[kPatches] = {}, lefts[kPatches] = {};
  alignas(64) float heights[kRows * Width];
};

// The four filters that are applied once to a disk, interleaved in runs of lanes.
template <int Width>
class DiskMeasures {
 public:
  struct Values {
    float level, shadeDown, shadeAcross, counts;
  };

  DiskMeasures(WorkSetup &setup, int stride) {
    const std::vector<double> &edge = setup.array("edge");
    const double *const filters[] = {edge.data(), setup.array("shadeDown", edge.size()),
                                     setup.array("shadeAcross", edge.size()), setup.array("counts", edge.size())};
    const int reach = reachOf(edge), side = 2 * reach + 1;
    for (int row = 0; row < side; row++) {
      for (int first = 0; first < side; first++) {
        if (std::none_of(filters, filters + 4, [&](auto *filter) { return filter[row * side + first] != 0; })) continue;
        steps.push_back((row - reach) * stride + first - reach);
        Run &run = runs.emplace_back();
        for (int filter = 0; filter < 4; filter++) {
          for (int col = first; col < std::min(side, first + Width); col++) {
            const double weight = filters[filter][row * side + col];
            run.weights[filter][col - first] = float(filter == 0 ? weight * weight : weight);
          }
        }
        first += Width - 1;
      }
    }
  }

  Values at(const float *middle) const {
    typename Vector<Width>::Lanes totals[4] = {};
    for (size_t run = 0; run < runs.size(); run++) {
#pragma GCC unroll 4
      for (int filter = 0; filter < 4; filter++)
        totals[filter] += Vector<Width>::at(runs[run].weights[filter]) * Vector<Width>::at(middle + steps[run]);
    }
    return {sumOf<Width>(totals[0]), sumOf<Width>(totals[1]), sumOf<Width>(totals[2]), sumOf<Width>(totals[3])};
  }

 private:
  template <int Count>
  static float sumOf(const typename Vector<Count>::Lanes &lanes) {
    const float *const values = reinterpret_cast<const float *>(&lanes);
    if constexpr (Count == 4) {
      return (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
    } else {
      const typename Vector<Count / 2>::Lanes halves =
          Vector<Count / 2>::at(values) + Vector<Count / 2>::at(values + Count / 2);
      return sumOf<Count / 2>(halves);
    }
  }

  struct alignas(64) Run {
    float weights[4][Width];
  };
  std::vector<Run> runs;
  std::vector<int32_t> steps;
};

}  // namespace
}  // namespace sk
