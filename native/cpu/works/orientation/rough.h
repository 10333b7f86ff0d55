// The tuned version of src/analyses/orientation/matching/rough.ts.
#pragma once

#include <numeric>

#include "pattern.h"

namespace sk::orientation {

struct Rough {
  Matrix matrix;
  float weight;
};

// Adding and taking off 1.5 × 2^23 rounds a float, in any instruction set.
inline float whole(float value) { return (value + 12582912.f) - 12582912.f; }

inline Rough improved(const Matrix &matrix, const Pattern &p, const Phase &phase, const Setting &setting, float slack) {
  const Matrix a = phase.toIndices * transposed(matrix), b = matrix * phase.fromIndices;
  const float gate = square(setting.gate), curve = -setting.wavelength / 2, near = 1 / setting.roughExcitation;
  float total = 0, turn = 0, turnNorm = 1e-9f, xx = 1e-3f, xy = 0, yy = 1e-3f, xs = 0, ys = 0;
  const size_t count = padded(p.count);
#pragma omp simd reduction(+ : total, turn, turnNorm, xx, xy, yy, xs, ys)
  for (size_t i = 0; i < count; i++) {
    const float x = p.x[i], y = p.y[i], squared = square(p.radius[i]), z = curve * squared, weight = p.weight[i];
    const float h = whole(a[0] * x + a[1] * y + a[2] * z), k = whole(a[3] * x + a[4] * y + a[5] * z),
                l = whole(a[6] * x + a[7] * y + a[8] * z);
    const float gx = b[0] * h + b[1] * k + b[2] * l, gy = b[3] * h + b[4] * k + b[5] * l;
    const float excitation = z - (b[6] * h + b[7] * k + b[8] * l);
    const float fit = 1 - (square(x - gx) + square(y - gy)) / (gate * (p.variance[i] + slack * slack * squared));
    const float closeness = (fit > 0) & (weight > 0) ? fit : 0;
    const float share = weight * closeness / (1 + square(excitation * near)), pull = share * weight * weight;
    const float sureness = closeness / p.variance[i];
    total += share, turn += (gx * y - gy * x) * sureness, turnNorm += squared * sureness;
    xx += pull * x * x, xy += pull * x * y, yy += pull * y * y, xs += pull * x * excitation,
        ys += pull * y * excitation;
  }
  const float determinant = std::max(xx * yy - xy * xy, 1e-6f * xx * yy);
  return {turnBy((xx * ys - xy * xs) / determinant, (xy * ys - yy * xs) / determinant, turn / turnNorm) * matrix,
          total};
}

inline void offer(std::vector<Rough> &list, const Rough &rough, const Phase &phase, const Setting &setting) {
  if (list.size() == size_t(setting.refined) && rough.weight <= list.back().weight) return;
  const auto same = std::find_if(list.begin(), list.end(), [&](const Rough &other) {
    return phase.areWithin(other.matrix, rough.matrix, setting.sameRough);
  });
  if (same != list.end() && same->weight >= rough.weight) return;
  if (same != list.end()) list.erase(same);
  list.insert(std::find_if(list.begin(), list.end(), [&](const Rough &other) { return other.weight < rough.weight; }),
              rough);
  if (list.size() > size_t(setting.refined)) list.pop_back();
}

inline std::vector<size_t> seedsOf(const Pattern &p, const Setting &setting) {
  std::vector<size_t> order(p.count), seeds;
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return p.intensity[a] / p.radius[a] > p.intensity[b] / p.radius[b]; });
  for (const size_t i : order) {
    const auto isAcross = [&](size_t j) {
      return std::abs(p.x[j] * p.y[i] - p.y[j] * p.x[i]) > setting.leastSine * p.radius[i] * p.radius[j];
    };
    if (!p.isTaken(i) && seeds.size() < size_t(setting.seedSpots) && std::all_of(seeds.begin(), seeds.end(), isAcross))
      seeds.push_back(i);
  }
  return seeds;
}

inline void findRough(const Pattern &p, const std::vector<Phase> &phases, const Setting &setting,
                      std::vector<std::vector<Rough>> &lists) {
  for (auto &list : lists) list.clear();
  const std::vector<size_t> seeds = seedsOf(p, setting);
  const float ampleWeight = square(setting.enoughShare) * std::accumulate(p.weight, p.weight + p.count, 0.f);
  const auto onSphere = [&](size_t i) { return Vector{p.x[i], p.y[i], -setting.wavelength * square(p.radius[i]) / 2}; };
  float best = 0;
  int ample = 0;
  for (size_t later = 1; later < seeds.size(); later++)
    for (size_t earlier = 0; earlier < later && ample < 2; earlier++) {
      const size_t one = seeds[earlier], other = seeds[later];
      const Matrix toSpecimen = transposed(frameOf(onSphere(one), onSphere(other)));
      const float cosine = (p.x[one] * p.x[other] + p.y[one] * p.y[other]) / (p.radius[one] * p.radius[other]);
      const float spread = p.variance[one] / square(p.radius[one]) + p.variance[other] / square(p.radius[other]);
      const float allowed = setting.gate * std::sqrt(spread * (1 - square(cosine)));
      float pairBest = 0;
      for (size_t index = 0; index < phases.size(); index++) {
        const Phase &phase = phases[index];
        const auto edge = [&](size_t i, float side) {
          return phase.shorterThan(p.radius[i] + side * setting.gate * std::sqrt(p.variance[i]));
        };
        const size_t begin = edge(other, -1), end = edge(other, 1);
        const size_t first = edge(one, -1), last = edge(one, 1);
        const float firsts = std::accumulate(phase.isFirst.data() + first, phase.isFirst.data() + last, 0.f);
        if (firsts * float(end - begin) * allowed > setting.mostPairs) continue;
        for (size_t i = first; i < last; i++) {
          if (!phase.isFirst[i]) continue;
          const Vector along = unit(phase.g(i));
          for (size_t j = begin; j < end; j++) {
            const float own = (along[0] * phase.x[j] + along[1] * phase.y[j] + along[2] * phase.z[j]) / phase.length[j];
            if (std::abs(own - cosine) > allowed || std::abs(own) > .999f) continue;
            const Rough start =
                improved(toSpecimen * frameOf(along, phase.g(j)), p, phase, setting, setting.sameRough / setting.gate);
            if (start.weight < square(setting.roughShare) * best) continue;
            const Rough rough = improved(start.matrix, p, phase, setting, 0);
            pairBest = std::max(pairBest, rough.weight), best = std::max(best, rough.weight);
            if (rough.weight >= setting.roughShare * best) offer(lists[index], rough, phase, setting);
          }
        }
      }
      ample += pairBest > ampleWeight;
    }
  for (auto &list : lists)
    while (!list.empty() && list.back().weight < setting.roughShare * best) list.pop_back();
}

}  // namespace sk::orientation
