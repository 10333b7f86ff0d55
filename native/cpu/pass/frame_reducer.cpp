#include "frame_reducer.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace sk {
namespace {

template <class T>
bool isFinite(T value) {
  if constexpr (std::is_floating_point_v<T>) return std::isfinite(value);
  else return true;
}

template <class T>
T medianOfNeighbours(const Plan &plan, const T *frame, size_t pixel) {
  const size_t row = pixel / plan.cols, col = pixel % plan.cols;
  T sorted[9];
  size_t count = 0;
  for (size_t r = row ? row - 1 : 0; r <= row + 1 && r < plan.rows; r++) {
    for (size_t c = col ? col - 1 : 0; c <= col + 1 && c < plan.cols; c++) {
      const T value = frame[r * plan.cols + c];
      if (plan.isBad[r * plan.cols + c] || !isFinite(value)) continue;
      size_t at = count++;
      for (; at > 0 && sorted[at - 1] > value; at--) sorted[at] = sorted[at - 1];
      sorted[at] = value;
    }
  }
  if (count == 0) return 0;
  const T low = sorted[(count - 1) / 2], high = sorted[count / 2];
  if constexpr (std::is_floating_point_v<T>) return T(double(low) / 2 + double(high) / 2);
  else return T((low >> 1) + (high >> 1) + (low & high & 1));
}

template <class T, class Out>
void convertFrame(const T *__restrict frame, size_t pixels, bool add, Out *__restrict out) {
  if (add)
    for (size_t i = 0; i < pixels; i++) out[i] += Out(frame[i]);
  else
    for (size_t i = 0; i < pixels; i++) out[i] = Out(frame[i]);
}

template <class T>
void addToTotals(Total *__restrict totals, const T *__restrict values, size_t count) {
  for (size_t i = 0; i < count; i++) totals[i].add(double(values[i]));
}

#if defined(__x86_64__)
template <class T>
__attribute__((target("avx512f"), flatten)) void addToTotalsWithAvx512(Total *totals, const T *values, size_t count) {
  addToTotals(totals, values, count);
}
#endif

}  // namespace

FrameReducer::FrameReducer(const Plan &plan, const Kernels &kernels, PositionLocks &locks)
    : plan(plan), kernels(kernels), locks(locks) {
  const auto workerOf = [&](const sk_work *work) {
    return work->makeWorker(plan.preparedRows(), plan.preparedCols(), plan.positions, kernels);
  };
  if (plan.correction) corrector = workerOf(plan.correction);
  for (const sk_work *work : plan.work) workers.push_back(workerOf(work));
}

template <class T>
void FrameReducer::replaceBadPixels(T *frame, bool allFinite) {
  const std::vector<uint32_t> *bad = &plan.replaced;
  if (!allFinite) {
    badInFrame = plan.replaced;
    for (uint32_t pixel = 0; pixel < plan.storedPixels(); pixel++) {
      if (plan.isBad[pixel] || isFinite(frame[pixel])) continue;
      nonFinite++;
      if (plan.policy != kBadKeep) badInFrame.push_back(pixel);
    }
    bad = &badInFrame;
  }
  if (plan.policy != kBadMedian) {
    for (uint32_t pixel : *bad) frame[pixel] = 0;
    return;
  }
  // No replacement may see another, so all are found before any is written.
  T *values = medians.reserve<T>(bad->size());
  for (size_t i = 0; i < bad->size(); i++) values[i] = medianOfNeighbours(plan, frame, (*bad)[i]);
  for (size_t i = 0; i < bad->size(); i++) frame[(*bad)[i]] = values[i];
}

template <class T>
void FrameReducer::checkCounts(const T *frame) const {
  if constexpr (std::is_integral_v<T>) {
    const auto [least, greatest] = std::minmax_element(frame, frame + plan.storedPixels());
    const bool tooLow = std::is_signed_v<T> && int64_t(*least) < -int64_t(plan.countLimit);
    if (tooLow || (*greatest > 0 && uint64_t(*greatest) > plan.countLimit))
      fail(SK_TOO_LARGE, "a count is too large to sum exactly");
  }
}

// The flat field, and then the bad pixels.
uint8_t *FrameReducer::clean(uint8_t *stored) {
  const size_t pixels = plan.storedPixels();
  const int32_t dtype = plan.valueDtype();
  const FlatField &flat = plan.flatField;
  uint8_t *const frame = dtype == plan.dtype ? stored : flattened.reserve(pixels * sizeOf(dtype));
  const bool allFinite =
      flat ? kernels.flatField(plan.dtype, stored, pixels, dtype, flat.dark.data(), flat.scale.data(), frame)
           : !isFloat(dtype) || kernels.allFinite(dtype, frame, pixels);
  withType(dtype, [&](auto zero) {
    auto *values = reinterpret_cast<decltype(zero) *>(frame);
    replaceBadPixels(values, allFinite);
    if (plan.limitsCounts()) checkCounts(values);
  });
  return frame;
}

const void *FrameReducer::cropAndBin(uint8_t *frame) {
  const Window &window = plan.window;
  if (window.bin > 1) {
    void *out = binned.reserve<int64_t>(plan.preparedPixels());
    kernels.binFrame(plan.valueDtype(), frame, plan.cols, window, rowSums.reserve<int64_t>(window.cols), out);
    return out;
  }
  const size_t size = sizeOf(plan.valueDtype());
  if (plan.cropped())
    for (size_t row = 0; row < window.rows; row++)
      memmove(frame + row * window.cols * size, frame + ((window.row + row) * plan.cols + window.col) * size,
              window.cols * size);
  return frame;
}

const void *FrameReducer::correct(const void *frame, size_t position) {
  if (!corrector) return frame;
  const ByteRange corrected = corrector->workOn(plan.binnedDtype(), frame, position);
  require(corrected.size == plan.preparedPixels() * sizeOf(plan.preparedDtype()), "a correction must give a whole frame");
  return corrected.data;
}

void FrameReducer::keepResults(size_t which, ByteRange results, size_t position) {
  sk_work &work = *plan.work[which];
  const size_t summed = work.totals.size(), summedBytes = summed * sizeOf(work.kind.dtype);
  require(results.size >= summedBytes, "the work gave fewer results than are to be summed");
  work.results[position].assign(results.data + summedBytes, results.data + results.size);
  if (summed == 0) return;
  floats.totals.resize(workers.size());
  std::vector<Total> &totals = floats.totals[which];
  totals.resize(summed);
  const auto add = [&](const auto *values) {
#if defined(__x86_64__)
    if (kernels.vectorBytes == 64) return addToTotalsWithAvx512(totals.data(), values, summed);
#endif
    addToTotals(totals.data(), values, summed);
  };
  if (work.kind.dtype == SK_F32) add(reinterpret_cast<const float *>(results.data));
  else add(reinterpret_cast<const double *>(results.data));
}

void FrameReducer::doWork(int32_t dtype, const void *frame, size_t position) {
  for (size_t i = 0; i < workers.size(); i++) keepResults(i, workers[i]->workOn(dtype, frame, position), position);
}

void FrameReducer::storeFrame(const void *frame, size_t position) {
  const size_t pixels = plan.preparedPixels(), bytes = pixels * sizeOf(plan.framesDtype);
  uint8_t *const out = plan.frames + position * bytes;
  if (!plan.addFrames && plan.framesDtype == plan.preparedDtype()) return void(memcpy(out, frame, bytes));
  std::unique_lock guard(locks[position % locks.size()], std::defer_lock);
  if (plan.addFrames) guard.lock();
  withType(plan.preparedDtype(), [&](auto zero) {
    using T = decltype(zero);
    const T *values = static_cast<const T *>(frame);
    if constexpr (std::is_floating_point_v<T>)
      convertFrame(values, pixels, plan.addFrames, reinterpret_cast<double *>(out));
    else if (sizeOf(plan.framesDtype) == 4)
      convertFrame(values, pixels, plan.addFrames, reinterpret_cast<uint32_t *>(out));
    else convertFrame(values, pixels, plan.addFrames, reinterpret_cast<uint64_t *>(out));
  });
}

void *FrameReducer::patternForNextFrame() {
  const size_t pixels = plan.preparedPixels();
  const auto sized = [&](auto &sums) -> void * {
    sums.resize(pixels);
    return sums.data();
  };
  if (isFloat(plan.preparedDtype())) return sized(floats.pattern);
  if (sizeOf(plan.preparedDtype()) > 2) return sized(pattern);
  if (narrowFrames++ == kNarrowPatternFrames) {
    pattern.resize(pixels);
    for (size_t i = 0; i < pixels; i++) pattern[i] += narrowPattern[i];
    narrowPattern.clear();
    narrowFrames = 1;
  }
  return sized(narrowPattern);
}

void FrameReducer::addCountsTo(uint64_t *sums) const {
  for (size_t i = 0; i < pattern.size(); i++) sums[i] += uint64_t(pattern[i]);
  for (size_t i = 0; i < narrowPattern.size(); i++) sums[i] += uint64_t(int64_t(narrowPattern[i]));
}

void FrameReducer::reduce(uint8_t *stored, size_t position) {
  const void *const frame = correct(cropAndBin(clean(stored)), position);
  const int32_t dtype = plan.preparedDtype();
  const size_t pixels = plan.preparedPixels();

  for (const MaskSum &mask : plan.masks)
    kernels.spanSum(dtype, frame, mask.spans.data(), mask.spans.size(), mask.out + position);
  for (const WeightedSum &sum : plan.weights)
    sum.out[position] = kernels.weightedSum(dtype, frame, sum.spans.data(), sum.spans.size(), sum.weights.data());
  void *const share = plan.pattern ? patternForNextFrame() : nullptr;
  if (plan.moments) {
    double moments[2];
    kernels.frameMoments(dtype, frame, plan.preparedRows(), plan.preparedCols(), plan.totals + position, moments, share);
    plan.moments[position] = moments[0];
    plan.moments[plan.positions + position] = moments[1];
  } else if (share) {
    kernels.addFrame(dtype, frame, pixels, share);
  }
  if (plan.extremes) {
    if (extremes.empty()) {
      extremes.assign(pixels, INFINITY);
      extremes.resize(2 * pixels, -INFINITY);
    }
    kernels.widenExtremes(dtype, frame, pixels, extremes.data(), extremes.data() + pixels);
  }
  doWork(dtype, frame, position);
  if (plan.frames) storeFrame(frame, position);
  if (const Gather &gather = plan.gather; gather.out)
    overflowed |= !kernels.gather(dtype, frame, gather.pixels.data(), gather.adjacent.data(), gather.adjacent.size(),
                                  position, gather.dtype, gather.out);
}

}  // namespace sk
