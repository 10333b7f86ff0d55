#pragma once

#include "bytes.h"

namespace sk {
namespace {

// Transposes an 8 x 8 matrix of bits held as eight bytes.
SK_INLINE uint64_t transposeBits(uint64_t bits) {
  uint64_t swap = (bits ^ (bits >> 7)) & 0x00aa00aa00aa00aa;
  bits ^= swap ^ (swap << 7);
  swap = (bits ^ (bits >> 14)) & 0x0000cccc0000cccc;
  bits ^= swap ^ (swap << 14);
  swap = (bits ^ (bits >> 28)) & 0x00000000f0f0f0f0;
  return bits ^ swap ^ (swap << 28);
}

}  // namespace
}  // namespace sk
