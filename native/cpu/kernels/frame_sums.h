// Sums, bins and gathers on whole frames of any dtype, written for the compiler to vectorise.
#pragma once

#include "../dtype.h"
#include "../kernels.h"
#include "bytes.h"

namespace sk {
namespace {

// Wide enough for one detector row (at most 2^14 pixels), and no wider.
template <class T>
using RowSumOf = std::conditional_t<sizeof(T) <= 2, int32_t, SumOf<T>>;

template <class T>
SK_INLINE RowSumOf<T> sumRun(const T *values, size_t count) {
  RowSumOf<T> sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t i = 0; i < count; i++) sum += RowSumOf<T>(values[i]);
  return sum;
}

// Spans never cross the end of a row.
void spanSum(int32_t dtype, const void *frame, const Span *spans, size_t count, void *out) {
  withType(dtype, [&](auto zero) {
    using T = decltype(zero);
    SumOf<T> sum = 0;
    for (size_t i = 0; i < count; i++) sum += sumRun(static_cast<const T *>(frame) + spans[i].start, spans[i].length);
    store(out, sum);
  });
}

double weightedSum(int32_t dtype, const void *frame, const Span *spans, size_t count, const double *weights) {
  double total = 0;
  withType(dtype, [&](auto zero) {
    const auto *values = static_cast<const decltype(zero) *>(frame);
    for (size_t span = 0; span < count; span++) {
      const size_t start = spans[span].start, end = start + spans[span].length;
      double sum = 0;
#pragma omp simd reduction(+ : sum)
      for (size_t i = start; i < end; i++) sum += weights[i] * double(values[i]);
      total += sum;
    }
  });
  return total;
}

void frameMoments(int32_t dtype, const void *frame, size_t rows, size_t cols, void *totalOut, double *moments) {
  withType(dtype, [&](auto zero) {
    using T = decltype(zero);
    // Strips of columns, so that the column sums stay in registers or the nearest cache.
    constexpr size_t kStrip = 512;
    SumOf<T> total = 0;
    moments[0] = moments[1] = 0;
    for (size_t first = 0; first < cols; first += kStrip) {
      const size_t width = cols - first < kStrip ? cols - first : kStrip;
      RowSumOf<T> colSums[kStrip] = {};
      for (size_t row = 0; row < rows; row++) {
        const T *values = static_cast<const T *>(frame) + row * cols + first;
        RowSumOf<T> sum = 0;
#pragma omp simd reduction(+ : sum)
        for (size_t i = 0; i < width; i++) {
          sum += RowSumOf<T>(values[i]);
          colSums[i] += RowSumOf<T>(values[i]);
        }
        total += sum;
        moments[0] += double(row) * double(sum);
      }
      for (size_t i = 0; i < width; i++) moments[1] += double(first + i) * double(colSums[i]);
    }
    store(totalOut, total);
  });
}

void binFrame(int32_t dtype, const void *frame, size_t cols, const Window &window, void *rowScratch, void *binned) {
  withType(dtype, [&](auto zero) {
    using T = decltype(zero);
    const size_t bin = window.bin, width = window.cols;
    auto *__restrict colSums = static_cast<RowSumOf<T> *>(rowScratch);
    auto *__restrict out = static_cast<SumOf<T> *>(binned);
    for (size_t top = 0; top < window.rows; top += bin) {
      for (size_t i = 0; i < width; i++) colSums[i] = 0;
      for (size_t row = top; row < top + bin && row < window.rows; row++) {
        const T *values = static_cast<const T *>(frame) + (window.row + row) * cols + window.col;
        for (size_t i = 0; i < width; i++) colSums[i] += RowSumOf<T>(values[i]);
      }
      size_t left = 0;
      if (bin == 2)
        for (; left + 2 <= width; left += 2) *out++ = SumOf<T>(colSums[left]) + colSums[left + 1];
      for (; left < width; left += bin) {
        SumOf<T> sum = 0;
        for (size_t i = left; i < left + bin && i < width; i++) sum += colSums[i];
        *out++ = sum;
      }
    }
  });
}

void addFrame(int32_t dtype, const void *frame, size_t pixels, void *pattern) {
  withType(dtype, [&](auto zero) {
    using T = decltype(zero);
    const T *__restrict values = static_cast<const T *>(frame);
    auto *__restrict sums = static_cast<SumOf<T> *>(pattern);
    for (size_t i = 0; i < pixels; i++) sums[i] += SumOf<T>(values[i]);
  });
}

void widenExtremes(int32_t dtype, const void *frame, size_t pixels, double *__restrict least,
                   double *__restrict greatest) {
  withType(dtype, [&](auto zero) {
    const auto *values = static_cast<const decltype(zero) *>(frame);
    for (size_t i = 0; i < pixels; i++) {
      const double value = double(values[i]);
      least[i] = value < least[i] ? value : least[i];
      greatest[i] = value > greatest[i] ? value : greatest[i];
    }
  });
}

template <class T>
bool finiteAs(const void *frame, size_t pixels) {
  const T *values = static_cast<const T *>(frame);
  // Zero times a value is NaN exactly when the value is not finite.
  T sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t i = 0; i < pixels; i++) sum += values[i] * 0;
  return sum == 0;
}

bool allFinite(int32_t dtype, const void *frame, size_t pixels) {
  return dtype == SK_F32 ? finiteAs<float>(frame, pixels) : finiteAs<double>(frame, pixels);
}

template <class T, class Stored>
bool gatherAs(const T *frame, const uint32_t *pixels, const uint8_t *adjacent, size_t groups, size_t position,
              Stored *planes) {
  if constexpr (std::is_floating_point_v<T> && !std::is_floating_point_v<Stored>) {
    return false;
  } else {
    typedef T Values __attribute__((vector_size(kLanes * sizeof(T))));
    typedef Stored Narrowed __attribute__((vector_size(kLanes * sizeof(Stored))));
    constexpr bool checked = !std::is_floating_point_v<Stored>;
    Values seen{};
    Stored *out = planes + planeOffset(position, 0, groups);
    for (size_t group = 0; group < groups; group++, pixels += kLanes, out += kPlaneTile * kLanes) {
      Values values;
      if (adjacent[group]) memcpy(&values, frame + pixels[0], sizeof values);
      else
        for (size_t lane = 0; lane < kLanes; lane++) values[lane] = frame[pixels[lane]];
      if constexpr (checked) seen |= values;
      const Narrowed narrowed = __builtin_convertvector(values, Narrowed);
      memcpy(out, &narrowed, sizeof narrowed);
    }
    if constexpr (checked)
      for (size_t lane = 0; lane < kLanes; lane++)
        if (uint64_t(int64_t(seen[lane])) >> (8 * sizeof(Stored))) return false;
    return true;
  }
}

bool gather(int32_t dtype, const void *frame, const uint32_t *pixels, const uint8_t *adjacent, size_t groups,
            size_t position, int32_t planeDtype, void *planes) {
  bool fits = false;
  withType(dtype, [&](auto zero) {
    const auto as = [&](auto *out) {
      fits = gatherAs(static_cast<const decltype(zero) *>(frame), pixels, adjacent, groups, position, out);
    };
    switch (planeDtype) {
      case SK_U8: return as(static_cast<uint8_t *>(planes));
      case SK_U16: return as(static_cast<uint16_t *>(planes));
      case SK_U32: return as(static_cast<uint32_t *>(planes));
      case SK_F32: return as(static_cast<float *>(planes));
      case SK_F64: return as(static_cast<double *>(planes));
    }
  });
  return fits;
}

}  // namespace
}  // namespace sk
