// Blosc's container: blocks that are shuffled and compressed one by one.
#include <algorithm>
#include <cstring>

#include "decoder.h"

namespace sk {

struct BloscChunk {
  enum { kByteShuffled = 1, kStoredRaw = 2, kBitShuffled = 4, kNotSplit = 16 };

  BloscChunk(ByteRange in, size_t size) : in(in), header(in) {
    const uint8_t *const start = header.take(4).data;
    flags = start[2];
    elementSize = start[3];
    expectSound(header.littleEndian32() == size, "its header gives the wrong size");
    blockSize = header.littleEndian32();
    expectSound(header.littleEndian32() <= in.size, "it ends early");
    if (flags & kStoredRaw) blockSize = size;
    else expectSound(blockSize > 0 && elementSize > 0, "its header gives an impossible block size");
  }

  const ByteRange in;
  // At the next block's address.
  ByteReader header;
  unsigned flags;
  size_t elementSize, blockSize;
};

void ChunkDecoder::bloscStream(unsigned codec, ByteRange in, uint8_t *out, size_t size) {
  if (in.size == size) return void(memcpy(out, in.data, size));
  switch (codec) {
    case 0: return decodeBloscLz(in, out, size);
    case 1: return lz4(in, out, size);
    case 3: return decodeZlib(in, out, size);
    case 4: return decodeZstd(in, out, size);
    default: fail(SK_UNSUPPORTED, "it uses a Blosc codec that has no native decoder");
  }
}

void ChunkDecoder::bloscBlock(BloscChunk &chunk, uint8_t *out, size_t length) {
  const unsigned flags = chunk.flags;
  if (flags & BloscChunk::kStoredRaw) return void(memcpy(out, chunk.header.take(length).data, length));
  const size_t elementSize = chunk.elementSize, elements = length / elementSize;
  const bool split =
      !(flags & BloscChunk::kNotSplit) && length == chunk.blockSize && elementSize <= 16 && elements >= 128;
  const size_t streams = split ? elementSize : 1;
  expectSound(length % streams == 0, "its header gives an impossible block size");
  ByteReader reader(chunk.in);
  reader.take(chunk.header.littleEndian32());
  uint8_t *const shuffled = block.reserve(length);
  for (size_t stream = 0; stream < streams; stream++)
    bloscStream(flags >> 5, reader.take(reader.littleEndian32()), shuffled + stream * (length / streams),
                length / streams);

  if ((flags & BloscChunk::kByteShuffled) && elementSize > 1) return unshuffleBytes(shuffled, elementSize, out, length);
  size_t done = 0;
  if ((flags & BloscChunk::kBitShuffled) && elements > 0 && elements % 8 == 0) {
    if (elementSize > 8 || (elementSize & (elementSize - 1)))
      fail(SK_UNSUPPORTED, "its Blosc element size has no native decoder");
    const unsigned bits = unsigned(8 * elementSize);
    kernels.unshuffleBits({shuffled, elements / 8, bits}, bits, elementSize, out);
    done = elements * elementSize;
  }
  memcpy(out + done, shuffled + done, length - done);
}

void ChunkDecoder::blosc(ByteRange in, uint8_t *out, size_t size) {
  BloscChunk chunk(in, size);
  for (size_t at = 0; at < size; at += chunk.blockSize)
    bloscBlock(chunk, out + at, std::min(chunk.blockSize, size - at));
}

void ChunkDecoder::bloscFrames(ByteRange in, const int32_t *targets, size_t frames, size_t frameBytes,
                               const FrameVisitor &visit) {
  const size_t size = frames * frameBytes;
  BloscChunk chunk(in, size);
  uint8_t *const out = stages[0].reserve(std::min(size, chunk.blockSize + frameBytes));
  for (size_t frame = 0, held = 0; frame < frames;) {
    const size_t length = std::min(chunk.blockSize, size - frame * frameBytes - held);
    const int32_t *const first = targets + frame, *const end = first + (held + length - 1) / frameBytes + 1;
    if (*std::max_element(first, end) >= 0) bloscBlock(chunk, out + held, length);
    else if (!(chunk.flags & BloscChunk::kStoredRaw)) chunk.header.littleEndian32();
    uint8_t *next = out;
    for (held += length; held >= frameBytes; held -= frameBytes, next += frameBytes, frame++)
      if (targets[frame] >= 0) visit(frame, next);
    if (next != out) memmove(out, next, held);
  }
}

}  // namespace sk
