// The tuned version of `restored` in src/instrument/bright-field/restoration.ts.
#pragma once

#include <algorithm>
#include <cmath>

#include "../../constants.h"
#include "frame_work.h"

namespace sk {

class FrameRestorer {
 public:
  explicit FrameRestorer(WorkSetup &setup)
      : rows(ptrdiff_t(setup.rows)),
        cols(ptrdiff_t(setup.cols)),
        spikes(setup.array("spikes")),
        darkShares(setup.array("darkShares")),
        dark(floatsOf(setup.array("dark"))),
        unclipped(floatsOf(setup.array("unclipped"))),
        clippingTaps(floatsOf(setup.array("clippingTaps"))),
        glowTaps(floatsOf(setup.array("glowTaps"))),
        sharpeningTaps(floatsOf(setup.array("sharpeningTaps"))),
        saturation(float(setup.number("saturation"))),
        spread(float(setup.number("spread"))),
        mostNearby(float(setup.number("mostNearby"))),
        risePerLogOdds(float(setup.number("risePerLogOdds"))),
        glowShare(float(setup.number("glowShare"))),
        isIdle(spikes.empty() && dark.empty() && unclipped.empty() && glowTaps.empty() && sharpeningTaps.empty()) {
    const size_t pixels = setup.rows * setup.cols;
    require((dark.empty() || dark.size() == pixels) && (unclipped.empty() || unclipped.size() == pixels),
            "a table must have a value for each pixel, or none");
    require(darkShares.empty() || darkShares.size() == setup.positions, "each position needs its share of the dark");
    require(spikes.size() % 3 == 0, "a spike is three numbers");
    for (size_t at = 0; at < spikes.size(); at += 3)
      require(spikes[at + 1] >= 0 && spikes[at + 1] < double(pixels), "a spike lies outside the frame");
    if (isIdle) return;
    for (std::vector<float> *image : {&dark, &values, &spare, &clipped}) image->resize(pixels);
    line.resize(setup.cols + std::max({clippingTaps.size(), glowTaps.size(), sharpeningTaps.size()}));
  }

  // Valid until the next call.
  const float *operator()(const float *frame, size_t position, double weight) {
    if (isIdle) return frame;
    const size_t pixels = values.size();
    float *const out = values.data();
    std::copy_n(frame, pixels, out);
    takeOffSpikes(double(position));
    const float darkShare = darkShares.empty() ? 1 : float(darkShares[position]);
    if (unclipped.empty()) addTimes(-darkShare, dark.data(), pixels, out);
    else unclip(darkShare, float(1 / weight));
    if (!glowTaps.empty()) {
      smooth(values, glowTaps);
#pragma omp simd
      for (size_t i = 0; i < pixels; i++) out[i] = (out[i] - glowShare * spare[i]) / (1 - glowShare);
    }
    if (sharpeningTaps.empty()) return out;
    smooth(values, sharpeningTaps);
    return spare.data();
  }

 private:
  static std::vector<float> floatsOf(const std::vector<double> &numbers) { return {numbers.begin(), numbers.end()}; }

  static void addTimes(float factor, const float *from, size_t count, float *to) {
#pragma omp simd
    for (size_t i = 0; i < count; i++) to[i] += factor * from[i];
  }

  void takeOffSpikes(double position) {
    size_t first = 0;
    for (size_t end = spikes.size() / 3; first < end;) {
      const size_t middle = (first + end) / 2;
      if (spikes[3 * middle] < position) first = middle + 1;
      else end = middle;
    }
    for (size_t at = 3 * first; at < spikes.size() && spikes[at] == position; at += 3)
      values[size_t(spikes[at + 1])] -= float(spikes[at + 2]);
  }

  void unclip(float darkShare, float exposure) {
    for (size_t i = 0; i < values.size(); i++) clipped[i] = values[i] >= saturation;
    smooth(clipped, clippingTaps);
    addTimes(-darkShare, dark.data(), values.size(), values.data());
    for (size_t i = 0; i < values.size(); i++) {
      if (clipped[i] == 0) continue;
      const float odds = 1 / std::min(spare[i], mostNearby) - 1;
      const float mean = std::max(unclipped[i] * exposure, values[i] - risePerLogOdds * std::log(odds));
      const float past = values[i] - mean + kTailShift * spread;
      const float rise = (past + std::sqrt(past * past + kTailWidth * spread * spread)) / 2 - kTailDrop * spread;
      values[i] = mean + std::max(0.f, rise);
    }
  }

  // Into `spare`.
  void smooth(const std::vector<float> &image, const std::vector<float> &taps) {
    const auto count = ptrdiff_t(taps.size()), reach = count / 2;
    float *const middle = line.data() + reach;
    std::fill(spare.begin(), spare.end(), 0.f);
    for (ptrdiff_t row = 0; row < rows; row++) {
      std::fill_n(middle, cols, 0.f);
      for (ptrdiff_t tap = 0; tap < count; tap++)
        addTimes(taps[tap], image.data() + std::clamp<ptrdiff_t>(row + tap - reach, 0, rows - 1) * cols, cols, middle);
      std::fill_n(line.data(), reach, middle[0]);
      std::fill_n(middle + cols, reach, middle[cols - 1]);
      for (ptrdiff_t tap = 0; tap < count; tap++)
        addTimes(taps[tap], line.data() + tap, cols, spare.data() + row * cols);
    }
  }

  const ptrdiff_t rows, cols;
  const std::vector<double> &spikes, &darkShares;
  std::vector<float> dark;
  const std::vector<float> unclipped, clippingTaps, glowTaps, sharpeningTaps;
  const float saturation, spread, mostNearby, risePerLogOdds, glowShare;
  const bool isIdle;
  std::vector<float> values, spare, clipped, line;
};

}  // namespace sk
