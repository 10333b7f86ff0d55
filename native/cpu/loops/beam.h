// Twins for src/core/smoothing.ts and src/instrument/beam.
#pragma once

#include <vector>

#include "values.h"

namespace sk::loops {

inline double roundLength(double u, double v, double down, double across) {
  const double square = (1 - u) * down * down + (1 + u) * across * across - 2 * v * down * across;
  return std::sqrt(square / std::sqrt(1 - u * u - v * v));
}

inline double valueAt(Doubles values, Index rows, Index cols, double row, double col) {
  if (!(row >= 0 && col >= 0 && row <= rows - 1 && col <= cols - 1) || rows < 2 || cols < 2) return NAN;
  const Index top = std::min(Index(row), rows - 2), left = std::min(Index(col), cols - 2), at = top * cols + left;
  const double upper = values[at] + (col - left) * (values[at + 1] - values[at]);
  const double lower = values[at + cols] + (col - left) * (values[at + cols + 1] - values[at + cols]);
  return upper + (row - top) * (lower - upper);
}

inline void filterInto(Doubles result, Doubles image, Index cols, Doubles downTaps, Doubles acrossTaps) {
  require(cols > 0 && image.length % cols == 0 && result.length == image.length, "an image is not of its shape");
  const Index rows = image.length / cols, reach = acrossTaps.length / 2;
  const auto addWeighted = [cols](double *to, const double *from, double weight) {
#pragma omp simd
    for (Index i = 0; i < cols; i++) to[i] += weight * from[i];
  };
  // A fresh page that is read before it is written is mapped twice.
  std::fill_n(result.data, result.length, 0);
  std::vector<double> line;
  for (Index row = 0; row < rows; row++) {
    line.assign(size_t(cols + 2 * reach), 0);
    for (Index tap = 0; tap < downTaps.length; tap++)
      addWeighted(&line[reach], &image[std::clamp<Index>(row + tap - downTaps.length / 2, 0, rows - 1) * cols],
                  downTaps[tap]);
    for (Index i = 0; i < reach; i++) line[i] = line[reach], line[reach + cols + i] = line[reach + cols - 1];
    for (Index tap = 0; tap < acrossTaps.length; tap++) addWeighted(&result[row * cols], &line[tap], acrossTaps[tap]);
  }
}

inline double takeGradient(Floats downs, Floats acrosses, Doubles slopes, Doubles values, Index cols) {
  double steepest = 0;
  for (Index first = cols; cols > 0 && first + cols < values.length; first += cols) {
    for (Index at = first + 1; at < first + cols - 1; at++) {
      const double falling = values[at + cols + 1] - values[at - cols - 1];
      const double rising = values[at + cols - 1] - values[at - cols + 1];
      const double down = (3 * (falling + rising) + 10 * (values[at + cols] - values[at - cols])) / 32;
      const double across = (3 * (falling - rising) + 10 * (values[at + 1] - values[at - 1])) / 32;
      downs[at] = float(down);
      acrosses[at] = float(across);
      slopes[at] = std::sqrt(down * down + across * across);
      if (slopes[at] > steepest) steepest = slopes[at];
    }
  }
  return steepest;
}

inline Index listRidges(Doubles ridges, Floats downs, Floats acrosses, Doubles slopes, Doubles values, Index cols,
                        double least, double leastShare) {
  require(cols > 0, "a pattern has no columns");
  Index count = 0;
  for (Index at = 0, rows = values.length / cols; at < values.length; at++) {
    const double slope = slopes[at];
    if (!(slope > least && slope > leastShare * values[at])) continue;
    const double row = double(at / cols), col = double(at % cols), down = downs[at] / slope,
                 across = acrosses[at] / slope;
    const double ahead = valueAt(slopes, rows, cols, row + down, col + across);
    const double behind = valueAt(slopes, rows, cols, row - down, col - across);
    if (!(slope >= ahead && slope > behind)) continue;
    ridges[count++] = double(at);
    ridges[count++] = (ahead - behind) / (2 * (2 * slope - ahead - behind));
  }
  return count;
}

inline Index listCentres(Doubles peaks, Doubles edges, Index rows, Index cols, double radiusPx, double u, double v,
                         double least) {
  require(rows > 0 && cols > 0, "a pattern is empty");
  struct Tally {
    double votes, cosTwice, sinTwice, down, across, row, col, weight;
  };
  const double cellPx = std::max(1., 0.1 * radiusPx);
  const Index width = Index(std::ceil(cols / cellPx)) + 3;
  std::vector<int32_t> slots(size_t((Index(std::ceil(rows / cellPx)) + 3) * width));
  std::vector<Index> cells;
  std::vector<Tally> tallies(1);
  for (Index at = 0; at < edges.length; at += 5) {
    const double down = edges[at + 2], across = edges[at + 3];
    const double toDown = (1 + u) * down + v * across, toAcross = v * down + (1 - u) * across;
    const double along = radiusPx / std::sqrt(std::sqrt(1 - u * u - v * v) * (toDown * down + toAcross * across));
    const double row = edges[at] + along * toDown, col = edges[at + 1] + along * toAcross;
    if (!(row >= 0 && col >= 0 && row <= rows - 1 && col <= cols - 1)) continue;
    const Index cell = Index(row / cellPx + 1.5) * width + Index(col / cellPx + 1.5);
    if (!slots[cell]) cells.push_back(cell), tallies.emplace_back(), slots[cell] = int32_t(cells.size());
    Tally &tally = tallies[slots[cell]];
    tally.votes++, tally.cosTwice += down * down - across * across, tally.sinTwice += 2 * down * across;
    tally.down += down, tally.across += across, tally.row += row, tally.col += col,
        tally.weight += std::sqrt(edges[at + 4]);
  }
  Index count = 0;
  for (const Index cell : cells) {
    const auto around = [&](double Tally::*field) {
      double total = 0;
      for (Index at = cell - width; at <= cell + width; at += width)
        total += tallies[slots[at - 1]].*field + tallies[slots[at]].*field + tallies[slots[at + 1]].*field;
      return total;
    };
    const auto lengthOf = [&](auto one, auto other) {
      return std::sqrt(around(one) * around(one) + around(other) * around(other));
    };
    const double votes = around(&Tally::votes);
    if (votes < least) continue;
    const double curved = votes - lengthOf(&Tally::cosTwice, &Tally::sinTwice);
    if (curved < least) continue;
    peaks[count++] = around(&Tally::row) / votes;
    peaks[count++] = around(&Tally::col) / votes;
    peaks[count++] = (curved - lengthOf(&Tally::down, &Tally::across)) / std::max(votes, 2 * M_PI * radiusPx);
    peaks[count++] = around(&Tally::weight) * curved / votes;
  }
  return count;
}

inline void coverDisk(Flags covered, Index rows, Index cols, double u, double v, double atRow, double atCol,
                      double radiusPx) {
  const double reach = radiusPx * std::sqrt(1 + 2 * std::sqrt(u * u + v * v));
  for (double row = std::max(0., std::ceil(atRow - reach)); row <= rows - 1 && row <= atRow + reach; row++)
    for (double col = std::max(0., std::ceil(atCol - reach)); col <= cols - 1 && col <= atCol + reach; col++)
      if (roundLength(u, v, row - atRow, col - atCol) <= radiusPx) covered[Index(row * cols + col)] = 1;
}

inline Index listFreeCells(Doubles cells, Doubles values, Flags covered, Index rows, Index cols, Index sidePx) {
  require(sidePx > 0, "a cell is too small");
  Index at = 0;
  for (Index top = 0; top < rows; top += sidePx) {
    for (Index left = 0; left < cols; left += sidePx) {
      double count = 0, total = 0, down = 0, across = 0, least = INFINITY;
      for (Index row = top; row < std::min(rows, top + sidePx); row++) {
        for (Index col = left; col < std::min(cols, left + sidePx); col++) {
          if (covered[row * cols + col]) continue;
          count++, total += values[row * cols + col], down += row, across += col;
          least = std::min(least, values[row * cols + col]);
        }
      }
      if (2 * count < sidePx * sidePx) continue;
      for (const double value : {down / count, across / count, total / count, least}) cells[at++] = value;
    }
  }
  return at;
}

inline double missRings(Doubles misses, Doubles samples, double row, double col, double u, double v, double ringPx,
                        Index rings) {
  std::vector<double> sums(size_t(2 * (std::max<Index>(0, rings) + 2)));
  const Doubles totals{sums.data(), Index(sums.size() / 2)}, weights{sums.data() + totals.length, totals.length};
  for (Index i = 0; i < misses.length; i++) {
    misses[i] = std::min<double>(rings, roundLength(u, v, samples[3 * i] - row, samples[3 * i + 1] - col) / ringPx);
    const Index ring = Index(misses[i]);
    const double part = misses[i] - ring;
    totals[ring] += (1 - part) * samples[3 * i + 2];
    weights[ring] += 1 - part;
    totals[ring + 1] += part * samples[3 * i + 2];
    weights[ring + 1] += part;
  }
  for (Index ring = 0; ring < totals.length; ring++) totals[ring] /= weights[ring] != 0 ? weights[ring] : 1;
  double total = 0;
  for (Index i = 0; i < misses.length; i++) {
    const Index ring = Index(misses[i]);
    total += misses[i] =
        std::abs(samples[3 * i + 2] - totals[ring] - (misses[i] - ring) * (totals[ring + 1] - totals[ring]));
  }
  return total;
}

inline void addRay(Doubles levels, Doubles values, Index rows, Index cols, double row, double col, double down,
                   double across, double rays) {
  for (Index step = 0; step < levels.length; step++)
    levels[step] += valueAt(values, rows, cols, row + step * down, col + step * across) / rays;
}

inline void slopesOfSquares(Doubles slopes, Doubles sums, Index rows, Index cols, double cellPx) {
  const auto sumAt = [&](double row, double col) { return valueAt(sums, rows + 1, cols + 1, row, col); };
  const auto levelAt = [&](double row, double col) {
    const double top = row + 0.5 - cellPx / 2, left = col + 0.5 - cellPx / 2, bottom = top + cellPx,
                 right = left + cellPx;
    return sumAt(bottom, right) - sumAt(bottom, left) - (sumAt(top, right) - sumAt(top, left));
  };
  require(cellPx >= 1, "a cell is too small");
  Index at = 0;
  for (double row = cellPx; row < rows - cellPx; row += cellPx / 2) {
    for (double col = cellPx; col < cols - cellPx; col += cellPx / 2, at += 4) {
      slopes[at] = row / cellPx;
      slopes[at + 1] = col / cellPx;
      slopes[at + 2] = levelAt(row + 1, col) - levelAt(row - 1, col);
      slopes[at + 3] = levelAt(row, col + 1) - levelAt(row, col - 1);
    }
  }
}

inline void voteAlongSlopes(Doubles votes, Doubles slopes, Doubles sizes, double least, Index height, Index width,
                            Index nearest) {
  for (Index i = 0; i < sizes.length; i++) {
    if (!(sizes[i] > least)) continue;
    const double down = slopes[4 * i + 2] / sizes[i], along = slopes[4 * i + 3] / sizes[i];
    for (Index step = -std::max(height, width) + 1; step < std::max(height, width); step++) {
      const double row = slopes[4 * i] + step * down + 0.5, col = slopes[4 * i + 1] + step * along + 0.5;
      if (std::abs(step) >= nearest && row >= 0 && col >= 0 && row < height && col < width)
        votes[Index(row) * width + Index(col)]++;
    }
  }
}

inline void numberRings(Places ringOf, Index cols, double row, double col, double u, double v) {
  for (Index down = 0, at = 0; cols > 0 && at < ringOf.length; down++)
    for (Index across = 0; across < cols; across++) {
      const double ring = roundLength(u, v, down - row, across - col) + 0.5;
      ringOf[at++] = ring < 0x1p31 ? int32_t(ring) : 0;
    }
}

inline void sortIntoRings(Doubles sorted, Places ends, Places ringOf, Flags onDisks, Doubles levels) {
  for (Index at = 0; at < levels.length; at++) ends[ringOf[at] + 1] += !onDisks[at];
  for (Index ring = 1; ring < ends.length; ring++) ends[ring] += ends[ring - 1];
  for (Index at = 0; at < levels.length; at++)
    if (!onDisks[at]) sorted[ends[ringOf[at]]++] = levels[at];
}

}  // namespace sk::loops
