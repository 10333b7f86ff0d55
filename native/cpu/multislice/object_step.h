// The step of the object, for one instruction set. The log amplitude and the phase are real images with filters of
// their own, so each is kept as half of its spectrum: [strip of column frequencies][slice][amplitude, phase][row].
// A band is as many rows of one slice as a vector has lanes.
#pragma once

#include "../../constants.h"
#include "strips.h"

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

Value *halfOf(const ObjectStep &step, size_t firstFrequency, size_t slice, size_t part) {
  return (Value *)step.halves + ((firstFrequency / kWidth * step.slices + slice) * 2 + part) * step.rows;
}

void transposeValues(const Value *from, Value *to) {
  transposeSquare([&](size_t i) { return from[i].re; }, [&](size_t j) -> Vector & { return to[j].re; });
  transposeSquare([&](size_t i) { return from[i].im; }, [&](size_t j) -> Vector & { return to[j].im; });
}

SK_INLINE Value weigh(const ObjectStep &step, size_t slice, size_t at) {
  const size_t pixels = step.rows * step.cols;
  const Value own = valueAt(step.logObject + 2 * at), gradient = valueAt(step.gradient + 2 * at);
  Value roughness = {0.f, 0.f};
  if (slice > 0) roughness = own - valueAt(step.logObject + 2 * (at - pixels));
  if (slice + 1 < step.slices) roughness = roughness + (own - valueAt(step.logObject + 2 * (at + pixels)));
  const Value penalty = roughness * Vector(step.depthPenalty) + Value{own.re * step.amplitudePenalty, 0.f};
  const Value weighed = (gradient + penalty * vectorAt(step.illumination + at - slice * pixels)) *
                        (Vector(1.f) / squareRoot(vectorAt(step.illumination + at) + step.damping));
  if (step.isFirst) storeValueAt(step.total + 2 * at, gradient);
  else addValueAt(step.total + 2 * at, gradient);
  storeValueAt(step.weighed + 2 * at, weighed);
  return weighed;
}

// A band's line is [column]{lanes of rows}. These take each square of it to or from {lanes of columns}.
void transposeBand(Value *line, size_t cols) {
  for (size_t left = 0; left < cols; left += kWidth) transposeValues(line + left, line + left);
}

void weighBand(const ObjectStep &given, size_t band, float *room) {
  const ObjectStep step = given;
  const size_t cols = step.cols, slice = band * kWidth / step.rows, top = band * kWidth % step.rows;
  Value *const line = (Value *)room;
  for (size_t row = 0; row < kWidth; row++)
    for (size_t left = 0; left < cols; left += kWidth)
      line[left + row] = weigh(step, slice, (band * kWidth + row) * cols + left);
  transposeBand(line, cols);
  forwardStrip(line, step.across);
  for (size_t first = 0; first <= cols / 2; first += kWidth) {
    Value parts[2][kWidth];
    for (size_t i = 0; i < kWidth; i++) {
      const Value own = line[step.colOrder[first + i]], other = line[step.colOrder[first + i ? cols - first - i : 0]];
      parts[0][i] = {own.re + other.re, own.im - other.im};
      parts[1][i] = {own.im + other.im, other.re - own.re};
    }
    for (size_t part = 0; part < 2; part++) transposeValues(parts[part], halfOf(step, first, slice, part) + top);
  }
}

void filterFrequencies(const ObjectStep &given, size_t strip, float *room) {
  const ObjectStep step = given;
  const size_t rows = step.rows, slices = step.slices, first = strip * kWidth;
  Value *const halves = halfOf(step, first, 0, 0), *const before = (Value *)room;
  Vector *const factors = (Vector *)(before + 2 * slices);
  for (size_t i = 0; i < 2 * slices; i++) forwardStrip(halves + i * rows, step.down);
  for (size_t row = 0; row < rows; row++) {
    const uint32_t *const rings = step.rings + row * step.cols + first;
    for (size_t at = 0; at < step.factorsOfRing; at += kWidth)
      transposeSquare([&](size_t i) { return vectorAt(step.factors + rings[i] * step.factorsOfRing + at); },
                      [&](size_t j) -> Vector & { return factors[at + j]; });
    Value *const values = halves + step.rowOrder[row];
    // Each half was made twice too large.
    for (size_t i = 0; i < 2 * slices; i++)
      before[i] = values[i * rows] * ((i % 2 ? factors[slices * slices] : step.amplitudeGain) * .5f);
    for (size_t slice = 0; slice < slices; slice++) {
      Value amplitude = {0.f, 0.f}, phase = amplitude;
      for (size_t other = 0; other < slices; other++) {
        amplitude = amplitude + before[2 * other] * factors[slice * slices + other];
        phase = phase + before[2 * other + 1] * factors[slice * slices + other];
      }
      values[2 * slice * rows] = amplitude;
      values[(2 * slice + 1) * rows] = phase;
    }
  }
  for (size_t i = 0; i < 2 * slices; i++) inverseStrip(halves + i * rows, step.down);
}

SK_INLINE void move(const ObjectStep &step, size_t at, Value filtered) {
  const Vector momentum = step.momentum;
  const Value change = filtered * (Vector(-step.length) / squareRoot(vectorAt(step.illumination + at) + step.damping));
  const Value speed = valueAt(step.velocity + 2 * at) * momentum + change;
  Value next = valueAt(step.logObject + 2 * at) + speed * momentum + change;
  next.re = greatest(least(next.re, kMostLog), kLeastLog);
  storeValueAt(step.velocity + 2 * at, speed);
  storeValueAt(step.logObject + 2 * at, next);
  storeValueAt(step.object + 2 * at, exponentialOf(next));
  storeValueAt(step.gradient + 2 * at, {0.f, 0.f});
  store(step.illumination + at, Raw{});
}

void moveBand(const ObjectStep &given, size_t band, float *room) {
  const ObjectStep step = given;
  const size_t cols = step.cols, slice = band * kWidth / step.rows, top = band * kWidth % step.rows;
  Value *const line = (Value *)room;
  for (size_t first = 0; first <= cols / 2; first += kWidth) {
    Value parts[2][kWidth];
    for (size_t part = 0; part < 2; part++) transposeValues(halfOf(step, first, slice, part) + top, parts[part]);
    for (size_t i = 0; i < kWidth && first + i <= cols / 2; i++) {
      const Value amplitude = parts[0][i], phase = parts[1][i];
      line[step.colOrder[first + i ? cols - first - i : 0]] = {amplitude.re + phase.im, phase.re - amplitude.im};
      line[step.colOrder[first + i]] = {amplitude.re - phase.im, phase.re + amplitude.im};
    }
  }
  inverseStrip(line, step.across);
  transposeBand(line, cols);
  if (step.isStill) memset(room, 0, cols * sizeof(Value));
  for (size_t row = 0; row < kWidth; row++)
    for (size_t left = 0; left < cols; left += kWidth)
      move(step, (band * kWidth + row) * cols + left, line[left + row]);
}

}  // namespace
}  // namespace sk
