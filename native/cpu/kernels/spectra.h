// From pixel images to their spectra, and plain sums over those.
#pragma once

#include "../device/dtype.h"
#include "kernels.h"
#include "fft.h"
#include "floats.h"

namespace sk {
namespace {

// Puts one scan row of a group into every second vector of `line`.
template <class T>
SK_INLINE void loadRow(const TransformWork &work, size_t group, size_t row, Floats *line) {
  const size_t rows = work.alongColumn->length, cols = work.alongRow->length;
  const Floats offset = convertLanes(work.offsets + group * kLanes);
  const Floats weight = lanesInUse(group, work.spectra.pixelImages) * work.taper[row];
  const float *const taper = work.taper + rows;
  for (size_t col = 0; col < cols;) {
    const size_t position = row * cols + col, inTile = kImageTile - position % kImageTile;
    const T *values =
        static_cast<const T *>(work.pixelImages) + pixelImageOffset(position, work.firstGroup + group, work.imageGroups);
    // The next tiles are pages away, where no hardware prefetcher looks.
    const uintptr_t ahead = uintptr_t(values) + 2 * work.imageGroups * kImageTile * kLanes * sizeof(T);
    for (size_t byte = 0; byte < inTile * kLanes * sizeof(T); byte += 64)
      __builtin_prefetch(reinterpret_cast<const void *>(ahead + byte));
    for (const size_t end = col + inTile < cols ? col + inTile : cols; col < end; col++, values += kLanes)
      line[2 * col] = (convertLanes(values) - offset) * (weight * taper[col]);
  }
}

void transformGroup(const TransformWork &work, size_t group, Lanes *scratch) {
  const FftPlan &alongRow = *work.alongRow, &alongColumn = *work.alongColumn;
  const size_t rows = alongColumn.length, cols = alongRow.length, stride = rows + kLinePadding, columns = work.columns;
  Complex *const grid = asComplex(scratch), *const line = grid + columns * stride, *const spare = line + cols;

  // Two real rows travel as one complex line, and are parted by symmetry afterwards.
  for (size_t row = 0; row < rows; row += 2) {
    for (size_t half = 0; half < 2; half++) {
      Floats *const target = half ? &line->im : &line->re;
      if (row + half == rows)
        for (size_t col = 0; col < cols; col++) target[2 * col] = 0;
      else if (work.dtype == SK_U8) loadRow<uint8_t>(work, group, row + half, target);
      else if (work.dtype == SK_U16) loadRow<uint16_t>(work, group, row + half, target);
      else loadRow<float>(work, group, row + half, target);
    }
    fft(line, alongRow, spare);
    for (size_t col = 0; col < columns; col++) {
      const Complex here = line[alongRow.order[col]], mirror = line[alongRow.order[col ? cols - col : 0]];
      Complex *const out = grid + col * stride + row;
      __builtin_prefetch(out + 2, 1);
      __builtin_prefetch(out + 3, 1);
      out[0] = Complex{here.re + mirror.re, here.im - mirror.im} * .5f;
      // With an odd number of rows, the last of these lands in the padding.
      out[1] = Complex{here.im + mirror.im, mirror.re - here.re} * .5f;
    }
  }

  for (size_t col = 0; col < columns; col++) {
    const size_t first = work.columnStarts[col], end = work.columnStarts[col + 1];
    if (first == end) continue;
    Complex *const column = grid + col * stride;
    fft(column, alongColumn, spare);
    for (size_t entry = first; entry < end; entry++)
      *asComplex(&spectrumAt(work.spectra, group, work.entryFrequencies[entry])) =
          column[alongColumn.order[work.entryRows[entry]]];
  }
}

SK_INLINE size_t tileLength(size_t tile, size_t total) {
  return total - tile * kTile < kTile ? total - tile * kTile : kTile;
}

void powerTile(const SpectraView &spectra, size_t tile, double *out) {
  const size_t count = tileLength(tile, spectra.frequencies);
  Floats sums[kTile] = {};
  for (size_t group = 0; group * kLanes < spectra.pixelImages; group++) {
    const Complex *values = asComplex(&spectrumAt(spectra, group, tile * kTile));
    for (size_t i = 0; i < count; i++) sums[i] = sums[i] + squared(values[i]);
  }
  for (size_t i = 0; i < count; i++) out[tile * kTile + i] = sumOf(sums[i]);
}

SK_INLINE Complex sourceOf(const SpectraView &spectra, size_t group, int32_t source) {
  const Complex value = *asComplex(&spectrumAt(spectra, group, size_t(source < 0 ? ~source : source)));
  return {value.re, source < 0 ? -value.im : value.im};
}

void shiftedSumTile(const OverlapWork &work, size_t tile, double *out) {
  const size_t count = tileLength(tile, work.qPoints);
  const float *const q = work.q + 2 * tile * kTile;
  Complex sums[kTile] = {};
  for (size_t group = 0; group * kLanes < work.spectra.pixelImages; group++) {
    const Complex shift = asComplex(work.pixels)[group];
    for (size_t i = 0; i < count; i++) {
      const Complex ramp = turn(shift.re * q[2 * i] + shift.im * q[2 * i + 1]);
      sums[i] = sums[i] + timesConjugate(sourceOf(work.spectra, group, work.sources[tile * kTile + i]), ramp);
    }
  }
  for (size_t i = 0; i < count; i++) {
    out[2 * (tile * kTile + i)] = sumOf(sums[i].re);
    out[2 * (tile * kTile + i) + 1] = sumOf(sums[i].im);
  }
}

}  // namespace
}  // namespace sk
