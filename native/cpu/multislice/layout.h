// Moves tables, counts and ramps between the order of device arrays and that of work.h.
#pragma once

#include <cmath>
#include <vector>

#include "../device/dtype.h"
#include "../device/failure.h"
#include "../fourier/fft_plan.h"
#include "work.h"

namespace sk {

class StripLayout {
 public:
  StripLayout(size_t side, size_t reach, size_t lanes)
      : side(side), reach(reach), lanes(lanes), probeStrips(ceilDiv(2 * reach + 1, lanes)), order(side) {
    const std::vector<size_t> radices = radicesOfSide(side);
    stages = tables.make(side, radices);
    for (size_t frequency = 0; frequency < side; frequency++) {
      size_t digits = frequency, gap = side;
      for (size_t radix : radices) order[frequency] += uint32_t(digits % radix * (gap /= radix)), digits /= radix;
    }
    colFrequencies.resize(side);
    for (size_t index = 0; index < side; index++) {
      orderOfLanes.push_back(order[rowOfLane(index)]);
      rowFrequencies.push_back((float(index) - float(reach)) / float(side));
      colFrequencies[order[rowOfLane(index)]] = rowFrequencies.back();
    }
  }

  size_t probeFloats() const { return 2 * probeStrips * lanes * side; }

  // Visits the first `extent` frequencies from -reach on, of each axis: with the index of the value in a device array,
  // and that of its first float in strips of `parts` floats a value. The second part is `lanes` further on.
  template <class Visit>
  void forEach(size_t extent, size_t parts, Visit visit) const {
    for (size_t lane = 0; lane < extent; lane++) {
      const size_t row = rowOfLane(lane) * side, first = lane / lanes * side * parts * lanes + lane % lanes;
      for (size_t col = 0; col < extent; col++) visit(row + rowOfLane(col), first + orderOfLanes[col] * parts * lanes);
    }
  }

  void copyComplex(const float *from, size_t extent, float *strips) const {
    forEach(extent, 2, [&](size_t index, size_t at) {
      strips[at] = from[2 * index];
      strips[at + lanes] = from[2 * index + 1];
    });
  }

  float *copyReal(const float *from, float *strips) const {
    forEach(side, 1, [&](size_t index, size_t at) { strips[at] = from[index]; });
    return strips;
  }

  // What no detector pixel covers is left as it is.
  void spreadCounts(const MultisliceDetector &detector, const uint8_t *frame, float *grid) const {
    withType(detector.dtype, [&](auto zero) {
      const auto convert = [&](const decltype(zero) *from, size_t count, float *to) {
#pragma omp simd
        for (size_t i = 0; i < count; i++) to[i] = float(from[i]);
      };
      const size_t before = detector.originCol, subpixels = detector.subpixels;
      for (size_t row = 0; row < detector.rows * subpixels; row++) {
        const auto *const from = reinterpret_cast<const decltype(zero) *>(frame) + row / subpixels * detector.cols;
        float *const to = grid + (row + side - detector.originRow + reach) % side * side;
        if (subpixels == 1) {
          convert(from, before, to + side - before);
          convert(from + before, detector.cols - before, to);
          continue;
        }
        for (size_t col = 0, at = side - before; col < detector.cols; col++)
          for (size_t part = 0; part < subpixels; part++, at++) to[at < side ? at : at - side] = float(from[col]);
      }
    });
  }

  // These fill 4 * side floats. A shift's ramp is only made where the probe is not 0.
  Ramp shiftRamp(const double *shift, size_t rolled, float *room) const {
    const size_t extent = 2 * reach + 1;
    fillRamp(-shift[0], reach, extent, room, [](size_t i) { return i; });
    fillRamp(-shift[1] - double(rolled), reach, extent, room + 2 * side, [&](size_t i) { return orderOfLanes[i]; });
    return {room, room + 2 * side};
  }
  Ramp descanRamp(const double *descan, size_t rolled, float *room) const {
    if (descan[0] == 0 && descan[1] == 0) return {};
    fillRamp(descan[0], side / 2, side, room, [](size_t i) { return i; });
    fillRamp(descan[1], side / 2, side, room + 2 * side, [&](size_t i) { return (i + rolled) % side; });
    return {room, room + 2 * side};
  }

  const size_t side, reach, lanes, probeStrips;
  FftStages<float> stages;
  std::vector<uint32_t> order, orderOfLanes;
  std::vector<float> rowFrequencies, colFrequencies;

 private:
  StageTables<float> tables;

  size_t rowOfLane(size_t lane) const { return lane < reach ? lane + side - reach : lane - reach; }

  static std::vector<size_t> radicesOfSide(size_t side) {
    require(side > 0 && side % 16 == 0, "a wave's side must be a multiple of 16");
    std::vector<size_t> radices;
    size_t rest = side / 8;
    for (size_t radix : {12, 10, 8, 7, 6, 5, 4, 3, 2})
      for (; rest % radix == 0 && (rest != 16 || radix == 4); rest /= radix) radices.push_back(radix);
    require(rest == 1, "a wave's side has a prime factor above 7");
    radices.push_back(8);
    return radices;
  }

  // exp(2 pi i turns (i - middle) / side)
  template <class At>
  void fillRamp(double turns, size_t middle, size_t count, float *ramp, At at) const {
    const double angle = 6.283185307179586 * turns / double(side), cos = std::cos(angle), sin = std::sin(angle);
    double re = std::cos(angle * double(middle)), im = -std::sin(angle * double(middle));
    for (size_t i = 0; i < count; i++) {
      ramp[at(i)] = float(re);
      ramp[side + at(i)] = float(im);
      const double next = re * cos - im * sin;
      im = re * sin + im * cos;
      re = next;
    }
  }
};

}  // namespace sk
