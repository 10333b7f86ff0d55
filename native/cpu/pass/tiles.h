// Frames whose chunks tile the detector. A stack is the chunks that share a range of the scan. Its wanted
// frames are first decoded, tile by tile, into a shelf that the threads share, and then put together.
#pragma once

#include "chunk_list.h"
#include "plan.h"

namespace sk {

// Some of one stack's wanted frames, and where their tiles lie on the shelf.
struct Shelved {
  size_t stack;
  // Their places within a chunk, ascending.
  std::vector<uint32_t> slots;
  size_t offset, tileStride;
};

// One thread's work: to decode tiles `first` to `end`, or to reduce those frames.
struct TileStep {
  bool decodes;
  size_t shelved, first, end;
  // It may start once every step before this one has ended.
  size_t after;
};

class TileSchedule {
 public:
  TileSchedule(const ChunkList &list, const Plan &plan, size_t threads);

  void shelve(const Shelved &part, size_t tile, const uint8_t *decoded, uint8_t *shelf) const;
  // Puts together `count` frames, at most framesAtOnce, `frameStride` apart. Tiles that are not listed are zero.
  void assemble(const Shelved &part, size_t first, size_t count, const uint8_t *shelf, uint8_t *frames) const;

  const size_t tiles, tileBytes, frameBytes, frameStride, framesAtOnce;
  std::vector<Shelved> parts;
  std::vector<TileStep> steps;
  size_t shelfBytes = 0;

 private:
  void addSteps(size_t firstPart, size_t tilesPerStep, size_t framesPerStep);

  const Tiling tiling;
  const size_t rows, cols, elementSize, framesPerChunk;
};

}  // namespace sk
