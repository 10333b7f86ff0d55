// Resident frames: how a block is laid out, and finding its runs in memory or in a file.
//
// A block is a directory and then sections. A section holds the runs of one tile's pixels, or the sums of one patch's
// tiles, after a list of where each starts. It is the least that is read from a file and checked.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "../codecs/bitshuffle.h"
#include "../device/device.h"
#include "../device/dtype.h"
#include "../system/system.h"

namespace sk {

// A patch is a row of this many tiles. Its runs stay in the second cache.
constexpr size_t kPatchTiles = 8, kPatchCols = kPatchTiles * SK_TILE;
// Sections above this size list their runs in 32 bits, and the others in 16.
constexpr size_t kLargestShortSection = UINT16_MAX;

struct Patch {
  size_t row, col, rows, cols;
};

// One for each section, and a last one whose start is the block's size.
struct DirectoryEntry {
  uint32_t start, checksum;
};

struct RunAddress {
  uint32_t section, index;
};

struct ResidentShape {
  int32_t dtype;
  size_t rows, cols, blockFrames;

  size_t pixels() const { return rows * cols; }
  size_t tilesAcross() const { return ceilDiv(cols, SK_TILE); }
  size_t tiles() const { return ceilDiv(rows, SK_TILE) * tilesAcross(); }
  size_t patchesAcross() const { return ceilDiv(cols, kPatchCols); }
  size_t patches() const { return ceilDiv(rows, SK_TILE) * patchesAcross(); }
  size_t channels() const { return pixels() + (hasSums(dtype) ? tiles() : 0); }
  size_t sections() const { return tiles() + (hasSums(dtype) ? patches() : 0); }
  size_t directoryBytes() const { return (sections() + 1) * sizeof(DirectoryEntry); }
  int32_t dtypeOf(size_t channel) const { return channel < pixels() ? dtype : dtype >= SK_I8 ? SK_I64 : SK_U64; }
  Patch patch(size_t index) const;
  RunAddress addressOf(uint32_t channel) const;
};

// XXH64's low half, seeded with the section's address so that a read from elsewhere fails too.
uint32_t checksumOf(ByteRange section, size_t block, size_t index);

struct Resident {
  struct Block {
    std::shared_ptr<const sk_buffer> memory;
    ByteRange bytes{};
  };

  size_t framesIn(size_t block) const { return std::min(shape.blockFrames, frames - block * shape.blockFrames); }

  ResidentShape shape;
  size_t frames = 0, bytes = 0;
  // Those without memory are in the file.
  std::vector<Block> blocks{};
  std::array<const Codebook *, kModels> books{};

  std::string path{};
  std::vector<uint64_t> starts{};
  std::vector<Codebook> savedBooks{};
};

// Some channels, and the sections that hold them.
struct ChannelList {
  ChannelList(const ResidentShape &shape, const uint32_t *channels, size_t count);
  // Lists of few enough sections to hold at once, each but the last a multiple of `step` long.
  static std::vector<ChannelList> split(const ResidentShape &shape, const std::vector<uint32_t> &channels, size_t step);

  // Ascending.
  std::vector<uint32_t> sections;
  // Here `section` counts within the list above.
  std::vector<RunAddress> runs;
};

// What one job reads through.
class RunReader {
 public:
  RunReader(std::shared_ptr<const Resident> resident, unsigned threads);

  // The runs of the listed channels, valid until this thread's next call.
  const std::vector<const uint8_t *> &find(size_t block, const ChannelList &list, unsigned thread);
  // Copies a whole block of the file, and checks it.
  void fetch(size_t block, uint8_t *out) const;

  const std::shared_ptr<const Resident> resident;

 private:
  struct Worker {
    Scratch read;
    std::vector<DirectoryEntry> directory;
    std::vector<ByteRange> sections;
    std::vector<const uint8_t *> runs;
  };

  void read(size_t block, size_t offset, size_t bytes, void *out) const;
  size_t sizeOfSection(size_t block, const DirectoryEntry *entry) const;
  void readSections(size_t block, const std::vector<uint32_t> &wanted, Worker &worker) const;

  std::optional<InputFile> file;
  std::vector<Worker> workers;
};

}  // namespace sk

struct sk_resident {
  std::shared_ptr<sk::Resident> data;
};
