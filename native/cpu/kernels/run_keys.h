// What the coder and the decoder of runs share. A key is a value's bits, with the sign of an integer flipped to keep
// its order.
#pragma once

#include "../device/dtype.h"
#include "kernels.h"
#include "bytes.h"

namespace sk {
namespace {

template <class Visit>
SK_INLINE void withKey(int32_t dtype, Visit &&visit) {
  switch (sizeOf(dtype)) {
    case 1: return visit(uint8_t{});
    case 2: return visit(uint16_t{});
    case 4: return visit(uint32_t{});
    default: return visit(uint64_t{});
  }
}

template <class Key>
using FloatOf = std::conditional_t<sizeof(Key) == 8, double, float>;

SK_INLINE uint64_t biasOf(int32_t dtype) {
  return dtype >= SK_I8 && dtype <= SK_I64 ? uint64_t(1) << (8 * sizeOf(dtype) - 1) : 0;
}

// A field of `bits` bits: byte j holds values j, j + size, j + 2 size... so that whole words unpack at once.
template <unsigned bits>
struct Field {
  static constexpr uint64_t kMask = 0x0101010101010101 * ((1 << bits) - 1);

  // Takes the lowest bits off each byte.
  static SK_INLINE uint8_t *pack(uint8_t *__restrict bytes, size_t count, uint8_t *__restrict out) {
    const size_t size = count * bits / 8;
    for (size_t at = 0; at < size; at += 8) {
      uint64_t word = 0;
      for (unsigned part = 0; part < 8 / bits; part++)
        word |= (load<uint64_t>(bytes + part * size + at) & kMask) << part * bits;
      store(out + at, word);
    }
    for (size_t i = 0; i < count; i++) bytes[i] >>= bits;
    return out + size;
  }

  // Shifts them back in.
  static SK_INLINE void append(const uint8_t *__restrict in, size_t count, uint8_t *__restrict bytes) {
    const size_t size = count * bits / 8;
    for (unsigned part = 0; part < 8 / bits; part++, bytes += size)
      for (size_t word = 0; word < size / 8; word++)
        store(bytes + 8 * word,
              load<uint64_t>(bytes + 8 * word) << bits | (load<uint64_t>(in + 8 * word) >> part * bits & kMask));
  }
};

}  // namespace
}  // namespace sk
