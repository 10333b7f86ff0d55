#include "tiff_codecs.h"

#include <cstring>

namespace sk {
namespace {

// Short runs are copied in one piece of this size, where there is room.
constexpr size_t kPiece = 32;
static_assert(kPiece <= kSlack);

size_t rowBytesOf(ByteRange in, uint32_t parameter, size_t elementSize, size_t size) {
  const size_t rowBytes = parameter / 2 * elementSize;
  require(rowBytes > 0 && size % rowBytes == 0, "a predictor's rows are out of range");
  expectSound(in.size == size, "it has the wrong size");
  return rowBytes;
}

template <class T, bool bigEndian>
void addUpRows(const uint8_t *in, size_t rowBytes, uint8_t *out, size_t size) {
  const auto inOrder = [](T value) { return bigEndian ? T(__builtin_bswap64(value) >> (64 - 8 * sizeof(T))) : value; };
  for (size_t row = 0; row < size; row += rowBytes) {
    T sum = 0, value;
#pragma GCC unroll 8
    for (size_t at = row; at < row + rowBytes; at += sizeof(T)) {
      memcpy(&value, in + at, sizeof(T));
      value = inOrder(sum += inOrder(value));
      memcpy(out + at, &value, sizeof(T));
    }
  }
}

}  // namespace

void decodePackBits(ByteRange in, uint8_t *out, size_t size) {
  size_t at = 0;
  // One byte left over is padding.
  for (const uint8_t *from = in.data, *const end = from + in.size; end - from > 1;) {
    const size_t control = *from++;
    if (control == 128) continue;
    const bool repeats = control > 128;
    const size_t length = repeats ? 257 - control : control + 1, stored = repeats ? 1 : length;
    expectSound(stored <= size_t(end - from), "it ends early");
    expectSound(length <= size - at, "it decodes to too many bytes");
    const bool isShort = length <= kPiece && kPiece <= size - at;
    if (isShort && repeats) memset(out + at, *from, kPiece);
    else if (isShort) memcpy(out + at, from, kPiece);
    else if (repeats) memset(out + at, *from, length);
    else memcpy(out + at, from, length);
    from += stored;
    at += length;
  }
  expectSound(at == size, "it decodes to too few bytes");
}

// Each code stands for a run that has already been written, so only its place is kept.
void decodeLzw(ByteRange in, uint8_t *out, size_t size) {
  constexpr uint32_t kClear = 256, kEnd = 257, kCodes = 4096;
  size_t starts[kCodes + 1];
  uint32_t next = kEnd + 1;
  for (size_t bit = 0, at = 0; at < size;) {
    const unsigned width = std::min(12, 32 - __builtin_clz(next));
    expectSound(bit + width <= 8 * in.size, "its LZW stream ends early");
    uint32_t window;
    memcpy(&window, in.data + bit / 8, 4);
    const uint32_t code = __builtin_bswap32(window) << bit % 8 >> (32 - width);
    bit += width;
    if (code == kClear) {
      next = kEnd + 1;
      continue;
    }
    expectSound(code != kEnd && code < next, "its LZW stream is damaged");
    // The entry that this code begins ends with the first byte of the next code's run.
    if (next <= kCodes) starts[next++] = at;
    if (code < kClear) {
      out[at++] = uint8_t(code);
      continue;
    }
    const uint8_t *const from = out + starts[code];
    const size_t length = std::min(starts[code + 1] - starts[code] + 1, size - at);
    if (length <= kPiece && kPiece <= size - at) {
      uint8_t piece[kPiece];
      memcpy(piece, from, kPiece);
      memcpy(out + at, piece, kPiece);
    } else {
      memcpy(out + at, from, length - 1);
    }
    // The last byte may be the first that was just written.
    out[at + length - 1] = from[length - 1];
    at += length;
  }
}

void undoDifferences(ByteRange in, uint32_t parameter, size_t elementSize, uint8_t *out, size_t size) {
  const size_t rowBytes = rowBytesOf(in, parameter, elementSize, size);
  const auto addUp = [&](auto zero) {
    (parameter % 2 ? addUpRows<decltype(zero), true> : addUpRows<decltype(zero), false>)(in.data, rowBytes, out, size);
  };
  if (elementSize == 1) addUp(uint8_t{});
  else if (elementSize == 2) addUp(uint16_t{});
  else if (elementSize == 4) addUp(uint32_t{});
  else addUp(uint64_t{});
}

void undoFloatDifferences(ByteRange in, uint32_t parameter, size_t elementSize, uint8_t *out, size_t size) {
  const size_t rowBytes = rowBytesOf(in, parameter, elementSize, size);
  const uint8_t *from = in.data;
  for (size_t row = 0; row < size; row += rowBytes) {
    uint8_t sum = 0;
    for (size_t plane = 0; plane < elementSize; plane++)
      for (size_t at = parameter % 2 ? plane : elementSize - 1 - plane; at < rowBytes; at += elementSize)
        out[row + at] = sum += *from++;
  }
}

void padStrip(ByteRange in, size_t storedBytes, uint8_t *out, size_t size) {
  require(storedBytes <= size, "a strip is out of range");
  expectSound(in.size >= storedBytes, "it has the wrong size");
  memcpy(out, in.data, storedBytes);
  memset(out + storedBytes, 0, size - storedBytes);
}

}  // namespace sk
