// Twins of the loops that look for bad pixels and bad frames.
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

inline Index findBright(Doubles frame, Doubles usual, Index from, double least, double contrast) {
  Index at = from;
  while (at < frame.length && !(frame[at] - least > 0 && frame[at] - least > contrast * usual[at])) at++;
  return at;
}

inline void sumCells(Doubles cells, Doubles pattern, Index cols, Index sidePx) {
  require(cols > 0 && sidePx > 0, "a pattern has no columns");
  for (Index row = 0, at = 0; at < pattern.length; row++) {
    const Index first = row / sidePx * ((cols + sidePx - 1) / sidePx);
    for (Index col = 0, cell = first; col < cols; cell++) {
      double total = cells[cell];
      for (const Index end = std::min(cols, col + sidePx); col < end; col++, at++)
        total += std::isnan(pattern[at]) ? 0 : pattern[at];
      cells[cell] = total;
    }
  }
}

inline void listDepartures(Doubles out, Places places, Doubles sums, Doubles totals, Index isShare, Index cols) {
  require(cols > 0, "a scan has no columns");
  const auto image = [&](Index at) { return !isShare ? sums[at] : totals[at] > 0 ? sums[at] / totals[at] : 0; };
  for (Index i = 0; i < places.length; i++) {
    const Index at = places[i], col = at % cols;
    const Index up = sums.length == cols ? 0 : at < cols ? cols : -cols, down = at >= sums.length - cols ? up : cols;
    const Index left = cols == 1 ? up : col == 0 ? 1 : -1, right = cols == 1 ? down : col == cols - 1 ? -1 : 1;
    const double a = image(at + left), b = image(at + right), c = image(at + (up ? up : left)),
                 d = image(at + (down ? down : right));
    out[i] = image(at) - (a + b + c + d - std::min({a, b, c, d}) - std::max({a, b, c, d})) / 2;
  }
}

inline Index listJumps(Places jumps, Doubles totals, Doubles a, Doubles b, Doubles c, double most, double mostA,
                       double mostB, double mostC) {
  Index count = 0;
  for (Index at = 1; at < totals.length; at++) {
    const double own = totals[at], last = totals[at - 1], d = own - last;
    const auto jumpsIn = [&](Doubles sums, double limit) {
      const double change = (sums[at] * last - sums[at - 1] * own) / (own * last);
      return change * change > limit;
    };
    if (d * d > most || jumpsIn(a, mostA) || jumpsIn(b, mostB) || jumpsIn(c, mostC)) jumps[count++] = int32_t(at);
  }
  return count;
}

}  // namespace sk::loops
