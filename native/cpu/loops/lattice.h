// Twins for src/analyses/disks and src/analyses/strain.
#pragma once

#include <vector>

#include "beam.h"

namespace sk::loops {

inline double squared(double value) { return value * value; }

inline void respondOver(Doubles out, Doubles values, Places steps, Doubles weights, Index to, Index outStride,
                        Index from, Index stride, Index rows, Index cols) {
  if (rows <= 0 || cols <= 0) return;
  require(outStride >= cols && stride >= cols, "a rectangle is wider than its image");
  // Its last pixel is looked up only so that it is checked.
  double *const totals = (out[to + (rows - 1) * outStride + cols - 1], &out[to]);
  for (Index row = 0; row < rows; row++) std::fill_n(totals + row * outStride, cols, 0);
  for (Index tap = 0; tap < steps.length; tap++) {
    const Index first = from + steps[tap];
    const double *const under = (values[first + (rows - 1) * stride + cols - 1], &values[first]), weight = weights[tap];
    for (Index row = 0; row < rows; row++)
      for (Index col = 0; col < cols; col++) totals[row * outStride + col] += weight * under[row * stride + col];
  }
}

inline void sumBins(Doubles sums, Doubles frame, Index rows, Index cols, Index bin) {
  require(bin > 0, "a bin is too small");
  for (Index row = 0; row < rows - rows % bin; row++)
    for (Index col = 0, pixel = row * cols, first = row / bin * (cols / bin); col < cols / bin; col++)
      for (Index i = 0; i < bin; i++) sums[first + col] += frame[pixel++];
}

inline void addOverRuns(Doubles hidden, Flags masked, Doubles running, Index cols, Index reach) {
  require(cols > 0, "a mask has no columns");
  const Index rows = masked.length / cols, side = 2 * reach + 1;
  for (Index row = 0; row < rows; row++) {
    for (Index start = 0, end = 0; start < cols; start = ++end) {
      while (end < cols && masked[row * cols + end]) end++;
      for (Index r = std::max<Index>(0, row - reach); end > start && r <= std::min(rows - 1, row + reach); r++) {
        const Index line = (row - r + reach) * (side + 1);
        for (Index c = std::max<Index>(0, start - reach); c < std::min(cols, end + reach); c++)
          hidden[r * cols + c] +=
              running[line + std::min(side, end - c + reach)] - running[line + std::max<Index>(0, start - c + reach)];
      }
    }
  }
}

inline void cutAbout(Doubles cut, Doubles pattern, Index rows, Index cols, double row, double col, Index reach) {
  require(rows > 0 && cols > 0, "a pattern is empty");
  for (Index down = -reach, at = 0; down <= reach; down++)
    for (Index across = -reach; across <= reach; across++)
      cut[at++] =
          valueAt(pattern, rows, cols, std::clamp(row + down, 0., rows - 1.), std::clamp(col + across, 0., cols - 1.));
}

inline void splitFound(Floats values, Floats errors, Floats found) {
  for (Index peak = 0; peak < errors.length; peak++) {
    for (Index i = 0; i < 3; i++) values[3 * peak + i] = found[4 * peak + i];
    errors[peak] = found[4 * peak + 3];
  }
}

inline Index placeOrigins(Floats rows, Floats cols, Floats values, Floats errorsPx, Doubles offsets, double reachPx) {
  // src/analyses/disks/origins.ts explains these.
  constexpr double kSurePx = 0.35, kVaguePx = 1, kMostPaired = 48;
  Index seen = 0;
  for (Index position = 0; position < rows.length; position++) {
    const double guessRow = rows[position], guessCol = cols[position];
    const Index first = Index(offsets[position]), end = Index(offsets[position + 1]);
    double least = squared(reachPx), errorPx = kVaguePx;
    for (Index peak = first; peak < end; peak++) {
      const double square = squared(values[3 * peak] - guessRow) + squared(values[3 * peak + 1] - guessCol);
      if (square >= least) continue;
      least = square, errorPx = std::min<double>(errorsPx[peak], kVaguePx);
      rows[position] = values[3 * peak], cols[position] = values[3 * peak + 1];
    }
    seen += least < squared(reachPx);
    if (errorPx < kSurePx) continue;
    double row = 0, col = 0, total = 0;
    for (Index one = first, pairs = 0; one < end && pairs < kMostPaired; one++) {
      const double wantedRow = 2 * guessRow - values[3 * one], wantedCol = 2 * guessCol - values[3 * one + 1];
      for (Index other = end - 1; other > one && values[3 * other] > wantedRow - 4 * reachPx; other--) {
        const double down = (values[3 * other] - wantedRow) / 2, across = (values[3 * other + 1] - wantedCol) / 2;
        if (down * down + across * across > squared(reachPx / 2)) continue;
        const double weight = 1 / (squared(errorsPx[one]) + squared(errorsPx[other]) + 0.005);
        row += weight * down, col += weight * across, total += weight, pairs++;
      }
    }
    if (0.5 / std::sqrt(total) < errorPx)
      rows[position] = float(guessRow + row / total), cols[position] = float(guessCol + col / total);
  }
  return seen;
}

inline void addToMap(Doubles map, Floats values, Doubles offsets, Floats originRows, Floats originCols, Index rows,
                     Index cols, double centreRow, double centreCol) {
  // A fresh page that is read before it is written is mapped twice.
  std::fill_n(map.data, map.length, 0);
  for (Index position = 0; position < originRows.length; position++) {
    const double down = centreRow - originRows[position], across = centreCol - originCols[position];
    for (Index peak = Index(offsets[position]); peak < offsets[position + 1]; peak++) {
      const double row = values[3 * peak] + down, col = values[3 * peak + 1] + across;
      if (!(row >= 0 && col >= 0 && row < rows - 1 && col < cols - 1)) continue;
      const Index at = Index(row) * cols + Index(col);
      const double lower = row - Index(row), right = col - Index(col);
      map[at] += (1 - lower) * (1 - right);
      map[at + 1] += (1 - lower) * right;
      map[at + cols] += lower * (1 - right);
      map[at + cols + 1] += lower * right;
    }
  }
}

namespace fit {

// src/analyses/strain/fit.ts explains these.
constexpr double kSlacks[] = {0.04, 0.01, 0.002, 0, 0};
constexpr double kFirstOrders = 3, kReach = 0.35, kOnLattice = 0.12, kOutlierSigmas = 4, kFaintPx = 0.25,
                 kVaguePx = 0.5, kForgiven = 20, kForgivenShare = 0.84, kGuessPx = 30, kBendOrders = 12;
constexpr Index kValues = 14;

// Exact under 2^51. Without SSE4, std::floor is a call.
inline double floorOf(double value) {
  const double nearest = (value + 0x1.8p52) - 0x1.8p52;
  return nearest - (nearest > value ? 1. : 0.);
}

// Of each disk of a pattern. A round is several short loops over these, whose steps do not wait for one another.
struct Disks {
  std::vector<double> rows, cols, noises, radii, hs, ks, downs, acrosses, misses, variances, weights;
};

inline bool hangsOnOne(const double *hs, const double *ks, size_t count) {
  for (size_t skipped = 0; skipped < 3 && count >= 3; skipped++) {
    const size_t a = (skipped + 1) % 3, b = (skipped + 2) % 3;
    int off = 0;
    for (size_t i = 0; i < count && off < 2; i++)
      if ((hs[b] - hs[a]) * (ks[i] - ks[a]) != (ks[b] - ks[a]) * (hs[i] - hs[a]))
        off += hs[i] == 0 && ks[i] == 0 ? 2 : 1;
    if (off < 2 && (hs[a] != hs[b] || ks[a] != ks[b])) return true;
  }
  return count < 3;
}

// `fit` comes with the pattern's origin and the range of its disks, and is changed only if it is of the lattice.
inline void fitPattern(Doubles fit, Floats values, Floats errorsPx, Floats bendsPx, Doubles lattice, Disks &own) {
  double originRow = fit[0], originCol = fit[1];
  double firstRow = lattice[0], secondRow = lattice[1], firstCol = lattice[2], secondCol = lattice[3];
  const double scatter = squared(lattice[4]), leastDisks = lattice[5], leastShare = lattice[6], shortest = lattice[7];
  const Index first = Index(fit[2]), end = Index(fit[3]);
  if (end - first < leastDisks) return;
  const double cell = std::abs(firstRow * secondCol - secondRow * firstCol);
  const double firstRadius = std::max(kFirstOrders * shortest, 1.5 * cell / shortest),
               reach = squared(kReach * shortest);
  const size_t count = size_t(std::clamp<Index>(end - first, 0, errorsPx.length));
  auto &[rowList, colList, noiseList, radiusList, hList, kList, downList, acrossList, missList, varianceList,
         weightList] = own;
  const auto sized = [count](std::vector<double> &list) { return list.resize(count), list.data(); };
  double *const rows = sized(rowList), *const cols = sized(colList), *const noises = sized(noiseList);
  double *const radii = sized(radiusList), *const hs = sized(hList), *const ks = sized(kList);
  double *const downs = sized(downList), *const acrosses = sized(acrossList), *const misses = sized(missList);
  double *const variances = sized(varianceList), *const weights = sized(weightList);
  for (size_t i = 0; i < count; i++) {
    const Index peak = first + Index(i);
    rows[i] = values[3 * peak], cols[i] = values[3 * peak + 1], noises[i] = squared(errorsPx[peak]);
  }
  for (size_t round = 0;; round++) {
    const bool isLast = round + 1 == std::size(kSlacks);
    const double slack = squared(kSlacks[round]), perVague = slack > 0 ? 1 / squared(kVaguePx) : 0;
    const double perArea = 1 / (firstRow * secondCol - secondRow * firstCol), guess = 1 / squared(kGuessPx);
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
      const double row = rows[i] - originRow, col = cols[i] - originCol;
      radii[i] = row * row + col * col;
      const double h = hs[i] = floorOf((secondCol * row - secondRow * col) * perArea + 0.5);
      const double k = ks[i] = floorOf((firstRow * col - firstCol * row) * perArea + 0.5);
      downs[i] = row - h * firstRow - k * secondRow, acrosses[i] = col - h * firstCol - k * secondCol;
    }
    for (size_t i = 0; bendsPx.length > 0 && i < count; i++) {
      if (!(std::abs(hs[i]) <= kBendOrders && std::abs(ks[i]) <= kBendOrders)) continue;
      const Index bend = Index(2 * ((hs[i] + kBendOrders) * (2 * kBendOrders + 1) + ks[i] + kBendOrders));
      downs[i] -= bendsPx[bend], acrosses[i] -= bendsPx[bend + 1];
    }
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
      misses[i] = downs[i] * downs[i] + acrosses[i] * acrosses[i];
      variances[i] = noises[i] + scatter + slack * (radii[i] + shortest * shortest);
      const double forgiving = variances[i] + misses[i] * (1 / kForgiven);
      weights[i] =
          (isLast ? 1 : variances[i]) / (isLast ? forgiving : forgiving * forgiving * (1 + noises[i] * perVague));
    }
    double w = guess, wh = 0, wk = 0, whh = guess, whk = 0, wkk = guess, down = 0, downH = 0, downK = 0, across = 0,
           acrossH = 0, acrossK = 0, misfit = 0, disks = 0, onLattice = 0, all = 0;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
      const double h = hs[i], k = ks[i], missDown = downs[i], missAcross = acrosses[i], weight = weights[i];
      if (isLast) {
        const double sureness = h == 0 && k == 0 ? 0 : 1 / (1 + noises[i] / (kFaintPx * kFaintPx));
        all += sureness;
        if (std::sqrt(misses[i]) > std::min(kOnLattice * shortest, kOutlierSigmas * std::sqrt(variances[i]) + 0.2))
          continue;
        onLattice += sureness;
        hs[kept] = h, ks[kept++] = k;
        disks += sureness > 0;
        misfit += weight * misses[i];
      } else if (misses[i] > reach || (round == 0 && radii[i] > firstRadius * firstRadius)) continue;
      w += weight, wh += weight * h, wk += weight * k;
      whh += weight * h * h, whk += weight * h * k, wkk += weight * k * k;
      down += weight * missDown, downH += weight * missDown * h, downK += weight * missDown * k;
      across += weight * missAcross, acrossH += weight * missAcross * h, acrossK += weight * missAcross * k;
    }
    const double meanH = wh / w, meanK = wk / w, ofH = whh - wh * meanH, ofBoth = whk - wh * meanK,
                 ofK = wkk - wk * meanK;
    const double per = 1 / (ofH * ofK - ofBoth * ofBoth), hh = ofK * per, hk = -ofBoth * per, kk = ofH * per;
    if (isLast) {
      const double share = onLattice / all;
      const bool liesOnALine = std::sqrt(hh + kk) > kOnLattice * std::min(shortest, kGuessPx);
      if (disks < leastDisks || !(share >= leastShare) || liesOnALine || hangsOnOne(hs, ks, kept)) return;
      const double scale = (misfit + 4) / (std::max(0., 2 * disks - 5) + 4), grown = scale / kForgivenShare;
      const double found[kValues] = {originRow,
                                     originCol,
                                     firstRow,
                                     secondRow,
                                     firstCol,
                                     secondCol,
                                     grown * hh,
                                     grown * hk,
                                     grown * hk,
                                     grown * kk,
                                     std::sqrt(misfit / w),
                                     scale,
                                     disks,
                                     share};
      return void(std::copy_n(found, kValues, fit.data));
    }
    const double firstDown = hh * (downH - down * meanH) + hk * (downK - down * meanK);
    const double secondDown = hk * (downH - down * meanH) + kk * (downK - down * meanK);
    const double firstAcross = hh * (acrossH - across * meanH) + hk * (acrossK - across * meanK);
    const double secondAcross = hk * (acrossH - across * meanH) + kk * (acrossK - across * meanK);
    firstRow += firstDown, secondRow += secondDown, firstCol += firstAcross, secondCol += secondAcross;
    originRow += down / w - firstDown * meanH - secondDown * meanK;
    originCol += across / w - firstAcross * meanH - secondAcross * meanK;
  }
}

}  // namespace fit

inline void fitPatterns(Doubles fits, Floats values, Floats errorsPx, Floats bendsPx, Doubles lattice) {
  fit::Disks disks;
  for (Index at = 0; at + fit::kValues <= fits.length; at += fit::kValues)
    fit::fitPattern({fits.data + at, fit::kValues}, values, errorsPx, bendsPx, lattice, disks);
}

}  // namespace sk::loops
