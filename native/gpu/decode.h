// Bitshuffle/LZ4. The host has only found where each block lies.
#pragma once

#include "values.h"

struct Length {
  u32 value, next;
};

// A length of 15 goes on in the bytes that follow. Running off the end leaves `next` beyond it.
FUNCTION Length lengthAt(POINTER(const u8) input, u32 at, u32 end, u32 value) {
  for (u32 more = value == 15 ? 255 : 0; more == 255 && value < 1u << 31; at++)
    value += more = at < end ? input[at] : 0;
  return Length{value, at};
}

// Most of what counts decode to is long runs of 0, which are written as whole words. `out` is aligned for them.
FUNCTION void fillWith(u8 byte, POINTER(u8) out, u32 from, u32 to, u32 lane) {
  if (from + lane < to) out[from + lane] = byte;
  if (to - from <= kWarp) return;
  out[to - 1 - lane] = byte;
  for (u32 word = (from + kWarp) / 8 + lane; word < to / 8; word += kWarp)
    ((POINTER(u64))out)[word] = byte * 0x0101010101010101ul;
}

// A warp for each block: every lane reads the same tokens, and they share out each copy.
KERNEL(lz4) {
  const u32 index = THREAD / kWarp, lane = THREAD % kWarp;
  if (index >= p.lz4Blocks) return;
  const Lz4Block lz4Block = lz4Blocks[index];
  if (lz4Block.sourceSize == 0) return;
  POINTER(u8) const out = planes + lz4Block.start;
  const u32 end = lz4Block.source + lz4Block.sourceSize;
  u32 from = lz4Block.source, made = 0;
  while (from < end) {
    const u32 token = input[from];
    const Length literals = lengthAt(input, from + 1, end, token >> 4);
    if (literals.next > end || literals.value > end - literals.next || literals.value > lz4Block.size - made) break;
    for (u32 i = lane; i < literals.value; i += kWarp) out[made + i] = input[literals.next + i];
    from = literals.next + literals.value;
    made += literals.value;
    if (from == end && made == lz4Block.size) return;
    if (from + 2 > end) break;

    const u32 back = input[from] | u32(input[from + 1]) << 8;
    const Length match = lengthAt(input, from + 2, end, token & 15);
    if (back == 0 || back > made || match.value + 4 > lz4Block.size - made) break;
    syncWarp();
    // An overlapping match repeats its first `back` bytes, so no lane needs another's new ones.
    const u32 length = match.value + 4;
    if (back == 1) fillWith(out[made - 1], out, made, made + length, lane);
    else if (back >= length)
      for (u32 i = lane; i < length; i += kWarp) out[made + i] = out[made - back + i];
    else
      for (u32 i = lane; i < length; i += kWarp) out[made + i] = out[made - back + i % back];
    from = match.next;
    made += length;
  }
  faults[p.firstFault + index] = 1;
}

FUNCTION u64 transposeBits(u64 x) {
  u64 moved = (x ^ x >> 7) & 0x00aa00aa00aa00aaul;
  x ^= moved ^ moved << 7;
  moved = (x ^ x >> 14) & 0x0000cccc0000ccccul;
  x ^= moved ^ moved << 14;
  moved = (x ^ x >> 28) & 0x00000000f0f0f0f0ul;
  return x ^ moved ^ moved << 28;
}

FUNCTION u64 bytesOfPlanes(POINTER(const u8) planes, u32 planeBytes) {
  u64 bits = 0;
  UNROLL for (u32 bit = 0; bit < 8; bit++) bits |= u64(planes[bit * planeBytes]) << 8 * bit;
  return bits;
}

// Eight elements, from a byte of each of their planes. They are written as whole words.
template <u32 size>
FUNCTION void unshuffleEight(POINTER(const u8) planes, u32 planeBytes, POINTER(u64) out) {
  u64 words[size] = {};
  UNROLL for (u32 byte = 0; byte < size; byte++) {
    u64 bits = bytesOfPlanes(planes + 8 * byte * planeBytes, planeBytes);
    // The upper bytes of counts are nearly always 0.
    if (bits == 0) continue;
    bits = transposeBits(bits);
    UNROLL for (u32 i = 0; i < 8; i++) words[i * size / 8] |= (bits >> 8 * i & 255) << 8 * (i * size % 8 + byte);
  }
  UNROLL for (u32 i = 0; i < size; i++) out[i] = words[i];
}

// A group for each LZ4 block, and a thread for each 8 elements.
KERNEL(unshuffle) {
  const Lz4Block lz4Block = lz4Blocks[THREAD / kGroup];
  POINTER(u8) const out = stored + lz4Block.start;
  if (lz4Block.sourceSize == 0) {
    for (u32 i = THREAD % kGroup; i < lz4Block.size; i += kGroup) out[i] = input[lz4Block.source + i];
    return;
  }
  const u32 planeBytes = lz4Block.size / (8 * p.elementSize);
  for (u32 at = THREAD % kGroup; at < planeBytes; at += kGroup) {
    POINTER(const u8) const from = planes + lz4Block.start + at;
    POINTER(u64) const to = (POINTER(u64))out + at * p.elementSize;
    if (p.elementSize == 1) unshuffleEight<1>(from, planeBytes, to);
    else if (p.elementSize == 2) unshuffleEight<2>(from, planeBytes, to);
    else if (p.elementSize == 4) unshuffleEight<4>(from, planeBytes, to);
    else  // In words, these would need more registers than a thread has.
      for (u32 byte = 0; byte < 8; byte++) {
        const u64 bits = transposeBits(bytesOfPlanes(from + 8 * byte * planeBytes, planeBytes));
        for (u32 i = 0; i < 8; i++) out[8 * (8 * at + i) + byte] = u8(bits >> 8 * i);
      }
  }
}
