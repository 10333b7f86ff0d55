// The tuned version of src/analyses/disks/coarse.ts.
#pragma once

#include "image.h"

namespace sk {
namespace {

// Lists the pixels near which a frame may have a disk.
class CoarseSearch {
 public:
  struct Place {
    int row, col;
  };

  explicit CoarseSearch(WorkSetup &setup)
      : bin(std::max(1, int(setup.number("bin")))),
        rows(int(setup.rows) / bin),
        cols(int(setup.cols) / bin),
        stride((cols + kRuns * kLanes - 1) / (kRuns * kLanes) * (kRuns * kLanes)),
        perGain(float(1 / setup.number("gain"))),
        offset(float(bin * bin * setup.number("offset"))),
        threshold(float(setup.number("coarseThreshold"))),
        mostShoulder(float(setup.number("mostShoulder"))),
        roots(rows, cols, reachOf(setup.array("coarse"))),
        taps(setup.array("coarse"), roots.stride),
        line(size_t(cols * bin)),
        scores(size_t(rows) * size_t(stride)),
        isTop(size_t(stride)) {
    require(rows > 0 && cols > 0, "the bin is larger than the frame");
  }

  const std::vector<Place> &placesIn(Padded &image) {
    for (int row = 0; row < rows; row++) binRow(image, row);
    roots.repeatEdges();
    for (int row = 0; row < rows; row++)
      for (int col = 0; col < cols; col += kRuns * kLanes)
        taps.respond<kRuns>(roots.at(row, col), kLanes, &scores[size_t(row) * stride + col]);
    places.clear();
    for (int row = 1; row < rows - 1; row++) listTops(row);
    return places;
  }

 private:
  static constexpr int kRuns = 8;

  template <int Bin>
  void sumAcross(float *out) const {
    const float *const from = line.data();
    const int count = Bin ? Bin : bin;
#pragma omp simd
    for (int col = 0; col < cols; col++) {
      float total = 0;
#pragma GCC unroll 4
      for (int i = 0; i < count; i++) total += from[col * count + i];
      out[col] = total;
    }
  }

  void binRow(Padded &image, int row) {
    float *const sums = line.data(), *const out = roots.at(row, 0);
    const int width = cols * bin, count = cols;
    std::copy_n(image.at(row * bin, 0), width, bin == 1 ? out : sums);
    for (int i = 1; i < bin; i++) {
      const float *const from = image.at(row * bin + i, 0);
#pragma omp simd
      for (int col = 0; col < width; col++) sums[col] += from[col];
    }
    if (bin == 2) sumAcross<2>(out);
    if (bin == 3) sumAcross<3>(out);
    if (bin == 4) sumAcross<4>(out);
    if (bin > 4) sumAcross<0>(out);
    const float shift = offset, scale = perGain;
#pragma omp simd
    for (int col = 0; col < count; col++) {
      const float counts = (out[col] + shift) * scale;
      out[col] = 2 * std::sqrt(0.5f * (counts + std::fabs(counts)) + kRootOffset);
    }
  }

  void listTops(int row) {
    const float *const here = &scores[size_t(row) * stride], *const above = here - stride, *const below = here + stride;
    int32_t *const tops = isTop.data();
    const int last = cols - 1;
    const float least = threshold;
    int32_t any = 0;
#pragma omp simd reduction(| : any)
    for (int col = 1; col < last; col++) {
      const float score = here[col];
      tops[col] = (score > least) & (score > above[col - 1]) & (score > above[col]) & (score > above[col + 1]) &
                  (score > here[col - 1]) & (score >= here[col + 1]) & (score >= below[col - 1]) &
                  (score >= below[col]) & (score >= below[col + 1]);
      any |= tops[col];
    }
    for (int col = 1; any && col < last; col++) {
      if (!tops[col]) continue;
      const float shoulders = std::max({here[col - 1] + here[col + 1], above[col] + below[col],
                                        above[col - 1] + below[col + 1], above[col + 1] + below[col - 1]});
      if (shoulders < 2 * mostShoulder * here[col]) places.push_back({row * bin + bin / 2, col * bin + bin / 2});
    }
  }

  const int bin, rows, cols, stride;
  const float perGain, offset, threshold, mostShoulder;
  Padded roots;
  const Taps taps;
  std::vector<float> line, scores;
  std::vector<int32_t> isTop;
  std::vector<Place> places;
};

}  // namespace
}  // namespace sk
