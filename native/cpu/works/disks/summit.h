// src/analyses/disks/frame/summit.ts in single precision, for a vector of summits at once.
#pragma once

#include <cmath>

namespace sk {
namespace {

struct Derivatives {
  float value, slope, bend;
};

inline Derivatives quartic(float a, float b, float c, float d, float e, float x) {
  const float first = (a - e + 8 * (d - b)) * (1.f / 12), second = (16 * (b + d) - 30 * c - a - e) * (1.f / 24);
  const float third = (e - a + 2 * (b - d)) * (1.f / 12), fourth = (a + e - 4 * (b + d) + 6 * c) * (1.f / 24);
  return Derivatives{c + x * (first + x * (second + x * (third + x * fourth))),
                     first + x * (2 * second + x * (3 * third + x * 4 * fourth)),
                     2 * second + x * (6 * third + x * 12 * fourth)};
}

template <int Width>
struct Summits {
  void find(int steps) {
    for (int i = 0; i < Width; i++) down[i] = across[i] = 0, isPeak[i] = 1;
    for (int step = 0; step < steps; step++) {
#pragma omp simd
      for (int i = 0; i < Width; i++) takeNewtonStep(i);
    }
  }

  bool isFound(int i) const { return isPeak[i] && down[i] * down[i] < 1 && across[i] * across[i] < 1; }

  float heights[5][5][Width] = {};
  float down[Width], across[Width], height[Width], curvature[Width];

 private:
  Derivatives alongRow(int row, int i) const {
    const auto &line = heights[row];
    return quartic(line[0][i], line[1][i], line[2][i], line[3][i], line[4][i], across[i]);
  }

  __attribute__((always_inline)) void takeNewtonStep(int i) {
    const Derivatives p = alongRow(0, i), q = alongRow(1, i), r = alongRow(2, i), s = alongRow(3, i),
                      t = alongRow(4, i);
    const Derivatives ofValues = quartic(p.value, q.value, r.value, s.value, t.value, down[i]);
    const Derivatives ofSlopes = quartic(p.slope, q.slope, r.slope, s.slope, t.slope, down[i]);
    // Relative to the height, so that no square leaves the range of a float.
    const float scale = 1 / ofValues.value, a = ofValues.bend * scale, b = ofSlopes.slope * scale;
    const float c = quartic(p.bend, q.bend, r.bend, s.bend, t.bend, down[i]).value * scale;
    const float determinant = a * c - b * b;
    isPeak[i] &= (ofValues.bend < 0) & (determinant > 0);
    down[i] -= (c * ofValues.slope - b * ofSlopes.value) * scale / determinant;
    across[i] -= (a * ofSlopes.value - b * ofValues.slope) * scale / determinant;
    height[i] = ofValues.value;
    curvature[i] = -(a + c + std::sqrt((a - c) * (a - c) + 4 * b * b)) / 2 * ofValues.value;
  }

  int32_t isPeak[Width];
};

}  // namespace
}  // namespace sk
