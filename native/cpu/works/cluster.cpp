// The tuned versions of src/analyses/cluster/cells.ts and rows.ts.
#include <algorithm>
#include <numeric>

#include "frame_work.h"

namespace sk {
namespace {

using Floats = std::vector<float>;

Floats floatsOf(const double *values, size_t length) { return Floats(values, values + length); }
Floats floatsOf(const std::vector<double> &values) { return Floats(values.begin(), values.end()); }

typedef float Lanes __attribute__((vector_size(32), aligned(4)));
constexpr size_t kLanes = sizeof(Lanes) / sizeof(float);

// The products of kA rows with kB others, all of which stay in registers.
template <size_t kA, size_t kB>
inline void tileOfProducts(const float *a, const float *b, size_t width, float *out, size_t stride) {
  Lanes sums[kA][kB] = {};
  size_t at = 0;
  for (; at + kLanes <= width; at += kLanes) {
#pragma GCC unroll 8
    for (size_t pair = 0; pair < kA * kB; pair++)
      sums[pair / kB][pair % kB] += *reinterpret_cast<const Lanes *>(a + pair / kB * width + at) *
                                    *reinterpret_cast<const Lanes *>(b + pair % kB * width + at);
  }
#pragma GCC unroll 8
  for (size_t pair = 0; pair < kA * kB; pair++) {
    const size_t i = pair / kB, j = pair % kB;
    const Lanes own = sums[i][j];
    float sum = ((own[0] + own[4]) + (own[2] + own[6])) + ((own[1] + own[5]) + (own[3] + own[7]));
    for (size_t rest = at; rest < width; rest++) sum += a[i * width + rest] * b[j * width + rest];
    out[i * stride + j] = sum;
  }
}

template <size_t kRows>
inline void multiply(const float *rows, const Floats &other, size_t width, Floats &results) {
  constexpr size_t kOthers = 8 / kRows;
  const size_t count = other.size() / width;
  results.resize(kRows * count);
  size_t at = 0;
  for (; at + kOthers <= count; at += kOthers)
    tileOfProducts<kRows, kOthers>(rows, &other[at * width], width, &results[at], count);
  for (; at < count; at++) tileOfProducts<kRows, 1>(rows, &other[at * width], width, &results[at], count);
}

class Products {
 public:
  using Value = float;

  explicit Products(WorkSetup &setup) : width(setup.cols), other(floatsOf(setup.array("other"))) {
    require(setup.rows == kRows && other.size() % width == 0, "the matrices do not fit each other");
  }

  void operator()(const float *rows, size_t, Floats &results) { multiply<kRows>(rows, other, width, results); }

 private:
  static constexpr size_t kRows = 4;

  const size_t width;
  const Floats other;
};

class Cells {
 public:
  using Value = float;

  explicit Cells(WorkSetup &setup)
      : rows(setup.rows),
        cols(setup.cols),
        cellRows(size_t(setup.array("shape", 2)[0])),
        cellCols(size_t(setup.array("shape", 2)[1])),
        reach(size_t(setup.number("reach"))),
        side(setup.number("side")),
        floor(float(setup.number("floor"))),
        flattening(float(setup.number("flattening"))),
        offsets(setup.array("offsets", 2 * setup.positions)),
        dark(floatsOf(setup.array("dark", rows * cols), rows * cols)),
        gain(floatsOf(setup.array("gain", rows * cols), rows * cols)),
        used(floatsOf(setup.array("used", cellRows * cellCols), cellRows * cellCols)),
        basis(floatsOf(setup.array("basis"))),
        usedCount(std::accumulate(used.begin(), used.end(), 0.f)),
        byRows((cellRows + 2) * cols),
        turned(cols * cellRows),
        byCols((cellCols + 2) * cellRows),
        cells(used.size()),
        lines(used.size()),
        around(used.size()) {
    require(!used.empty() && side >= 1 && basis.size() % used.size() == 0, "the basis does not fit the cells");
    sumAround(used);
    for (const float count : around) shares.push_back(count > 0 ? 1 / count : 0);
  }

  void operator()(const float *frame, size_t position, Floats &results) {
    gather(frame, offsets + 2 * position);
    float *const own = cells.data();
    const size_t count = cells.size();
    const float root = std::sqrt(floor);
    if (floor > 0) {
#pragma omp simd
      for (size_t at = 0; at < count; at++) own[at] = std::sqrt(std::max(0.f, own[at] + floor)) - root;
    }
    float total = 0;
#pragma omp simd reduction(+ : total)
    for (size_t at = 0; at < count; at++) {
      own[at] *= used[at];
      total += own[at];
    }
    sumAround(cells);
    const float slope = floor > 0 ? 1.f : 0.f, offset = floor > 0 ? 2 * root : 1.f;
    const float least = std::max(0.f, total / usedCount);
#pragma omp simd
    for (size_t at = 0; at < count; at++) {
      const float mean = shares[at] * around[at];
      own[at] = used[at] * (own[at] - flattening * mean) / (slope * std::max(least, mean) + offset);
    }
    if (basis.empty()) results = cells;
    else multiply<1>(own, basis, count, results);
  }

 private:
  // Shares out `count` lines among `cellCount` lines of `out`, which has one to spare at either end.
  template <class Line>
  void share(size_t count, size_t length, double offset, size_t cellCount, Floats &out, Line valueAt) const {
    std::fill(out.begin(), out.end(), 0.f);
    for (size_t line = 0; line < count; line++) {
      const double place = (double(line) - offset + 0.5) / side + 0.5;
      if (!(place >= 0 && place < double(cellCount + 1))) continue;
      const float next = float(place - double(size_t(place)));
      float *const first = &out[size_t(place) * length], *const second = first + length;
#pragma omp simd
      for (size_t at = 0; at < length; at++) {
        const float value = valueAt(line * length + at);
        first[at] += (1 - next) * value;
        second[at] += next * value;
      }
    }
  }

  static void transpose(const float *from, size_t count, size_t length, float *to) {
    for (size_t at = 0; at < length; at++)
      for (size_t line = 0; line < count; line++) to[at * count + line] = from[line * length + at];
  }

  void gather(const float *frame, const double *offset) {
    share(rows, cols, offset[0], cellRows, byRows, [frame, dark = dark.data(), gain = gain.data()](size_t pixel) {
      const float electrons = (frame[pixel] - dark[pixel]) * gain[pixel];
      return electrons - electrons == 0 ? electrons : 0.f;
    });
    transpose(&byRows[cols], cellRows, cols, turned.data());
    share(cols, cellRows, offset[1], cellCols, byCols, [values = turned.data()](size_t at) { return values[at]; });
    transpose(&byCols[cellRows], cellCols, cellRows, cells.data());
  }

  void sumAround(const Floats &values) {
    const size_t count = values.size();
    lines = values;
    for (size_t apart = cellCols; apart <= reach * cellCols && apart < count; apart += cellCols)
      addBothWays(values.data(), count, apart, lines.data());
    around = lines;
    for (size_t first = 0; first < count; first += cellCols)
      for (size_t apart = 1; apart <= reach && apart < cellCols; apart++)
        addBothWays(&lines[first], cellCols, apart, &around[first]);
  }

  static void addBothWays(const float *values, size_t count, size_t apart, float *sums) {
#pragma omp simd
    for (size_t at = apart; at < count; at++) sums[at] += values[at - apart];
#pragma omp simd
    for (size_t at = apart; at < count; at++) sums[at - apart] += values[at];
  }

  const size_t rows, cols, cellRows, cellCols, reach;
  const double side;
  const float floor, flattening;
  const double *const offsets;
  const Floats dark, gain, used, basis;
  const float usedCount;
  Floats byRows, turned, byCols, cells, lines, around, shares;
};

const RegisterWork<Products> products("products");
const RegisterWork<Cells> cells("cells");

}  // namespace
}  // namespace sk
