// Reads stored chunks into memory that a GPU fetches from, and lists their blocks while they are in cache.
#include <cstring>
#include <list>
#include <optional>

#include "bitshuffle.h"
#include "../device/device.h"
#include "../system/system.h"

using namespace sk;

namespace {

// One thread's share: few enough system calls, and still in its cache when the headers are walked.
constexpr size_t kItemBytes = 256 << 10;
// Plain bytes are copied in blocks of the size that compressed ones usually have.
constexpr size_t kCopiedBytes = 8192;

struct Chunk {
  uint32_t size, source, start, form;
};

// `sourceSize` is 0 for bytes that are stored as they are.
struct Block {
  uint32_t source, sourceSize, start, size;
};

// The chunks of one call.
struct Part {
  // Returns how many bytes there were.
  size_t read(uint64_t offset, size_t length, uint8_t *out) const {
    if (file) return file->read(offset, length, out);
    require(offset <= memory.size && length <= memory.size - offset, "a chunk lies outside its block");
    if (length) memcpy(out, memory.data + offset, length);
    return length;
  }

  bool followsInFile(size_t chunk) const {
    return offsets[chunk] - offsets[chunk - 1] == chunks[chunk].source - chunks[chunk - 1].source;
  }

  std::optional<InputFile> file;
  ByteRange memory{};
  size_t decodedBytes = 0;
  std::vector<uint64_t> offsets;
  std::vector<Chunk> chunks;
  // Each item's first chunk, then the end; and each item's blocks.
  std::vector<size_t> bounds;
  std::vector<std::vector<Block>> blocks;
};

}  // namespace

struct sk_gather {
  void listBlocks(const Chunk &chunk, size_t size, std::vector<Block> &blocks) const {
    ByteReader reader({input.data + chunk.source, chunk.size});
    const auto sourceOf = [&](ByteRange range) { return uint32_t(range.data - input.data); };
    size_t done = 0;
    if (chunk.form == SK_CHUNK_BITSHUFFLE_LZ4) {
      const size_t blockBytes = readBitshuffleHeader(reader, size, elementSize) * elementSize;
      for (const size_t shuffled = size - size % (8 * elementSize); done < shuffled; done += blocks.back().size) {
        const ByteRange stored = reader.prefixedBlock();
        expectSound(stored.size > 0, "it has an empty block");
        blocks.push_back({sourceOf(stored), uint32_t(stored.size), uint32_t(chunk.start + done),
                          uint32_t(std::min(blockBytes, shuffled - done))});
      }
    } else {
      expectSound(chunk.size == size, "it has the wrong size");
      if (chunk.form == SK_CHUNK_AS_READ) return;
    }
    for (; done < size; done += kCopiedBytes) {
      const ByteRange plain = reader.take(std::min(kCopiedBytes, size - done));
      blocks.push_back({sourceOf(plain), 0, uint32_t(chunk.start + done), uint32_t(plain.size)});
    }
    reader.expectEnd();
  }

  void readItem(Part &part, size_t item) const {
    const size_t end = part.bounds[item + 1];
    size_t chunk = part.bounds[item];
    std::vector<Block> blocks;
    if (part.chunks[chunk].form != SK_CHUNK_AS_READ) blocks.reserve((end - chunk) * (part.decodedBytes / kCopiedBytes + 2));
    try {
      while (chunk < end) {
        size_t stop = chunk + 1;
        while (stop < end && part.followsInFile(stop)) stop++;
        const size_t from = part.chunks[chunk].source;
        const auto endOf = [&](size_t i) { return size_t(part.chunks[i].source) + part.chunks[i].size - from; };
        const size_t got = part.read(part.offsets[chunk], endOf(stop - 1), input.data + from);
        for (; chunk < stop; chunk++) {
          if (endOf(chunk) > got) fail(SK_UNREADABLE, "the file ends before it");
          listBlocks(part.chunks[chunk], part.decodedBytes, blocks);
        }
      }
    } catch (Failure &failure) {
      failure.chunk = int32_t(chunk);
      throw;
    }
    part.blocks[item] = std::move(blocks);
  }

  sk_device &device;
  sk_buffer &input;
  const size_t elementSize;
  std::list<Part> parts;
};

void *sk_buffer_address(sk_buffer *buffer) { return buffer->data; }

sk_gather *sk_gather_create(sk_device *device, sk_buffer *input, uint32_t element_size) {
  return handleOf([&] {
    require(element_size > 0, "elements have no size");
    return new sk_gather{*device, *input, element_size, {}};
  });
}

sk_job *sk_gather_add(sk_gather *gather, const char *path, const uint8_t *bytes, uint64_t byte_count, uint32_t chunks,
                      const double *offsets, const uint32_t *table, uint32_t decoded_bytes) {
  return handleOf([&] {
    Part &part = gather->parts.emplace_back();
    if (!*path) part.memory = {bytes, byte_count};
    else part.file.emplace(path);
    part.decodedBytes = decoded_bytes;
    part.chunks.resize(chunks);
    part.offsets.resize(chunks);
    if (chunks) memcpy(part.chunks.data(), table, chunks * sizeof(Chunk));
    size_t used = 0;
    for (size_t i = 0; i < chunks; i++) {
      const Chunk &chunk = part.chunks[i];
      require(offsets[i] >= 0 && offsets[i] < 0x1p53, "a chunk's offset is out of range");
      require(chunk.source >= used, "chunks overlap");
      used = size_t(chunk.source) + chunk.size;
      require(used <= gather->input.size, "a buffer is too small");
      part.offsets[i] = uint64_t(offsets[i]);
      if (i == 0 || chunk.source - part.chunks[part.bounds.back()].source >= kItemBytes) part.bounds.push_back(i);
    }
    part.blocks.resize(part.bounds.size());
    part.bounds.push_back(chunks);
    sk_job *const job =
        gather->device.start(part.blocks.size(), [gather, &part](size_t item, unsigned) { gather->readItem(part, item); });
    while (!*path && !gather->device.wait(*job, 1000)) continue;
    return job;
  });
}

uint32_t sk_gather_block_count(sk_gather *gather) {
  size_t count = 0;
  for (const Part &part : gather->parts)
    for (const std::vector<Block> &blocks : part.blocks) count += blocks.size();
  return uint32_t(count);
}

void sk_gather_blocks(sk_gather *gather, uint32_t *destination) {
  Block *out = reinterpret_cast<Block *>(destination);
  for (const Part &part : gather->parts)
    for (const std::vector<Block> &blocks : part.blocks) out = std::copy(blocks.begin(), blocks.end(), out);
}

void sk_gather_free(sk_gather *gather) { delete gather; }
