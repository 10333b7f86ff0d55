// The tuned version of src/analyses/radial/rings.ts. The pixels are listed cell by cell, so that a cell's sums stay in
// registers, and the list serves for as long as the centre stays where it is.
#include <algorithm>
#include <cmath>

#include "frame_work.h"
#if defined(__x86_64__)
#include "ring_tiles.h"
#endif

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
        perPosition(setup.array("centres").size() == 2 ? 0 : 2),
        centres(setup.array("centres", perPosition ? 2 * setup.positions : 2)),
        toRings(setup.array("toRings", 4)),
        masked(setup.array("masked", setup.rows * setup.cols)) {
    require(rings > 0 && sectors > 0, "there must be a ring and a sector");
    ends.resize(2 * size_t(rings) * size_t(sectors) + 1);
  }

  void operator()(const double *frame, size_t position, std::vector<double> &results) {
    if (!isListedFor(position)) listPixels(position);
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

 protected:
  static constexpr size_t kChains = 4;
  static constexpr double kTurn = 6.283185307179586;

  static bool isSame(const double *a, const double *b) { return a[0] == b[0] && a[1] == b[1]; }
  bool isListedFor(size_t position) const { return listedFor && isSame(listedFor, centres + perPosition * position); }

  // A cell has two groups: its sound pixels, and then its masked ones.
  void listPixels(size_t position) {
    const double *const centre = centres + perPosition * position;
    groupOf.resize(size_t(rows) * cols);
    pixels.resize(groupOf.size());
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
  const size_t perPosition;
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
        keepsCells(setup.number("keepsCells") != 0),
        moments(2 * rings) {}

  void operator()(const double *frame, size_t position, std::vector<double> &results) {
    ringSums(frame, position, cells);
    fromCells(cells, results);
  }

  // `results` comes empty.
  void fromCells(const std::vector<double> &cells, std::vector<double> &results) {
    const double *whole = cells.data();
    if (cells.size() > kCellValues * rings) {
      wholeRings.assign(kCellValues * rings, 0);
      for (size_t first = 0; first < cells.size(); first += wholeRings.size())
        for (size_t i = 0; i < wholeRings.size(); i++) wholeRings[i] += cells[first + i];
      whole = wholeRings.data();
    }
    // The divisions have a loop of their own, which can be vectorised.
    double *const means = moments.data(), *const meanSquares = means + rings;
    const size_t count = rings;
#pragma omp simd
    for (size_t ring = 0; ring < count; ring++) {
      means[ring] = whole[kCellValues * ring] / whole[kCellValues * ring + 2];
      meanSquares[ring] = whole[kCellValues * ring + 1] / whole[kCellValues * ring + 2];
    }
    results.resize(kTotals * rings);
    for (size_t ring = 0; ring < count; ring++) {
      double *const totals = &results[kTotals * ring];
      totals[0] = whole[kCellValues * ring] + whole[kCellValues * ring + 3];
      if (whole[kCellValues * ring + 2] == 0) continue;
      const double variance = meanSquares[ring] - means[ring] * means[ring], excess = means[ring] - typical[ring];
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
  std::vector<double> moments, cells, wholeRings;
};

#if defined(__x86_64__)
// Takes the frames of small counts whose centre stays put, and hands the others on. Both ways give the same bits.
class TiledRingWorker : public FrameWorker, RingSums {
 public:
  TiledRingWorker(WorkSetup &setup, std::unique_ptr<FrameWorker> general)
      : RingSums(setup), positions(setup.positions), statistics(setup), general(std::move(general)) {}

  ByteRange workOn(int32_t dtype, const void *frame, size_t position) override {
    if (!sumTiles(dtype, frame, position)) return general->workOn(dtype, frame, position);
    return fromTiles();
  }

 private:
  __attribute__((target("avx512f"), flatten)) ByteRange fromTiles() {
    const size_t count = size_t(rings);
    cells.resize(4 * count);
    for (size_t ring = 0; ring < count; ring++) {
      cells[4 * ring] = tiles.sums[ring];
      cells[4 * ring + 1] = tiles.squares[ring];
      cells[4 * ring + 2] = ends[2 * ring] - (ring ? ends[2 * ring - 1] : 0);
      cells[4 * ring + 3] = tiles.sums[count + ring];
    }
    results.clear();
    statistics.fromCells(cells, results);
    return {reinterpret_cast<const uint8_t *>(results.data()), results.size() * sizeof(double)};
  }

  // Planning the tiles costs about as much as they save in this many frames.
  static constexpr size_t kWorthPlanning = 32;

  bool sumTiles(int32_t dtype, const void *frame, size_t position) {
    if (isFloat(dtype)) return false;
    if (framesToPassOver > 0) return framesToPassOver--, false;
    if (!isListedFor(position)) {
      const size_t later = position + kWorthPlanning;
      if (later >= positions || !isSame(centres + perPosition * position, centres + perPosition * later)) return false;
      listPixels(position);
      tiles.plan(rows, cols, 2 * rings, [&](size_t pixel) { return groupOf[pixel] / 2 + groupOf[pixel] % 2 * rings; });
    }
    if (dtype == SK_U8) return tiles.sum(static_cast<const uint8_t *>(frame));
    if (dtype != SK_U16) withType(dtype, [&](auto zero) { narrow(static_cast<const decltype(zero) *>(frame)); });
    if (tiles.sum(dtype == SK_U16 ? static_cast<const uint16_t *>(frame) : narrowed.data())) return true;
    // The next frames are likely to be as bright.
    framesToPassOver = kWorthPlanning;
    return false;
  }

  // What is negative or too large stays out of range.
  template <class T>
  __attribute__((target("avx512f,avx512bw"))) void narrow(const T *frame) {
    if constexpr (std::is_integral_v<T>) {
      using Unsigned = std::make_unsigned_t<std::common_type_t<T, int32_t>>;
      const size_t count = pixels.size();
      narrowed.resize(count);
      uint16_t *const out = narrowed.data();
#pragma omp simd
      for (size_t i = 0; i < count; i++) out[i] = uint16_t(Unsigned(frame[i]) > 0xffff ? 0xffff : Unsigned(frame[i]));
    }
  }

  const size_t positions;
  RingStatistics statistics;
  const std::unique_ptr<FrameWorker> general;
  RingTiles tiles;
  size_t framesToPassOver = 0;
  std::vector<uint16_t> narrowed;
  std::vector<double> cells, results;
};
#endif

std::unique_ptr<FrameWorker> makeWorker(WorkSetup &setup, const Kernels &kernels) {
  std::unique_ptr<FrameWorker> general = RegisterWork<RingStatistics>::make(setup, kernels);
#if defined(__x86_64__)
  const bool hasAvx512 = kernels.vectorBytes == 64;
  if (hasAvx512 && setup.number("sectors") == 1) return std::make_unique<TiledRingWorker>(setup, std::move(general));
#endif
  return general;
}

const WorkKind registered = workKinds()["rings"] = {SK_F64, makeWorker};

}  // namespace
}  // namespace sk
