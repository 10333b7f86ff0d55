// One pattern's forward and backward pass, for one instruction set: define SK_AVX512, SK_AVX2 or neither.
// It is the tuned version of src/analyses/ptycho/gradient/on-arrays.ts.
#include <cfloat>

#include "../../constants.h"
#include "object_step.h"
#include "strips.h"

namespace sk {
namespace {

struct __attribute__((may_alias)) Sums {
  Value gradient;
  Vector light;
};

class PatternPass {
 public:
  PatternPass(const MultisliceModel &model, const MultislicePattern &pattern, const MultisliceWork &work)
      : model(model), pattern(pattern), work(work), side(model.side), strips(side / kWidth), perWave(side * strips) {}

  void run(float *tallies) const {
    shiftProbe();
    for (size_t slice = 0; slice < model.slices; slice++) {
      if (slice > 0) propagate<false>();
      for (size_t left = 0; left < side; left += kWidth) transmit(slice, left);
    }
    if (model.spreading) blurIntensities();
    if (model.detector.subpixels > 1) poolIntensities();
    Vector loss = 0.f;
    for (size_t strip = 0; strip < strips; strip++) loss = loss + compareWithCounts(strip);
    tallies[0] = sumOf(loss) / float(model.detector.subpixels * model.detector.subpixels);
    if (pattern.isLossOnly) return;
    if (model.spreading) sharpenSlopes();
    for (size_t slice = model.slices; slice-- > 0;) {
      for (size_t left = 0; left < side; left += kWidth) transmitBack(slice, left);
      if (slice > 0) propagate<true>();
    }
    addProbeGradient(tallies + 1);
  }

 private:
  const MultisliceModel model;
  const MultislicePattern pattern;
  const MultisliceWork work;
  const size_t side, strips, perWave;

  Value *spectrumOf(size_t mode) const { return (Value *)work.spectra + mode * perWave; }
  Value *lineOf(size_t mode) const { return (Value *)work.lines + mode * side; }
  Value *exitOf(size_t slice, size_t mode, size_t left) const {
    return (Value *)work.exits + ((slice * strips + left / kWidth) * model.modes + mode) * side;
  }
  // Where a strip of the window begins in the box.
  size_t inBox(size_t slice, size_t left) const {
    const size_t strip = (pattern.left - work.boxLeft + left) / kWidth;
    return (slice * (work.boxCols / kWidth) + strip) * work.boxRows + pattern.top - work.boxTop;
  }
  size_t wrappedAt(size_t left) const { return left == 0 ? (pattern.left - work.boxLeft) % kWidth : 0; }
  // The last slice also gives the wave the descan's tilt.
  const Value *objectAt(size_t slice, size_t left) const {
    const Value *values = (const Value *)work.object + inBox(slice, left);
    Value *const made = lineOf(1);
    const size_t rows = side;
    if (wrappedAt(left)) {
      const Value *const last = values + strips * work.boxRows;
      const Bits isWrapped = lanesBefore(wrappedAt(left));
      for (size_t row = 0; row < rows; row++)
        made[row] = {choose(isWrapped, last[row].re, values[row].re), choose(isWrapped, last[row].im, values[row].im)};
      values = made;
    }
    if (!pattern.descan.rows || slice + 1 < model.slices) return values;
    const Value across = lanesOf(pattern.descan.cols, left);
    for (size_t row = 0; row < rows; row++) made[row] = values[row] * (across * oneOf(pattern.descan.rows, row));
    return made;
  }
  Value lanesOf(const float *ramp, size_t first) const {
    return {vectorAt(ramp + first), vectorAt(ramp + side + first)};
  }
  Value oneOf(const float *ramp, size_t index) const { return {ramp[index], ramp[side + index]}; }

  void shiftProbe() const {
    const Value *probe = (const Value *)model.probe;
    for (size_t mode = 0; mode < model.modes; mode++) {
      for (size_t strip = 0; strip < model.probeStrips; strip++, probe += side) {
        Value *const shifted = spectrumOf(mode) + strip * side;
        const Value down = lanesOf(pattern.shift.rows, strip * kWidth);
        for (size_t col = 0; col < side; col++) shifted[col] = probe[col] * (down * oneOf(pattern.shift.cols, col));
        inverseStrip(shifted, model.stages);
      }
    }
  }

  template <bool back>
  void propagate() const {
    for (size_t first = 0; first < perWave; first += side)
      for (size_t mode = 0; mode < model.modes; mode++)
        filterStrip<back>(spectrumOf(mode) + first, (const Value *)model.propagator + first, model.stages);
  }

  void transmit(size_t slice, size_t left) const {
    const Value *const object = objectAt(slice, left);
    for (size_t mode = 0; mode < model.modes; mode++) {
      Value *const exit = exitOf(pattern.isLossOnly ? 0 : slice, mode, left);
      changeInRealSpace(model, spectrumOf(mode), slice == 0 ? model.probeStrips : strips, strips, left, lineOf(0),
                        [=](Value wave, size_t row, size_t turn) { return exit[turn] = wave * object[row]; });
    }
  }

  // Finishes one strip of the waves at the detector, and sums their squares.
  void detect(size_t strip, Vector *intensities) const {
    const size_t cols = side;
    for (size_t mode = 0; mode < model.modes; mode++) {
      Value *const waves = spectrumOf(mode) + strip * side;
      forwardStrip(waves, model.stages);
      for (size_t col = 0; col < cols; col++)
        intensities[col] = squared(waves[col]) + (mode > 0 ? intensities[col] : 0.f);
    }
  }

  // Convolves the real image in `work.blurred`.
  void filterPattern(const float *transfer) const {
    Value *const image = (Value *)work.blurred, *const line = lineOf(0);
    for (size_t first = 0; first < perWave; first += side) inverseStrip(image + first, model.stages);
    for (size_t left = 0, cols = side; left < side; left += kWidth)
      changeInRealSpace(model, image, strips, strips, left, line, [=](Value value, size_t row, size_t) {
        return value * vectorAt(transfer + row * cols + left);
      });
    for (size_t first = 0; first < perWave; first += side) forwardStrip(image + first, model.stages);
  }

  void keepToFilter(size_t strip, const Vector *values) const {
    for (size_t col = 0; col < side; col++) ((Value *)work.blurred)[strip * side + col] = {values[col], 0.f};
  }

  void blurIntensities() const {
    for (size_t strip = 0; strip < strips; strip++) {
      detect(strip, (Vector *)work.lines);
      keepToFilter(strip, (Vector *)work.lines);
    }
    filterPattern(model.spreading);
  }

  void intensitiesOf(size_t strip, Vector *intensities) const {
    if (!model.spreading) return detect(strip, intensities);
    for (size_t col = 0; col < side; col++)
      intensities[col] = greatest(((Value *)work.blurred)[strip * side + col].re, 0.f);
  }

  void sharpenSlopes() const {
    filterPattern(model.sharpening);
    Vector *const factors = (Vector *)work.lines;
    for (size_t strip = 0; strip < strips; strip++) {
      for (size_t col = 0; col < side; col++) factors[col] = ((Value *)work.blurred)[strip * side + col].re;
      applySlopes(strip, factors);
    }
  }

  // A pixel's subpixels may lie in two strips, so they are summed in a plain grid.
  void poolIntensities() const {
    Vector *const line = (Vector *)work.lines, *const grid = (Vector *)work.intensities;
    for (size_t strip = 0; strip < strips; strip++) {
      intensitiesOf(strip, line);
      for (size_t left = 0; left < side; left += kWidth)
        transposeSquare([&](size_t i) { return line[model.order[left + i]]; },
                        [&](size_t j) -> Vector & { return grid[(strip * kWidth + j) * strips + left / kWidth]; });
    }
    poolSubpixels(model, work.intensities);
  }

  void stripOfGrid(const float *grid, size_t strip, Vector *line) const {
    for (size_t left = 0; left < side; left += kWidth)
      transposeSquare([&](size_t i) { return vectorAt(grid + (strip * kWidth + i) * side + left); },
                      [&](size_t j) -> Vector & { return line[model.order[left + j]]; });
  }

  // Replaces one strip of the detector's waves by the loss's derivatives, transformed back.
  void applySlopes(size_t strip, const Vector *factors) const {
    const size_t cols = side;
    for (size_t mode = 0; mode < model.modes; mode++) {
      Value *const waves = spectrumOf(mode) + strip * side;
      for (size_t col = 0; col < cols; col++) waves[col] = waves[col] * factors[col];
      inverseStrip(waves, model.stages);
    }
  }

  // Returns one strip's loss. Its slopes are applied at once, unless they must go back through the blur.
  Vector compareWithCounts(size_t strip) const {
    Vector *const counts = (Vector *)work.lines, *const factors = counts + side;
    stripOfGrid(pattern.counts, strip, counts);
    if (model.detector.subpixels > 1) stripOfGrid(work.intensities, strip, factors);
    else intensitiesOf(strip, factors);
    const bool clips = model.saturation < FLT_MAX;
    const Vector loss =
        pattern.poisson
            ? (clips ? weigh<true, true>(strip, counts, factors) : weigh<true, false>(strip, counts, factors))
            : (clips ? weigh<false, true>(strip, counts, factors) : weigh<false, false>(strip, counts, factors));
    if (model.spreading) keepToFilter(strip, factors);
    else applySlopes(strip, factors);
    return loss;
  }

  Vector unclipped(Vector seen, Vector expected) const {
    const Vector spread = squareRoot(expected * model.unsharedNoise);
    const Vector past = seen - kWholeCount * model.unsharedNoise - expected + spread * kTailShift;
    const Vector rise = (past + squareRoot(past * past + spread * spread * kTailWidth)) * .5f - spread * kTailDrop;
    return greatest(seen, expected + greatest(rise, 0.f));
  }

  // `factors` come as the summed squares of waves that are still side^2 times too large.
  template <bool poisson, bool clips>
  Vector weigh(size_t strip, const Vector *counts, Vector *factors) const {
    const Vector *const gains = (const Vector *)model.gains + strip * side;
    const Vector *const darks = (const Vector *)model.darks + strip * side;
    const Vector *const background = (const Vector *)model.background + strip * side;
    Vector *const slopes = (Vector *)work.backgroundGradient + strip * side;
    const size_t cols = side;
    const float scale = 1.f / float(side * side), floor = (poisson ? kPoissonFloor : kAmplitudeFloor) + model.readFloor;
    const Vector glow = pattern.glow, exposure = pattern.exposure;
    const Vector lowest = poisson ? kLeastFloors * floor : kAmplitudeFloor;
    Vector sum = 0.f;
    for (size_t col = 0; col < cols; col++) {
      const Vector electrons = (counts[col] - darks[col]) * exposure * gains[col];
      const Bits good = (gains[col].raw > 0) & (((Bits)electrons.raw & 0x7fffffff) < 0x7f800000);
      const Vector expected = factors[col] * (scale * scale) + (background[col] * glow + floor);
      Vector seen = greatest(electrons + floor, lowest);
      if (clips) seen = choose(counts[col].raw >= model.saturation, unclipped(seen, expected), seen);
      const Vector measured = choose(good, seen, expected);
      const Vector ratio = measured / expected;
      const Vector bounded = poisson ? least(ratio, kMostRatio) : squareRoot(ratio), excess = 1.f - bounded;
      const Vector size = (Raw)((Bits)bounded.raw & 0x7fffffff);
      sum = sum + (poisson ? expected * excess + measured * logarithm(size) : expected * excess * excess);
      const Vector slope = poisson ? excess * .5f : excess;
      slopes[col] = slopes[col] + slope * glow;
      factors[col] = slope * scale;
    }
    return sum * (poisson ? .5f : 1.f);
  }

  void transmitBack(size_t slice, size_t left) const {
    const Value *const object = objectAt(slice, left);
    Sums *const own = (Sums *)work.sums + inBox(slice, left), *const sums = wrappedAt(left) ? (Sums *)lineOf(2) : own;
    if (sums != own) memset(sums, 0, side * sizeof(Sums));
    for (size_t mode = 0; mode < model.modes; mode++) {
      const Value *const exit = exitOf(slice, mode, left);
      changeInRealSpace(model, spectrumOf(mode), strips, slice == 0 ? model.probeStrips : strips, left, lineOf(0),
                        [=](Value slope, size_t row, size_t turn) {
                          const Value wave = exit[turn];
                          const Sums sum = sums[row];
                          sums[row].gradient.re = sum.gradient.re + slope.re * wave.re + slope.im * wave.im;
                          sums[row].gradient.im = sum.gradient.im + slope.im * wave.re - slope.re * wave.im;
                          sums[row].light = sum.light + wave.re * wave.re + wave.im * wave.im;
                          return timesConjugate(slope, object[row]);
                        });
    }
    if (sums == own) return;
    const Bits isWrapped = lanesBefore(wrappedAt(left));
    const Vector *const both = (const Vector *)sums;
    Vector *const first = (Vector *)own, *const last = (Vector *)(own + strips * work.boxRows);
    for (size_t i = 0, count = 3 * side; i < count; i++) {
      first[i] = first[i] + choose(isWrapped, 0.f, both[i]);
      last[i] = last[i] + choose(isWrapped, both[i], 0.f);
    }
  }

  void addProbeGradient(float *byPosition) const {
    const float scale = 1.f / float(side * side);
    const Value *probe = (const Value *)model.probe;
    Value *sums = (Value *)work.probeGradient;
    Vector byRow = 0.f, byCol = 0.f;
    for (size_t mode = 0; mode < model.modes; mode++) {
      for (size_t strip = 0; strip < model.probeStrips; strip++, probe += side, sums += side) {
        Value *const waves = spectrumOf(mode) + strip * side;
        forwardStrip(waves, model.stages);
        const Value down = lanesOf(pattern.shift.rows, strip * kWidth) * Vector(scale);
        Vector turning = 0.f;
        for (size_t col = 0; col < side; col++) {
          const Value gradient = timesConjugate(waves[col], down * oneOf(pattern.shift.cols, col));
          const Vector byPhase = timesConjugate(probe[col], gradient).im;
          sums[col] = sums[col] + gradient;
          turning = turning + byPhase;
          byCol = byCol + byPhase * model.colFrequencies[col];
        }
        byRow = byRow + turning * vectorAt(model.rowFrequencies + strip * kWidth);
      }
    }
    constexpr float kFourPi = 12.5663706f;
    byPosition[0] = kFourPi * sumOf(byRow);
    byPosition[1] = kFourPi * sumOf(byCol);
  }
};

void addPattern(const MultisliceModel &model, const MultislicePattern &pattern, const MultisliceWork &work,
                float *tallies) {
  PatternPass(model, pattern, work).run(tallies);
}

// Visits each vector of the box: with the index of its first voxel in the object, and its own in the box.
template <class Visit>
void forEachInBox(const MultisliceModel &model, const MultisliceWork &work, Visit visit) {
  const size_t rows = work.boxRows, strips = work.boxCols / kWidth;
  for (size_t slice = 0; slice < model.slices; slice++) {
    for (size_t row = 0; row < rows; row++) {
      const size_t first = (slice * model.objectRows + work.boxTop + row) * model.objectCols + work.boxLeft;
      for (size_t strip = 0; strip < strips; strip++)
        visit(first + strip * kWidth, (slice * strips + strip) * rows + row);
    }
  }
}

void takeObject(const MultisliceModel &model, const MultisliceWork &work) {
  forEachInBox(model, work, [object = model.object, box = (Value *)work.object](size_t voxel, size_t at) {
    box[at] = valueAt(object + 2 * voxel);
  });
}

void commitSums(const MultisliceModel &model, const MultisliceWork &work, float *objectGradient, float *illumination) {
  forEachInBox(model, work, [=, sums = (Sums *)work.sums](size_t voxel, size_t at) {
    addValueAt(objectGradient + 2 * voxel, sums[at].gradient);
    addAt(illumination + voxel, sums[at].light);
    sums[at] = {{0.f, 0.f}, 0.f};
  });
}

}  // namespace

#if defined(SK_AVX512)
const MultisliceKernel avx512Multislice =
#elif defined(SK_AVX2)
const MultisliceKernel avx2Multislice =
#else
const MultisliceKernel portableMultislice =
#endif
    {kWidth, takeObject, addPattern, commitSums, weighBand, filterFrequencies, moveBand};

}  // namespace sk
