// The tuned version of src/analyses/disks/blobs.ts.
#pragma once

#include "image.h"

namespace sk {
namespace {

// The mean by a filter's negative weights.
std::vector<double> surroundOf(std::vector<double> filter) {
  double total = 0;
  for (double &weight : filter) total += weight = std::min(0., weight);
  for (double &weight : filter) weight /= total;
  return filter;
}

class Blobs {
 public:
  struct Top {
    int row, col;
    float score, level, spread;
  };

  explicit Blobs(WorkSetup &setup)
      : bin(std::max(1, int(setup.number("bin")))),
        rows(int(setup.rows) / bin),
        cols(int(setup.cols) / bin),
        stride(wholeLanes(cols)),
        perGain(float(1 / setup.number("gain"))),
        offset(float(bin * bin * setup.number("offset"))),
        threshold(float(setup.number("coarseThreshold"))),
        leastContrast(float(setup.number("leastContrast"))),
        rootOffset(float(setup.number("rootOffset"))),
        outlineShare(float(setup.number("outlineShare"))),
        outlineSigmas(float(setup.number("outlineSigmas"))),
        leastOutlineShare(float(setup.number("leastOutlineShare"))),
        mostReach(setup.number("mostReach")),
        levels(setup.array("levels")),
        spreads(setup.array("spreads", levels.size())),
        roots(rows, cols, reachOf(setup.array("coarse"))),
        taps(setup.array("coarse"), roots.stride),
        around(surroundOf(setup.array("coarse")), roots.stride),
        line(size_t(cols * bin)),
        scores(size_t(rows + kRows) * size_t(stride)),
        isTop(size_t(stride)),
        isMember(scores.size()) {
    require(!levels.empty(), "the noise has no levels");
    require(rows > 0 && cols > 0, "the bin is larger than the frame");
  }

  const std::vector<Top> &topsIn(Padded &image) {
    for (int row = 0; row < rows; row++) binRow(image, row);
    roots.repeatEdges();
    for (int row = 0; row < rows; row += kRows)
      for (int col = 0; col < cols; col += kLanes)
        taps.respond(roots.at(row, col), &scores[size_t(row) * stride + col], stride);
    found.clear();
    for (int row = 1; row < rows - 1; row++) listTops(row);
    return found;
  }

  float shoulderOf(const Top &top) const {
    const float *const here = &scores[size_t(top.row) * stride + top.col];
    float most = here[-1] + here[1];
    for (int step = stride - 1; step <= stride + 1; step++) most = std::max(most, here[-step] + here[step]);
    return most / (2 * top.score);
  }

  bool findMiddle(const Top &top, double &row, double &col) {
    const float outline = std::clamp(top.score - outlineSigmas * top.spread, leastOutlineShare * top.score,
                                     outlineShare * top.score);
    members.clear();
    join(top.row, top.col);
    double total = 0, down = 0, across = 0;
    size_t done = 0;
    for (; done < members.size(); done++) {
      const auto [r, c] = members[done];
      const float score = scores[size_t(r) * stride + c];
      const double rowStep = r - top.row, colStep = c - top.col, weight = score - outline;
      if (score > top.score || rowStep * rowStep + colStep * colStep > mostReach * mostReach) break;
      total += weight, down += weight * rowStep, across += weight * colStep;
      for (int y = std::max(0, r - 1); y <= std::min(rows - 1, r + 1); y++)
        for (int x = std::max(0, c - 1); x <= std::min(cols - 1, c + 1); x++)
          if (scores[size_t(y) * stride + x] > outline && !isMember[size_t(y) * stride + x]) join(y, x);
    }
    for (const auto &[r, c] : members) isMember[size_t(r) * stride + c] = false;
    row = (top.row + down / total + 0.5) * bin - 0.5;
    col = (top.col + across / total + 0.5) * bin - 0.5;
    return done == members.size();
  }

  double countsOf(double level) const { return level * level / 4 - rootOffset; }
  double reachPx() const { return (mostReach + 1) * bin; }

  const int bin;

 private:
  void join(int row, int col) {
    isMember[size_t(row) * stride + col] = true;
    members.emplace_back(row, col);
  }

  float spreadAt(float level) const {
    const size_t above = size_t(std::upper_bound(levels.begin(), levels.end(), level) - levels.begin());
    if (above == 0 || above == levels.size()) return float(spreads[above ? above - 1 : 0]);
    const double share = (level - levels[above - 1]) / (levels[above] - levels[above - 1]);
    return float(spreads[above - 1] + share * (spreads[above] - spreads[above - 1]));
  }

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
    const float shift = offset, scale = perGain, added = rootOffset;
#pragma omp simd
    for (int col = 0; col < count; col++) {
      const float counts = (out[col] + shift) * scale;
      out[col] = 2 * std::sqrt(0.5f * (counts + std::fabs(counts)) + added);
    }
  }

  void listTops(int row) {
    const float *const here = &scores[size_t(row) * stride], *const above = here - stride, *const below = here + stride;
    int32_t *const tops = isTop.data();
    const int last = cols - 1;
    const float least = threshold * float(*std::min_element(spreads, spreads + levels.size()));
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
      const float level = around.at(roots.at(row, col)), spread = spreadAt(level);
      if (here[col] > std::max(threshold * spread, leastContrast * level))
        found.push_back({row, col, here[col], level, spread});
    }
  }

  const int rows, cols, stride;
  const float perGain, offset, threshold, leastContrast, rootOffset, outlineShare, outlineSigmas, leastOutlineShare;
  const double mostReach;
  const std::vector<double> &levels;
  const double *const spreads;
  Padded roots;
  const Taps taps, around;
  std::vector<float> line, scores;
  std::vector<int32_t> isTop;
  std::vector<uint8_t> isMember;
  std::vector<std::pair<int, int>> members;
  std::vector<Top> found;
};

}  // namespace
}  // namespace sk
