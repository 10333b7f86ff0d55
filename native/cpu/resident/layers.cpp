#include "layers.h"

#include <utility>

namespace sk {
namespace {

// What layerOfBits may overrun, and an odd number of cache lines more, so that groups do not share cache sets.
constexpr size_t kSparePixels = 256 + 4 * 17;
constexpr size_t kLargestBlockBytes = 64 << 10;
static_assert(kLayerFrames == kBatch);

}  // namespace

ByteLayers::ByteLayers(const ResidentShape &shape, const Kernels &kernels, unsigned threads)
    : shape(shape),
      kernels(kernels),
      layers(sizeOf(shape.dtype)),
      mostGroups(ceilDiv(shape.blockFrames, kLayerFrames)),
      groupBytes((roundUp(shape.pixels(), 8) + kSparePixels) * kLayerFrames),
      markBytes(shape.pixels() / 8 + kSparePixels / 8 + 1),
      memory(layers * mostGroups * (groupBytes + markBytes)),
      bytes(memory.data),
      marks(memory.data + layers * mostGroups * groupBytes),
      workers(std::min<size_t>(threads, mostGroups)) {}

void ByteLayers::add(const char *path, size_t count, const double *offsets, const uint32_t *sizes,
                     const int32_t *targets) {
  require(*path, "the chunks must lie in a file");
  const auto list = std::make_shared<ChunkList>(path, nullptr, 0);
  list->offsets.assign(offsets, offsets + count);
  list->sizes.assign(sizes, sizes + count);
  for (size_t i = 0; i < count; i++) {
    require(targets[i] >= 0 && size_t(targets[i]) < shape.blockFrames, "a frame lies outside its block");
    if (sizes[i] > 2 * shape.pixels() * layers + 1024) fail(SK_UNSUPPORTED, "a chunk is larger than its frame");
    if (added.size() <= size_t(targets[i])) added.resize(size_t(targets[i]) + 1);
    added[size_t(targets[i])] = {list, i};
  }
}

size_t ByteLayers::begin() {
  chunks = std::exchange(added, {});
  for (const Chunk &chunk : chunks) require(bool(chunk.list), "a frame has no chunk");
  return chunks.size();
}

void ByteLayers::fetch(size_t group, Worker &worker, ByteRange *stored) const {
  const Chunk *const own = &chunks[group * kLayerFrames];
  const size_t count = std::min(kLayerFrames, chunks.size() - group * kLayerFrames);
  for (size_t first = 0, end, part = 0; first < count; first = end) {
    for (end = first + 1; end < count && own[end].list == own[first].list && own[end].index == own[end - 1].index + 1;)
      end++;
    own[first].list->fetch(own[first].index, own[end - 1].index + 1, worker.stored[part++], stored + first);
  }
}

// The up to 7 that follow the last block are not shuffled.
void ByteLayers::takeLastPixels(size_t group, size_t first, ByteReader *readers, size_t count) {
  const size_t pixels = shape.pixels() - first;
  for (size_t frame = 0; frame < count; frame++) {
    const uint8_t *const values = readers[frame].take(pixels * layers).data;
    for (size_t i = 0; i < pixels * layers; i++)
      bytesOf(i % layers, group)[(first + i / layers) * kLayerFrames + frame] = values[i];
  }
  for (size_t layer = 1; layer < layers; layer++) marksOf(layer, group)[first / 8] = 255;
}

void ByteLayers::decodeGroup(size_t group, unsigned thread) {
  Worker &worker = workers[workers.size() == mostGroups ? group : thread];
  const size_t count = std::min(kLayerFrames, chunks.size() - group * kLayerFrames), pixels = shape.pixels();
  ByteRange stored[kLayerFrames];
  fetch(group, worker, stored);
  ByteReader readers[kLayerFrames];
  size_t blockPixels = 0;
  for (size_t frame = 0; frame < count; frame++) {
    readers[frame] = ByteReader(stored[frame]);
    const size_t stated = readBitshuffleHeader(readers[frame], pixels * layers, layers);
    if ((frame > 0 && stated != blockPixels) || stated * layers > kLargestBlockBytes)
      fail(SK_UNSUPPORTED, "its blocks are of an unusual size");
    blockPixels = stated;
  }
  const size_t spacing = roundUp(blockPixels * layers + kSlack, 64) + 13 * 64;
  uint8_t *const decoded = worker.decoded.reserve(kLayerFrames * spacing);

  size_t first = 0;
  for (size_t length; (length = blockElementsAt(first, pixels, blockPixels)) > 0; first += length) {
    BitPlanes frames[kLayerFrames];
    Lz4Batch batch{{}, {}, count, decoded, spacing, length / 8, unsigned(8 * layers)};
    for (size_t frame = 0; frame < count; frame++) {
      const ByteRange block = readers[frame].prefixedBlock();
      batch.sources[frame] = block.data;
      batch.sizes[frame] = block.size;
    }
    unsigned distinct[kLayerFrames];
    decodeLz4Batch(kernels, batch, distinct);
    for (size_t frame = 0; frame < count; frame++) {
      expectSound(distinct[frame] > 0, "an LZ4 block is damaged");
      frames[frame] = {decoded + frame * spacing, batch.planeBytes, distinct[frame]};
    }
    std::fill(frames + count, frames + kLayerFrames, frames[0]);
    for (unsigned layer = 0; layer < layers; layer++)
      kernels.runs.layerOfBits(frames, layer, bytesOf(layer, group) + first * kLayerFrames,
                               marksOf(layer, group) + first / 8);
  }
  if (first < pixels) takeLastPixels(group, first, readers, count);
  for (size_t frame = 0; frame < count; frame++) readers[frame].expectEnd();
}

void ByteLayers::fillWide(size_t pixel, uint8_t *values) const {
  const auto fill = [&](auto zero) {
    using T = decltype(zero);
    for (size_t group = 0; group < groups(); group++) {
      T whole[kLayerFrames] = {};
      for (size_t layer = 0; layer < sizeof(T); layer++) {
        if (layer > 0 && !(marksOf(layer, group)[pixel / 8] >> pixel % 8 & 1)) continue;
        const uint8_t *const part = bytesOf(layer, group) + pixel * kLayerFrames;
        for (size_t frame = 0; frame < kLayerFrames; frame++) whole[frame] |= T(T(part[frame]) << 8 * layer);
      }
      memcpy(values + group * sizeof whole, whole, sizeof whole);
    }
  };
  if (layers == 2) fill(uint16_t{});
  else fill(uint32_t{});
}

void ByteLayers::listLines(size_t top, size_t left, std::vector<const uint8_t *> &lines) const {
  for (size_t row = top; row < top + SK_TILE && row < shape.rows; row++) {
    for (size_t group = 0; group < groups(); group++) {
      const uint8_t *const line = bytesOf(0, group) + (row * shape.cols + left) * kLayerFrames;
      lines.push_back(line);
      lines.push_back(line + 64);
    }
  }
}

void ByteLayers::fillTile(TileWork &work, uint8_t *wide) const {
  const size_t groupCount = groups();
  for (size_t row = 0; row < work.rows; row++) {
    const size_t first = (work.top + row) * shape.cols + work.left;
    uint8_t (*const runs)[kRunSpacing] = work.bytes + row * SK_TILE;
    // A tile at the edge takes some of the next row too, which is not used.
    for (size_t group = 0; group < groupCount; group++) {
      const uint8_t *const line = bytesOf(0, group) + first * kLayerFrames;
#pragma GCC unroll 8
      for (size_t col = 0; col < SK_TILE; col++)
        memcpy(runs[col] + group * kLayerFrames, line + col * kLayerFrames, kLayerFrames);
    }
    unsigned marked = 0;
    for (size_t layer = 1; layer < layers; layer++) {
      for (size_t group = 0; group < groupCount; group++) {
        const uint8_t *const two = marksOf(layer, group) + first / 8;
        marked |= two[0] | two[1] << 8;
      }
    }
    for (size_t col = 0; col < work.cols; col++) {
      const size_t pixel = row * SK_TILE + col;
      uint8_t *const values = marked >> (first % 8 + col) & 1 ? wide + pixel * kRunSpacing * layers : nullptr;
      if (values) fillWide(first + col, values);
      work.values[pixel] = values;
    }
  }
}

}  // namespace sk
