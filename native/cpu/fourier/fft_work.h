// The plain data that describes Fourier transforms to the kernels. Complex numbers in tables are pairs of Real.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sk {

constexpr size_t kLargestRadix = 61;

// One step of Cooley and Tukey, on blocks of radix * gap values.
template <class Real>
struct FftStage {
  size_t radix, gap;
  // exp(-2 pi i j k / (radix * gap)), as [k from 1 to gap - 1][j from 1 to radix - 1].
  const Real *twiddles;
  // For an odd radix, exp(-2 pi i j k / radix), as [k][j], both from 1 to radix / 2.
  const Real *rotations;
};

template <class Real>
struct FftStages {
  const FftStage<Real> *first, *end;
  size_t length;
};

// How the factor of a length that the stages leave is transformed, as a cyclic convolution.
enum class Convolution { kNone, kRader, kBluestein };

// An in-place transform that leaves frequency f at order[f].
template <class Real>
struct FftPlanOf {
  size_t length;
  const uint32_t *order;
  FftStages<Real> stages;

  Convolution convolution;
  size_t factor;
  FftStages<Real> inner;
  // The spectrum of the convolution's kernel, in the order that `inner` leaves. Bluestein's method has two.
  const Real *kernel;
  // Rader's shuffle: for each cycle its length, then its indices. A length of 0 ends the list.
  const uint32_t *cycles;
  // For each index of Bluestein's method: the chirp, then the chirp turned half a frequency step each way.
  const Real *chirps;
};

using FftPlan = FftPlanOf<float>;

// In values, like the length.
template <class Real>
static inline size_t fftScratch(const FftPlanOf<Real> &plan) {
  return plan.convolution == Convolution::kBluestein ? 2 * plan.inner.length : 0;
}

// Lines of a grid are this much longer than they need be, or a column would fall in one cache set.
constexpr size_t kLinePadding = 1;

// An image's lines are transformed a strip at a time, four to a vector. A strip of columns is four cache lines wide.
constexpr size_t kDoubleLanes = 4, kStripLines = 16;

struct alignas(64) DoubleLanes {
  double re[kDoubleLanes], im[kDoubleLanes];
};

// The rows, or the columns, of an image of complex doubles.
struct ImageLines {
  double *values;
  const FftPlanOf<double> *plan;
  // Steps count complex values: along a line, and from one line to the next.
  size_t count, along, between;
  bool inverse;
};

// Whether a strip's lines are neighbours in memory, and so best read together.
static inline bool readsWholeStrips(const ImageLines &lines) {
  return lines.between == 1 && lines.count >= kStripLines;
}

static inline size_t stripScratch(const ImageLines &lines) {
  const size_t groups = readsWholeStrips(lines) ? kStripLines / kDoubleLanes : 1;
  return groups * (lines.plan->length + kLinePadding) + fftScratch(*lines.plan);
}

}  // namespace sk
