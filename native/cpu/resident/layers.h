// A block of frames in a detector's own format, bitshuffle with LZ4, turned pixel by pixel without making the frames.
// Layer k holds byte k of each value. Above layer 0, only the few pixels that have such bytes are written.
#pragma once

#include "../pass/chunk_list.h"
#include "resident.h"

namespace sk {

class ByteLayers {
 public:
  ByteLayers(const ResidentShape &shape, const Kernels &kernels, unsigned threads);

  void add(const char *path, size_t count, const double *offsets, const uint32_t *sizes, const int32_t *targets);
  // Takes what has been added as the next block, and returns how many frames it has.
  size_t begin();
  size_t groups() const { return ceilDiv(chunks.size(), kLayerFrames); }
  void decodeGroup(size_t group, unsigned thread);
  // Once every group is decoded. `wide` has room for kTilePixels runs of the dtype.
  void fillTile(TileWork &work, uint8_t *wide) const;
  // The cache lines that fillTile will read for a tile.
  void listLines(size_t top, size_t left, std::vector<const uint8_t *> &lines) const;

 private:
  struct Chunk {
    std::shared_ptr<const ChunkList> list;
    size_t index;
  };

  struct Worker {
    Scratch stored[kLayerFrames], decoded;
  };

  uint8_t *bytesOf(size_t layer, size_t group) const { return bytes + (layer * mostGroups + group) * groupBytes; }
  uint8_t *marksOf(size_t layer, size_t group) const { return marks + (layer * mostGroups + group) * markBytes; }
  void fetch(size_t group, Worker &worker, ByteRange *stored) const;
  void takeLastPixels(size_t group, size_t first, ByteReader *readers, size_t count);
  void fillWide(size_t pixel, uint8_t *values) const;

  const ResidentShape shape;
  const Kernels &kernels;
  const size_t layers, mostGroups, groupBytes, markBytes;
  sk_buffer memory;
  uint8_t *const bytes, *const marks;
  std::vector<Chunk> added, chunks;
  std::vector<Worker> workers;
};

}  // namespace sk
