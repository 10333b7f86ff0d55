#include "plane_reducer.h"

#include <cstring>
#include <numeric>

namespace sk {
namespace {

// Keeps the kernels' 32-bit lanes from overflowing on the widest detector.
constexpr size_t kLargestBlock = 16384;
// Picking a pixel out of planes costs about as much as unshuffling this many.
constexpr size_t kPickCost = 32;
// Frames that are to be rebuilt wait as planes for the rest of their batch. Larger frames, or smaller blocks with their
// slack, would leave the cache. src/io/chunked.ts allows for their memory.
constexpr size_t kLargestRebuilt = 144 << 10, kLeastRebuiltBlock = 4 << 10;
// A frame's sums are its total, its row and column moments, then one for each mask.
constexpr size_t kMoments = 3;

template <class Inside>
PlaneTables::Mask makeMask(const PlaneTables::Block &block, size_t vectorBytes, Inside inside) {
  PlaneTables::Mask mask;
  mask.bits.resize(block.good.size());
  for (size_t i = 0; i < block.pixels; i++) mask.bits[i / 8] |= uint8_t(inside(block.first + i) << i % 8);
  for (size_t byte = 0; byte < mask.bits.size(); byte++) {
    if (!(mask.bits[byte] &= block.good[byte])) continue;
    if (mask.end == 0) mask.begin = byte / vectorBytes * vectorBytes;
    mask.end = byte + 1;
  }
  mask.whole = mask.bits == block.good;
  return mask;
}

// Returns the number of planes, which are a byte each.
unsigned shuffleTail(const uint8_t *values, size_t pixels, unsigned bits, uint8_t *out) {
  memset(out, 0, bits);
  for (size_t i = 0; i < pixels * bits; i++) out[i % bits] |= uint8_t((values[i / 8] >> i % 8 & 1) << i / bits);
  return bits;
}

}  // namespace

bool PlaneTables::serves(const Plan &plan, const Kernels &kernels, size_t blockElements) {
  const bool wholeFrames = !plan.flatField && !plan.cropped() && plan.window.bin == 1 && plan.cols >= 8;
  const bool countsAsStored =
      plan.dtype <= SK_U32 && !plan.limitsCounts() && (plan.policy != kBadMedian || plan.replaced.empty());
  const bool onlySums = plan.weights.empty() && !plan.extremes && !plan.frames && !plan.correction &&
                        plan.gather.pixels.size() * kPickCost <= plan.storedPixels();
  const bool batchFits = plan.work.empty() || (plan.storedPixels() * sizeOf(plan.dtype) <= kLargestRebuilt &&
                                               blockElements * sizeOf(plan.dtype) >= kLeastRebuiltBlock);
  // The moments are summed as integers.
  const bool momentsFit =
      plan.storedPixels() * std::max(plan.rows, plan.cols) <= UINT64_MAX >> 8 * std::min<size_t>(sizeOf(plan.dtype), 4);
  return kernels.vectorBytes && blockElements <= kLargestBlock && wholeFrames && countsAsStored && onlySums &&
         batchFits && momentsFit;
}

PlaneTables::PlaneTables(const Plan &plan, size_t vectorBytes, size_t blockElements) : blockElements(blockElements) {
  const size_t pixels = plan.storedPixels();
  const auto isGood = [&](size_t pixel) { return plan.policy == kBadKeep || !plan.isBad[pixel]; };
  for (size_t first = 0; first < pixels;) {
    Block &block = blocks.emplace_back();
    block.first = first;
    block.pixels = blockElementsAt(first, pixels, blockElements);
    block.tail = block.pixels == 0;
    if (block.tail) block.pixels = pixels - first;
    const size_t padded = roundUp(ceilDiv(block.pixels, 8), vectorBytes);
    block.counters = counterBytes;
    counterBytes += padded * kCounterBits;

    block.good.resize(padded);
    block.rows.resize(padded);
    block.cols.resize(padded);
    for (size_t i = 0; i < block.pixels; i++) block.good[i / 8] |= uint8_t(isGood(first + i) << i % 8);
    for (size_t byte = 0; 8 * byte < block.pixels; byte++) {
      const size_t within = byte % vectorBytes, slot = byte - within + within / 2 + within % 2 * vectorBytes / 2;
      block.rows[slot] = uint16_t((first + 8 * byte) / plan.cols);
      block.cols[slot] = uint16_t((first + 8 * byte) % plan.cols);
    }
    if (plan.cols % 8)
      block.wrapped = makeMask(block, vectorBytes, [&](size_t pixel) { return pixel % plan.cols < pixel % 8; });
    for (uint32_t index = 0; index < plan.gather.pixels.size(); index++) {
      const size_t pixel = plan.gather.pixels[index];
      if (pixel >= first && pixel < first + block.pixels && isGood(pixel))
        block.picks.push_back({index, uint32_t(pixel - first)});
    }
    first += block.pixels;
  }
  for (const MaskSum &mask : plan.masks) {
    std::vector<uint8_t> inside(pixels);
    for (const Span &span : mask.spans) memset(&inside[span.start], 1, span.length);
    for (Block &block : blocks)
      block.masks.push_back(makeMask(block, vectorBytes, [&](size_t pixel) { return inside[pixel]; }));
  }
}

PlaneReducer::PlaneReducer(const Plan &plan, const PlaneTables &tables, const Kernels &kernels)
    : plan(plan),
      tables(tables),
      kernels(kernels),
      bits(unsigned(8 * sizeOf(plan.dtype))),
      batchPlanes(kBatch * tables.blocks.size()),
      batchUsed(batchPlanes.size()),
      inOrder(plan.gather.pixels.size()),
      allAdjacent(plan.gather.adjacent.size(), 1) {
  std::iota(inOrder.begin(), inOrder.end(), 0);
}

void PlaneReducer::decode(const PlaneTables::Block &block, Frame *frames, size_t count, uint8_t *out, size_t spacing,
                          BitPlanes *planes) const {
  Lz4Batch batch{{}, {}, count, out, spacing, ceilDiv(block.pixels, 8), bits};
  unsigned distinct[kBatch];
  size_t i = 0;
  try {
    for (; i < count; i++) {
      ByteReader &reader = frames[i].reader;
      const ByteRange stored = block.tail ? reader.take(block.pixels * bits / 8) : reader.prefixedBlock();
      if (&block == &tables.blocks.back()) reader.expectEnd();
      batch.sources[i] = stored.data;
      batch.sizes[i] = stored.size;
    }
    if (!block.tail) decodeLz4Batch(kernels, batch, distinct);
    for (i = 0; i < count; i++, out += spacing) {
      if (block.tail) distinct[i] = shuffleTail(batch.sources[i], block.pixels, bits, out);
      expectSound(distinct[i] > 0, "an LZ4 block is damaged");
      planes[i] = {out, batch.planeBytes, distinct[i]};
    }
  } catch (Failure &failure) {
    failure.chunk = frames[i].chunk;
    throw;
  }
}

void PlaneReducer::sum(const PlaneTables::Block &block, const BitPlanes &planes, unsigned used, uint64_t *sums) const {
  const auto count = [&](const PlaneTables::Mask &mask) {
    return mask.end ? kernels.maskedCount(planes, used, mask.bits.data(), mask.begin, mask.end) : 0;
  };
  const uint64_t before = sums[0];
  if (plan.moments) {
    kernels.planeMoments(planes, used, block.good.data(), block.rows.data(), block.cols.data(), sums);
    const uint64_t wrapped = count(block.wrapped);
    sums[1] += wrapped;
    sums[2] -= wrapped * plan.cols;
  }
  for (size_t i = 0; i < block.masks.size(); i++)
    sums[kMoments + i] += plan.moments && block.masks[i].whole ? sums[0] - before : count(block.masks[i]);
}

void PlaneReducer::write(const Frame &frame, const uint64_t *sums, const uint32_t *picked) {
  if (plan.moments) {
    plan.totals[frame.position] = sums[0];
    plan.moments[frame.position] = double(sums[1]);
    plan.moments[plan.positions + frame.position] = double(sums[2]);
  }
  for (size_t i = 0; i < plan.masks.size(); i++) plan.masks[i].out[frame.position] = sums[kMoments + i];
  if (plan.gather.out)
    overflowed |= !kernels.gather(SK_U32, picked, inOrder.data(), allAdjacent.data(), allAdjacent.size(),
                                  frame.position, plan.gather.dtype, plan.gather.out);
}

// As bytes, if its counts fit them.
void PlaneReducer::rebuildFor(FrameReducer &others, size_t frame, size_t position) {
  unsigned mostUsed = 0;
  for (size_t at = frame; at < batchUsed.size(); at += kBatch) mostUsed = std::max(mostUsed, batchUsed[at]);
  const int32_t dtype = mostUsed <= 8 ? SK_U8 : plan.dtype;
  const size_t size = sizeOf(dtype);
  uint8_t *const values = rebuilt.reserve(roundUp(plan.storedPixels(), 8) * size);
  for (size_t block = 0, at = frame; block < tables.blocks.size(); block++, at += kBatch)
    kernels.unshuffleBits(batchPlanes[at], batchUsed[at], size, values + tables.blocks[block].first * size);
  for (uint32_t pixel : plan.replaced) memset(values + pixel * size, 0, size);
  others.doWork(dtype, values, position);
}

void PlaneReducer::reduce(Frame *frames, size_t count, FrameReducer &others) {
  const size_t sumCount = kMoments + plan.masks.size(), pickCount = inOrder.size();
  batchSums.assign(count * sumCount, 0);
  batchPicks.assign(count * pickCount, 0);
  // Blocks are a power of two long; the odd spacing keeps them from sharing cache sets.
  const size_t spacing = roundUp(tables.blockElements * bits / 8 + kSlack, 64) + 13 * 64;
  const bool rebuilds = !plan.work.empty();
  uint8_t *const allBuffers = decoded.reserve(kBatch * spacing * (rebuilds ? tables.blocks.size() : 1));
  const uint8_t *const empty = emptyPlane.reserve(tables.blockElements / 8);
  // One at a time, a block is summed while it is still in the nearest cache.
  const size_t together = kernels.lz4Batch ? kBatch : 1;

  for (const PlaneTables::Block &block : tables.blocks) {
    const size_t first = rebuilds ? kBatch * size_t(&block - tables.blocks.data()) : 0;
    uint8_t *const buffers = allBuffers + first * spacing;
    BitPlanes *const planes = &batchPlanes[first];
    unsigned *const used = &batchUsed[first], mostUsed = 0;
    for (size_t i = 0; i < count; i++) {
      if (i == 0 || together == 1)
        decode(block, frames + i, std::min(together, count), buffers + i * spacing, spacing, planes + i);
      // Summing an empty plane or two costs less than the branches that would skip them.
      used[i] = mostUsed = kernels.usedPlanes(planes[i], mostUsed, bits, block.good.data());
      sum(block, planes[i], used[i], &batchSums[i * sumCount]);
      if (!block.picks.empty())
        kernels.pickPixels(planes[i], used[i], block.picks.data(), block.picks.size(), &batchPicks[i * pickCount]);
    }
    if (!plan.pattern) continue;
    for (unsigned bit = 0; bit < mostUsed; bit++) {
      const uint8_t *addends[kBatch];
      for (size_t i = 0; i < kBatch; i++) addends[i] = i < count && bit < used[i] ? planeOf(planes[i], bit) : empty;
      kernels.countPlanes(addends, planes[0].planeBytes, bit, counters.reserve(tables.counterBytes) + block.counters);
    }
  }
  for (size_t i = 0; i < count; i++) write(frames[i], &batchSums[i * sumCount], batchPicks.data() + i * pickCount);
  for (size_t i = 0; rebuilds && i < count; i++) rebuildFor(others, i, frames[i].position);
}

void PlaneReducer::addPatternTo(uint64_t *pattern) {
  const size_t vector = kernels.vectorBytes;
  for (const PlaneTables::Block &block : tables.blocks) {
    const uint8_t *const blockCounters = counters.reserve(tables.counterBytes) + block.counters;
    for (size_t byte = 0; byte < block.good.size(); byte += 8) {
      uint64_t good, set;
      memcpy(&good, &block.good[byte], 8);
      for (unsigned bit = 0; bit < 64; bit++) {
        memcpy(&set, blockCounters + (byte / vector * kCounterBits + bit) * vector + byte % vector, 8);
        for (set &= good; set; set &= set - 1)
          pattern[block.first + 8 * byte + __builtin_ctzll(set)] += uint64_t(1) << bit;
      }
    }
  }
}

}  // namespace sk
