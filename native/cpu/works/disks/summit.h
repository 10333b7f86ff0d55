// src/analyses/disks/summit.ts in single precision.
#pragma once

#include <cmath>

namespace sk {
namespace {

struct FiveValues {
  float at[5];
};

struct Heights {
  FiveValues rows[5];
};

struct Summit {
  float down, across, height, curvature;
  bool isFound;
};

struct Derivatives {
  float value, slope, bend;
};

inline Derivatives quartic(FiveValues values, float x) {
  const float a = values.at[0], b = values.at[1], c = values.at[2], d = values.at[3], e = values.at[4];
  const float first = (a - e + 8 * (d - b)) * (1.f / 12), second = (16 * (b + d) - 30 * c - a - e) * (1.f / 24);
  const float third = (e - a + 2 * (b - d)) * (1.f / 12), fourth = (a + e - 4 * (b + d) + 6 * c) * (1.f / 24);
  return Derivatives{c + x * (first + x * (second + x * (third + x * fourth))),
                     first + x * (2 * second + x * (3 * third + x * 4 * fourth)),
                     2 * second + x * (6 * third + x * 12 * fourth)};
}

inline Summit summitOf(const Heights &heights, int steps) {
  Summit summit = {0, 0, 0, 0, false};
  for (int step = 0; step < steps; step++) {
    FiveValues values, slopes, bends;
    for (int row = 0; row < 5; row++) {
      const Derivatives along = quartic(heights.rows[row], summit.across);
      values.at[row] = along.value;
      slopes.at[row] = along.slope;
      bends.at[row] = along.bend;
    }
    const Derivatives down = quartic(values, summit.down), across = quartic(slopes, summit.down);
    // Relative to the height, so that no square leaves the range of a float.
    const float scale = 1 / down.value;
    const float a = down.bend * scale, b = across.slope * scale, c = quartic(bends, summit.down).value * scale;
    const float determinant = a * c - b * b;
    if (!(down.bend < 0 && determinant > 0)) return summit;
    summit.down -= (c * down.slope - b * across.value) * scale / determinant;
    summit.across -= (a * across.value - b * down.slope) * scale / determinant;
    summit.height = down.value;
    summit.curvature = -(a + c + std::sqrt((a - c) * (a - c) + 4 * b * b)) / 2 * down.value;
  }
  summit.isFound = summit.down * summit.down < 1 && summit.across * summit.across < 1;
  return summit;
}

}  // namespace
}  // namespace sk
