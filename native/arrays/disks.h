// The bodies of src/analyses/disks/kernels.ts.
#pragma once

#include "complex.h"
#include "summit.h"

FUNCTION i32 within(i32 index, u32 length) { return index < 0 ? 0 : index < i32(length) ? index : i32(length) - 1; }

// A tap is a step down and across, and then `width - 2` weights, of which one is used.
FUNCTION float responseOf(POINTER(const float) image, u32 rows, u32 cols, POINTER(const float) taps, u32 count,
                          u32 width, u32 filter, i32 row, i32 col) {
  float total = 0;
  for (u32 tap = 0; tap < count * width; tap += width)
    total += taps[tap + 2 + filter] *
             image[u32(within(row + i32(taps[tap]), rows)) * cols + u32(within(col + i32(taps[tap + 1]), cols))];
  return total;
}

KERNEL(fillMasked) {
  if (THREAD >= p.threads) return;
  const u32 first = THREAD / p.masked * p.stride, own = THREAD % p.masked;
  float value = 0;
  for (u32 i = 0; i < 4; i++) value += weights[4 * own + i] * frames[first + pixels[5 * own + 1 + i]];
  frames[first + pixels[5 * own]] = value;
}

KERNEL(binRoots) {
  if (THREAD >= p.threads) return;
  const u32 bins = p.binnedRows * p.binnedCols, own = THREAD % bins;
  const u32 first = THREAD / bins * p.stride + (own / p.binnedCols * p.cols + own % p.binnedCols) * p.bin;
  float sum = 0;
  for (u32 row = 0; row < p.bin; row++)
    for (u32 col = 0; col < p.bin; col++) sum += frames[first + row * p.cols + col];
  roots[THREAD] = 2 * squareRoot(atLeast((sum + float(p.bin * p.bin) * p.offset) / p.gain, 0) + kRootOffset);
}

KERNEL(scoreBins) {
  if (THREAD >= p.threads) return;
  const u32 own = THREAD % (p.rows * p.cols);
  scores[THREAD] =
      responseOf(roots + (THREAD - own), p.rows, p.cols, taps, p.tapCount, 3, 0, i32(own / p.cols), i32(own % p.cols));
}

KERNEL(markTops) {
  if (THREAD >= p.threads) return;
  const u32 bins = p.rows * p.cols, words = (bins + 31) / 32;
  u32 marks = 0;
  for (u32 bit = 0; bit < 32; bit++) {
    const u32 own = THREAD % words * 32 + bit, row = own / p.cols, col = own % p.cols;
    if (row == 0 || col == 0 || row + 1 >= p.rows || col + 1 >= p.cols) continue;
    const u32 at = THREAD / words * bins + own, above = at - p.cols, below = at + p.cols;
    const float score = scores[at];
    const float shoulders =
        atLeast(atLeast(scores[at - 1] + scores[at + 1], scores[above] + scores[below]),
                atLeast(scores[above - 1] + scores[below + 1], scores[above + 1] + scores[below - 1]));
    if (shoulders < 2 * p.mostShoulder * score && score > p.threshold && score > scores[above - 1] &&
        score > scores[above] && score > scores[above + 1] && score > scores[at - 1] && score >= scores[at + 1] &&
        score >= scores[below - 1] && score >= scores[below] && score >= scores[below + 1])
      marks |= 1u << bit;
  }
  tops[THREAD] = marks;
}

#define RESPONSE(filter, row, col) responseOf(frame, p.rows, p.cols, taps, p.tapCount, kFineTapValues, filter, row, col)

KERNEL(refineDisks) {
  if (THREAD >= p.threads) return;
  for (u32 i = 0; i < kFoundValues; i++) found[kFoundValues * THREAD + i] = -1;
  POINTER(const float) frame = frames + places[2 * THREAD] * p.stride;
  i32 row = i32(places[2 * THREAD + 1] / p.cols), col = i32(places[2 * THREAD + 1] % p.cols);
  for (u32 step = 0;; step++) {
    if (step > p.mostSteps || row != within(row, p.rows) || col != within(col, p.cols)) return;
    i32 bestRow = row, bestCol = col;
    float best = RESPONSE(0, row, col);
    for (i32 i = 0; i < 9; i++) {
      if (i == 4) continue;
      const float height = RESPONSE(0, row + i / 3 - 1, col + i % 3 - 1);
      if (!(height > best)) continue;
      best = height;
      bestRow = row + i / 3 - 1;
      bestCol = col + i % 3 - 1;
    }
    if (bestRow == row && bestCol == col) break;
    row = bestRow;
    col = bestCol;
  }
  if (usable[u32(row) * p.cols + u32(col)] == 0) return;
  Heights heights;
  for (i32 i = 0; i < 25; i++) heights.rows[i / 5].at[i % 5] = RESPONSE(0, row + i / 5 - 2, col + i % 5 - 2);
  const Summit summit = summitOf(heights);
  if (!summit.isFound) return;
  const float strength =
      summit.height / squareRoot(p.gain) / squareRoot(atLeast(RESPONSE(1, row, col) + p.offset, kLeastLevel * p.gain));
  const Complex shade = Complex{RESPONSE(2, row, col), RESPONSE(3, row, col)} * (1 / summit.height);
  const float depth = squareRoot(squared(shade));
  if (!(strength > p.edgeThreshold && summit.curvature > p.leastCurvature * summit.height && depth < p.mostShade))
    return;
  found[kFoundValues * THREAD] = float(row) + (summit.down - p.shadePullPx * shade.re);
  found[kFoundValues * THREAD + 1] = float(col) + (summit.across - p.shadePullPx * shade.im);
  found[kFoundValues * THREAD + 2] = atLeast(RESPONSE(4, row, col), p.leastCounts * summit.height);
  found[kFoundValues * THREAD + 3] = squareRoot(squared(Complex{p.unitErrorPx / strength, kUnsurePull * p.shadePullPx * depth}));
}

#undef RESPONSE
