// Climbs on the edge filter's responses, and the summits that they reach. Several go on side by side, to fill the
// vectors.
#pragma once

#include "responses.h"
#include "summit.h"

namespace sk {
namespace {

struct Climb {
  // Where it starts, and then the highest pixel.
  int row, col;
  // Where it is likely to end, within two pixels of its start. This saves work, and changes no result.
  int likelyRow = row, likelyCol = col;
  bool isFound = false;
  int steps = 0;
  float down = 0, across = 0, height = 0, curvature = 0, slopeDown = 0, slopeAcross = 0;
};

template <int Width>
class Climber {
 public:
  Climber(WorkSetup &setup, Padded<Width> &image)
      : mostSteps(int(setup.number("mostSteps"))),
        rows(image.rows),
        cols(image.cols),
        newtonSteps(int(setup.number("newtonSteps"))),
        scanStep(std::max(1, int(setup.number("scanStep")))),
        hills(image, setup.array("edge")) {}

  void finish(Climb *next, Climb *end) {
    Climb *going[kPatches] = {};
    for (;;) {
      for (int patch = 0; patch < kPatches; patch++) {
        if (going[patch] || next == end) continue;
        going[patch] = next++;
        hills.move(patch, going[patch]->likelyRow, going[patch]->likelyCol);
      }
      if (!going[0] && !going[kPatches - 1]) break;
      hills.compute();
      for (int patch = 0; patch < kPatches; patch++)
        if (going[patch] && isOver(*going[patch], patch)) going[patch] = nullptr;
    }
    findSummits();
  }

  // From the highest of the pixels, `scanStep` apart, that a climb from this one could reach.
  Climb fromHighestNear(int row, int col) {
    const int bottom = std::min(rows - 1, row + mostSteps), right = std::min(cols - 1, col + mostSteps);
    const int tile = (kRows - 1) / scanStep * scanStep + scanStep;
    int bestRow = row, bestCol = col;
    hills.move(0, row, col);
    hills.compute();
    float best = *hills.at(0, row, col);
    for (int first = std::max(0, row - mostSteps); first <= bottom; first += tile) {
      for (int left = std::max(0, col - mostSteps); left <= right; left += kPatches * tile) {
        for (int patch = 0; patch < kPatches; patch++)
          hills.move(patch, first + kRows / 2, std::min(right, left + patch * tile) + 3);
        hills.compute();
        for (int patch = 0, from = left; patch < kPatches; patch++, from += tile)
          for (int r = first; r < first + tile && r <= bottom; r += scanStep)
            for (int c = from; c < from + tile && c <= right; c += scanStep)
              if (const float height = *hills.at(patch, r, c); height > best) best = height, bestRow = r, bestCol = c;
      }
    }
    return {bestRow, bestCol};
  }

  const int mostSteps;

 private:
  static constexpr int kPatches = Hills<Width>::kPatches;

  // False if it has left its patch, which is then moved.
  bool isOver(Climb &climb, int patch) {
    int &row = climb.row, &col = climb.col;
    for (; climb.steps <= mostSteps && row >= 0 && col >= 0 && row < rows && col < cols; climb.steps++) {
      if (!hills.holds(patch, row, col, 1)) return hills.move(patch, row, col), false;
      const float *const middle = hills.at(patch, row, col);
      int bestStep = 4;
      float best = *middle;
#pragma GCC unroll 9
      for (int step = 0; step < 9; step++) {
        const float height = middle[(step / 3 - 1) * Width + step % 3 - 1];
        bestStep += (step - bestStep) * (height > best);
        best = std::max(best, height);
      }
      row += bestStep / 3 - 1;
      col += bestStep % 3 - 1;
      if (bestStep != 4) continue;
      if (!hills.holds(patch, row, col, 2)) return hills.move(patch, row, col), false;
#pragma GCC unroll 25
      for (int at = 0; at < 25; at++)
        summits.heights[at / 5][at % 5][count] = middle[(at / 5 - 2) * Width + at % 5 - 2];
      climb.slopeDown = (middle[Width] - middle[-Width]) / 2;
      climb.slopeAcross = (middle[1] - middle[-1]) / 2;
      atTop[count++] = &climb;
      if (count == Width) findSummits();
      break;
    }
    return true;
  }

  void findSummits() {
    if (count > 0) summits.find(newtonSteps);
    for (int i = 0; i < count; i++) {
      Climb &climb = *atTop[i];
      climb.isFound = summits.isFound(i);
      climb.down = summits.down[i], climb.across = summits.across[i];
      climb.height = summits.height[i], climb.curvature = summits.curvature[i];
    }
    count = 0;
  }

  const int rows, cols, newtonSteps, scanStep;
  Hills<Width> hills;
  Summits<Width> summits;
  Climb *atTop[Width];
  int count = 0;
};

}  // namespace
}  // namespace sk
