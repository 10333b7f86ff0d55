// Sums, bins and gathers on whole frames of any dtype, written for the compiler to vectorise.
#pragma once

#include "../device/dtype.h"
#include "kernels.h"
#include "bytes.h"

namespace sk {
namespace {

// Wide enough for one detector row (at most 2^14 pixels), and no wider.
template <class T>
using RowSumOf = std::conditional_t<sizeof(T) <= 2, int32_t, SumOf<T>>;

// Sixteen running sums, in several vectors so that an addition need not wait for the one before.
template <class T>
struct LaneSums {
  using Sum = RowSumOf<T>;
  using Bits = std::conditional_t<sizeof(Sum) == 4, int32_t, int64_t>;
  static constexpr size_t kPixels = 16, kWidth = 32 / sizeof(Sum);
  typedef Sum Vector __attribute__((vector_size(32)));
  typedef Bits Mask __attribute__((vector_size(32)));

  static SK_INLINE Vector widened(const T *values) {
#if defined(SK_AVX2)
    // GCC would convert each half of the vector apart.
    if constexpr (std::is_same_v<T, uint8_t>) return (Vector)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)values));
    if constexpr (std::is_same_v<T, uint16_t>) return (Vector)_mm256_cvtepu16_epi32(load<__m128i>(values));
    if constexpr (std::is_same_v<T, uint32_t>) return (Vector)_mm256_cvtepu32_epi64(load<__m128i>(values));
    if constexpr (std::is_same_v<T, float>) return (Vector)_mm256_cvtps_pd(load<__m128>(values));
#endif
    typedef T Stored __attribute__((vector_size(kWidth * sizeof(T))));
    return __builtin_convertvector(load<Stored>(values), Vector);
  }

  SK_INLINE void add(const T *values) {
    for (size_t i = 0; i < kPixels / kWidth; i++) vectors[i] += widened(values + i * kWidth);
  }

  // Adds the `count` values before `end`, but reads kPixels of them.
  SK_INLINE void addLast(const T *end, size_t count) {
    static constexpr Bits kKept[2 * kPixels] = {0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  0,
                                                -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1};
    for (size_t i = 0; i < kPixels / kWidth; i++)
      vectors[i] += (Vector)((Mask)widened(end - kPixels + i * kWidth) & load<Mask>(kKept + count + i * kWidth));
  }

  SK_INLINE SumOf<T> total() const {
    SumOf<T> sum = 0;
    for (const Vector &vector : vectors)
      for (size_t lane = 0; lane < kWidth; lane++) sum += vector[lane];
    return sum;
  }

  Vector vectors[kPixels / kWidth] = {};
};

// Spans never cross the end of a row.
void spanSum(int32_t dtype, const void *frame, const Span *spans, size_t count, void *out) {
  withType(dtype, [&](auto zero) {
    using T = decltype(zero);
    // A row of 2^14 pixels adds 2^10 values to each lane, and a lane holds 2^15.
    constexpr size_t kSpansAtOnce = 32, kPixels = LaneSums<T>::kPixels;
    const T *const values = static_cast<const T *>(frame);
    SumOf<T> sum = 0;
    for (size_t first = 0; first < count; first += kSpansAtOnce) {
      LaneSums<T> lanes;
      for (size_t span = first; span < count && span < first + kSpansAtOnce; span++) {
        size_t at = spans[span].start;
        const size_t end = at + spans[span].length;
        for (; at + kPixels < end; at += kPixels) lanes.add(values + at);
        if (end >= kPixels) lanes.addLast(values + end, end - at);
        else
          for (; at < end; at++) sum += SumOf<T>(values[at]);
      }
      sum += lanes.total();
    }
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

// Adds `kRows` rows to the sums of their columns, and to the pattern if `kPattern`, and gives each row's sum.
template <size_t kRows, bool kPattern, class T>
SK_INLINE void sumRows(const T *__restrict values, size_t stride, size_t width, RowSumOf<T> *__restrict colSums,
                       RowSumOf<T> *__restrict pattern, RowSumOf<T> *rowSums) {
  using Lanes = LaneSums<T>;
  using Vector = typename Lanes::Vector;
  Vector sums[kRows] = {};
  size_t col = 0;
  for (; col + Lanes::kWidth <= width; col += Lanes::kWidth) {
    Vector column = load<Vector>(colSums + col);
    for (size_t row = 0; row < kRows; row++) {
      const size_t at = row * stride + col;
      const Vector each = Lanes::widened(values + at);
      sums[row] += each;
      column += each;
      if constexpr (kPattern) store(pattern + at, load<Vector>(pattern + at) + each);
    }
    store(colSums + col, column);
  }
  for (size_t row = 0; row < kRows; row++) {
    RowSumOf<T> sum = 0;
    for (size_t lane = 0; lane < Lanes::kWidth; lane++) sum += sums[row][lane];
    for (size_t rest = col; rest < width; rest++) {
      const auto each = RowSumOf<T>(values[row * stride + rest]);
      sum += each;
      colSums[rest] += each;
      if constexpr (kPattern) pattern[row * stride + rest] += each;
    }
    rowSums[row] = sum;
  }
}

template <bool kPattern, class T>
void momentsAs(const T *frame, size_t rows, size_t cols, void *totalOut, double *moments, RowSumOf<T> *pattern) {
  // Strips of columns, so that the column sums stay in the nearest cache.
  constexpr size_t kStrip = 512, kRowsAtOnce = 4;
  SumOf<T> total = 0;
  double rowMoment = 0, colMoment = 0;
  for (size_t first = 0; first < cols; first += kStrip) {
    const size_t width = cols - first < kStrip ? cols - first : kStrip;
    RowSumOf<T> colSums[kStrip], rowSums[kRowsAtOnce];
    for (size_t i = 0; i < width; i++) colSums[i] = 0;
    for (size_t row = 0; row < rows;) {
      const size_t at = row * cols + first, height = rows - row < kRowsAtOnce ? 1 : kRowsAtOnce;
      RowSumOf<T> *const share = kPattern ? pattern + at : nullptr;
      if (height == 1) sumRows<1, kPattern>(frame + at, cols, width, colSums, share, rowSums);
      else sumRows<kRowsAtOnce, kPattern>(frame + at, cols, width, colSums, share, rowSums);
      for (size_t i = 0; i < height; i++, row++) {
        total += rowSums[i];
        rowMoment += double(row) * double(rowSums[i]);
      }
    }
    for (size_t i = 0; i < width; i++) colMoment += double(first + i) * double(colSums[i]);
  }
  store(totalOut, total);
  moments[0] = rowMoment;
  moments[1] = colMoment;
}

void frameMoments(int32_t dtype, const void *frame, size_t rows, size_t cols, void *total, double *moments,
                  void *pattern) {
  withType(dtype, [&](auto zero) {
    using T = decltype(zero);
    const T *const values = static_cast<const T *>(frame);
    if (pattern) momentsAs<true>(values, rows, cols, total, moments, static_cast<RowSumOf<T> *>(pattern));
    else momentsAs<false>(values, rows, cols, total, moments, nullptr);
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
    auto *__restrict sums = static_cast<RowSumOf<T> *>(pattern);
    for (size_t i = 0; i < pixels; i++) sums[i] += RowSumOf<T>(values[i]);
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

// Adding 1 to an exponent carries into the sign exactly when the value is not finite.
template <class Bits, unsigned kMantissaBits>
bool finiteAs(const void *frame, size_t pixels) {
  constexpr Bits kSign = Bits(1) << (8 * sizeof(Bits) - 1), kExponentOne = Bits(1) << kMantissaBits;
  const uint8_t *const bytes = static_cast<const uint8_t *>(frame);
  Bits seen = 0;
  for (size_t i = 0; i < pixels; i++) seen |= (load<Bits>(bytes + i * sizeof(Bits)) & ~kSign) + kExponentOne;
  return !(seen & kSign);
}

bool allFinite(int32_t dtype, const void *frame, size_t pixels) {
  return dtype == SK_F32 ? finiteAs<uint32_t, 23>(frame, pixels) : finiteAs<uint64_t, 52>(frame, pixels);
}

template <class Out, class T>
bool flatFieldAs(const T *frame, size_t pixels, const void *darks, const void *scales, void *values) {
  using Bits = std::conditional_t<sizeof(Out) == 4, uint32_t, uint64_t>;
  const Out *const dark = static_cast<const Out *>(darks), *const scale = static_cast<const Out *>(scales);
  Out *const out = static_cast<Out *>(values);
  Bits seen = 0;
#pragma omp simd reduction(| : seen)
  for (size_t i = 0; i < pixels; i++) {
    const Out value = (Out(frame[i]) - dark[i]) * scale[i];
    out[i] = value;
    seen |= value - value == 0 ? Bits(0) : ~Bits(0);
  }
  return !seen;
}

bool flatField(int32_t dtype, const void *frame, size_t pixels, int32_t outDtype, const void *dark, const void *scale,
               void *out) {
  bool finite = true;
  withType(dtype, [&](auto zero) {
    const auto *values = static_cast<const decltype(zero) *>(frame);
    finite = outDtype == SK_F32 ? flatFieldAs<float>(values, pixels, dark, scale, out)
                                : flatFieldAs<double>(values, pixels, dark, scale, out);
  });
  return finite;
}

template <class T, class Stored>
bool gatherAs(const T *frame, const uint32_t *pixels, const uint8_t *adjacent, size_t groups, size_t position,
              Stored *pixelImages) {
  if constexpr (std::is_floating_point_v<T> && !std::is_floating_point_v<Stored>) {
    return false;
  } else {
    typedef T Values __attribute__((vector_size(kLanes * sizeof(T))));
    typedef Stored Narrowed __attribute__((vector_size(kLanes * sizeof(Stored))));
    constexpr bool checked = !std::is_floating_point_v<Stored>;
    Values seen{};
    Stored *out = pixelImages + pixelImageOffset(position, 0, groups);
    for (size_t group = 0; group < groups; group++, pixels += kLanes, out += kImageTile * kLanes) {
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
            size_t position, int32_t imageDtype, void *pixelImages) {
  bool fits = false;
  withType(dtype, [&](auto zero) {
    const auto as = [&](auto *out) {
      fits = gatherAs(static_cast<const decltype(zero) *>(frame), pixels, adjacent, groups, position, out);
    };
    switch (imageDtype) {
      case SK_U8: return as(static_cast<uint8_t *>(pixelImages));
      case SK_U16: return as(static_cast<uint16_t *>(pixelImages));
      case SK_U32: return as(static_cast<uint32_t *>(pixelImages));
      case SK_F32: return as(static_cast<float *>(pixelImages));
      case SK_F64: return as(static_cast<double *>(pixelImages));
    }
  });
  return fits;
}

}  // namespace
}  // namespace sk
