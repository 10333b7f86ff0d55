// The overlap function, and the sums that ptychography takes with it.
#pragma once

#include "spectra.h"

FUNCTION float chiAt(Gamma p, POINTER(const float) probe, Complex u) {
  POINTER(const float) const chi = probe + kProbeChi;
  if (!p.general) return u.re * (u.re * chi[2 * kChiPowers] + u.im * chi[kChiPowers + 1]) + u.im * u.im * chi[2];
  const i32 powers = kChiPowers;
  float sum = 0;
  for (i32 i = powers - 1; i >= 0; i--) {
    float inner = 0;
    for (i32 j = powers - 1 - i; j >= 0; j--) inner = inner * u.im + chi[powers * i + j];
    sum = sum * u.re + inner;
  }
  return sum;
}

FUNCTION float apertureAt(POINTER(const float) probe, Complex u) {
  const float open = (1 - squareRoot(squared(u))) * probe[kProbeEdge] + .5f;
  return open < 1 ? atLeast(open, 0) : 1;
}

FUNCTION float depthWeight(POINTER(const float) probe, float spread, float lean) {
  if (probe[kProbeDepth] == 0) return 1;
  const float turns = atLeast(absolute(spread * probe[kProbeDepth] - lean), kLeastTurns);
  return turn(turns).im / (turns * 6.28318531f);
}

// It is not `open` where both apertures are shut.
struct Overlap {
  Complex value;
  bool open;
};

FUNCTION Overlap gammaOf(Gamma p, POINTER(const float) probe, Complex pixel, QPoint qPoint) {
  const Complex k = {probe[0] * pixel.re + probe[1] * pixel.im, probe[2] * pixel.re + probe[3] * pixel.im};
  const Complex q = {qPoint.qRow, qPoint.qCol}, behind = k - q, ahead = k + q;
  const float openBehind = apertureAt(probe, behind), openAhead = apertureAt(probe, ahead);
  if (openBehind == 0 && openAhead == 0) return Overlap{{0, 0}, false};
  const float centre = chiAt(p, probe, k), lean = qPoint.qRow * probe[kProbeTilt] + qPoint.qCol * probe[kProbeTilt + 1];
  Complex gamma = {0, 0};
  if (openBehind > 0)
    gamma =
        turn(centre - chiAt(p, probe, behind)) * (openBehind * depthWeight(probe, squared(behind) - squared(k), -lean));
  if (openAhead > 0)
    gamma = gamma -
            turn(chiAt(p, probe, ahead) - centre) * (openAhead * depthWeight(probe, squared(ahead) - squared(k), lean));
  gamma = gamma * apertureAt(probe, k);
  if (p.normalise) gamma = gamma * (1 / squareRoot(atLeast(squared(gamma), kLeastGamma * kLeastGamma)));
  return Overlap{gamma, true};
}

KERNEL(overlap) {
  const u32 slice = THREAD / p.sum.results;
  if (slice >= p.sum.slices) return;
  const QPoint qPoint = qPoints[THREAD % p.qPoints];
  POINTER(const float) const probe = probes + THREAD % p.sum.results / p.qPoints * kProbeFloats;
  OverlapSums sums = {0, 0, 0, 0};
  for (u32 pixelImage = slice; pixelImage < p.sum.pixelImages; pixelImage += p.sum.slices) {
    const Overlap gamma = gammaOf(p.gamma, probe, pixels[p.sum.first + pixelImage], qPoint);
    if (!gamma.open) continue;
    const u32 which = u32(pixelImage >= p.imagesPerBank) + u32(pixelImage >= 2 * p.imagesPerBank);
    POINTER(const Complex) const bank = which == 0 ? bank0 : which == 1 ? bank1 : bank2;
    const Complex product =
        sourceOf(bank, p.sum.entries, pixelImage - which * p.imagesPerBank, qPoint.source) * conjugate(gamma.value);
    sums = OverlapSums{sums.re + product.re, sums.im + product.im, sums.norm + squared(gamma.value), sums.evaluated + 1};
  }
  if (p.sum.adds) {
    const OverlapSums before = partials[THREAD];
    sums = OverlapSums{before.re + sums.re, before.im + sums.im, before.norm + sums.norm,
                       before.evaluated + sums.evaluated};
  }
  partials[THREAD] = sums;
}

KERNEL(fill) {
  const u32 index = THREAD / p.width;
  if (index >= p.qPoints) return;
  const QPoint qPoint = qPoints[index];
  const u32 lane = THREAD % p.width, pixelImage = p.skipped + lane;
  const Overlap gamma = gammaOf(p.gamma, probes, pixels[p.first + pixelImage], qPoint);
  if (!gamma.open) return;
  const Complex product = sourceOf(bank, p.entries, pixelImage, qPoint.source) * conjugate(gamma.value);
  const i32 mirror = cells[2 * index + 1];
  grid[u32(cells[2 * index]) * p.width + lane] = product;
  if (mirror >= 0) grid[u32(mirror) * p.width + lane] = Complex{-product.re, product.im};
}

// Adds each cell's phases, and their squares. Frequency 0 comes in only now: it would swamp the rest in rounding.
KERNEL(phase) {
  if (THREAD >= p.cells) return;
  Complex sums = {0, 0};
  for (u32 lane = 0; lane < p.width; lane++) {
    const Complex detail = grid[THREAD * p.width + lane];
    const float angle = argument(Complex{detail.re + p.level, detail.im});
    sums = sums + Complex{angle, angle * angle};
  }
  const Complex before = moments[THREAD];
  moments[THREAD] = before + sums;
}
