// The tuned twin of the kernel stepObject, for one instruction set.
#pragma once

#include "../../constants.h"
#include "vectors.h"
#include "work.h"

namespace sk {
namespace {

// By the series for half of the angle and an eighth of the real part, which lies between kLeastLog and kMostLog.
Value exponentialOf(Value power) {
  const Raw turns = power.im.raw * .15915494f;
  const Raw half = choose(turns < 0, -.5f, .5f).raw;
  const Raw x = (turns - __builtin_convertvector(__builtin_convertvector(turns + half, Bits), Raw)) * 3.14159265f;
  const Raw eighth = power.re.raw * .125f;
  Raw sin = Raw{} + 1, cos = sin, size = sin;
#pragma GCC unroll 8
  for (int n = 12; n > 0; n -= 2) {
    sin = 1 - sin * (x * x) * (1.f / float(n * (n + 1)));
    cos = 1 - cos * (x * x) * (1.f / float(n * (n - 1)));
  }
#pragma GCC unroll 8
  for (int n = 8; n > 0; n--) size = 1 + size * (eighth * (1.f / float(n)));
  for (int n = 0; n < 3; n++) size *= size;
  sin *= x;
  return {size * (cos * cos - sin * sin), size * (2 * sin * cos)};
}

void moveVoxels(const ObjectMove &given, size_t begin, size_t end) {
  const ObjectMove move = given;
  const Vector momentum = move.momentum;
  for (size_t at = begin; at < end; at += kWidth) {
    const Vector length = Vector(-move.length) / squareRoot(vectorAt(move.illumination + at) + move.damping);
    const Value step = valueAt(move.filtered + 2 * at) * length;
    const Value speed = valueAt(move.velocity + 2 * at) * momentum + step;
    Value next = valueAt(move.logObject + 2 * at) + speed * momentum + step;
    next.re = greatest(least(next.re, kMostLog), kLeastLog);
    storeValueAt(move.velocity + 2 * at, speed);
    storeValueAt(move.logObject + 2 * at, next);
    storeValueAt(move.object + 2 * at, exponentialOf(next));
    storeValueAt(move.gradient + 2 * at, {0.f, 0.f});
    store(move.illumination + at, Raw{});
  }
}

}  // namespace
}  // namespace sk
