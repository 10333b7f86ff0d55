// The tuned version of src/analyses/orientation/matching/refine.ts.
#pragma once

#include <bitset>

#include "pattern.h"

namespace sk::orientation {

struct Answer {
  Matrix matrix, start;
  size_t crystal;
  float score, evidence, tiltError;
  std::bitset<kMostSpots> spots;
};

class Refiner {
 public:
  Refiner(const Setting &setting, size_t mostReflections) : setting(setting) {
    for (auto *column :
         {&x, &y, &excitation, &coupling, &swing, &width, &threshold, &intensity, &odds, &expected, &slope, &outside})
      column->resize(padded(mostReflections) + kLanes);
    near.resize(mostReflections + 1);
  }

  bool refine(Answer &answer, const Pattern &p, const Phase &phase) {
    answer.matrix = answer.start;
    for (size_t round = 0; round < 2; round++) {
      list(answer.matrix, p, phase);
      if (round == 0 && !guessLevel(p)) return false;
      aboutX = aboutY = 0;
      for (size_t i = 0; i < 3; i++) answer.tiltError = step(square(setting.broadenings[3 * round + i]));
      answer.matrix = turnBy(aboutX, aboutY, turn(p)) * answer.matrix;
    }
    judge(answer, p);
    return true;
  }

 private:
  // The rocking curves at the present tilt, for a level of 1.
  void rock(float broadening) {
    const size_t beams = padded(count);
    const float byY = aboutX, byX = aboutY;
#pragma omp simd
    for (size_t i = 0; i < beams; i++) {
      const float s = excitation[i] - byY * y[i] + byX * x[i], w = width[i] + broadening;
      const float real = s * s - w - square(swing[i]), cross = 4 * w * s * s, size = std::sqrt(real * real + cross);
      const float apart = size + std::abs(real), perSize = 1 / size;
      const float ratio = 2 * w * (real > 0 ? apart : 1) / (real > 0 ? cross : apart);
      expected[i] = square(coupling[i]) * perSize / std::sqrt(ratio);
      slope[i] = s * perSize * (ratio - 1 - 2 * (real + 2 * w) * perSize);
    }
  }

  float shareAbove(size_t i, float inverse) const { return 1 / (1 + square(level * expected[i] * inverse)); }

  bool isOnDetector(float xPx, float yPx) const {
    const float *w = setting.window, down = w[0] * xPx + w[1] * yPx, across = w[4] * xPx + w[5] * yPx;
    return down > w[2] && down < w[3] && across > w[6] && across < w[7];
  }

  // Reflections and spots both come innermost first, so only a few spots can be near each reflection.
  void list(const Matrix &m, const Pattern &p, const Phase &phase) {
    const float reach = float(setting.thresholds.size()) * p.pixel, curve = setting.wavelength / 2,
                perPixel = 1 / p.pixel;
    const size_t reflections = phase.shorterThan(reach);
    const float *gx = phase.x.data(), *gy = phase.y.data(), *gz = phase.z.data(), *lengths = phase.length.data();
    const auto excitationOf = [=](size_t i) {
      return -(m[6] * gx[i] + m[7] * gy[i] + m[8] * gz[i]) - curve * square(lengths[i]);
    };
    const float most = setting.mostExcitation, precession = p.precession;
    float *const beyond = outside.data();
#pragma omp simd
    for (size_t i = 0; i < reflections; i++) beyond[i] = std::abs(excitationOf(i)) - most - precession * lengths[i];
    size_t nearCount = 0;
    for (size_t i = 0; i < reflections; i++) near[nearCount] = uint32_t(i), nearCount += beyond[i] <= 0;

    const float gate = setting.gate * std::sqrt(*std::max_element(p.variance, p.variance + p.count));
    float claims[kMostSpots] = {};
    std::fill_n(beamOf, p.count, -1);
    count = 0;
    for (size_t n = 0, first = 0; n < nearCount; n++) {
      const size_t i = near[n];
      const float length = lengths[i], s = excitationOf(i);
      const float atX = m[0] * gx[i] + m[1] * gy[i] + m[2] * gz[i], atY = m[3] * gx[i] + m[4] * gy[i] + m[5] * gz[i];
      while (first < p.count && p.radius[first] < length - gate - most / 2) first++;
      int spot = -1;
      float miss = square(setting.gate);
      for (size_t j = first; j < p.count && p.radius[j] < length + gate; j++) {
        const float distance = square(p.x[j] - atX) + square(p.y[j] - atY);
        if (distance < miss * p.variance[j]) spot = int(j), miss = distance / p.variance[j];
      }
      if (spot < 0 ? !isOnDetector(atX * perPixel, atY * perPixel) : p.isTaken(spot)) continue;
      const float ownSwing = precession * length, ownCoupling = (spot < 0 ? phase.ifUnseen : phase.ifSeen)[i];
      const float ownWidth = square(ownCoupling) + square(p.width) + square(setting.swingBlur * ownSwing);
      float ownOdds = 0;
      if (spot >= 0) {
        const float tail = 1 + miss / 4;
        ownOdds = p.radius[spot] * reach / (p.variance[spot] * tail * tail * tail * p.strays[spot]);
        const float claim = ownOdds * square(ownCoupling) / (s * s + square(ownSwing) + ownWidth);
        if (claim <= claims[spot]) continue;
        claims[spot] = claim;
        if (beamOf[spot] < 0) beamOf[spot] = int(count++);
      }
      const size_t at = spot < 0 ? count++ : size_t(beamOf[spot]);
      x[at] = atX, y[at] = atY, excitation[at] = s, coupling[at] = ownCoupling, swing[at] = ownSwing;
      width[at] = ownWidth, odds[at] = ownOdds, threshold[at] = 1 / setting.thresholdAt(length * perPixel);
      intensity[at] = spot < 0 ? 0 : 1 / p.intensity[spot];
    }
    for (size_t at = count; at < padded(count); at++)
      x[at] = y[at] = excitation[at] = coupling[at] = swing[at] = odds[at] = 0, width[at] = 1;
  }

  bool guessLevel(const Pattern &p) {
    aboutX = aboutY = 0;
    rock(square(setting.broadenings[0]));
    float total = 0, lit = 0;
    for (size_t j = 0; j < p.count; j++)
      if (beamOf[j] >= 0) total += std::log(p.intensity[j] / expected[beamOf[j]]), lit++;
    level = std::exp(total / lit);
    return lit >= 2;
  }

  float step(float broadening) {
    rock(broadening);
    const float prior = 1 / square(setting.roughTilt), vanishing = setting.vanishing, wild = setting.wild;
    float xx = prior, xy = 0, yy = prior, xl = 0, yl = 0, ll = .1f, toX = 0, toY = 0, toLevel = 0;
    const size_t beams = padded(count);
#pragma omp simd reduction(+ : xx, xy, yy, xl, yl, ll, toX, toY, toLevel)
    for (size_t i = 0; i < beams; i++) {
      const float under = shareAbove(i, threshold[i]), over = shareAbove(i, intensity[i]),
                  density = 2 * over * (1 - over);
      const float dark = odds[i] > 0 ? 0 : (1 - vanishing) * under, bright = density * odds[i];
      const float perChance = 1 / (bright + wild * odds[i] + vanishing + (1 - vanishing) * under);
      const float pull = (bright * (4 * over - 2) + dark * (2 * under - 2)) * perChance;
      const float weight = (bright * (.8f + 2.4f * density) + dark * (1 - under) * (.8f + 3.2f * under)) * perChance;
      const float byX = -slope[i] * y[i], byY = slope[i] * x[i];
      xx += weight * byX * byX, xy += weight * byX * byY, yy += weight * byY * byY;
      xl += weight * byX, yl += weight * byY, ll += weight, toX += pull * byX, toY += pull * byY, toLevel += pull;
    }
    const double a = xx - double(xl) * xl / ll, b = xy - double(xl) * yl / ll, c = yy - double(yl) * yl / ll;
    const double u = toX - xl * toLevel / ll, v = toY - yl * toLevel / ll;
    const float byX = float((c * u - b * v) / (a * c - b * b)), byY = float((a * v - b * u) / (a * c - b * b));
    const float share = setting.mostStep / std::max(setting.mostStep, std::sqrt(byX * byX + byY * byY));
    aboutX += share * byX, aboutY += share * byY;
    level *= std::exp(std::clamp((toLevel - share * (xl * byX + yl * byY)) / ll, -1.f, 1.f));
    return float(1 / std::sqrt((a + c) / 2 - std::sqrt((a - c) * (a - c) / 4 + b * b)));
  }

  float turn(const Pattern &p) const {
    float total = 0, norm = 1e-9f;
    for (size_t j = 0; j < p.count; j++) {
      if (beamOf[j] < 0) continue;
      const float atX = x[beamOf[j]], atY = y[beamOf[j]];
      const float weight = 1 / (p.variance[j] + (square(p.x[j] - atX) + square(p.y[j] - atY)) / 4);
      total += weight * (atX * p.y[j] - atY * p.x[j]), norm += weight * square(p.radius[j]);
    }
    return total / norm;
  }

  void judge(Answer &answer, const Pattern &p) {
    rock(0);
    const auto missedAt = [&](size_t i) {
      return setting.vanishing + (1 - setting.vanishing) * shareAbove(i, threshold[i]);
    };
    // Chances are multiplied for as long as a double holds them, which saves most of the logarithms.
    double absent = 0, product = 1;
    for (size_t i = 0; i < count; i++) {
      product *= odds[i] > 0 ? 1 : missedAt(i);
      if (product < 1e-200) absent += std::log(product), product = 1;
    }
    answer.score = answer.evidence = float(absent + std::log(product));
    answer.spots.reset();
    const float crowding = setting.span / float(p.free());
    for (size_t j = 0; j < p.count; j++) {
      const int i = beamOf[j];
      if (i < 0) continue;
      const float over = shareAbove(i, intensity[i]), missed = missedAt(i),
                  seen = (2 * over * (1 - over) + setting.wild) * odds[i];
      answer.score += std::log(missed + seen);
      answer.evidence += std::log(missed + seen * crowding * p.strays[j]);
      answer.spots[j] = seen > 1;
    }
  }

  const Setting &setting;
  // Of each beam. The threshold and the spot's intensity are kept as their inverses.
  std::vector<float> x, y, excitation, coupling, swing, width, threshold, intensity, odds, expected, slope, outside;
  std::vector<uint32_t> near;
  size_t count = 0;
  int beamOf[kMostSpots];
  float aboutX = 0, aboutY = 0, level = 1;
};

}  // namespace sk::orientation
