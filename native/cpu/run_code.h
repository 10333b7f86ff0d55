// The entropy code of resident data. A run is one channel's values over a block of scan positions.
//
// Each value, less the run's base, is split into low bits, which are noise and are stored as they are, and a
// symbol below 16. Symbols are coded variable-to-fixed, after Tunstall: a byte names a phrase of up to 32 of
// them, so decoding is one table lookup and one store for many values. The phrases are the likeliest ones
// under a distribution with the run's own mean and variance. Values outside the symbols' reach are listed apart.
//
//   byte    the number of low bits, plus kWholeNumbers        varint  the base
//   byte    the model, or kAllZero                            varint  the number of exceptions
//   then    the low bits in fields of 8, 4, 2 and 1; the phrases; and (varint place, varint value) for each exception
#pragma once

#include <cstddef>
#include <cstdint>

#include "../stemkit.h"

namespace sk {

constexpr unsigned kSymbols = 16, kLongestPhrase = 32, kMeanClasses = 48, kSpreadClasses = 5, kAllZero = 255;
// Marks floats that are all counts, and are coded as integers instead of by their bits.
constexpr unsigned kWholeNumbers = 64;
// A run is padded to a multiple of this, so that every field is whole 64-bit words.
constexpr size_t kRunStep = 64;
constexpr size_t kMostRunBytes = 32 + SK_RUN * 21;

// Phrases below kSymbols are the single symbols.
struct Codebook {
  alignas(64) uint8_t symbols[256][kLongestPhrase];
  uint8_t length[256];
  // The phrase that is one symbol longer or, if there is none, that symbol alone.
  uint8_t next[256][kSymbols];
};

unsigned modelFor(float mean, float variance);
// Made on first use, and kept.
const Codebook &codebookOf(unsigned model);

struct WeightedRun {
  const uint8_t *bytes;
  int32_t dtype, weight;
};

}  // namespace sk
