#include "decoder.h"

#include <cstring>

#include "../device/dtype.h"
#include "tiff_codecs.h"

namespace sk {

uint8_t *ChunkDecoder::decode(ByteRange chunk, const std::vector<Filter> &filters, uint32_t skipped, size_t elementSize,
                              size_t rawSize) {
  const auto applied = [&](size_t i) { return !(skipped >> i & 1); };
  uint8_t *out = nullptr;
  unsigned stage = 0;
  for (size_t i = filters.size(); i-- > 0;) {
    if (!applied(i)) continue;
    if (filters[i].kind == SK_FLETCHER32) {
      chunk = checkFletcher32(chunk);
      continue;
    }
    const size_t narrowing = i > 0 && filters[0].kind == SK_FLOAT16 ? 2 : 1;
    size_t size = rawSize / narrowing;
    for (size_t earlier = 0; earlier < i; earlier++) {
      if (applied(earlier) && filters[earlier].kind == SK_FLETCHER32) size += 4;
      if (applied(earlier) && filters[earlier].kind == SK_SHORT_STRIP) size = filters[earlier].parameter;
    }
    out = stages[stage++ % 2].reserve(size);
    undo(filters[i], chunk, elementSize / narrowing, out, size);
    chunk = {out, size};
  }
  expectSound(chunk.size == rawSize, "it has the wrong size");
  if (!out) memcpy(out = stages[0].reserve(rawSize), chunk.data, rawSize);
  return out;
}

uint8_t *ChunkDecoder::repeat(const std::vector<uint8_t> &value, size_t rawSize) {
  uint8_t *const out = stages[0].reserve(rawSize);
  memcpy(out, value.data(), value.size());
  for (size_t done = value.size(); done < rawSize; done *= 2) memcpy(out + done, out, std::min(done, rawSize - done));
  return out;
}

void ChunkDecoder::undo(Filter filter, ByteRange in, size_t elementSize, uint8_t *out, size_t size) {
  switch (filter.kind) {
    case SK_BITSHUFFLE_LZ4:
    case SK_BITSHUFFLE_ZSTD:
    case SK_BITSHUFFLE: return bitshuffle(filter, in, elementSize, out, size);
    case SK_DEFLATE: return decodeZlib(in, out, size);
    case SK_GZIP_MEMBER: return decodeGzip(in, out, size);
    case SK_OFFSET_BINARY: return decodeOffsetBinary(in, filter.parameter, out, size);
    case SK_EVENTS: return decodeEvents(in, elementSize, out, size);
    case SK_MERLIN_RAW: return decodeMerlinRaw(in, filter.parameter, out, size);
    case SK_FLOAT16: return widenFloat16(in, filter.parameter, out, size);
    case SK_ZSTD: return decodeZstd(in, out, size);
    case SK_LZF: return decodeLzf(in, out, size);
    case SK_PACKBITS: return decodePackBits(in, out, size);
    case SK_LZW: return decodeLzw(in, out, size);
    case SK_DIFFERENCES: return undoDifferences(in, filter.parameter, elementSize, out, size);
    case SK_FLOAT_DIFFERENCES: return undoFloatDifferences(in, filter.parameter, elementSize, out, size);
    case SK_SHORT_STRIP: return padStrip(in, filter.parameter, out, size);
    case SK_BLOSC: return blosc(in, out, size);
    case SK_SHUFFLE:
      expectSound(in.size == size, "it has the wrong size");
      return unshuffleBytes(in.data, filter.parameter ? filter.parameter : elementSize, out, size);
    case SK_LZ4_BLOCK: {
      ByteReader reader(in);
      expectSound(reader.littleEndian32() == size, "its header gives the wrong size");
      return lz4(reader.take(reader.remaining()), out, size);
    }
    case SK_LZ4: {
      ByteReader reader(in);
      expectSound(reader.bigEndian(8) == size, "its header gives the wrong size");
      const size_t blockSize = reader.bigEndian(4);
      expectSound(blockSize > 0, "its header gives an impossible block size");
      for (size_t at = 0; at < size; at += blockSize) {
        const size_t length = std::min(blockSize, size - at);
        const ByteRange stored = reader.prefixedBlock();
        if (stored.size == length) memcpy(out + at, stored.data, length);
        else lz4(stored, out + at, length);
      }
      return reader.expectEnd();
    }
    default: fail(SK_BAD_ARGUMENT, "unknown filter");
  }
}

void ChunkDecoder::lz4(ByteRange in, uint8_t *out, size_t size) {
  expectSound(kernels.lz4(in.data, in.size, out, size), "an LZ4 block is damaged");
}

void ChunkDecoder::bitshuffle(Filter filter, ByteRange in, size_t elementSize, uint8_t *out, size_t size) {
  ByteReader reader(in);
  const size_t elements = size / elementSize;
  const unsigned bits = unsigned(8 * elementSize);
  size_t blockElements = filter.parameter ? filter.parameter : defaultBlockElements(elementSize);
  if (filter.kind != SK_BITSHUFFLE) blockElements = readBitshuffleHeader(reader, size, elementSize);
  expectSound(blockElements % 8 == 0, "its header gives an impossible block size");

  size_t first = 0;
  for (size_t count; (count = blockElementsAt(first, elements, blockElements)) > 0; first += count) {
    uint8_t *const scratch = block.reserve(count * elementSize);
    BitPlanes planes{scratch, count / 8, bits};
    if (filter.kind == SK_BITSHUFFLE) {
      planes.data = reader.take(count * elementSize).data;
    } else if (filter.kind == SK_BITSHUFFLE_ZSTD) {
      decodeZstd(reader.prefixedBlock(), scratch, count * elementSize);
    } else {
      const ByteRange stored = reader.prefixedBlock();
      planes.distinct = kernels.lz4Planes(stored.data, stored.size, scratch, planes.planeBytes, bits);
      expectSound(planes.distinct > 0, "an LZ4 block is damaged");
    }
    const uint8_t *const top = planeOf(planes, bits - 1);
    const bool topEmpty = top[0] == 0 && memcmp(top, top + 1, planes.planeBytes - 1) == 0;
    kernels.unshuffleBits(planes, topEmpty ? planes.distinct - 1 : bits, elementSize, out + first * elementSize);
  }
  const ByteRange tail = reader.take(size - first * elementSize);
  memcpy(out + first * elementSize, tail.data, tail.size);
  reader.expectEnd();
}

}  // namespace sk
