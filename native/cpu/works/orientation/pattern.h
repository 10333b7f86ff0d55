// What the matching holds: src/analyses/orientation/matching/pattern.ts and rules.ts explain each quantity.
#pragma once

#include <algorithm>
#include <array>

#include "../frame_work.h"

namespace sk::orientation {

using Vector = std::array<float, 3>;
using Matrix = std::array<float, 9>;

inline float square(float value) { return value * value; }

inline Vector operator*(const Matrix &m, const Vector &v) {
  return {m[0] * v[0] + m[1] * v[1] + m[2] * v[2], m[3] * v[0] + m[4] * v[1] + m[5] * v[2],
          m[6] * v[0] + m[7] * v[1] + m[8] * v[2]};
}

inline Matrix operator*(const Matrix &a, const Matrix &b) {
  Matrix product;
#pragma GCC unroll 9
  for (int i = 0; i < 9; i++)
    product[i] = a[i / 3 * 3] * b[i % 3] + a[i / 3 * 3 + 1] * b[3 + i % 3] + a[i / 3 * 3 + 2] * b[6 + i % 3];
  return product;
}

inline Matrix transposed(const Matrix &m) { return {m[0], m[3], m[6], m[1], m[4], m[7], m[2], m[5], m[8]}; }

inline Vector cross(const Vector &a, const Vector &b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

inline Vector unit(const Vector &v) {
  const float scale = 1 / std::sqrt(square(v[0]) + square(v[1]) + square(v[2]));
  return {v[0] * scale, v[1] * scale, v[2] * scale};
}

inline Matrix frameOf(const Vector &first, const Vector &second) {
  const Vector a = unit(first), c = unit(cross(first, second)), b = cross(c, a);
  return {a[0], a[1], a[2], b[0], b[1], b[2], c[0], c[1], c[2]};
}

// By series, which hold for the small turns that the matching takes.
inline Matrix turnBy(float x, float y, float z) {
  const float a = x * x + y * y + z * z;
  const float sin = 1 - a / 6 * (1 - a / 20), rest = .5f - a / 24 * (1 - a / 30), cos = 1 - a * rest;
  return {cos + rest * x * x,     rest * x * y - sin * z, rest * x * z + sin * y,
          rest * x * y + sin * z, cos + rest * y * y,     rest * y * z - sin * x,
          rest * x * z - sin * y, rest * y * z + sin * x, cos + rest * z * z};
}

// clang-format off
#define SK_MATCHING_RULES(RULE) \
  RULE(faintWeight) RULE(leastSine) RULE(gate) RULE(roughExcitation) RULE(roughShare) RULE(enoughShare) \
  RULE(sameRough) RULE(sameAnswer) RULE(mostStep) RULE(roughTilt) RULE(mostExcitation) RULE(vanishing) RULE(wild) \
  RULE(strays) RULE(noiseSpots) RULE(kept) RULE(seedSpots) RULE(fewSpots) RULE(rollingScore) RULE(rolls) RULE(roll) \
  RULE(swingBlur) RULE(span) RULE(wavelength) RULE(refined) RULE(mostPairs) RULE(seeksSecond)
// clang-format on

struct Setting {
  explicit Setting(WorkSetup &setup) {
#define SK_READ(name) name = float(setup.number(#name));
    SK_MATCHING_RULES(SK_READ)
    std::copy_n(setup.array("broadenings", 6), 6, broadenings);
    std::copy_n(setup.array("window", 8), 8, window);
    thresholds.assign(setup.array("thresholds").begin(), setup.array("thresholds").end());
  }

  float thresholdAt(float radiusPx) const { return thresholds[std::min(thresholds.size() - 1, size_t(radiusPx))]; }

#define SK_DECLARE(name) float name;
  SK_MATCHING_RULES(SK_DECLARE)
  float broadenings[6], window[8];
  std::vector<float> thresholds;
};

struct Phase {
  Phase(WorkSetup &setup, size_t index) {
    const auto &starts = setup.array("reflectionStarts"), &turns = setup.array("symmetryStarts");
    const double *all = setup.array("reflections", 7 * size_t(starts.back()));
    for (const double *at = all + 7 * size_t(starts[index]); at < all + 7 * size_t(starts[index + 1]); at += 7) {
      const double *value = at;
      for (auto *column : {&x, &y, &z, &length, &ifSeen, &ifUnseen, &isFirst}) column->push_back(float(*value++));
    }
    std::copy_n(setup.array("toIndices", 9 * (starts.size() - 1)) + 9 * index, 9, toIndices.begin());
    std::copy_n(setup.array("fromIndices", 9 * (starts.size() - 1)) + 9 * index, 9, fromIndices.begin());
    const double *rotations = setup.array("symmetries", 9 * size_t(turns.back())) + 9 * size_t(turns[index]);
    for (size_t i = 0; i < kMostSymmetries; i++)
      for (size_t j = 0; j < 9; j++)
        symmetries[j][i] = float(rotations[9 * (i % size_t(turns[index + 1] - turns[index])) + j]);
  }

  Vector g(size_t i) const { return {x[i], y[i], z[i]}; }
  size_t shorterThan(float reach) const {
    return std::lower_bound(length.begin(), length.end(), reach) - length.begin();
  }

  bool areWithin(const Matrix &a, const Matrix &b, float angle) const {
    const Matrix between = transposed(b) * a;
    float greatest = -2;
#pragma omp simd reduction(max : greatest)
    for (size_t i = 0; i < kMostSymmetries; i++) {
      float trace = 0;
#pragma GCC unroll 9
      for (size_t j = 0; j < 9; j++) trace += between[j] * symmetries[j][i];
      greatest = greatest > trace ? greatest : trace;
    }
    return greatest > 3 - angle * angle;
  }

  static constexpr size_t kMostSymmetries = 24;
  std::vector<float> x, y, z, length, ifSeen, ifUnseen, isFirst;
  Matrix toIndices, fromIndices;
  float symmetries[9][kMostSymmetries];
};

// Loops run over whole vectors of this many floats. The spare lanes hold what adds nothing.
constexpr size_t kLanes = 8, kMostSpots = 96;
inline size_t padded(size_t count) { return (count + kLanes - 1) / kLanes * kLanes; }

struct Pattern {
  void read(const float *values, const Setting &setting) {
    count = std::min(size_t(values[0]), kMostSpots), pixel = values[1], precession = values[3], width = values[4];
    for (size_t i = 0; i < count; i++) {
      const float *spot = values + 8 + 4 * i;
      x[i] = pixel * spot[0], y[i] = pixel * spot[1], intensity[i] = spot[3];
      radius[i] = std::sqrt(square(x[i]) + square(y[i]));
      variance[i] = square(pixel * spot[2]) + square(values[2] * radius[i]);
      const float excess = std::max(1.f, intensity[i] / setting.thresholdAt(radius[i] / pixel));
      strays[i] = setting.strays / (2 * std::sqrt(excess)) + 3 * setting.noiseSpots / (excess * excess * excess);
      weight[i] = setting.faintWeight + std::log(excess);
    }
    for (size_t i = count; i < padded(count); i++) x[i] = y[i] = radius[i] = weight[i] = 0, variance[i] = 1;
  }

  // A spot that the first grain has is given no weight.
  bool isTaken(size_t i) const { return weight[i] == 0; }
  size_t free() const { return count - std::count(weight, weight + count, 0.f); }

  size_t count;
  float pixel, precession, width;
  float x[kMostSpots], y[kMostSpots], radius[kMostSpots], variance[kMostSpots], intensity[kMostSpots],
      strays[kMostSpots], weight[kMostSpots];
};

}  // namespace sk::orientation
