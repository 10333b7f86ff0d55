// Twins for src/core: arrays.ts, maths.ts and fft.ts.
#pragma once

#include "values.h"

namespace sk::loops {

inline void joinHalves(Doubles out, Words halves, Index isSigned) {
  for (Index i = 0; i < out.length; i++)
    out[i] = (isSigned ? double(int32_t(halves[2 * i + 1])) : halves[2 * i + 1]) * 0x1p32 + halves[2 * i];
}

inline void splitIntoHalves(Values<uint64_t> out, Doubles values) {
  for (Index i = 0; i < values.length; i++) {
    const double value = values[i];
    out[i] = value >= 0 && value < 0x1p64 ? uint64_t(value) : value >= -0x1p63 && value < 0 ? int64_t(value) : 0;
  }
}

inline void addHalves(Values<uint64_t> sums, Values<uint64_t> terms, Index sign) {
  for (Index i = 0; i < sums.length; i++) sums[i] += uint64_t(sign) * terms[i];
}

inline void combineInto(Doubles out, double a, Doubles x, double b, Doubles y) {
  for (Index i = 0; i < out.length; i++) out[i] = a * x[i] + b * y[i];
}

inline double sumOfPowers(Doubles values, double centre, Index power) {
  double total = 0;
  for (Index i = 0; i < values.length; i++) {
    const double offset = values[i] - centre;
    total += power == 1 ? offset : power == 2 ? offset * offset : offset * offset * offset;
  }
  return total;
}

inline void copySpaced(Doubles out, Index outStep, Doubles values, Index step) {
  for (Index to = 0, from = 0; from < values.length; to += outStep, from += step) out[to] = values[from];
}

}  // namespace sk::loops
