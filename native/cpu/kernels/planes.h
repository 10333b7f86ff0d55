// Work on bit planes that is the same at every vector width: finding those in use, picking pixels, and adding frames.
#pragma once

#include "kernels.h"
#include "bytes.h"

#if SK_VECTORS
namespace sk {
namespace {

// Eight pixels of five bits sum to at most 248, so five planes share one vector of byte counts.
constexpr unsigned kPack = 5;

template <unsigned count>
struct Pack {
  static constexpr unsigned size = count;
  const uint8_t *plane[count];
  SK_INLINE Pack(const BitPlanes &planes, unsigned first) {
    for (unsigned bit = 0; bit < count; bit++) plane[bit] = planeOf(planes, first + bit);
  }
};

template <class Visit>
SK_INLINE void forEachPack(const BitPlanes &planes, unsigned used, Visit &&visit) {
  for (unsigned first = 0; first < used; first += kPack) {
    switch (used - first) {
      case 1: visit(Pack<1>(planes, first), first); break;
      case 2: visit(Pack<2>(planes, first), first); break;
      case 3: visit(Pack<3>(planes, first), first); break;
      case 4: visit(Pack<4>(planes, first), first); break;
      default: visit(Pack<kPack>(planes, first), first);
    }
  }
}

unsigned usedPlanes(const BitPlanes &planes, unsigned least, unsigned bits, const uint8_t *mask) {
  // The last plane stands for all those above it.
  for (unsigned used = planes.distinct; used > least || used == planes.distinct; used--) {
    const uint8_t *const plane = planeOf(planes, used - 1);
    Bytes seen{};
    for (size_t at = 0; at < planes.planeBytes; at += kVector) seen |= load<Bytes>(plane + at) & load<Bytes>(mask + at);
    if (any(seen)) return used == planes.distinct ? bits : used;
  }
  return least;
}

void pickPixels(const BitPlanes &planes, unsigned used, const Pick *picks, size_t count, uint32_t *values) {
  forEachPack(planes, used, [&](auto pack, unsigned first) {
    for (const Pick *pick = picks; pick < picks + count; pick++) {
      const uint32_t byte = pick->pixel / 8, place = pick->pixel % 8;
      uint32_t bits = 0;
#pragma GCC unroll 8
      for (unsigned bit = pack.size; bit-- > 0;) bits = 2 * bits + (pack.plane[bit][byte] & 1 << place);
      values[pick->index] |= bits >> place << first;
    }
  });
}

// A full adder on every bit: `sum` takes the low bit of sum + a + b, and the carry is returned.
SK_INLINE Bytes addBits(Bytes &sum, Bytes a, Bytes b) {
  const Bytes differ = a ^ b, carry = (a & b) | (sum & differ);
  sum ^= differ;
  return carry;
}

// Adds 2^depth planes into the counter's lowest `depth` bits and returns the carry out of them.
template <unsigned depth>
SK_INLINE Bytes addPlanes(Bytes *counter, const uint8_t *const *planes, size_t at) {
  if constexpr (depth == 0) {
    return load<Bytes>(planes[0] + at);
  } else {
    const Bytes a = addPlanes<depth - 1>(counter, planes, at);
    return addBits(counter[depth - 1], a, addPlanes<depth - 1>(counter, planes + (1 << (depth - 1)), at));
  }
}

void countPlanes(const uint8_t *const *planes, size_t planeBytes, unsigned bit, uint8_t *counters) {
  static_assert(kBatch == 16);
  for (size_t at = 0; at < planeBytes; at += kVector) {
    Bytes *const counter = reinterpret_cast<Bytes *>(counters + at * kCounterBits);
    Bytes low[4] = {counter[bit], counter[bit + 1], counter[bit + 2], counter[bit + 3]};
    Bytes carry = addPlanes<4>(low, planes, at);
    for (unsigned i = 0; i < 4; i++) counter[bit + i] = low[i];
    // Testing the carry only every tenth bit keeps the branch predictable.
    for (unsigned level = bit + 4; level + 10 <= kCounterBits; level += 10) {
#pragma GCC unroll 10
      for (unsigned i = 0; i < 10; i++) {
        const Bytes before = counter[level + i];
        counter[level + i] = before ^ carry;
        carry &= before;
      }
      if (!any(carry)) break;
    }
  }
}

}  // namespace
}  // namespace sk
#endif
