// The chunks of one submitted block, and reading them from files or from memory.
#pragma once

#include <cstring>
#include <memory>
#include <optional>
#include <string>

#include "../codecs/decoder.h"
#include "../system/system.h"

namespace sk {

// The words of sk_pass_submit's `tiling`.
struct Tiling {
  uint32_t rows, cols, firstDown, firstAcross, down, across, order, mostFrames;

  bool framesLast() const { return order != SK_FRAMES_FIRST; }
};

class ChunkList {
 public:
  ChunkList(const char *path, const uint8_t *bytes, size_t byteCount) : byteCount(byteCount) {
    if (!*path) {
      memory.reset(new uint8_t[byteCount + kSlack]);
      if (byteCount) memcpy(memory.get(), bytes, byteCount);
      memset(memory.get() + byteCount, 0, kSlack);
    } else {
      file.emplace(path);
    }
  }

  // Each chunk has a file of its own, which the thread that decodes it opens.
  ChunkList(const char *names, size_t chunks) {
    for (; paths.size() < chunks; names += paths.back().size() + 1) paths.emplace_back(names);
  }

  // Points `chunks` at the bytes of chunks `first` to `end`. Neighbours in the file share one read.
  void fetch(size_t first, size_t end, Scratch &scratch, ByteRange *chunks) const {
    if (memory) {
      for (size_t i = first; i < end; i++) {
        require(offsets[i] <= byteCount && sizes[i] <= byteCount - offsets[i], "a chunk lies outside its block");
        chunks[i - first] = {memory.get() + offsets[i], sizes[i]};
      }
      return;
    }
    size_t capacity = 0;
    for (size_t i = first; i < end; i++) capacity += sizes[i] + kLargestGap;
    uint8_t *out = scratch.reserve(capacity);
    for (size_t start = first, stop; start < end; start = stop) {
      for (stop = start + 1; stop < end && follows(stop);) stop++;
      const size_t length = endOf(stop - 1) - offsets[start], got = read(offsets[start], length, out, start);
      for (size_t i = start; i < stop; i++) {
        if (endOf(i) - offsets[start] > got) throw Failure{SK_UNREADABLE, "the file ends before it", int32_t(i)};
        chunks[i - first] = {out + (offsets[i] - offsets[start]), sizes[i]};
      }
      out += length;
    }
  }

  // For a chunk that lies in a file.
  void readWhole(size_t chunk, uint8_t *out) const {
    if (read(offsets[chunk], sizes[chunk], out, chunk) < sizes[chunk])
      throw Failure{SK_UNREADABLE, "the file ends before it", int32_t(chunk)};
  }

  bool inFile() const { return !memory; }

  std::optional<Tiling> tiling;
  std::vector<Filter> filters;
  std::vector<uint8_t> fill;
  bool bigEndian = false;
  size_t framesPerChunk = 1;
  std::vector<uint64_t> offsets;
  std::vector<uint32_t> sizes, skipped;
  std::vector<int32_t> targets;

 private:
  // A frame's header or a few unwanted rows: cheaper to read than to step over.
  static constexpr size_t kLargestGap = 1024;

  uint64_t endOf(size_t chunk) const { return offsets[chunk] + sizes[chunk]; }

  bool follows(size_t chunk) const {
    return offsets[chunk] - endOf(chunk - 1) <= kLargestGap && (file || paths[chunk] == paths[chunk - 1]);
  }

  size_t read(uint64_t offset, size_t length, uint8_t *out, size_t chunk) const {
    if (length == 0) return 0;
    try {
      return file ? file->read(offset, length, out) : InputFile(paths[chunk].c_str()).read(offset, length, out);
    } catch (Failure &failure) {
      failure.chunk = int32_t(chunk);
      throw;
    }
  }

  std::optional<InputFile> file;
  std::vector<std::string> paths;
  std::unique_ptr<uint8_t[]> memory;
  size_t byteCount = 0;
};

}  // namespace sk
