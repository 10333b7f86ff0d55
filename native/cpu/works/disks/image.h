// Images with margins, and filters that give eight neighbouring responses at once.
#pragma once

#include <algorithm>
#include <cmath>

#include "../frame_work.h"

namespace sk {
namespace {

constexpr int kLanes = 8;
typedef float Lanes __attribute__((vector_size(4 * kLanes), aligned(4), may_alias));
inline const Lanes &lanesAt(const float *values) { return *reinterpret_cast<const Lanes *>(values); }
inline Lanes &lanesAt(float *values) { return *reinterpret_cast<Lanes *>(values); }
inline int wholeLanes(int count) { return (count + kLanes - 1) / kLanes * kLanes; }

int reachOf(const std::vector<double> &filter) {
  const int side = int(std::lround(std::sqrt(double(filter.size()))));
  require(side % 2 == 1 && size_t(side) * size_t(side) == filter.size(), "a filter must be a square of odd side");
  return side / 2;
}

// An image with a margin, in which its edge is repeated.
struct Padded {
  Padded(int rows, int cols, int margin)
      : rows(rows),
        cols(cols),
        margin(margin),
        stride(wholeLanes(cols + 2 * margin)),
        values(size_t(rows + 2 * margin + 1) * size_t(stride) + 8 * kLanes) {}

  float *at(int row, int col) { return values.data() + ptrdiff_t(row + margin) * stride + col + margin; }

  void repeatEdges() {
    for (int row = 0; row < rows; row++) {
      float *const line = at(row, 0);
      std::fill(line - margin, line, line[0]);
      std::fill(line + cols, line + cols + margin, line[cols - 1]);
    }
    for (int step = 1; step <= margin; step++) {
      std::copy_n(at(0, -margin), stride, at(-step, -margin));
      std::copy_n(at(rows - 1, -margin), stride, at(rows - 1 + step, -margin));
    }
  }

  const int rows, cols, margin, stride;
  std::vector<float> values;
};

// A filter's weights that are not 0, as steps through an image.
class Taps {
 public:
  Taps(const std::vector<double> &filter, int stride) {
    const int reach = reachOf(filter), side = 2 * reach + 1;
    for (int tap = 0; tap < side * side; tap++)
      if (filter[tap] != 0) taps.push_back({(tap / side - reach) * stride + tap % side - reach, float(filter[tap])});
  }

  float at(const float *middle) const {
    float total = 0;
    for (const Tap &tap : taps) total += tap.weight * middle[tap.step];
    return total;
  }

  // The responses at `Count` runs of lanes, `apart` values from one another.
  template <int Count>
  void respond(const float *middle, ptrdiff_t apart, float *out) const {
    Lanes totals[Count] = {};
    for (const Tap &tap : taps) {
      const float *const from = middle + tap.step;
#pragma GCC unroll 8
      for (int run = 0; run < Count; run++) totals[run] += tap.weight * lanesAt(from + run * apart);
    }
#pragma GCC unroll 8
    for (int run = 0; run < Count; run++) lanesAt(out + run * kLanes) = totals[run];
  }

 private:
  struct Tap {
    int32_t step;
    float weight;
  };
  std::vector<Tap> taps;
};

}  // namespace
}  // namespace sk
