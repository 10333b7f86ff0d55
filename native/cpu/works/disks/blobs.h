// The tuned version of src/analyses/disks/frame/blobs.ts.
#pragma once

#include <cstring>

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

struct Top {
  int row, col;
  float score, level, spread;
};

template <int Width>
class Blobs {
 public:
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
        line(size_t(stride * bin)),
        scores(size_t(rows + kRows) * size_t(stride)),
        isTop(scores.size()),
        isMember(scores.size()) {
    require(!levels.empty(), "the noise has no levels");
    require(rows > 0 && cols > 0, "the bin is larger than the frame");
  }

  // Takes each row of the frame in turn, while it is in the nearest cache.
  void addRow(const float *from, int row) {
    if (row >= rows * bin) return;
    float *const sums = line.data(), *const out = roots.at(row / bin, 0);
    const int count = cols;
    if (bin == 1) std::copy_n(from, count, out);
    else if (row % bin == 0) std::copy_n(from, count * bin, sums);
    else
      for (int col = 0; col < count * bin; col += Width) Vector<Width>::at(sums + col) += Vector<Width>::at(from + col);
    if (row % bin != bin - 1) return;
    if (bin == 2) sumAcross<2>(out);
    if (bin == 3) sumAcross<3>(out);
    if (bin == 4) sumAcross<4>(out);
    if (bin > 4) sumAcross<0>(out);
    const float shift = offset, scale = perGain, added = rootOffset;
    const int whole = stride;
#pragma omp simd
    for (int col = 0; col < whole; col++) {
      const float counts = (out[col] + shift) * scale;
      out[col] = 2 * std::sqrt(0.5f * (counts + std::fabs(counts)) + added);
    }
  }

  const std::vector<Top> &tops() {
    for (int row = 0; row < rows; row++) roots.repeatEnds(row);
    roots.repeatTopAndBottom();
    for (int row = 0; row < rows; row += kRows) {
      for (int col = 0; col < cols; col += Width) {
        const auto load = [from = roots.at(row, col)](ptrdiff_t step, auto &lanes) {
          lanes = Vector<Width>::at(from + step);
        };
        taps.respond<Width>(load, &scores[size_t(row) * stride + col], stride);
      }
    }
    listTops();
    return found;
  }

  // By a parabola through the scores, how many pixels from the middle of its bin a top lies. `step` is 1 or `stride`.
  int offsetPx(const Top &top, int step) const {
    const float *const here = &scores[size_t(top.row) * stride + top.col];
    const float share = (here[step] - here[-step]) / (2 * (2 * top.score - here[step] - here[-step]));
    return int(std::min(4.f, std::max(0.f, (share + 0.5f) * bin - bin / 2 + 2))) - 2;
  }

  float shoulderOf(const Top &top) const {
    const float *const here = &scores[size_t(top.row) * stride + top.col];
    float most = here[-1] + here[1];
    for (int step = stride - 1; step <= stride + 1; step++) most = std::max(most, here[-step] + here[step]);
    return most / (2 * top.score);
  }

  bool findMiddle(const Top &top, double &row, double &col) {
    const float outline =
        std::clamp(top.score - outlineSigmas * top.spread, leastOutlineShare * top.score, outlineShare * top.score);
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

  const int bin, rows, cols, stride;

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
    const int count = Bin ? Bin : bin, whole = stride;
#pragma omp simd
    for (int col = 0; col < whole; col++) {
      float total = 0;
#pragma GCC unroll 4
      for (int i = 0; i < count; i++) total += from[col * count + i];
      out[col] = total;
    }
  }

  void listTops() {
    const float *const here = scores.data() + stride, *const above = here - stride, *const below = here + stride;
    uint8_t *const tops = isTop.data();
    const int end = (rows - 2) * stride;
    const float least = threshold * float(*std::min_element(spreads, spreads + levels.size()));
#pragma omp simd
    for (int at = 1; at <= end; at++) {
      const float score = here[at];
      tops[at] = (score > least) & (score > above[at - 1]) & (score > above[at]) & (score > above[at + 1]) &
                 (score > here[at - 1]) & (score >= here[at + 1]) & (score >= below[at - 1]) & (score >= below[at]) &
                 (score >= below[at + 1]);
    }
    found.clear();
    for (int at = 1; at < end; at++) {
      const void *const next = memchr(tops + at, 1, size_t(end - at));
      if (!next) break;
      at = int(static_cast<const uint8_t *>(next) - tops);
      const int row = at / stride + 1, col = at % stride;
      if (col == 0 || col >= cols - 1) continue;
      const float level = around.at(roots.at(row, col)), spread = spreadAt(level);
      if (here[at] > std::max(threshold * spread, leastContrast * level))
        found.push_back({row, col, here[at], level, spread});
    }
  }

  const float perGain, offset, threshold, leastContrast, rootOffset, outlineShare, outlineSigmas, leastOutlineShare;
  const double mostReach;
  const std::vector<double> &levels;
  const double *const spreads;
  Padded<Width> roots;
  const Taps taps, around;
  Floats line;
  std::vector<float> scores;
  std::vector<uint8_t> isTop, isMember;
  std::vector<std::pair<int, int>> members;
  std::vector<Top> found;
};

}  // namespace
}  // namespace sk
