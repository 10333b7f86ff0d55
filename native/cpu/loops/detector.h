// Twins of the loops that find the bright-field disk and the bad pixels.
#pragma once

#include "values.h"

namespace sk::loops {

inline Index listUnsound(Places pixels, Doubles pattern, Flags marked) {
  Index count = 0;
  for (Index pixel = 0; pixel < pattern.length; pixel++)
    if (marked[pixel] || !std::isfinite(pattern[pixel])) pixels[count++] = int32_t(pixel);
  return count;
}

inline Index listUncleared(Places pixels, Doubles pattern, Index cols, double floor) {
  Index count = 0;
  for (Index pixel = 0; pixel < pattern.length; pixel++) {
    const double limit = (pattern[pixel] - floor) / 3;
    if (limit <= 0) continue;
    const bool inside = pixel >= cols && pixel < pattern.length - cols;
    const bool cleared = inside && pattern[pixel - 1] >= limit && pattern[pixel + 1] >= limit &&
                         pattern[pixel - cols] >= limit && pattern[pixel + cols] >= limit;
    if (!cleared) pixels[count++] = int32_t(pixel);
  }
  return count;
}

inline void sumLines(Doubles ofRows, Doubles ofCols, Doubles pattern) {
  for (Index row = 0, at = 0; row < ofRows.length; row++) {
    for (Index col = 0; col < ofCols.length; col++, at++) {
      ofRows[row] += pattern[at];
      ofCols[col] += pattern[at];
    }
  }
}

inline void findExtremes(Doubles extremes, Doubles values) {
  double least = values[0], greatest = values[0];
  for (Index i = 1; i < values.length; i++) {
    if (values[i] < least) least = values[i];
    if (values[i] > greatest) greatest = values[i];
  }
  extremes[0] = least;
  extremes[1] = greatest;
}

inline void countLevels(Doubles counts, Doubles pattern, double least, double scale) {
  for (Index i = 0; i < pattern.length; i++) {
    const double bin = (pattern[i] - least) * scale;
    if (bin >= 0 && bin < counts.length) counts[Index(bin)]++;
  }
}

inline Index floodPatches(Places queue, Flags seen, Doubles pattern, Index cols, double level) {
  Index bestStart = 0, bestEnd = 0, end = 0;
  double bestWeight = 0;
  const auto visit = [&](Index pixel) {
    if (seen[pixel] || !(pattern[pixel] > level)) return;
    seen[pixel] = 1;
    queue[end++] = int32_t(pixel);
  };
  require(cols > 0, "a pattern has no columns");
  for (Index seed = 0; seed < pattern.length; seed++) {
    const Index start = end;
    double weight = 0;
    visit(seed);
    for (Index next = start; next < end; next++) {
      const Index pixel = queue[next];
      weight += pattern[pixel] - level;
      if (pixel >= cols) visit(pixel - cols);
      if (pixel + cols < pattern.length) visit(pixel + cols);
      if (pixel % cols > 0) visit(pixel - 1);
      if (pixel % cols < cols - 1) visit(pixel + 1);
    }
    if (weight > bestWeight) bestStart = start, bestEnd = end, bestWeight = weight;
  }
  for (Index at = bestStart; at < bestEnd; at++) queue[at - bestStart] = queue[at];
  return bestEnd - bestStart;
}

inline Index keepBorder(Places patch, Doubles pattern, Index cols, double level) {
  const auto isDark = [&](Index pixel) { return pixel >= 0 && pixel < pattern.length && pattern[pixel] <= level; };
  Index count = 0;
  for (Index i = 0; i < patch.length; i++) {
    const int32_t pixel = patch[i];
    if (isDark(pixel - cols) || isDark(pixel + cols) || isDark(pixel - 1) || isDark(pixel + 1)) patch[count++] = pixel;
  }
  return count;
}

inline void markRing(Flags mask, Index cols, double centreRow, double centreCol, double above, double upTo) {
  require(cols > 0, "a mask has no columns");
  for (Index row = 0, at = 0; at < mask.length; row++) {
    for (Index col = 0; col < cols; col++, at++) {
      const double square = (row - centreRow) * (row - centreRow) + (col - centreCol) * (col - centreCol);
      mask[at] = square > above && square <= upTo;
    }
  }
}

}  // namespace sk::loops
