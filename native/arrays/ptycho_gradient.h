// The bodies of src/analyses/ptycho/gradient/kernels.ts and loss-kernels.ts.
#pragma once

#include "complex.h"
#include "waves.h"

union Word {
  u32 bits;
  float real;
};

// Of a positive number: its exponent, and the series of 2 artanh for the rest, which lies between 0.71 and 1.41.
FUNCTION float logarithm(float value) {
  Word word;
  word.real = value;
  const i32 exponent = i32(word.bits - 0x3f3504f3u) >> 23;
  word.bits -= u32(exponent) << 23;
  const float t = (word.real - 1) / (word.real + 1), s = t * t;
  return float(exponent) * .69314718f + t * (2 + s * (2.f / 3 + s * (2.f / 5 + s * (2.f / 7))));
}

KERNEL(descanWaves) {
  if (THREAD >= p.threads) return;
  const Complex descan = descans[THREAD / (p.modes * p.side * p.side)];
  const float down = float(THREAD / p.side % p.side) / float(p.side) - .5f;
  const float across = float(THREAD % p.side) / float(p.side) - .5f;
  waves[THREAD] = waves[THREAD] * turn(p.sign * (descan.re * down + descan.im * across));
}

KERNEL(compareCounts) {
  if (THREAD >= p.threads) return;
  const u32 pixels = p.side * p.side, pattern = THREAD / pixels;
  const u32 row = (THREAD / p.side + p.originRow) % p.side / p.subpixels;
  const u32 col = (THREAD + p.originCol) % p.side / p.subpixels;
  const float gain = responses[THREAD % pixels].re, scale = 1 / float(pixels);
  losses[THREAD] = slopes[THREAD] = 0;
  if (!(gain > 0) || row >= p.rows || col >= p.cols) return;
  const u32 byte = (p.firstCount + (pattern * p.rows + row) * p.cols + col) * p.countBytes;
  Word word;
  word.bits = (counts[byte / 4] >> (byte % 4 * 8)) & (0xffffffffu >> (32 - 8 * p.countBytes));
  if (p.isFloat && (word.bits & 0x7fffffffu) >= 0x7f800000u) return;

  const float least = (p.poisson ? kPoissonFloor : kAmplitudeFloor) + p.readFloor;
  const float count = p.isFloat ? word.real : float(word.bits);
  const float electrons = (count - responses[THREAD % pixels].im) * scales[pattern].re * gain;
  float measured = atLeast(electrons + least, p.poisson ? kLeastFloors * least : kAmplitudeFloor);
  float expected = scales[pattern].im * background[THREAD % pixels] + least;
  for (u32 part = 0; part < p.subpixels * p.subpixels; part++) {
    const u32 down = (row * p.subpixels + part / p.subpixels + p.side - p.originRow) % p.side;
    const u32 across = (col * p.subpixels + part % p.subpixels + p.side - p.originCol) % p.side;
    expected += atLeast(intensities[(pattern * p.side + down) * p.side + across], 0) * scale * scale;
  }
  if (count >= p.saturation) {
    const float spread = squareRoot(p.unsharedNoise * expected);
    const float past = measured - kWholeCount * p.unsharedNoise - expected + kTailShift * spread;
    const float rise = (past + squareRoot(past * past + kTailWidth * spread * spread)) / 2 - kTailDrop * spread;
    measured = atLeast(measured, expected + atLeast(rise, 0));
  }
  const float ratio = measured / expected, bounded = ratio < kMostRatio ? ratio : kMostRatio;
  const float slope = p.poisson ? (1 - bounded) / 2 : 1 - squareRoot(ratio);
  const float size = atLeast(bounded, -bounded);
  const float loss = p.poisson ? expected * slope + measured * logarithm(size) / 2 : expected * slope * slope;
  losses[THREAD] = loss / float(p.subpixels * p.subpixels);
  slopes[THREAD] = slope;
}

KERNEL(applySlopes) {
  if (THREAD >= p.threads) return;
  const u32 first = THREAD / p.pixels * p.modes * p.pixels + THREAD % p.pixels;
  const float factor = factors[THREAD] / float(p.pixels);
  for (u32 at = first; at < first + p.modes * p.pixels; at += p.pixels) waves[at] = waves[at] * factor;
  if (THREAD >= p.pixels) return;
  float sum = 0;
  for (u32 pattern = 0; pattern < p.threads / p.pixels; pattern++)
    sum += slopes[pattern * p.pixels + THREAD] * scales[pattern].im;
  backgroundGradient[THREAD] += sum;
}

KERNEL(toComplex) {
  if (THREAD < p.threads) values[THREAD] = Complex{reals[THREAD], 0};
}

KERNEL(realParts) {
  if (THREAD < p.threads) reals[THREAD] = values[THREAD].re;
}

KERNEL(gatherObject) {
  if (THREAD >= p.threads) return;
  const u32 row = p.boxTop + THREAD / p.boxCols, col = p.boxLeft + THREAD % p.boxCols;
  const u32 voxel = (p.slice * p.objectRows + row) * p.objectCols + col;
  const Complex back = conjugate(slices[voxel]);
  Complex sum = {0, 0};
  float light = 0;
  for (u32 pattern = 0; pattern < p.patterns; pattern++) {
    // Before a window these wrap round, and are past it.
    const u32 down = row - windows[2 * pattern], across = col - windows[2 * pattern + 1];
    if (down >= p.side || across >= p.side) continue;
    for (u32 mode = 0; mode < p.modes; mode++) {
      const u32 at = ((pattern * p.modes + mode) * p.side + down) * p.side + across;
      sum = sum + conjugate(exits[at]) * waves[at];
      light += squared(exits[at]);
      waves[at] = waves[at] * back;
    }
  }
  gradient[voxel] = gradient[voxel] + sum;
  illumination[voxel] += light;
}

KERNEL(gatherProbe) {
  if (THREAD >= p.threads) return;
  const u32 row = THREAD / p.side % p.side, col = THREAD % p.side;
  const bool within = (row + p.reach) % p.side <= 2 * p.reach && (col + p.reach) % p.side <= 2 * p.reach;
  const float scale = within ? 1 / float(p.side * p.side) : 0;
  Complex sum = {0, 0};
  for (u32 pattern = 0; pattern < p.patterns; pattern++) {
    const float turns = frequencyOf(row, p.side) * shifts[pattern].re + frequencyOf(col, p.side) * shifts[pattern].im;
    const Complex share = waves[pattern * p.threads + THREAD] * (turn(turns) * scale);
    waves[pattern * p.threads + THREAD] = share;
    sum = sum + share;
  }
  gradient[THREAD] = gradient[THREAD] + sum;
}

KERNEL(tallyColumns) {
  if (THREAD >= p.threads) return;
  const u32 pattern = THREAD / p.side, col = THREAD % p.side;
  float loss = 0, byRow = 0, byCol = 0;
  for (u32 row = 0; row < p.side; row++) {
    float byPhase = 0;
    for (u32 mode = 0; mode < p.modes; mode++) {
      const u32 value = (mode * p.side + row) * p.side + col;
      byPhase += (probe[value] * conjugate(waves[pattern * p.modes * p.side * p.side + value])).im;
    }
    loss += losses[(pattern * p.side + row) * p.side + col];
    byRow += byPhase * frequencyOf(row, p.side);
    byCol += byPhase * frequencyOf(col, p.side);
  }
  shares[3 * pattern * p.side + col] = loss;
  shares[(3 * pattern + 1) * p.side + col] = 12.5663706f * byRow;
  shares[(3 * pattern + 2) * p.side + col] = 12.5663706f * byCol;
}

KERNEL(sumSpans) {
  if (THREAD >= p.threads) return;
  float sum = 0;
  for (u32 i = 0; i < p.span; i++) sum += values[THREAD * p.span + i];
  sums[p.first + THREAD] = sum;
}
