#include "tiles.h"

namespace sk {
namespace {

constexpr size_t kDecodeStepBytes = 256 << 10, kReduceStepBytes = 2 << 20, kAssembledBytes = 1 << 20;
// Small stacks share the shelf up to this much for each thread: enough that threads seldom wait, and still in cache.
constexpr size_t kSharedShelfBytes = 4 << 20;

// Strides of a power of two would put every tile in the same few lines of the cache.
size_t unaliased(size_t stride) { return stride % 1024 ? stride : stride + 64; }

template <size_t width>
inline void copyEnds(uint8_t *to, const uint8_t *from, size_t size) {
  memcpy(to, from, width);
  memcpy(to + size - width, from + size - width, width);
}

// A tile's row is often a few bytes, and calling memcpy would cost more than copying them.
inline void copyRow(uint8_t *to, const uint8_t *from, size_t size) {
  if (size > 64) memcpy(to, from, size);
  else if (size >= 32) copyEnds<32>(to, from, size);
  else if (size >= 16) copyEnds<16>(to, from, size);
  else if (size >= 8) copyEnds<8>(to, from, size);
  else if (size >= 4) copyEnds<4>(to, from, size);
  else if (size >= 2) copyEnds<2>(to, from, size);
  else *to = *from;
}

}  // namespace

TileSchedule::TileSchedule(const ChunkList &list, const Plan &plan, size_t threads)
    : tiles(size_t(list.tiling->down) * list.tiling->across),
      tileBytes(size_t(list.tiling->rows) * list.tiling->cols * sizeOf(plan.dtype)),
      frameBytes(plan.storedPixels() * sizeOf(plan.dtype)),
      frameStride(unaliased(roundUp(frameBytes, 64))),
      framesAtOnce(list.tiling->framesLast() ? std::clamp<size_t>(kAssembledBytes / frameBytes, 1, 32) : 1),
      tiling(*list.tiling),
      rows(plan.rows),
      cols(plan.cols),
      elementSize(sizeOf(plan.dtype)),
      framesPerChunk(list.framesPerChunk) {
  require((size_t(tiling.firstDown) + tiling.down - 1) * tiling.rows < rows &&
              (size_t(tiling.firstAcross) + tiling.across - 1) * tiling.cols < cols,
          "a tile lies outside the detector");
  const size_t tilesPerStep = ceilDiv(kDecodeStepBytes, tileBytes * framesPerChunk);
  // Stacks are cut only between steps, so that float sums have the same order whatever the shelf holds.
  const size_t framesPerStep = std::clamp<size_t>(kReduceStepBytes / frameBytes, 1, 256);
  const size_t mostFrames = std::max<size_t>(tiling.mostFrames, framesPerStep);
  size_t firstPart = 0, frames = 0, used = 0;
  for (size_t stack = 0; stack < list.offsets.size() / tiles; stack++) {
    std::vector<uint32_t> slots;
    for (uint32_t slot = 0; slot < framesPerChunk; slot++)
      if (list.targets[stack * framesPerChunk + slot] >= 0) slots.push_back(slot);
    for (size_t first = 0, count; first < slots.size(); first += count) {
      count = slots.size() - first <= mostFrames ? slots.size() - first : mostFrames - mostFrames % framesPerStep;
      if (frames + count > mostFrames || used >= threads * kSharedShelfBytes) {
        addSteps(firstPart, tilesPerStep, framesPerStep);
        firstPart = parts.size();
        frames = used = 0;
      }
      const size_t tileStride = unaliased(count * tileBytes);
      parts.push_back({stack, {slots.begin() + first, slots.begin() + first + count}, used, tileStride});
      frames += count;
      used += tiles * tileStride;
      shelfBytes = std::max(shelfBytes, used);
    }
  }
  addSteps(firstPart, tilesPerStep, framesPerStep);
}

void TileSchedule::addSteps(size_t firstPart, size_t tilesPerStep, size_t framesPerStep) {
  for (const bool decodes : {true, false}) {
    const size_t after = steps.size(), length = decodes ? tilesPerStep : framesPerStep;
    for (size_t part = firstPart; part < parts.size(); part++) {
      const size_t count = decodes ? tiles : parts[part].slots.size();
      for (size_t first = 0; first < count; first += length)
        steps.push_back({decodes, part, first, std::min(count, first + length), after});
    }
  }
}

void TileSchedule::shelve(const Shelved &part, size_t tile, const uint8_t *decoded, uint8_t *shelf) const {
  const std::vector<uint32_t> &slots = part.slots;
  const size_t unit = tiling.framesLast() ? elementSize : tileBytes, count = slots.size();
  const bool oneRun = slots.back() - slots.front() + 1 == count;
  uint8_t *to = shelf + part.offset + tile * part.tileStride;
  for (size_t run = 0; run < tileBytes / unit; run++, to += count * unit) {
    const size_t stored = tiling.order == SK_COLUMNS_FIRST ? run % tiling.cols * tiling.rows + run / tiling.cols : run;
    const uint8_t *const from = decoded + stored * framesPerChunk * unit;
    if (oneRun) memcpy(to, from + slots.front() * unit, count * unit);
    else
      for (size_t i = 0; i < count; i++) copyRow(to + i * unit, from + slots[i] * unit, unit);
  }
}

void TileSchedule::assemble(const Shelved &part, size_t first, size_t count, const uint8_t *shelf,
                            uint8_t *frames) const {
  if (tiles < ceilDiv(rows, tiling.rows) * ceilDiv(cols, tiling.cols)) memset(frames, 0, count * frameStride);
  const size_t size = elementSize, rowBytes = cols * size, runBytes = part.slots.size() * size;
  const size_t tileCols = tiling.cols, stride = frameStride;
  const uint8_t *tile = shelf + part.offset + first * (tiling.framesLast() ? size : tileBytes);
  // From a run over the frames for each pixel to a row in each frame.
  const auto transposeRow = [&](uint8_t *to, const uint8_t *from, size_t fromStride, size_t pixels) {
    portableKernels.transpose(from, fromStride / size, to, stride / size, pixels, count, size);
  };
  if (tiling.framesLast() && tileBytes == size) {
    for (size_t down = 0; down < tiling.down; down++, tile += tiling.across * part.tileStride)
      transposeRow(frames + (tiling.firstDown + down) * rowBytes + tiling.firstAcross * size, tile, part.tileStride,
                   tiling.across);
    return;
  }
  for (size_t down = 0; down < tiling.down; down++) {
    const size_t top = (tiling.firstDown + down) * tiling.rows, height = std::min<size_t>(tiling.rows, rows - top);
    for (size_t across = 0; across < tiling.across; across++, tile += part.tileStride) {
      const size_t left = (tiling.firstAcross + across) * tileCols, width = std::min(tileCols, cols - left);
      uint8_t *to = frames + top * rowBytes + left * size;
      if (!tiling.framesLast()) {
        for (size_t row = 0; row < height; row++, to += rowBytes) copyRow(to, tile + row * tileCols * size, width * size);
        continue;
      }
      for (size_t row = 0; row < height; row++, to += rowBytes)
        transposeRow(to, tile + row * tileCols * runBytes, runBytes, width);
    }
  }
}

}  // namespace sk
