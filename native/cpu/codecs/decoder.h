// Undoes a chunk's filters. Every length in a chunk is checked before it is used.
#pragma once

#include <functional>
#include <vector>

#include "bitshuffle.h"
#include "../device/device.h"

namespace sk {

struct Filter {
  uint32_t kind, parameter;
};

struct BloscChunk;

// One for each thread. Input must be followed by kSlack readable bytes.
class ChunkDecoder {
 public:
  explicit ChunkDecoder(const Kernels &kernels) : kernels(kernels) {}

  // Returns `rawSize` aligned bytes that the caller may change, valid until the next call.
  uint8_t *decode(ByteRange chunk, const std::vector<Filter> &filters, uint32_t skipped, size_t elementSize,
                  size_t rawSize);
  // The same, for a chunk that holds one value throughout.
  uint8_t *repeat(const std::vector<uint8_t> &value, size_t rawSize);

  // For a chunk that has only Blosc: each frame is handed over as soon as it is whole, while it is still in cache.
  // Those whose target is negative are not, and blocks that hold only such frames are passed over.
  using FrameVisitor = std::function<void(size_t frame, uint8_t *values)>;
  void bloscFrames(ByteRange in, const int32_t *targets, size_t frames, size_t frameBytes, const FrameVisitor &visit);

 private:
  void undo(Filter filter, ByteRange in, size_t elementSize, uint8_t *out, size_t size);
  void bitshuffle(Filter filter, ByteRange in, size_t elementSize, uint8_t *out, size_t size);
  void blosc(ByteRange in, uint8_t *out, size_t size);
  void bloscBlock(BloscChunk &chunk, uint8_t *out, size_t length);
  void bloscStream(unsigned codec, ByteRange in, uint8_t *out, size_t size);
  void lz4(ByteRange in, uint8_t *out, size_t size);

  const Kernels &kernels;
  Scratch stages[2], block;
};

// The simpler codecs. Each fills exactly `size` bytes or fails.
void decodeLzf(ByteRange in, uint8_t *out, size_t size);
void decodeBloscLz(ByteRange in, uint8_t *out, size_t size);
void decodeZlib(ByteRange in, uint8_t *out, size_t size);
void decodeGzip(ByteRange in, uint8_t *out, size_t size);
void decodeZstd(ByteRange in, uint8_t *out, size_t size);
void decodeEvents(ByteRange in, size_t elementSize, uint8_t *out, size_t size);
void decodeOffsetBinary(ByteRange in, uint32_t upperByte, uint8_t *out, size_t size);
void decodeMerlinRaw(ByteRange in, uint32_t parameter, uint8_t *out, size_t size);
void unshuffleBytes(const uint8_t *in, size_t elementSize, uint8_t *out, size_t size);
void widenFloat16(ByteRange in, bool bigEndian, uint8_t *out, size_t size);
ByteRange checkFletcher32(ByteRange in);

}  // namespace sk
