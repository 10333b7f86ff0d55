// Single-sideband ptychography: the overlap function gamma, and the two sums that use it.
#pragma once

#include "spectra.h"

namespace sk {
namespace {

// A probe seen from one group of detector pixels. `general` adds aberrations beyond C12, and depth.
template <bool general>
class Overlap {
 public:
  SK_INLINE Overlap(const OverlapWork &work, const float *probe, size_t group)
      : probe(probe), edge(probe[kProbeEdge]) {
    const Complex pixel = asComplex(work.pixels)[group];
    const float *const turning = probe;
    row = pixel.re * turning[0] + pixel.im * turning[1];
    col = pixel.re * turning[2] + pixel.im * turning[3];
    reach = 1 + .5f / probe[kProbeEdge];
    open = reach * reach;
    radiusSquared = row * row + col * col;
    weight = aperture(radiusSquared) * lanesInUse(group, work.spectra.pixelImages);
    centre = chi(row, col);
  }

  // Whether either aperture can be open for any q within `radius` of (qRow, qCol).
  SK_INLINE bool reaches(float qRow, float qCol, float radius) const {
    const Floats limit = (reach + radius) * (reach + radius) * 1.0001f;
    return anyLess(least(squared({row - qRow, col - qCol}), squared({row + qRow, col + qCol})), limit);
  }

  // False, and nothing else, if both apertures are shut in every lane.
  SK_INLINE bool gamma(float qRow, float qCol, Complex &out) const {
    const Complex minus = {row - qRow, col - qCol}, plus = {row + qRow, col + qCol};
    const Floats minusSquared = squared(minus), plusSquared = squared(plus);
    const bool minusOpen = anyLess(minusSquared, open), plusOpen = anyLess(plusSquared, open);
    if (!minusOpen && !plusOpen) return false;
    const float lean = general ? qRow * probe[kProbeTilt] + qCol * probe[kProbeTilt + 1] : 0;
    out = {0, 0};
    if (minusOpen) out = turn(centre - chi(minus.re, minus.im)) * strength(minusSquared, -lean);
    if (plusOpen) out = out - turn(chi(plus.re, plus.im) - centre) * strength(plusSquared, lean);
    return true;
  }

 private:
  SK_INLINE Floats aperture(Floats squaredRadius) const {
    return least(greatest((1.f - squareRoot(squaredRadius)) * edge + .5f, 0), 1);
  }

  SK_INLINE Floats strength(Floats squaredRadius, float lean) const {
    const Floats thin = aperture(squaredRadius) * weight;
    if (!general || probe[kProbeDepth] == 0) return thin;
    return thin * sincOfTurns((squaredRadius - radiusSquared) * probe[kProbeDepth] - lean);
  }

  SK_INLINE Floats chi(Floats r, Floats c) const {
    const float *const terms = probe + kProbeChi;
    if (!general) return r * (r * terms[2 * kChiPowers] + c * terms[kChiPowers + 1]) + c * c * terms[2];
    constexpr int powers = kChiPowers, highest = powers - 1;
    Floats sum = terms[powers * highest];
#pragma GCC unroll 6
    for (int i = highest - 1; i >= 0; i--) {
      Floats inner = terms[powers * i + highest - i];
#pragma GCC unroll 6
      for (int j = highest - 1 - i; j >= 0; j--) inner = inner * c + terms[powers * i + j];
      sum = sum * r + inner;
    }
    return sum;
  }

  const float *probe;
  float reach;
  Floats edge, open, row, col, radiusSquared, weight, centre;
};

inline bool isGeneral(const float *probe) {
  for (int i = 0; i < 49; i++)
    if (i / 7 + i % 7 != 2 && probe[kProbeChi + i] != 0) return true;
  return probe[kProbeDepth] != 0;
}

SK_INLINE Complex normalised(Complex gamma) { return gamma * (1.f / squareRoot(greatest(squared(gamma), kLeastGamma * kLeastGamma))); }

template <bool general, bool normalise>
void overlapTileAs(const OverlapWork &shared, const float *probe, size_t tile, double *out) {
  const OverlapWork work = shared;
  const size_t count = tileLength(tile, work.qPoints);
  const float *const q = work.q + 2 * tile * kTile;
  const int32_t *const sources = work.sources + tile * kTile;
  float centre[2] = {}, radius = 0;
  for (size_t i = 0; i < 2 * count; i++) centre[i % 2] += q[i] / float(count);
  for (size_t i = 0; i < count; i++)
    radius = __builtin_fmaxf(radius, __builtin_hypotf(q[2 * i] - centre[0], q[2 * i + 1] - centre[1]));

  Complex sums[kTile] = {};
  Floats norms[kTile] = {};
  size_t evaluated[kTile] = {};
  for (size_t group = 0; group * kLanes < work.spectra.pixelImages; group++) {
    const Overlap<general> overlap(work, probe, group);
    if (!overlap.reaches(centre[0], centre[1], radius)) continue;
    // Two short loops keep more q points in flight than one long one, and give the data time to arrive.
    Complex gammas[kTile];
    uint8_t live[kTile];
    size_t liveCount = 0;
    for (size_t i = 0; i < count; i++) {
      if (!overlap.gamma(q[2 * i], q[2 * i + 1], gammas[liveCount])) continue;
      __builtin_prefetch(&spectrumAt(work.spectra, group, size_t(sources[i] < 0 ? ~sources[i] : sources[i])));
      live[liveCount++] = uint8_t(i);
    }
    const size_t lanes = work.spectra.pixelImages - group * kLanes < kLanes ? work.spectra.pixelImages - group * kLanes : kLanes;
    for (size_t entry = 0; entry < liveCount; entry++) {
      const size_t i = live[entry];
      const Complex gamma = normalise ? normalised(gammas[entry]) : gammas[entry];
      sums[i] = sums[i] + timesConjugate(sourceOf(work.spectra, group, sources[i]), gamma);
      norms[i] = norms[i] + squared(gamma);
      evaluated[i] += lanes;
    }
  }
  out += 4 * tile * kTile;
  for (size_t i = 0; i < count; i++, out += 4) {
    out[0] = sumOf(sums[i].re);
    out[1] = sumOf(sums[i].im);
    out[2] = sumOf(norms[i]);
    out[3] = double(evaluated[i]);
  }
}

void overlapTile(const OverlapWork &work, const float *probe, size_t tile, double *out) {
  if (isGeneral(probe))
    (work.normalise ? overlapTileAs<true, true> : overlapTileAs<true, false>)(work, probe, tile, out);
  else (work.normalise ? overlapTileAs<false, true> : overlapTileAs<false, false>)(work, probe, tile, out);
}

template <bool general>
void fillGrid(const PhaseWork &work, size_t group, Complex *grid) {
  const OverlapWork summed = work.overlap;
  const Overlap<general> overlap(summed, work.probe, group);
  for (size_t t = 0; t < summed.qPoints; t++) {
    Complex gamma;
    if (!overlap.gamma(summed.q[2 * t], summed.q[2 * t + 1], gamma)) continue;
    const Complex product = timesConjugate(sourceOf(summed.spectra, group, summed.sources[t]), normalised(gamma));
    grid[work.cells[2 * t]] = swapped(product);
    if (work.cells[2 * t + 1] >= 0) grid[work.cells[2 * t + 1]] = swapped(Complex{-product.re, product.im});
  }
}

// Adds each cell's phases to `sums`, and returns the sum of their squares.
double phaseGroup(const PhaseWork &work, size_t group, Lanes *scratch, int64_t *sums) {
  const FftPlan &alongRow = *work.alongRow, &alongColumn = *work.alongColumn;
  const size_t rows = alongColumn.length, cols = alongRow.length, stride = rows + kLinePadding;
  Complex *const grid = asComplex(scratch), *const line = grid + cols * stride, *const spare = line + cols;
  for (size_t col = 0; col < cols; col++)
    if (work.columnUsed[col]) memset(static_cast<void *>(grid + col * stride), 0, rows * sizeof(Complex));
  (isGeneral(work.probe) ? fillGrid<true> : fillGrid<false>)(work, group, grid);
  for (size_t col = 0; col < cols; col++)
    if (work.columnUsed[col]) fft(grid + col * stride, alongColumn, spare);

  const Floats inUse = lanesInUse(group, work.overlap.spectra.pixelImages), level = work.level;
  double squares = 0;
  for (size_t row = 0; row < rows; row++) {
    for (size_t col = 0; col < cols; col++)
      line[col] = work.columnUsed[col] ? grid[col * stride + alongColumn.order[row]] : Complex{0, 0};
    fft(line, alongRow, spare);
    Floats rowSquares = 0;
    for (size_t col = 0; col < cols; col++) {
      // Frequency 0 is added only now: it is far the largest, and would swamp the rest in rounding.
      const Complex value = swapped(line[alongRow.order[col]]);
      const Floats phase = argument({value.re + level, value.im}) * inUse;
      rowSquares = rowSquares + phase * phase;
      sums[row * cols + col] += int64_t(sumOf(phase) * float(int64_t(1) << kPhaseBits));
    }
    squares += sumOf(rowSquares);
  }
  return squares;
}

}  // namespace
}  // namespace sk
