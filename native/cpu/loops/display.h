// Twins for src/core/display.
#pragma once

#include "values.h"

namespace sk::loops {

// As a Uint8ClampedArray stores it.
inline uint8_t clampedByte(double value) { return value > 0 ? uint8_t(std::min(value, 255.0) + 0x1p52 - 0x1p52) : 0; }

inline Index copyOutside(Floats values, double low, double high, Floats out, Doubles between) {
  Index copied = 0, count = 0;
  for (Index i = 0; i < values.length; i++) {
    const float value = values[i];
    if (value > low && value < high) count++;
    else if (std::isfinite(value)) out[copied++] = value;
  }
  between[0] = double(count);
  return copied;
}

inline void indexColours(Flags out, Floats values, double low, double range) {
  for (Index i = 0; i < values.length; i++) {
    const float place = 255 * ((values[i] - float(low)) / float(range));
    out[i] = place > 0 ? uint8_t(std::min(place, 255.0f)) : 0;
  }
}

inline void paintWheel(Flags rgba, Floats down, Floats across, Floats lengths, double longest) {
  for (Index i = 0; i < down.length; i++) {
    const double length = lengths[i], scale = 127.5 / std::max(length, longest);
    const double away = length - across[i] / 2.0, turned = 0.8660254037844386 * down[i];
    rgba[4 * i] = clampedByte(scale * (length + across[i]));
    rgba[4 * i + 1] = clampedByte(scale * (away + turned));
    rgba[4 * i + 2] = clampedByte(scale * (away - turned));
  }
}

}  // namespace sk::loops
