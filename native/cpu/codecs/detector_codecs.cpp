// Frames as particular programs store them: lists of counted electrons, Merlin's RAW packing, and ImageJ's signed values.
#include <cstring>

#include "decoder.h"

namespace sk {
namespace {

template <class Count>
void countEvents(ByteRange in, Count *frame, size_t pixels) {
  for (size_t at = 0; at < in.size; at += 4) {
    uint32_t pixel;
    memcpy(&pixel, in.data + at, 4);
    expectSound(pixel < pixels, "an electron lies outside the detector");
    expectSound(++frame[pixel] != 0, "a pixel has more electrons than its frames can count");
  }
}

// The first pixel is in the lowest bits of a big-endian word.
inline uint64_t wordAt(const uint8_t *in) {
  uint64_t word;
  memcpy(&word, in, 8);
  return __builtin_bswap64(word);
}

// Byte i of the result is bit i of the byte `bits`. The product must be unsigned, since it overflows.
inline uint64_t spreadBits(uint64_t bits) {
  return ((bits * 0x0101010101010101 & 0x8040201008040201) + 0x7f7f7f7f7f7f7f7f) >> 7 & 0x0101010101010101;
}

// Fills `size` bytes with pixels of 1, 6 or 12 bits.
void unpackRun(const uint8_t *in, unsigned depth, uint8_t *out, size_t size) {
  for (size_t word = 0; word < size / 8; word++) {
    const uint64_t pixels = depth == 1 ? spreadBits(in[word ^ 7]) : wordAt(in + 8 * word);
    memcpy(out + 8 * word, &pixels, 8);
  }
}

// At 24 bits there are two frames of 12, the upper half first. The lower lies `halfBytes` further on.
void joinHalves(const uint8_t *in, size_t halfBytes, uint32_t *out, size_t pixels) {
  for (size_t first = 0; first < pixels; first += 4) {
    const uint64_t upper = wordAt(in + 2 * first), lower = wordAt(in + halfBytes + 2 * first);
    for (size_t i = 0; i < 4; i++) out[first + i] = (uint16_t(upper >> 16 * i) << 12) + uint16_t(lower >> 16 * i);
  }
}

// A stored row runs through the chips 4, 3, 2 and 1. The lower two are mounted upside down.
template <class Pixel>
void unpackQuad(ByteRange stored, unsigned depth, size_t side, Pixel *frame) {
  const size_t runBytes = stored.size / (depth == 24 ? 8 * side : 4 * side);
  const uint8_t *in = stored.data;
  for (size_t row = 0; row < side; row++) {
    for (size_t chip = 4; chip-- > 0; in += runBytes) {
      const bool lower = chip >= 2;
      Pixel *const run = frame + ((lower ? 2 * side - 1 - row : row) * 2 + chip % 2) * side;
      if constexpr (sizeof(Pixel) == 4) joinHalves(in, stored.size / 2, run, side);
      else unpackRun(in, depth, reinterpret_cast<uint8_t *>(run), side * sizeof(Pixel));
      if (lower) std::reverse(run, run + side);
    }
  }
}

}  // namespace

void decodeEvents(ByteRange in, size_t elementSize, uint8_t *out, size_t size) {
  require(elementSize <= 2, "electrons are counted in 8 or 16 bits");
  expectSound(in.size % 4 == 0, "it has the wrong size");
  memset(out, 0, size);
  if (elementSize == 1) countEvents(in, out, size);
  else countEvents(in, reinterpret_cast<uint16_t *>(out), size / 2);
}

void decodeMerlinRaw(ByteRange in, uint32_t parameter, uint8_t *out, size_t size) {
  const unsigned depth = parameter & 255;
  const size_t side = parameter >> 8, pixelBytes = depth == 24 ? 4 : depth == 12 ? 2 : 1;
  expectSound(in.size % 8 == 0 && in.size * (depth == 1 ? 8 : 1) == size, "it has the wrong size");
  if (side == 0 && depth != 24) return unpackRun(in.data, depth, out, size);
  if (side == 0) {
    require(size % 16 == 0, "a packing is out of range");
    return joinHalves(in.data, size / 2, reinterpret_cast<uint32_t *>(out), size / 4);
  }
  require(side % 64 == 0 && 4 * side * side * pixelBytes == size, "a packing is out of range");
  if (pixelBytes == 4) unpackQuad(in, depth, side, reinterpret_cast<uint32_t *>(out));
  else if (pixelBytes == 2) unpackQuad(in, depth, side, reinterpret_cast<uint16_t *>(out));
  else unpackQuad(in, depth, side, out);
}

void decodeOffsetBinary(ByteRange in, uint32_t upperByte, uint8_t *out, size_t size) {
  expectSound(in.size == size && size % 2 == 0, "it has the wrong size");
  const uint16_t sign = upperByte == 0 ? 0x0080 : 0x8000;
  memcpy(out, in.data, size);
  uint16_t *const values = reinterpret_cast<uint16_t *>(out);
  for (size_t i = 0; i < size / 2; i++) values[i] ^= sign;
}

}  // namespace sk
