// Images with margins, and filters that give a vector of neighbouring responses at once.
#pragma once

#include <algorithm>
#include <cmath>

#include "../frame_work.h"

namespace sk {
namespace {

// The floats in a vector of AVX2, and of AVX-512.
constexpr int kLanes = 8, kMostLanes = 16;
// So many rows of responses, and of the image under them, fill the registers of AVX2.
constexpr int kRows = 7;

template <int Width>
struct Vector {
  typedef float Lanes __attribute__((vector_size(4 * Width)));
  typedef float Unaligned __attribute__((vector_size(4 * Width), aligned(4), may_alias));
  static const Unaligned &at(const float *values) { return *reinterpret_cast<const Unaligned *>(values); }
  static Unaligned &at(float *values) { return *reinterpret_cast<Unaligned *>(values); }
};

inline int wholeLanes(int count) { return (count + kMostLanes - 1) / kMostLanes * kMostLanes; }

// Zeros that start on a cache line.
class Floats {
 public:
  explicit Floats(size_t count = 0) : lines(ceilDiv(count, kMostLanes)) {}
  float *data() { return reinterpret_cast<float *>(lines.data()); }
  const float *data() const { return reinterpret_cast<const float *>(lines.data()); }

 private:
  struct alignas(4 * kMostLanes) Line {
    float values[kMostLanes];
  };
  std::vector<Line> lines;
};

int reachOf(const std::vector<double> &filter) {
  const int side = int(std::lround(std::sqrt(double(filter.size()))));
  require(side % 2 == 1 && size_t(side) * size_t(side) == filter.size(), "a filter must be a square of odd side");
  return side / 2;
}

// An image with a margin, in which its edge is repeated. Its rows start on cache lines.
template <int Width>
struct Padded {
  Padded(int rows, int cols, int margin)
      : rows(rows),
        cols(cols),
        margin(margin),
        side(wholeLanes(margin)),
        stride(wholeLanes(cols) + 2 * side),
        values(size_t(rows + 2 * margin + kRows + 1) * size_t(stride)) {}

  float *at(int row, int col) { return values.data() + ptrdiff_t(row + margin) * stride + col + side; }

  void repeatEnds(int row) {
    float *const line = at(row, 0);
    const auto first = line[0] + typename Vector<Width>::Lanes{}, last = line[cols - 1] + decltype(first){};
    for (int col = 0; col < margin; col += Width)
      Vector<Width>::at(line - col - Width) = first, Vector<Width>::at(line + cols + col) = last;
  }

  void repeatTopAndBottom() {
    for (int step = 1; step <= margin; step++) {
      std::copy_n(at(0, -side), stride, at(-step, -side));
      std::copy_n(at(rows - 1, -side), stride, at(rows - 1 + step, -side));
    }
  }

  const int rows, cols, margin, side, stride;
  Floats values;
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

  // At `kRows` vectors, one under another. `load` gives the image's vector some steps from the first, once for all of
  // them.
  template <int Width, class Load>
  void respond(Load load, float *out, ptrdiff_t outStride) const {
    typename Vector<Width>::Lanes totals[kRows] = {}, window[kRows];
    const float *weight = weights.data();
    for (const Run &run : runs) {
      ptrdiff_t step = run.step;
#pragma GCC unroll 8
      for (int row = 1; row < kRows; row++, step += stride) load(step, window[row]);
      for (const float *const end = weight + run.length; weight < end; weight++, step += stride) {
#pragma GCC unroll 8
        for (int row = 0; row < kRows; row++) {
          if (row + 1 < kRows) window[row] = window[row + 1];
          else load(step, window[row]);
          totals[row] += *weight * window[row];
        }
      }
    }
#pragma GCC unroll 8
    for (int row = 0; row < kRows; row++) Vector<Width>::at(out + row * outStride) = totals[row];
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
