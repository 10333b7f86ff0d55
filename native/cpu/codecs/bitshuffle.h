// The framing of a bitshuffle chunk (HDF5 filter 32008), checked against the chunk's real size.
#pragma once

#include <algorithm>

#include "../device/failure.h"

namespace sk {

struct ByteRange {
  const uint8_t *data;
  size_t size;
};

inline void expectSound(bool holds, const char *problem) {
  if (!holds) fail(SK_CORRUPT, problem);
}

// Reads forward through a chunk and never past its end.
class ByteReader {
 public:
  ByteReader() = default;
  explicit ByteReader(ByteRange range) : rest(range) {}

  ByteRange take(size_t size) {
    expectSound(size <= rest.size, "it ends early");
    const ByteRange taken{rest.data, size};
    rest = {rest.data + size, rest.size - size};
    return taken;
  }

  uint64_t bigEndian(size_t size) {
    const uint8_t *bytes = take(size).data;
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++) value = value << 8 | bytes[i];
    return value;
  }

  uint32_t littleEndian32() { return __builtin_bswap32(uint32_t(bigEndian(4))); }
  ByteRange prefixedBlock() { return take(bigEndian(4)); }
  size_t remaining() const { return rest.size; }
  void expectEnd() const { expectSound(rest.size == 0, "it has bytes after its last block"); }

 private:
  ByteRange rest{};
};

inline size_t defaultBlockElements(size_t elementSize) { return 8192 / elementSize; }

// Reads the 12-byte header and returns the elements in a block.
inline size_t readBitshuffleHeader(ByteReader &reader, size_t rawSize, size_t elementSize) {
  expectSound(reader.bigEndian(8) == rawSize, "its header gives the wrong size");
  const size_t blockBytes = reader.bigEndian(4);
  expectSound(blockBytes % (8 * elementSize) == 0, "its header gives an impossible block size");
  return blockBytes ? blockBytes / elementSize : defaultBlockElements(elementSize);
}

// The size of the block that starts at element `first`; 0 once fewer than 8 elements remain.
inline size_t blockElementsAt(size_t first, size_t elements, size_t blockElements) {
  return std::min(blockElements, (elements - first) / 8 * 8);
}

}  // namespace sk
