// The tuned version of corrected-frames.ts.
#include <algorithm>
#include <array>
#include <cmath>

#include "restore_frame.h"

namespace sk {
namespace {

// Catmull-Rom's weights for the pixels at -1, 0, 1 and 2.
std::array<float, 4> cubicWeights(double part, double scale) {
  const double rest = 1 - part;
  return {float(scale * -0.5 * part * rest * rest), float(scale * (1 + part * part * (1.5 * part - 2.5))),
          float(scale * (1 + rest * rest * (1.5 * rest - 2.5))), float(scale * -0.5 * rest * part * part)};
}

class SteadyFrame {
 public:
  using Value = float;

  explicit SteadyFrame(WorkSetup &setup)
      : rows(ptrdiff_t(setup.rows)),
        cols(ptrdiff_t(setup.cols)),
        scanCols(size_t(setup.number("scanCols"))),
        firstOffset(setup.array("firstOffsetPx", 2)),
        perScanRow(setup.array("perScanRowPx", 2)),
        perScanCol(setup.array("perScanColPx", 2)),
        curve(setup.array("curvePx", 6)),
        exposure(setup.array("exposure", setup.positions)),
        standIn(setup.array("standIn", setup.rows * setup.cols)),
        paddedLine(3 * setup.cols + 4),
        restore(setup) {
    require(scanCols > 0, "a scan needs a column");
  }

  void operator()(const float *frame, size_t position, std::vector<float> &results) {
    if (exposure[position] == 0) return results.assign(standIn, standIn + rows * cols);
    const auto row = double(position / scanCols), col = double(position % scanCols);
    const auto offset = [&](int axis) {
      return firstOffset[axis] + row * perScanRow[axis] + col * perScanCol[axis] + row * row * curve[axis] +
             col * col * curve[2 + axis] + row * col * curve[4 + axis];
    };
    results.resize(size_t(rows * cols));
    shift(restore(frame, position, exposure[position]), offset(0), offset(1), exposure[position], results.data());
  }

 private:
  void shift(const float *frame, double down, double across, double scale, float *out) {
    require(std::isfinite(down) && std::isfinite(across), "a frame's offset is not finite");
    const auto wholeRows = ptrdiff_t(std::clamp<double>(std::floor(down), -rows - 1, rows));
    const auto wholeCols = ptrdiff_t(std::clamp<double>(std::floor(across), -cols, cols));
    const std::array<float, 4> ofRows = cubicWeights(down - std::floor(down), scale);
    const std::array<float, 4> ofCols = cubicWeights(across - std::floor(across), 1);
    float *const line = paddedLine.data() + cols + 1;
    for (ptrdiff_t row = 0; row < rows; row++) {
      const auto rowAt = [&](ptrdiff_t step) {
        return frame + std::clamp<ptrdiff_t>(row + wholeRows + step, 0, rows - 1) * cols;
      };
      mix(ofRows, rowAt(-1), rowAt(0), rowAt(1), rowAt(2), line);
      for (ptrdiff_t col = wholeCols - 1; col < 0; col++) line[col] = line[0];
      for (ptrdiff_t col = cols; col < cols + wholeCols + 2; col++) line[col] = line[cols - 1];
      const float *const from = line + wholeCols;
      mix(ofCols, from - 1, from, from + 1, from + 2, out + row * cols);
    }
  }

  void mix(std::array<float, 4> weights, const float *a, const float *b, const float *c, const float *d,
           float *out) const {
    const float wa = weights[0], wb = weights[1], wc = weights[2], wd = weights[3];
#pragma omp simd
    for (ptrdiff_t i = 0; i < cols; i++) out[i] = wa * a[i] + wb * b[i] + wc * c[i] + wd * d[i];
  }

  const ptrdiff_t rows, cols;
  const size_t scanCols;
  const double *const firstOffset, *const perScanRow, *const perScanCol, *const curve, *const exposure, *const standIn;
  std::vector<float> paddedLine;
  FrameRestorer restore;
};

const RegisterWork<SteadyFrame> registered("steady-frame");

}  // namespace
}  // namespace sk
