// The tuned version of src/analyses/disks/search.ts, which explains the method and the parameters.
#include "disks/blobs.h"
#include "disks/responses.h"
#include "disks/summit.h"

namespace sk {
namespace {

class DiskSearch {
 public:
  using Value = float;

  explicit DiskSearch(WorkSetup &setup)
      : rows(int(setup.rows)),
        cols(int(setup.cols)),
        image(rows, cols, reachOf(setup.array("edge")) + 4),
        blobs(setup),
        hill(image, setup.array("edge")),
        measures(setup, image.stride),
        usable(setup.array("usable", setup.rows * setup.cols)),
        dark(setup.array("dark").begin(), setup.array("dark").end()),
        hasRim(setup.number("hasRim") != 0),
        newtonSteps(int(setup.number("newtonSteps"))),
        mostSteps(int(setup.number("mostSteps"))),
        scanStep(std::max(1, int(setup.number("scanStep")))),
        clearThresholds(setup.number("clearThresholds")),
        clearScore(clearThresholds * setup.number("coarseThreshold")),
        sameRadii(setup.number("sameRadii")),
        touchingRadii(setup.number("touchingRadii")),
        trueCurvature(setup.number("trueCurvature")),
        gain(setup.number("gain")),
        offset(setup.number("offset")),
        threshold(setup.number("edgeThreshold")),
        leastCurvature(setup.number("leastCurvature")),
        mostShade(setup.number("mostShade")),
        shadePull(setup.number("shadePullPx")),
        unitError(setup.number("unitErrorPx")),
        shadePerSlope(setup.number("shadePerSlope")),
        edgeNoise(setup.number("edgeNoise")),
        mostShoulder(setup.number("mostShoulder")),
        leastNeighbour(setup.number("leastNeighbour")),
        radius(setup.number("radiusPx")),
        leastLevel(setup.number("leastLevel")),
        unsurePull(setup.number("unsurePull")),
        middleNoise(setup.number("middleNoise")),
        middleShading(setup.number("middleShading")),
        floor(float(setup.number("floor"))),
        apart(float(std::max(2., radius))),
        leastCounts(float(setup.number("leastCounts"))) {
    require(dark.empty() || dark.size() == setup.rows * setup.cols, "the dark level is not of the frame's shape");
    const std::vector<double> &given = setup.array("standIns");
    for (size_t at = 0; at + 9 <= given.size(); at += 9) {
      for (size_t i = 0; i < 5; i++)
        require(given[at + i] >= 0 && given[at + i] < double(rows) * cols, "a stand-in lies outside the frame");
      const auto pixelAt = [&](size_t i) { return image.at(int(given[at + i]) / cols, int(given[at + i]) % cols); };
      StandIn standIn{pixelAt(0), {}, {}};
      for (size_t i = 0; i < 4; i++) standIn.sources[i] = pixelAt(1 + i), standIn.weights[i] = float(given[at + 5 + i]);
      standIns.push_back(standIn);
    }
  }

  void operator()(const float *frame, size_t, std::vector<float> &results) {
    makeReady(frame);
    hill.forget();
    found.clear();
    float spread = 0;
    for (const Blobs::Top &top : blobs.topsIn(image)) {
      spread = std::max(spread, top.spread);
      if (hasRim && blobs.shoulderOf(top) < mostShoulder && placeByEdge(top)) continue;
      double row, col;
      if (!blobs.findMiddle(top, row, col) || isSpike(top, nearest(row), nearest(col))) continue;
      if (hasRim || !placeByEdge(top)) placeByMiddle(top, row, col);
    }
    if (hasRim) addOutshone(spread);
    for (const Found &disk : found)
      if (!isBeaten(disk)) results.insert(results.end(), {disk.row, disk.col, disk.counts, disk.error});
  }

 private:
  struct StandIn {
    float *pixel;
    const float *sources[4];
    float weights[4];
  };
  struct Found {
    float row, col, counts, error;
  };

  static int nearest(double place) { return int(std::floor(place + 0.5)); }

  void makeReady(const float *frame) {
    const float least = floor;
    const int count = cols;
    for (int row = 0; row < rows; row++) {
      const float *const from = frame + ptrdiff_t(row) * cols;
      float *const to = image.at(row, 0);
#pragma omp simd
      for (int col = 0; col < count; col++) to[col] = from[col] < least ? least : from[col];
      if (dark.empty()) continue;
      const float *const level = dark.data() + ptrdiff_t(row) * cols;
#pragma omp simd
      for (int col = 0; col < count; col++) to[col] -= level[col];
    }
    for (const auto &[pixel, sources, weights] : standIns)
      *pixel =
          weights[0] * *sources[0] + weights[1] * *sources[1] + weights[2] * *sources[2] + weights[3] * *sources[3];
    image.repeatEdges();
  }

  bool climb(int &row, int &col) {
    for (int step = 0; step <= mostSteps && row >= 0 && col >= 0 && row < rows && col < cols; step++) {
      const float *const middle = hill.around(row, col, 1);
      int bestDown = 0, bestAcross = 0;
      float best = *middle;
      for (int down = -1; down <= 1; down++)
        for (int across = -1; across <= 1; across++)
          if (middle[down * kLanes + across] > best)
            best = middle[down * kLanes + across], bestDown = down, bestAcross = across;
      if (bestDown == 0 && bestAcross == 0) return true;
      row += bestDown;
      col += bestAcross;
    }
    return false;
  }

  bool placeByEdge(const Blobs::Top &top) {
    const int row = top.row * blobs.bin + blobs.bin / 2, col = top.col * blobs.bin + blobs.bin / 2;
    const bool isClear = hasRim && top.score > clearScore * top.spread;
    if (placeFromPixel(row, col, top.spread, isClear ? trueCurvature : 1, 1)) return true;
    if (!isClear) return false;
    const int bottom = std::min(rows - 1, row + mostSteps), right = std::min(cols - 1, col + mostSteps);
    const int tile = (kRows - 1) / scanStep * scanStep + scanStep;
    int bestRow = row, bestCol = col;
    float best = *hill.around(row, col, 0);
    for (int first = std::max(0, row - mostSteps); first <= bottom; first += tile) {
      for (int left = std::max(0, col - mostSteps); left <= right; left += tile) {
        const float *const heights = hill.from(first, left);
        for (int r = first; r < first + tile && r <= bottom; r += scanStep)
          for (int c = left; c < left + tile && c <= right; c += scanStep)
            if (const float height = heights[(r - first) * kLanes + c - left]; height > best)
              best = height, bestRow = r, bestCol = c;
      }
    }
    return placeFromPixel(bestRow, bestCol, top.spread, trueCurvature, 1) ||
           placeFromPixel(row, col, top.spread, 1, 1);
  }

  bool placeFromPixel(int row, int col, float spread, double curvatures, double thresholds) {
    if (!climb(row, col) || usable[ptrdiff_t(row) * cols + col] == 0) return false;
    const float *const middle = hill.around(row, col, 2);
    Heights heights;
    for (int down = -2; down <= 2; down++) std::copy_n(middle + down * kLanes - 2, 5, heights.rows[down + 2].at);
    const Summit summit = summitOf(heights, newtonSteps);
    if (!summit.isFound) return false;
    const DiskMeasures::Values measured = measures.at(image.at(row, col));
    const double variance = edgeNoise * gain * std::max(measured.level + offset, leastLevel * gain);
    const double strength = summit.height / (spread * std::sqrt(variance));
    const double down = (measured.shadeDown - shadePerSlope * (middle[kLanes] - middle[-kLanes]) / 2) / summit.height;
    const double across = (measured.shadeAcross - shadePerSlope * (middle[1] - middle[-1]) / 2) / summit.height;
    const double shade = std::sqrt(down * down + across * across);
    const bool isRound = summit.curvature > curvatures * leastCurvature * summit.height && shade < mostShade;
    if (!(strength > thresholds * threshold && isRound)) return false;
    const double ofNoise = unitError / strength, ofShade = unsurePull * shadePull * shade;
    found.push_back({float(row + double(summit.down) - shadePull * down),
                     float(col + double(summit.across) - shadePull * across),
                     std::max(leastCounts * summit.height, measured.counts),
                     float(std::sqrt(ofNoise * ofNoise + ofShade * ofShade))});
    return true;
  }

  void addOutshone(float spread) {
    const auto isWithin = [&](const Found &disk, float row, float col, double radii) {
      return (disk.row - row) * (disk.row - row) + (disk.col - col) * (disk.col - col) <
             float(radii * radii * radius * radius);
    };
    const size_t count = found.size();
    const auto isNew = [&](float row, float col, size_t among) {
      return std::none_of(found.data(), found.data() + among,
                          [&](const Found &known) { return isWithin(known, row, col, 1); });
    };
    const auto seekBeyond = [&](Found one, Found other) {
      const int row = nearest(2 * other.row - one.row), col = nearest(2 * other.col - one.col);
      const size_t known = found.size();
      if (!isNew(float(row), float(col), known)) return;
      const bool isFound = placeFromPixel(row, col, spread, trueCurvature, clearThresholds);
      if (isFound && !isNew(found.back().row, found.back().col, known)) found.pop_back();
    };
    for (size_t i = 0; i < found.size(); i++) {
      for (size_t j = 0; j < i; j++) {
        const Found one = found[i], other = found[j];
        if (!isWithin(one, other.row, other.col, touchingRadii) || isWithin(one, other.row, other.col, sameRadii))
          continue;
        seekBeyond(one, other);
        seekBeyond(other, one);
      }
    }
    if (found.size() > count)
      std::stable_sort(found.begin(), found.end(), [](const Found &a, const Found &b) { return a.row < b.row; });
  }

  void placeByMiddle(const Blobs::Top &top, double row, double col) {
    if (usable[ptrdiff_t(nearest(row)) * cols + nearest(col)] == 0) return;
    const float counts = measures.at(image.at(nearest(row), nearest(col))).counts;
    if (!(counts > 0)) return;
    const double ofNoise = middleNoise * top.spread / top.score;
    found.push_back({float(row), float(col), counts,
                     float(radius * std::sqrt(ofNoise * ofNoise + middleShading * middleShading))});
  }

  bool isSpike(const Blobs::Top &top, int row, int col) {
    const int bin = blobs.bin;
    const float *brightest = image.at(row, col);
    for (int r = std::max(0, row - bin); r <= std::min(rows - 1, row + bin); r++)
      for (int c = std::max(0, col - bin); c <= std::min(cols - 1, col + bin); c++)
        if (*image.at(r, c) > *brightest) brightest = image.at(r, c);
    const double background = gain * blobs.countsOf(top.level) / (bin * bin) - offset;
    const float neighbour = std::max({brightest[-image.stride], brightest[-1], brightest[1], brightest[image.stride]});
    return leastNeighbour > 0 && neighbour - background < leastNeighbour * (*brightest - background);
  }

  // Disks come nearly row by row, so only the neighbours in the list can be close.
  bool isBeaten(const Found &disk) const {
    const float farRows =
        apart + 2 * float(std::max(2 * mostSteps + 2 + std::fabs(shadePull) * mostShade, blobs.reachPx()));
    const auto beats = [&](const Found &other, bool onTies) {
      const float down = disk.row - other.row, across = disk.col - other.col;
      return down * down + across * across < apart * apart &&
             (other.error < disk.error || (onTies && other.error == disk.error));
    };
    for (const Found *other = &disk; other-- != found.data() && other->row > disk.row - farRows;)
      if (beats(*other, true)) return true;
    for (const Found *other = &disk + 1; other != found.data() + found.size() && other->row < disk.row + farRows;
         other++)
      if (beats(*other, false)) return true;
    return false;
  }

  const int rows, cols;
  Padded image;
  Blobs blobs;
  Hill hill;
  const DiskMeasures measures;
  const double *const usable;
  const std::vector<float> dark;
  const bool hasRim;
  const int newtonSteps, mostSteps, scanStep;
  const double clearThresholds, clearScore, sameRadii, touchingRadii, trueCurvature;
  const double gain, offset, threshold, leastCurvature, mostShade, shadePull, unitError;
  const double shadePerSlope, edgeNoise, mostShoulder, leastNeighbour, radius;
  const double leastLevel, unsurePull, middleNoise, middleShading;
  const float floor, apart, leastCounts;
  std::vector<StandIn> standIns;
  std::vector<Found> found;
};

const RegisterWork<DiskSearch> registered("disks");

}  // namespace
}  // namespace sk
