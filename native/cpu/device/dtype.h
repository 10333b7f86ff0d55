// From an sk_dtype to a C++ type. Kernels include this, so nothing here has external linkage.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "../../stemkit.h"

namespace sk {

// Calls `visit` with a zero of the type.
template <class Visit>
static inline void withType(int32_t dtype, Visit &&visit) {
  switch (dtype) {
    case SK_U8: return visit(uint8_t{});
    case SK_U16: return visit(uint16_t{});
    case SK_U32: return visit(uint32_t{});
    case SK_U64: return visit(uint64_t{});
    case SK_I8: return visit(int8_t{});
    case SK_I16: return visit(int16_t{});
    case SK_I32: return visit(int32_t{});
    case SK_I64: return visit(int64_t{});
    case SK_F32: return visit(float{});
    case SK_F64: return visit(double{});
  }
}

// 0 for an unknown dtype.
static inline size_t sizeOf(int32_t dtype) {
  size_t size = 0;
  withType(dtype, [&](auto zero) { size = sizeof zero; });
  return size;
}

static inline bool isFloat(int32_t dtype) { return dtype == SK_F32 || dtype == SK_F64; }

template <class T>
using SumOf = std::conditional_t<std::is_floating_point_v<T>, double, int64_t>;

static inline size_t ceilDiv(size_t value, size_t step) { return (value + step - 1) / step; }
static inline size_t roundUp(size_t value, size_t step) { return ceilDiv(value, step) * step; }

}  // namespace sk
