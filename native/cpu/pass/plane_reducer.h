// The fast path for a detector's own format: bitshuffle/LZ4 frames are reduced block by block, as
// bit planes, while they are in the nearest cache.
#pragma once

#include "../codecs/bitshuffle.h"
#include "../device/device.h"
#include "frame_reducer.h"

namespace sk {

// A plan restated as bit masks and coordinates for each block of a frame.
struct PlaneTables {
  struct Mask {
    std::vector<uint8_t> bits;
    // The vectors that hold any bit; `whole` if the mask is just the block's good pixels.
    size_t begin = 0, end = 0;
    bool whole = false;
  };

  struct Block {
    size_t first, pixels, counters;
    // The up to 7 pixels that follow the last block unshuffled.
    bool tail;
    std::vector<uint8_t> good;
    // Pixels that lie one row below the first pixel of their byte.
    Mask wrapped;
    std::vector<Mask> masks;
    std::vector<uint16_t> rows, cols;
    std::vector<Pick> picks;
  };

  // Whether this path can do all that the plan asks, on blocks of this size.
  static bool serves(const Plan &plan, const Kernels &kernels, size_t blockElements);
  PlaneTables(const Plan &plan, size_t vectorBytes, size_t blockElements);

  const size_t blockElements;
  std::vector<Block> blocks;
  size_t counterBytes = 0;
};

// One for each thread.
class PlaneReducer {
 public:
  struct Frame {
    // Just after the chunk's header.
    ByteReader reader;
    size_t position;
    int32_t chunk;
  };

  PlaneReducer(const Plan &plan, const PlaneTables &tables, const Kernels &kernels);

  // Takes up to kBatch frames. They are rebuilt only for an analysis's own work, which `others` does.
  void reduce(Frame *frames, size_t count, FrameReducer &others);
  void addPatternTo(uint64_t *pattern);

  bool overflowed = false;

 private:
  void decode(const PlaneTables::Block &block, Frame *frames, size_t count, uint8_t *out, size_t spacing,
              BitPlanes *planes) const;
  void sum(const PlaneTables::Block &block, const BitPlanes &planes, unsigned used, uint64_t *sums) const;
  void rebuildFor(FrameReducer &others, size_t frame, size_t position);
  void write(const Frame &frame, const uint64_t *sums, const uint32_t *picked);

  const Plan &plan;
  const PlaneTables &tables;
  const Kernels &kernels;
  const unsigned bits;
  Scratch decoded, emptyPlane, counters, rebuilt;
  // kBatch for each block, and how many of their planes are in use.
  std::vector<BitPlanes> batchPlanes;
  std::vector<unsigned> batchUsed;
  std::vector<uint64_t> batchSums;
  std::vector<uint32_t> batchPicks, inOrder;
  std::vector<uint8_t> allAdjacent;
};

}  // namespace sk
