// What the filters of src/analyses/disks/place.ts make of a frame, near one place.
#pragma once

#include "image.h"

namespace sk {
namespace {

// The edge filter's responses on a patch of the frame, which moves when a climb leaves it.
class Hill {
 public:
  Hill(Padded &image, const std::vector<double> &edge) : image(image), taps(edge, image.stride) {}

  // Gives the height at a pixel, from which those up to `reach` away are at steps of `kLanes` and 1.
  const float *around(int row, int col, int reach) {
    if (!(col - reach >= left && col + reach < left + kLanes && row - reach >= top && row + reach < top + kRows))
      from(row - kRows / 2, col - 3);
    return heights + (row - top) * kLanes + col - left;
  }

  // Gives the patch whose first pixel this is.
  const float *from(int row, int col) {
    taps.respond(image.at(top = row, left = col), heights, kLanes);
    return heights;
  }

  void forget() { top = left = -4 * kLanes; }

 private:
  Padded &image;
  const Taps taps;
  int top = 0, left = 0;
  float heights[kRows * kLanes];
};

// The four filters that are applied once to a disk, interleaved in runs of lanes.
class DiskMeasures {
 public:
  struct Values {
    float level, shadeDown, shadeAcross, counts;
  };

  DiskMeasures(WorkSetup &setup, int stride) {
    const std::vector<double> &edge = setup.array("edge");
    const double *const filters[] = {edge.data(), setup.array("shadeDown", edge.size()),
                                     setup.array("shadeAcross", edge.size()), setup.array("counts", edge.size())};
    const int reach = reachOf(edge), side = 2 * reach + 1;
    for (int row = 0; row < side; row++) {
      for (int first = 0; first < side; first += kLanes) {
        Run run{(row - reach) * stride + first - reach, {}};
        bool isUsed = false;
        for (int filter = 0; filter < 4; filter++) {
          for (int col = first; col < std::min(side, first + kLanes); col++) {
            const double weight = filters[filter][row * side + col];
            run.weights[filter][col - first] = float(filter == 0 ? weight * weight : weight);
            isUsed |= weight != 0;
          }
        }
        if (isUsed) runs.push_back(run);
      }
    }
  }

  Values at(const float *middle) const {
    Lanes totals[4] = {};
    for (const Run &run : runs) {
#pragma GCC unroll 4
      for (int filter = 0; filter < 4; filter++)
        totals[filter] += lanesAt(run.weights[filter]) * lanesAt(middle + run.step);
    }
    float sums[4] = {};
    for (int filter = 0; filter < 4; filter++)
      for (int lane = 0; lane < kLanes; lane++) sums[filter] += totals[filter][lane];
    return {sums[0], sums[1], sums[2], sums[3]};
  }

 private:
  struct Run {
    int32_t step;
    float weights[4][kLanes];
  };
  std::vector<Run> runs;
};

}  // namespace
}  // namespace sk
