// Fourier transforms by Stockham's method, along lines of `length` values that lie `stride` apart.
// In each step, transforms of length `done` become ones `radix` times as long.
#pragma once

#include "../arrays/complex.h"
#include "values.h"

// A GPU has no integer division. This is exact up to kHeldValues.
FUNCTION u32 quotient(u32 value, float perDivisor) { return u32((float(value) + .5f) * perDivisor); }

// Scatters what one step writes over the banks of a group's memory.
FUNCTION u32 banked(u32 index) { return index ^ (index >> 4 & 15); }

FUNCTION bool hasButterfly(u32 radix) { return radix <= 5 || radix == 8; }

FUNCTION u32 radixFor(u32 rest) {
  if (rest % 8 == 0 && rest % 32 != 16) return 8;
  if (rest % 2 == 0) return rest % 4 == 0 ? 4 : 2;
  if (rest % 3 == 0) return 3;
  for (u32 radix = 5; radix * radix <= rest; radix += 2)
    if (rest % radix == 0) return radix;
  return rest;
}

struct Butterfly {
  Complex at[8];
};

FUNCTION Complex timesMinusI(Complex z) { return Complex{z.im, -z.re}; }

FUNCTION Butterfly ofFour(Complex a, Complex b, Complex c, Complex d) {
  const Complex turned = timesMinusI(b - d);
  return Butterfly{{(a + c) + (b + d), (a - c) + turned, (a + c) - (b + d), (a - c) - turned}};
}

FUNCTION Butterfly transformed(Butterfly v, u32 radix) {
  if (radix == 8) {
    const Butterfly even = ofFour(v.at[0], v.at[2], v.at[4], v.at[6]);
    Butterfly odd = ofFour(v.at[1], v.at[3], v.at[5], v.at[7]);
    odd.at[1] = (odd.at[1] + timesMinusI(odd.at[1])) * .70710678f;
    odd.at[2] = timesMinusI(odd.at[2]);
    odd.at[3] = (timesMinusI(odd.at[3]) - odd.at[3]) * .70710678f;
    UNROLL for (u32 r = 0; r < 4; r++) {
      v.at[r] = even.at[r] + odd.at[r];
      v.at[r + 4] = even.at[r] - odd.at[r];
    }
    return v;
  }
  if (radix == 4) return ofFour(v.at[0], v.at[1], v.at[2], v.at[3]);
  if (radix == 2) return Butterfly{{v.at[0] + v.at[1], v.at[0] - v.at[1]}};
  if (radix == 3) {
    const Complex sum = v.at[1] + v.at[2], middle = v.at[0] - sum * .5f;
    const Complex side = timesMinusI(v.at[1] - v.at[2]) * .86602540f;
    return Butterfly{{v.at[0] + sum, middle + side, middle - side}};
  }
  if (radix == 1) return v;
  const float cos1 = .30901699f, cos2 = -.80901699f, sin1 = .95105652f, sin2 = .58778525f;
  const Complex outer = v.at[1] + v.at[4], inner = v.at[2] + v.at[3];
  const Complex outerSide = timesMinusI(v.at[1] - v.at[4]), innerSide = timesMinusI(v.at[2] - v.at[3]);
  const Complex near = v.at[0] + outer * cos1 + inner * cos2, far = v.at[0] + outer * cos2 + inner * cos1;
  const Complex nearSide = outerSide * sin1 + innerSide * sin2, farSide = outerSide * sin2 - innerSide * sin1;
  return Butterfly{{v.at[0] + outer + inner, near + nearSide, far + farSide, far - farSide, near - nearSide}};
}

// Every step for a few lines, to and fro between the halves of a group's own memory. The first step reads the array
// and the last writes it. Neighbouring threads touch neighbouring values, whichever way the lines lie.
KERNEL(fftLines) {
  SHARED Complex held[2 * kHeldValues];
  const u32 firstLine = THREAD / kGroup * p.linesPerGroup, lines = smaller(p.linesPerGroup, p.lines - firstLine);
  const bool contiguous = p.stride == 1;
  const u32 lineStep = contiguous ? p.length : 1, step = contiguous ? 1 : lines;
  for (u32 done = 1, rest = p.length, from = 0, isFirst = 1; rest > 1; from = kHeldValues - from, isFirst = 0) {
    u32 radix = radixFor(rest);
    // Without a butterfly each result reads many values, so a step of radix 1 fetches them first.
    if (isFirst && !hasButterfly(radix)) radix = 1;
    rest = quotient(rest, 1 / float(radix));
    const u32 gap = done * rest, perLine = hasButterfly(radix) ? gap : p.length, fastest = contiguous ? perLine : lines;
    const float perFastest = 1 / float(fastest), perDone = 1 / float(done);
    if (!isFirst) syncGroup();
    for (u32 i = THREAD % kGroup; i < lines * perLine; i += kGroup) {
      const u32 slow = quotient(i, perFastest), fast = i - slow * fastest;
      const u32 line = contiguous ? slow : fast, j = contiguous ? fast : slow, k = j - quotient(j, perDone) * done;
      const u32 whole = firstLine + line, inGroup = line * lineStep;
      u32 inArray = whole * p.length;
      if (!contiguous && (isFirst || rest == 1)) inArray = whole + whole / p.stride * p.stride * (p.length - 1);
      Butterfly v = {};
      u32 to = j, results = 1;
      if (hasButterfly(radix)) {
        UNROLL for (u32 r = 0; r < 8; r++) {
          if (r >= radix) break;
          if (isFirst) v.at[r] = conjugateIf(p.inverse, values[inArray + (j + r * gap) * p.stride]);
          else v.at[r] = held[from + banked(inGroup + (j + r * gap) * step)];
          if (!isFirst && r > 0) v.at[r] = v.at[r] * roots[r * k * rest];
        }
        v = transformed(v, radix);
        to = radix * (j - k) + k;
        results = radix;
      } else {
        const u32 block = quotient(j, 1 / float(done * radix)), advance = (j - block * done * radix) * rest;
        for (u32 r = 0, angle = 0; r < radix; r++) {
          v.at[0] = v.at[0] + held[from + banked(inGroup + (block * done + k + r * gap) * step)] * roots[angle];
          angle += angle + advance < p.length ? advance : advance - p.length;
        }
      }
      UNROLL for (u32 r = 0; r < 8; r++) {
        if (r >= results) break;
        if (rest == 1) values[inArray + (to + r * done) * p.stride] = conjugateIf(p.inverse, v.at[r]);
        else held[kHeldValues - from + banked(inGroup + (to + r * done) * step)] = v.at[r];
      }
    }
    done *= radix;
  }
}

// One step of lines that are too long for that, with a thread for each result.
KERNEL(fft) {
  if (THREAD >= p.values) return;
  const u32 at = THREAD / p.stride % p.length, span = p.done * p.radix, advance = at % span * (p.length / span);
  u32 from = THREAD - at * p.stride + (at / span * p.done + at % p.done) * p.stride;
  Complex sum = {0, 0};
  for (u32 r = 0, angle = 0; r < p.radix; r++, from += p.length / p.radix * p.stride) {
    sum = sum + before[from] * conjugateIf(p.inverse, roots[angle]);
    angle += angle + advance < p.length ? advance : advance - p.length;
  }
  after[THREAD] = sum;
}
