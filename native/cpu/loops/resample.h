// The twin for src/analyses/ptycho/finish/resample.ts.
#pragma once

#include "values.h"

namespace sk::loops {

inline void resampleInto(Doubles out, Doubles source, Doubles weights, Doubles mapping, Index rows, Index cols,
                         Index outCols) {
  typedef double Pair __attribute__((vector_size(16), aligned(8), may_alias));
  constexpr Index kTaps = 8;
  require(rows > 0 && cols > 0 && outCols > 0 && source.length == 2 * rows * cols, "an image has another shape");
  const double phases = double(weights.length / kTaps - 1);
  for (Index at = 0, row = 0; at < out.length; row++) {
    for (Index col = 0; col < outCols; col++, at += 2) {
      const double down = mapping[0] * double(row) + mapping[1] * double(col) + mapping[4];
      const double across = mapping[2] * double(row) + mapping[3] * double(col) + mapping[5];
      if (!(down >= -kTaps && down < double(rows + kTaps) && across >= -kTaps && across < double(cols + kTaps)))
        continue;
      const auto floorOf = [](double value) { return Index(value) - (value < double(Index(value))); };
      const auto tapsOf = [&](double value) {
        return &weights[kTaps * Index(phases * (value - double(floorOf(value))) + .5)];
      };
      const Index top = floorOf(down) + 1 - kTaps / 2, left = floorOf(across) + 1 - kTaps / 2;
      const double *const ofRows = tapsOf(down), *const ofCols = tapsOf(across);
      const Index first = std::max<Index>(0, left), end = std::min(cols, left + kTaps);
      Pair sum = {};
      for (Index r = std::max<Index>(0, top); r < top + kTaps && r < rows; r++) {
        const Pair *const line = reinterpret_cast<const Pair *>(source.data) + r * cols;
        Pair part = {};
#pragma GCC unroll 8
        for (Index c = first; c < end; c++) part += ofCols[c - left] * line[c];
        sum += ofRows[r - top] * part;
      }
      out[at] = sum[0];
      out[at + 1] = sum[1];
    }
  }
}

}  // namespace sk::loops
