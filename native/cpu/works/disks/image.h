// Images with margins, and filters that give eight neighbouring responses at once.
#pragma once

#include <algorithm>
#include <cmath>

#include "../frame_work.h"

namespace sk {
namespace {

constexpr int kLanes = 8;
// So many rows of responses, and of the image under them, fill the registers of AVX2.
constexpr int kRows = 7;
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
        values(size_t(rows + 2 * margin + kRows + 1) * size_t(stride)) {}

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

// A filter's weights that are not 0, in runs down its columns.
class Taps {
 public:
  Taps(const std::vector<double> &filter, int stride) : stride(stride) {
    const int reach = reachOf(filter), side = 2 * reach + 1;
    for (int col = 0; col < side; col++) {
      for (int row = 0; row < side; row++) {
        if (filter[row * side + col] == 0) continue;
        const int step = (row - reach) * stride + col - reach;
        if (row == 0 || filter[(row - 1) * side + col] == 0) runs.push_back({step, 0});
        runs.back().length++;
        steps.push_back(step);
        weights.push_back(float(filter[row * side + col]));
      }
    }
  }

  // Four sums do not wait for one another.
  float at(const float *middle) const {
    float totals[4] = {};
    size_t tap = 0;
    for (; tap + 4 <= steps.size(); tap += 4)
#pragma GCC unroll 4
      for (size_t i = 0; i < 4; i++) totals[i] += weights[tap + i] * middle[steps[tap + i]];
    for (; tap < steps.size(); tap++) totals[0] += weights[tap] * middle[steps[tap]];
    return totals[0] + totals[1] + totals[2] + totals[3];
  }

  // At `kRows` runs of lanes, one under another. Each run of the image is loaded once for all of them.
  void respond(const float *middle, float *out, ptrdiff_t outStride) const {
    Lanes totals[kRows] = {}, window[kRows];
    const float *weight = weights.data();
    for (const Run &run : runs) {
      const float *from = middle + run.step;
#pragma GCC unroll 8
      for (int row = 1; row < kRows; row++, from += stride) window[row] = lanesAt(from);
      for (const float *const end = weight + run.length; weight < end; weight++, from += stride) {
#pragma GCC unroll 8
        for (int row = 0; row < kRows; row++) {
          window[row] = row + 1 < kRows ? window[row + 1] : lanesAt(from);
          totals[row] += *weight * window[row];
        }
      }
    }
#pragma GCC unroll 8
    for (int row = 0; row < kRows; row++) lanesAt(out + row * outStride) = totals[row];
  }

 private:
  struct Run {
    int32_t step, length;
  };
  const ptrdiff_t stride;
  std::vector<Run> runs;
  std::vector<int32_t> steps;
  std::vector<float> weights;
};

}  // namespace
}  // namespace sk
