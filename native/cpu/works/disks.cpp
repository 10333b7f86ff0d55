// The tuned version of src/analyses/disks/search.ts, which explains the method and the parameters.
#include "disks/coarse.h"
#include "disks/responses.h"

namespace sk {
namespace {

#define FUNCTION inline
FUNCTION float squareRoot(float value) { return std::sqrt(value); }
#include "../../arrays/summit.h"

class DiskSearch {
 public:
  using Value = float;

  explicit DiskSearch(WorkSetup &setup)
      : rows(int(setup.rows)),
        cols(int(setup.cols)),
        image(rows, cols, reachOf(setup.array("edge")) + 4),
        coarse(setup),
        hill(image, setup.array("edge")),
        measures(setup, image.stride),
        usable(setup.array("usable", setup.rows * setup.cols)),
        mostSteps(int(setup.number("mostSteps"))),
        gain(setup.number("gain")),
        offset(setup.number("offset")),
        threshold(setup.number("edgeThreshold")),
        leastCurvature(setup.number("leastCurvature")),
        mostShade(setup.number("mostShade")),
        shadePull(setup.number("shadePullPx")),
        unitError(setup.number("unitErrorPx")),
        apart(float(setup.number("apartPx"))),
        leastCounts(float(setup.number("leastCounts"))) {
    const std::vector<double> &given = setup.array("standIns");
    for (size_t at = 0; at + 9 <= given.size(); at += 9) {
      for (size_t i = 0; i < 5; i++)
        require(given[at + i] >= 0 && given[at + i] < double(rows) * cols, "a stand-in lies outside the frame");
      StandIn standIn{image.at(int(given[at]) / cols, int(given[at]) % cols), {}, {}};
      for (size_t i = 0; i < 4; i++)
        standIn.sources[i] = int32_t(given[at + 1 + i]), standIn.weights[i] = float(given[at + 5 + i]);
      standIns.push_back(standIn);
    }
  }

  void operator()(const float *frame, size_t, std::vector<float> &results) {
    for (int row = 0; row < rows; row++) std::copy_n(frame + ptrdiff_t(row) * cols, cols, image.at(row, 0));
    for (const auto &[pixel, sources, weights] : standIns)
      *pixel = weights[0] * frame[sources[0]] + weights[1] * frame[sources[1]] + weights[2] * frame[sources[2]] +
               weights[3] * frame[sources[3]];
    image.repeatEdges();
    hill.forget();
    found.clear();
    for (auto [row, col] : coarse.placesIn(image))
      if (climb(row, col) && usable[ptrdiff_t(row) * cols + col] != 0) measure(row, col);
    for (const Found &disk : found)
      if (!isBeaten(disk)) results.insert(results.end(), {disk.row, disk.col, disk.counts, disk.error});
  }

 private:
  struct StandIn {
    float *pixel;
    int32_t sources[4];
    float weights[4];
  };
  struct Found {
    float row, col, counts, error;
  };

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

  void measure(int row, int col) {
    const float *const middle = hill.around(row, col, 2);
    Heights heights;
    for (int down = -2; down <= 2; down++) std::copy_n(middle + down * kLanes - 2, 5, heights.rows[down + 2].at);
    const Summit summit = summitOf(heights);
    if (!summit.isFound) return;
    const DiskMeasures::Values measured = measures.at(image.at(row, col));
    const double strength = summit.height / std::sqrt(gain * std::max(measured.level + offset, kLeastLevel * gain));
    const double down = measured.shadeDown / summit.height, across = measured.shadeAcross / summit.height;
    const double shade = std::sqrt(down * down + across * across);
    if (!(strength > threshold && summit.curvature > leastCurvature * summit.height && shade < mostShade)) return;
    const double ofNoise = unitError / strength, ofShade = kUnsurePull * shadePull * shade;
    found.push_back({float(row + double(summit.down) - shadePull * down),
                     float(col + double(summit.across) - shadePull * across),
                     std::max(leastCounts * summit.height, measured.counts),
                     float(std::sqrt(ofNoise * ofNoise + ofShade * ofShade))});
  }

  // Disks come nearly row by row, so only the neighbours in the list can be close.
  bool isBeaten(const Found &disk) const {
    const float farRows = apart + 2 * float(mostSteps + 2 + std::fabs(shadePull) * mostShade);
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
  CoarseSearch coarse;
  Hill hill;
  const DiskMeasures measures;
  const double *const usable;
  const int mostSteps;
  const double gain, offset, threshold, leastCurvature, mostShade, shadePull, unitError;
  const float apart, leastCounts;
  std::vector<StandIn> standIns;
  std::vector<Found> found;
};

const RegisterWork<DiskSearch> registered("disks");

}  // namespace
}  // namespace sk
