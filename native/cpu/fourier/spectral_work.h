// The plain data that describes work on spectra to the kernels.
//
// Eight pixel images are worked on at once, one to a vector lane. So every loop is a scalar loop over
// vectors: an FFT of any length needs no shuffles, and sums over pixel images stay in registers.
#pragma once

#include <cstddef>
#include <cstdint>

#include "fft_work.h"

namespace sk {

constexpr size_t kLanes = 8;

// A complex number, or a (row, column) pair, in each lane. One cache line.
struct alignas(64) Lanes {
  float first[kLanes], second[kLanes];
};

// Spectra lie as [frequency / kTile][group][frequency % kTile], and q points are summed a tile at a time.
constexpr size_t kTile = 64;

struct SpectraView {
  Lanes *data;
  size_t frequencies, groupCapacity, pixelImages;
};

static inline Lanes &spectrumAt(const SpectraView &spectra, size_t group, size_t frequency) {
  return spectra.data[(frequency / kTile * spectra.groupCapacity + group) * kTile + frequency % kTile];
}

struct TransformWork {
  SpectraView spectra;
  const FftPlan *alongRow, *alongColumn;
  // The wanted frequencies of column c are entries columnStarts[c] to columnStarts[c + 1].
  size_t columns;
  const uint32_t *columnStarts, *entryRows, *entryFrequencies;
  const void *pixelImages;
  int32_t dtype;
  size_t imageGroups, firstGroup;
  const float *offsets, *taper;
};

static inline size_t transformScratch(const TransformWork &work) {
  const size_t rows = work.alongColumn->length, cols = work.alongRow->length;
  return work.columns * (rows + kLinePadding) + cols + fftScratch(*work.alongRow) + fftScratch(*work.alongColumn);
}

struct OverlapWork {
  SpectraView spectra;
  // Each pixel image's position on the detector or, for a shifted sum, its shift.
  const Lanes *pixels;
  size_t qPoints;
  const int32_t *sources;
  const float *q;
  bool normalise;
};

// Phases are summed as integers of this many fractional bits, so the order of the threads cannot matter.
constexpr int kPhaseBits = 36;

struct PhaseWork {
  OverlapWork overlap;
  const float *probe;
  const FftPlan *alongRow, *alongColumn;
  // Places in a grid that is stored column by column, with padding; and which columns hold any.
  const int32_t *cells;
  const uint8_t *columnUsed;
  float level;
};

static inline size_t phaseScratch(const PhaseWork &work) {
  const size_t rows = work.alongColumn->length, cols = work.alongRow->length;
  return cols * (rows + kLinePadding) + cols + fftScratch(*work.alongRow) + fftScratch(*work.alongColumn);
}

}  // namespace sk
