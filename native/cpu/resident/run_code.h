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
//
// Saved files hold this code, so what a decoder does with it may never change. fixtures/resident/v1.resident holds it to that.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../../stemkit.h"

namespace sk {

constexpr unsigned kSymbols = 16, kLongestPhrase = 32, kMeanClasses = 48, kSpreadClasses = 5, kAllZero = 255;
// Marks floats that are all counts, and are coded as integers instead of by their bits.
constexpr unsigned kWholeNumbers = 64;
// A run is padded to a multiple of this, so that every field is whole 64-bit words.
constexpr size_t kRunStep = 64;
constexpr size_t kMostRunBytes = 32 + SK_RUN * 21;

// However damaged a run is, its decoder reads no further than this.
constexpr size_t kMostRunRead = 64 + SK_RUN * 30;
// Values from one run to the next in working memory, which keeps runs from sharing cache sets.
constexpr size_t kRunSpacing = SK_RUN + 64;
constexpr size_t kPhrases = 256, kModels = 256, kTilePixels = SK_TILE * SK_TILE;
// Symbols below this are parsed two at a time.
constexpr unsigned kPairSymbols = 8;
// Frames that lie side by side in a layer of bytes.
constexpr size_t kLayerFrames = 16;

// Phrases below kSymbols are the single symbols. Each of the others is an earlier phrase and one more symbol.
struct Codebook {
  struct Growth {
    uint8_t parent, symbol;
  };

  alignas(64) uint8_t symbols[kPhrases][kLongestPhrase];
  uint8_t length[kPhrases];
  Growth growth[kPhrases - kSymbols];
};

// Spells out a book's phrases from its growth. False if that is not well formed.
bool spell(Codebook &book);

struct Parser {
  Codebook book;
  // By symbol and phrase: the phrase that is longer by that symbol or, if there is none, that symbol alone.
  uint8_t next[kSymbols][kPhrases];
  // Two such steps, by first + kPairSymbols * second. The low byte is the phrase after the first.
  uint16_t nextTwo[kPairSymbols * kPairSymbols][kPhrases];
};

unsigned modelFor(float mean, float variance);
// Made on first use, and kept.
const Parser &parserOf(unsigned model);

// By model.
using Codebooks = const Codebook *const *;

struct WeightedRun {
  const uint8_t *bytes;
  int32_t dtype, weight;
};

// One tile of the detector over one block of frames.
struct TileWork {
  int32_t dtype;
  size_t frames, top, left, rows, cols;
  // By row * SK_TILE + column. A pixel's values are in `values`, or if that is null, in `bytes`. Both are changed.
  void *values[kTilePixels];
  uint8_t (*bytes)[kRunSpacing];

  // Receives the pixels' runs in raster order, and then that of their sum if the dtype has sums.
  uint8_t *code;
  // Where each of those starts, and where the last ends.
  uint32_t starts[kTilePixels + 2];
  uint64_t pixelSums[kTilePixels];
  // Added to: each frame's sums of I, row * I and column * I.
  uint64_t (*moments)[SK_RUN];
  // Cache lines of the next tile. They are fetched a few with each run: the processor drops a burst.
  const uint8_t *const *upcoming = nullptr;
  size_t upcomingCount = 0;
};

// Counts of up to 32 bits, whose sums are exact in any order.
static inline bool hasSums(int32_t dtype) { return dtype <= SK_U32 || (dtype >= SK_I8 && dtype <= SK_I32); }

struct BitPlanes;

struct RunKernels {
  // Byte `layer` of each value in kLayerFrames frames, as [pixel][frame]. For layers above 0, `marks` gets a bit for each
  // pixel that is not 0 throughout, and only those are sure to be written. Both outputs are overrun by up to 256 pixels.
  // Null where the instruction set has no vectors.
  void (*layerOfBits)(const BitPlanes *frames, unsigned layer, uint8_t *bytes, uint8_t *marks);
  void (*encodeTile)(TileWork &work);
  void (*decode)(Codebooks books, int32_t dtype, const uint8_t *run, size_t count, void *values);
  // These two take integers.
  void (*add)(Codebooks books, const WeightedRun *runs, size_t runCount, size_t count, uint64_t *sums);
  uint64_t (*sum)(Codebooks books, int32_t dtype, const uint8_t *run, size_t count, const uint8_t *chosen);
};

}  // namespace sk
