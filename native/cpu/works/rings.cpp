// The tuned version of src/analyses/radial/rings.ts. The pixels are listed cell by cell, so that a cell's sums stay in
// registers, and the list serves for as long as the centre stays where it is.
#include <algorithm>
#include <cmath>

#include "frame_work.h"

namespace sk {
namespace {

class RingSums {
 public:
  using Value = double;

  explicit RingSums(WorkSetup &setup)
      : rows(int(setup.rows)),
        cols(int(setup.cols)),
        rings(int(setup.number("rings"))),
        sectors(int(setup.number("sectors"))),
        centres(setup.array("centres", 2 * setup.positions)),
        toRings(setup.array("toRings", 4)),
        masked(setup.array("masked", setup.rows * setup.cols)),
        groupOf(setup.rows * setup.cols),
        pixels(groupOf.size()) {
    require(rings > 0 && sectors > 0, "there must be a ring and a sector");
    ends.resize(2 * size_t(rings) * size_t(sectors) + 1);
  }

  void operator()(const double *frame, size_t position, std::vector<double> &results) {
    const double *const centre = centres + 2 * position;
    if (!listedFor || centre[0] != listedFor[0] || centre[1] != listedFor[1]) listPixels(centre);
    results.resize(2 * (ends.size() - 1));
    const int32_t *const listed = pixels.data();
    for (size_t group = 0, first = 0; group + 1 < ends.size(); first = size_t(ends[group + 1]), group += 2) {
      const size_t sound = size_t(ends[group]), all = size_t(ends[group + 1]);
      double sums[kChains] = {}, squares[kChains] = {}, maskedSum = 0;
      size_t at = first;
      for (; at + kChains <= sound; at += kChains) {
#pragma GCC unroll 4
        for (size_t chain = 0; chain < kChains; chain++) {
          const double value = frame[listed[at + chain]];
          sums[chain] += value;
          squares[chain] += value * value;
        }
      }
      for (; at < sound; at++) {
        sums[0] += frame[listed[at]];
        squares[0] += frame[listed[at]] * frame[listed[at]];
      }
      for (; at < all; at++) maskedSum += frame[listed[at]];
      double *const cell = &results[2 * group];
      cell[0] = sums[0] + sums[1] + sums[2] + sums[3];
      cell[1] = squares[0] + squares[1] + squares[2] + squares[3];
      cell[2] = double(sound - first);
      cell[3] = maskedSum;
    }
  }

 private:
  static constexpr size_t kChains = 4;
  static constexpr double kTurn = 6.283185307179586;

  // A cell has two groups: its sound pixels, and then its masked ones.
  void listPixels(const double *centre) {
    require(std::isfinite(centre[0] + centre[1] + toRings[0] + toRings[1] + toRings[2] + toRings[3]),
            "the rings' centre and shape must be finite");
    listedFor = centre;
    const double a = toRings[0], b = toRings[1], c = toRings[2], d = toRings[3], middle = centre[1], last = rings - 1;
    for (int row = 0; row < rows; row++) {
      int32_t *const groups = &groupOf[size_t(row) * cols];
      const double *const isMasked = masked + size_t(row) * cols;
      const double fromCentre = row - centre[0];
      const int count = cols;
#pragma omp simd
      for (int col = 0; col < count; col++) {
        const double down = a * fromCentre + b * (col - middle), across = c * fromCentre + d * (col - middle);
        const double ring = std::sqrt(down * down + across * across) + 0.5;
        groups[col] = 2 * int(ring < last ? ring : last) + (isMasked[col] != 0);
      }
      for (int col = 0; sectors > 1 && col < count; col++) {
        const double angle = std::atan2(c * fromCentre + d * (col - middle), a * fromCentre + b * (col - middle));
        groups[col] += 2 * rings * (int((angle / kTurn + 1) * sectors + 0.500001) % sectors);
      }
    }
    std::fill(ends.begin(), ends.end(), 0);
    for (const int32_t group : groupOf) ends[size_t(group) + 1]++;
    for (size_t group = 1; group < ends.size(); group++) ends[group] += ends[group - 1];
    for (size_t pixel = 0; pixel < groupOf.size(); pixel++)
      pixels[size_t(ends[size_t(groupOf[pixel])]++)] = int32_t(pixel);
  }

  const int rows, cols, rings, sectors;
  const double *const centres, *const toRings, *const masked;
  const double *listedFor = nullptr;
  std::vector<int32_t> groupOf, pixels, ends;
};

class RingStatistics {
 public:
  using Value = double;

  explicit RingStatistics(WorkSetup &setup)
      : ringSums(setup),
        rings(size_t(setup.number("rings"))),
        typical(setup.array("typical", rings)),
        keepsCells(setup.number("keepsCells") != 0) {}

  void operator()(const double *frame, size_t position, std::vector<double> &results) {
    ringSums(frame, position, cells);
    results.resize(kTotals * rings);
    for (size_t ring = 0; ring < rings; ring++) {
      double whole[kCellValues] = {};
      for (size_t at = kCellValues * ring; at < cells.size(); at += kCellValues * rings)
        for (size_t i = 0; i < kCellValues; i++) whole[i] += cells[at + i];
      const auto [sum, squares, pixels, maskedSum] = whole;
      double *const totals = &results[kTotals * ring];
      totals[0] = sum + maskedSum;
      if (pixels == 0) continue;
      const double mean = sum / pixels, variance = squares / pixels - mean * mean, excess = mean - typical[ring];
      totals[1] = 1;
      totals[2] = excess;
      totals[3] = excess * excess;
      totals[4] = variance < 0 ? 0 : variance;
    }
    if (keepsCells) results.insert(results.end(), cells.begin(), cells.end());
    double most = 0;
    for (size_t ring = kApart; ring + kApart < rings; ring++) {
      const double own = results[kTotals * ring + 4];
      const double beside = std::max(results[kTotals * (ring - kApart) + 4], results[kTotals * (ring + kApart) + 4]);
      if (beside > 0 && own > most * beside) most = own / beside;
    }
    results.push_back(most);
  }

 private:
  static constexpr size_t kCellValues = 4, kTotals = 5, kApart = 3;

  RingSums ringSums;
  const size_t rings;
  const double *const typical;
  const bool keepsCells;
  std::vector<double> cells;
};

const RegisterWork<RingStatistics> registered("rings");

}  // namespace
}  // namespace sk
