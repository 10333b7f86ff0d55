// The tuned version of src/analyses/disks/frame/search.ts, which explains the method and the parameters.
#include <algorithm>
#include <cstring>

#include "frame_work.h"

// Clang's `flatten` goes only one call deep, and what it left would be compiled for the oldest processors.
#if defined(__clang__)
#pragma clang attribute push(__attribute__((always_inline)), apply_to = function)
#endif
#include "disks/blobs.h"
#include "disks/climbs.h"

namespace sk {
namespace {

template <int Width>
class DiskSearch : public FrameWorker {
 public:
  explicit DiskSearch(WorkSetup &setup)
      : rows(int(setup.rows)),
        cols(int(setup.cols)),
        image(rows, cols, reachOf(setup.array("edge")) + 4),
        blobs(setup),
        climber(setup, image),
        measures(setup, image.stride),
        usable(setup.array("usable", setup.rows * setup.cols)),
        dark(setup.array("dark").begin(), setup.array("dark").end()),
        hasRim(setup.number("hasRim") != 0),
        clearThresholds(setup.number("clearThresholds")),
        clearScore(clearThresholds * setup.number("coarseThreshold")),
        sameRadii(setup.number("sameRadii")),
        touchingRadii(setup.number("touchingRadii")),
        trueCurvature(setup.number("trueCurvature")),
        foretoldPx(setup.number("foretoldPx")),
        foretoldThresholds(setup.number("foretoldThresholds")),
        roomRadii(setup.number("roomRadii")),
        straddlingRadii(setup.number("straddlingRadii")),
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
      const int lowestSource = int(*std::max_element(&given[at + 1], &given[at + 5])) / cols;
      StandIn standIn{pixelAt(0), {}, {}, int(given[at]) / cols, lowestSource};
      require(standIns.empty() || standIns.back().row <= standIn.row, "the stand-ins must come row by row");
      for (size_t i = 0; i < 4; i++) standIn.sources[i] = pixelAt(1 + i), standIn.weights[i] = float(given[at + 5 + i]);
      standIns.push_back(standIn);
    }
  }

  ByteRange workOn(int32_t dtype, const void *frame, size_t) override {
    makeReady(dtype, frame);
    const std::vector<Top> &tops = blobs.tops();
    candidates.clear();
    climbs.clear();
    float spread = 0;
    for (const Top &top : tops) {
      spread = std::max(spread, top.spread);
      Candidate candidate{top};
      if (!hasRim && !findMiddle(candidate)) continue;
      candidate.isClimbed = !hasRim || blobs.shoulderOf(top) < mostShoulder;
      candidates.push_back(candidate);
      const int row = pixelOf(top.row), col = pixelOf(top.col);
      if (candidate.isClimbed)
        climbs.push_back({row, col, std::clamp(row + blobs.offsetPx(top, blobs.stride), 0, rows - 1),
                          std::clamp(col + blobs.offsetPx(top, 1), 0, cols - 1)});
    }
    finish(climbs.data(), climbs.data() + climbs.size());
    found.clear();
    const Climb *climb = climbs.data();
    for (Candidate &candidate : candidates) {
      if (candidate.isClimbed && placeByEdge(candidate.top, *climb++)) continue;
      if (!hasRim || findMiddle(candidate)) placeByMiddle(candidate);
    }
    if (hasRim) addOutshone(spread);
    results.clear();
    for (const Found &disk : found)
      if (!isBeaten(disk)) results.push_back(disk);
    return {reinterpret_cast<const uint8_t *>(results.data()), results.size() * sizeof(Found)};
  }

 protected:
  // It is called from several places, and is compiled once for each instruction set.
  virtual void finish(Climb *first, Climb *end) { climber.finish(first, end); }

 private:
  struct StandIn {
    float *pixel;
    const float *sources[4];
    float weights[4];
    int row, lowestSource;
  };
  struct Found {
    float row, col, counts, error;
  };
  struct Candidate {
    Top top;
    bool isClimbed = false;
    // Its middle, once that has been found.
    double row = 0, col = 0;
  };

  static int nearest(double place) { return int(std::floor(place + 0.5)); }

  int pixelOf(int binned) const { return binned * blobs.bin + blobs.bin / 2; }

  template <class T>
  void takeRow(const T *from, int row) {
    float *const to = image.at(row, 0);
    const float least = floor;
    const int count = cols;
#pragma omp simd
    for (int col = 0; col < count; col++) to[col] = float(from[col]) < least ? least : float(from[col]);
  }

  // A row is binned as soon as those that its stand-ins draw on have been taken, while it is in the nearest cache.
  void makeReady(int32_t dtype, const void *frame) {
    const StandIn *standIn = standIns.data(), *const end = standIn + standIns.size();
    for (int row = 0, taken = 0; row < rows; row++) {
      const StandIn *last = standIn;
      int needed = row;
      for (; last < end && last->row <= row; last++) needed = std::max(needed, last->lowestSource);
      for (; taken <= needed; taken++) {
        const ptrdiff_t first = ptrdiff_t(taken) * cols;
        withType(dtype, [&](auto zero) { takeRow(static_cast<const decltype(zero) *>(frame) + first, taken); });
        float *const line = image.at(taken, 0);
        const int count = dark.empty() ? 0 : cols;
#pragma omp simd
        for (int col = 0; col < count; col++) line[col] -= dark[first + col];
      }
      for (; standIn < last; standIn++) {
        const float *const *const from = standIn->sources, *const weights = standIn->weights;
        *standIn->pixel = weights[0] * *from[0] + weights[1] * *from[1] + weights[2] * *from[2] + weights[3] * *from[3];
      }
      image.repeatEnds(row);
      blobs.addRow(image.at(row, 0), row);
    }
    image.repeatTopAndBottom();
  }

  Climb finished(Climb climb) {
    if (climb.row >= 0 && climb.col >= 0 && climb.row < rows && climb.col < cols) finish(&climb, &climb + 1);
    return climb;
  }

  bool placeByEdge(const Top &top, const Climb &climb) {
    const bool isClear = hasRim && top.score > clearScore * top.spread;
    if (placeAt(climb, top.spread, isClear ? trueCurvature : 1, 1)) return true;
    if (!isClear) return false;
    const Climb wider = finished(climber.fromHighestNear(pixelOf(top.row), pixelOf(top.col)));
    return placeAt(wider, top.spread, trueCurvature, 1) || placeAt(climb, top.spread, 1, 1);
  }

  bool placeAt(const Climb &summit, float spread, double curvatures, double thresholds) {
    const int row = summit.row, col = summit.col;
    if (!summit.isFound || usable[ptrdiff_t(row) * cols + col] == 0) return false;
    const auto measured = measures.at(image.at(row, col));
    const double variance = edgeNoise * gain * std::max(measured.level + offset, leastLevel * gain);
    const double strength = summit.height / (spread * std::sqrt(variance));
    const double down = (measured.shadeDown - shadePerSlope * summit.slopeDown) / summit.height;
    const double across = (measured.shadeAcross - shadePerSlope * summit.slopeAcross) / summit.height;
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
    const auto isClear = [&](float row, float col, size_t among, double radii) {
      return std::none_of(found.data(), found.data() + among,
                          [&](const Found &known) { return isWithin(known, row, col, radii); });
    };
    const auto seek = [&](Found one, Found other, float steps, double clearRadii) {
      const float row = one.row + steps * (other.row - one.row), col = one.col + steps * (other.col - one.col);
      const size_t known = found.size();
      if (!isClear(row, col, known, clearRadii)) return;
      const Climb climb = finished({nearest(row), nearest(col)});
      if (!placeAt(climb, spread, 1, foretoldThresholds)) return;
      if (!(std::hypot(found.back().row - row, found.back().col - col) < foretoldPx)) {
        found.pop_back();
        if (!placeAt(climb, spread, trueCurvature, clearThresholds)) return;
      }
      if (!isClear(found.back().row, found.back().col, known, 1)) found.pop_back();
    };
    if (count == 0) return;
    const Found brightest = *std::max_element(found.begin(), found.end(),
                                              [](const Found &a, const Found &b) { return a.counts < b.counts; });
    const auto isCrowding = [&](const Found &disk) {
      return isWithin(disk, brightest.row, brightest.col, 2 * roomRadii);
    };
    if (std::count_if(found.begin(), found.end(), isCrowding) > 1)
      for (size_t i = 0; i < count; i++)
        if (isWithin(found[i], brightest.row, brightest.col, straddlingRadii))
          seek(brightest, found[i], 0.5, roomRadii);
    for (size_t i = 0; i < found.size(); i++) {
      for (size_t j = 0; j < i; j++) {
        const Found one = found[i], other = found[j];
        if (!isWithin(one, other.row, other.col, touchingRadii) || isWithin(one, other.row, other.col, sameRadii))
          continue;
        seek(one, other, 2, 1);
        seek(other, one, 2, 1);
      }
    }
    if (found.size() > count)
      std::stable_sort(found.begin(), found.end(), [](const Found &a, const Found &b) { return a.row < b.row; });
  }

  bool findMiddle(Candidate &candidate) {
    auto &[top, isClimbed, row, col] = candidate;
    return blobs.findMiddle(top, row, col) && !isSpike(top, nearest(row), nearest(col));
  }

  void placeByMiddle(const Candidate &candidate) {
    const auto &[top, isClimbed, row, col] = candidate;
    if (usable[ptrdiff_t(nearest(row)) * cols + nearest(col)] == 0) return;
    const float counts = measures.at(image.at(nearest(row), nearest(col))).counts;
    if (!(counts > 0)) return;
    const double ofNoise = middleNoise * top.spread / top.score;
    found.push_back(
        {float(row), float(col), counts, float(radius * std::sqrt(ofNoise * ofNoise + middleShading * middleShading))});
  }

  bool isSpike(const Top &top, int row, int col) {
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
        apart + 2 * float(std::max(2 * climber.mostSteps + 2 + std::fabs(shadePull) * mostShade, blobs.reachPx()));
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
  Padded<Width> image;
  Blobs<Width> blobs;
  Climber<Width> climber;
  const DiskMeasures<Width> measures;
  const double *const usable;
  const std::vector<float> dark;
  const bool hasRim;
  const double clearThresholds, clearScore, sameRadii, touchingRadii, trueCurvature;
  const double foretoldPx, foretoldThresholds, roomRadii, straddlingRadii;
  const double gain, offset, threshold, leastCurvature, mostShade, shadePull, unitError;
  const double shadePerSlope, edgeNoise, mostShoulder, leastNeighbour, radius;
  const double leastLevel, unsurePull, middleNoise, middleShading;
  const float floor, apart, leastCounts;
  std::vector<StandIn> standIns;
  std::vector<Candidate> candidates;
  std::vector<Climb> climbs;
  std::vector<Found> found, results;
};

#if defined(__clang__)
#pragma clang attribute pop
#endif

#if defined(__x86_64__)
// The same source, inlined here and so compiled again for an instruction set.
#define SK_DISK_SEARCH(Name, width, instructions)                                                             \
  struct Name : DiskSearch<width> {                                                                           \
    using DiskSearch::DiskSearch;                                                                             \
    __attribute__((target(instructions), flatten)) ByteRange workOn(int32_t type, const void *frame,          \
                                                                    size_t) override {                        \
      return DiskSearch::workOn(type, frame, 0);                                                              \
    }                                                                                                         \
    __attribute__((target(instructions), flatten, noinline)) void finish(Climb *first, Climb *end) override { \
      DiskSearch::finish(first, end);                                                                         \
    }                                                                                                         \
  }
SK_DISK_SEARCH(Avx2DiskSearch, kLanes, "avx2,fma");
SK_DISK_SEARCH(Avx512DiskSearch, kMostLanes, "avx512f,avx512bw,avx512vl,fma");
#endif

std::unique_ptr<FrameWorker> makeWorker(WorkSetup &setup, [[maybe_unused]] const Kernels &kernels) {
#if defined(__x86_64__)
  if (kernels.vectorBytes == 64) return std::make_unique<Avx512DiskSearch>(setup);
  if (&kernels != &portableKernels) return std::make_unique<Avx2DiskSearch>(setup);
#endif
  return std::make_unique<DiskSearch<kLanes>>(setup);
}

const WorkKind registered = workKinds()["disks"] = {SK_F32, makeWorker};

}  // namespace
}  // namespace sk
