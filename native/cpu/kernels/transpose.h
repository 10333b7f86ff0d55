// Rows into columns, in squares of 16 bytes a side.
#pragma once

#include <utility>

#include "run_keys.h"

namespace sk {
namespace {

template <class T>
struct Square {
  static constexpr size_t kSide = 16 / sizeof(T);
  typedef T Row __attribute__((vector_size(16)));

  template <size_t half, size_t... i>
  static SK_INLINE Row zip(Row a, Row b, std::index_sequence<i...>) {
#if defined(__clang__)
    return __builtin_shufflevector(a, b, (half * kSide / 2 + i / 2 + i % 2 * kSide)...);
#else
    return __builtin_shuffle(a, b, Row{T(half * kSide / 2 + i / 2 + i % 2 * kSide)...});
#endif
  }

  // Zipping the upper half of the rows with the lower, once for each bit of the side, transposes them.
  static SK_INLINE void transpose(const T *in, size_t inStride, T *out, size_t outStride) {
    Row rows[kSide], zipped[kSide];
#pragma GCC unroll 16
    for (size_t i = 0; i < kSide; i++) rows[i] = load<Row>(in + i * inStride);
#pragma GCC unroll 4
    for (size_t step = 1; step < kSide; step *= 2) {
#pragma GCC unroll 8
      for (size_t i = 0; i < kSide / 2; i++) {
        zipped[2 * i] = zip<0>(rows[i], rows[i + kSide / 2], std::make_index_sequence<kSide>());
        zipped[2 * i + 1] = zip<1>(rows[i], rows[i + kSide / 2], std::make_index_sequence<kSide>());
      }
#pragma GCC unroll 16
      for (size_t i = 0; i < kSide; i++) rows[i] = zipped[i];
    }
#pragma GCC unroll 16
    for (size_t i = 0; i < kSide; i++) store(out + i * outStride, rows[i]);
  }
};

template <class T>
void transposeAs(const T *in, size_t inStride, T *out, size_t outStride, size_t rows, size_t cols) {
  constexpr size_t side = Square<T>::kSide;
  const size_t wholeRows = rows - rows % side, wholeCols = cols - cols % side;
  // The side that strides far, over frames, is the outer loop.
  if (inStride > outStride)
    for (size_t row = 0; row < wholeRows; row += side)
      for (size_t col = 0; col < wholeCols; col += side)
        Square<T>::transpose(in + row * inStride + col, inStride, out + col * outStride + row, outStride);
  else
    for (size_t col = 0; col < wholeCols; col += side)
      for (size_t row = 0; row < wholeRows; row += side)
        Square<T>::transpose(in + row * inStride + col, inStride, out + col * outStride + row, outStride);
  for (size_t row = 0; row < rows; row++)
    for (size_t col = row < wholeRows ? wholeCols : 0; col < cols; col++)
      out[col * outStride + row] = in[row * inStride + col];
}

void transpose(const void *in, size_t inStride, void *out, size_t outStride, size_t rows, size_t cols,
               size_t elementSize) {
  withKey(elementSize == 1   ? SK_U8
          : elementSize == 2 ? SK_U16
          : elementSize == 4 ? SK_U32
                             : SK_U64,
          [&](auto zero) {
            transposeAs(static_cast<const decltype(zero) *>(in), inStride, static_cast<decltype(zero) *>(out),
                        outStride, rows, cols);
          });
}

}  // namespace
}  // namespace sk
