#include "pass.h"

#include <algorithm>
#include <cmath>
#include <utility>

using namespace sk;

namespace {

// Decoded bytes in one piece of work: short enough to cancel at once and to share out evenly.
constexpr size_t kItemBytes = 4 << 20;
// Stored bytes fetched at a time, so that they are still in cache when they are decoded.
constexpr size_t kFetchBytes = 384 << 10;
// Plain frames are gone over several times, and share that cache with the pattern.
constexpr size_t kPlainFetchBytes = 64 << 10;
// Shorter runs may be neighbours in their file, and then share a read.
constexpr size_t kLongRunBytes = 1 << 10;

template <class T>
void swapBytes(uint8_t *bytes, size_t size, T swap(T)) {
  T *values = reinterpret_cast<T *>(bytes);
  for (size_t i = 0; i < size / sizeof(T); i++) values[i] = swap(values[i]);
}

void toLittleEndian(uint8_t *bytes, size_t size, size_t elementSize) {
  if (elementSize == 2) swapBytes<uint16_t>(bytes, size, [](uint16_t v) -> uint16_t { return __builtin_bswap16(v); });
  if (elementSize == 4) swapBytes<uint32_t>(bytes, size, [](uint32_t v) -> uint32_t { return __builtin_bswap32(v); });
  if (elementSize == 8) swapBytes<uint64_t>(bytes, size, [](uint64_t v) -> uint64_t { return __builtin_bswap64(v); });
}

// Where the chunks that are fetched together with `first` end.
size_t fetchEnd(const ChunkList &list, size_t first, size_t end, size_t mostBytes) {
  size_t stop = first;
  for (size_t bytes = 0; stop < end && stop < first + kBatch && bytes < mostBytes;) bytes += list.sizes[stop++];
  return stop;
}

template <class Work>
void blaming(size_t chunk, Work &&work) {
  try {
    work();
  } catch (Failure &failure) {
    failure.chunk = int32_t(chunk);
    throw;
  }
}

}  // namespace

struct sk_pass::Worker {
  Worker(const Plan &plan, const Kernels &kernels, PositionLocks &locks)
      : elementSize(sizeOf(plan.dtype)), decoder(kernels), frames(plan, kernels, locks) {}

  // A chunk's values, which the caller may change. `frameBytes` is what it holds of each frame.
  uint8_t *decode(const ChunkList &list, size_t chunk, ByteRange bytes, size_t frameBytes) {
    const size_t size = list.framesPerChunk * frameBytes;
    if (bytes.size == 0 && !list.fill.empty()) return decoder.repeat(list.fill, size);
    // Plain values from a file are already in this worker's own memory.
    if (list.filters.empty() && list.inFile() && bytes.size == size && uintptr_t(bytes.data) % elementSize == 0)
      return const_cast<uint8_t *>(bytes.data);
    return decoder.decode(bytes, list.filters, list.skipped[chunk], elementSize, size);
  }

  const size_t elementSize;
  Scratch stored, assembled;
  ChunkDecoder decoder;
  FrameReducer frames;
  std::unique_ptr<PlaneReducer> planes;
};

sk_pass::sk_pass(sk_device &device, Plan plan)
    : device(device), plan(std::move(plan)), workers(device.threads), workerLocks(device.threads) {}
sk_pass::~sk_pass() = default;

Plan &sk_pass::planToChange() {
  require(itemsQueued == 0, "a pass cannot change once it has started");
  return plan;
}

template <class Work>
void sk_pass::runItem(size_t turn, unsigned thread, Work &&work) {
  const bool sumsFloats = (plan.pattern && isFloat(plan.preparedDtype())) ||
                          std::any_of(plan.work.begin(), plan.work.end(), [](auto *each) { return !each->totals.empty(); });
  // Shares wait for their turn in memory, so no thread may run far ahead.
  if (sumsFloats) device.awaitEarlier(thread, 2 * plan.threads);
  std::lock_guard guard(workerLocks[thread % plan.threads]);
  std::unique_ptr<Worker> &worker = workers[thread % plan.threads];
  if (!worker) worker = std::make_unique<Worker>(plan, device.kernels, positionLocks);
  work(*worker);
  if (sumsFloats) addFloatShare(turn, std::exchange(worker->frames.floats, {}));
}

sk_job *sk_pass::submit(std::shared_ptr<const ChunkList> list) {
  for (int32_t target : list->targets)
    require(target >= -1 && target < int64_t(plan.positions), "a frame's position is out of range");
  if (list->tiling) return submitTiles(std::move(list));
  const size_t chunks = list->offsets.size(),
               chunkBytes = list->framesPerChunk * plan.storedPixels() * sizeOf(plan.dtype);
  size_t perItem = std::clamp<size_t>(kItemBytes / chunkBytes, 1, 256);
  if (list->framesPerChunk == 1) perItem = roundUp(perItem, kBatch);
  const size_t items = ceilDiv(chunks, perItem), firstTurn = itemsQueued;
  itemsQueued += items;
  return device.start(items, [this, list, chunks, perItem, firstTurn](size_t item, unsigned thread) {
    runItem(firstTurn + item, thread,
            [&](Worker &worker) { reduceChunks(*list, item * perItem, std::min(chunks, (item + 1) * perItem), worker); });
  });
}

sk_job *sk_pass::submitTiles(std::shared_ptr<const ChunkList> list) {
  const auto schedule = std::make_shared<const TileSchedule>(*list, plan, plan.threads);
  const size_t firstTurn = itemsQueued;
  itemsQueued += schedule->steps.size();
  return device.start(schedule->steps.size(), [this, list, schedule, firstTurn](size_t item, unsigned thread) {
    const TileStep &step = schedule->steps[item];
    device.awaitEarlier(thread, item - step.after);
    runItem(firstTurn + item, thread, [&](Worker &worker) {
      if (step.decodes) decodeTiles(*list, *schedule, step, worker);
      else reduceTiles(*list, *schedule, step, worker);
    });
  });
}

// The shelf can only grow at a schedule's first step, when nothing else is using it.
uint8_t *sk_pass::shelfFor(const TileSchedule &schedule) {
  std::lock_guard guard(shelfLock);
  return shelf.reserve(schedule.shelfBytes);
}

void sk_pass::decodeTiles(const ChunkList &list, const TileSchedule &schedule, const TileStep &step, Worker &worker) {
  const Shelved &part = schedule.parts[step.shelved];
  uint8_t *const shelved = shelfFor(schedule);
  const size_t firstChunk = part.stack * schedule.tiles, end = firstChunk + step.end;
  // A pixel's plain run over the frames lies on the shelf as it does in the file.
  const size_t runBytes = list.framesPerChunk * worker.elementSize;
  const bool areRuns = list.inFile() && list.filters.empty() && schedule.tileBytes == worker.elementSize &&
                       part.slots.size() == list.framesPerChunk && runBytes >= kLongRunBytes;
  for (size_t first = firstChunk + step.first, stop; first < end; first = stop) {
    if (areRuns && list.sizes[first] == runBytes) {
      list.readWhole(first, shelved + part.offset + (first - firstChunk) * part.tileStride);
      stop = first + 1;
      continue;
    }
    ByteRange stored[kBatch];
    list.fetch(first, stop = fetchEnd(list, first, end, kFetchBytes), worker.stored, stored);
    for (size_t chunk = first; chunk < stop; chunk++) {
      blaming(chunk, [&] {
        const uint8_t *decoded = worker.decode(list, chunk, stored[chunk - first], schedule.tileBytes);
        schedule.shelve(part, chunk - firstChunk, decoded, shelved);
      });
    }
  }
}

void sk_pass::reduceTiles(const ChunkList &list, const TileSchedule &schedule, const TileStep &step, Worker &worker) {
  const Shelved &part = schedule.parts[step.shelved];
  const uint8_t *const shelved = shelfFor(schedule);
  uint8_t *const frames = worker.assembled.reserve(schedule.framesAtOnce * schedule.frameStride);
  blaming(part.stack * schedule.tiles, [&] {
    for (size_t first = step.first; first < step.end; first += schedule.framesAtOnce) {
      const size_t count = std::min(schedule.framesAtOnce, step.end - first);
      schedule.assemble(part, first, count, shelved, frames);
      for (size_t i = 0; i < count; i++) {
        uint8_t *const frame = frames + i * schedule.frameStride;
        if (list.bigEndian) toLittleEndian(frame, schedule.frameBytes, worker.elementSize);
        worker.frames.reduce(frame, size_t(list.targets[part.stack * list.framesPerChunk + part.slots[first + i]]));
      }
    }
  });
}

bool sk_pass::takeAsPlanes(const ChunkList &list, size_t chunk, ByteReader &reader) {
  const bool detectorFormat = list.filters.size() == 1 && list.filters[0].kind == SK_BITSHUFFLE_LZ4 && !list.bigEndian;
  if (!detectorFormat || list.framesPerChunk != 1 || list.skipped[chunk] & 1 || list.targets[chunk] < 0) return false;
  const size_t elementSize = sizeOf(plan.dtype);
  const size_t blockElements = readBitshuffleHeader(reader, plan.storedPixels() * elementSize, elementSize);
  std::call_once(tablesMade, [&] {
    if (PlaneTables::serves(plan, device.kernels, blockElements))
      tables = std::make_unique<PlaneTables>(plan, device.kernels.vectorBytes, blockElements);
  });
  return tables && tables->blockElements == blockElements;
}

void sk_pass::reduceFrames(const ChunkList &list, size_t chunk, ByteRange stored, Worker &worker) {
  const size_t elementSize = sizeOf(plan.dtype), frameBytes = plan.storedPixels() * elementSize;
  const int32_t *const targets = &list.targets[chunk * list.framesPerChunk];
  const auto reduce = [&](size_t i, uint8_t *frame) {
    if (list.bigEndian) toLittleEndian(frame, frameBytes, elementSize);
    worker.frames.reduce(frame, size_t(targets[i]));
  };
  if (list.filters.size() == 1 && list.filters[0].kind == SK_BLOSC && !(list.skipped[chunk] & 1) && stored.size > 0)
    return worker.decoder.bloscFrames(stored, targets, list.framesPerChunk, frameBytes, reduce);
  uint8_t *const frames = worker.decode(list, chunk, stored, frameBytes);
  for (size_t i = 0; i < list.framesPerChunk; i++)
    if (targets[i] >= 0) reduce(i, frames + i * frameBytes);
}

void sk_pass::reduceChunks(const ChunkList &list, size_t first, size_t end, Worker &worker) {
  // Bit planes are summed a full batch at a time, whatever the chunks weigh.
  const bool batched =
      list.framesPerChunk == 1 && list.filters.size() == 1 && list.filters[0].kind == SK_BITSHUFFLE_LZ4;
  const size_t fetchBytes = batched ? SIZE_MAX : list.filters.empty() ? kPlainFetchBytes : kFetchBytes;
  for (size_t stop; first < end; first = stop) {
    stop = fetchEnd(list, first, end, fetchBytes);
    ByteRange stored[kBatch];
    list.fetch(first, stop, worker.stored, stored);

    PlaneReducer::Frame batch[kBatch];
    size_t count = 0;
    for (size_t chunk = first; chunk < stop; chunk++) {
      blaming(chunk, [&] {
        ByteReader reader(stored[chunk - first]);
        if (takeAsPlanes(list, chunk, reader)) batch[count++] = {reader, size_t(list.targets[chunk]), int32_t(chunk)};
        else reduceFrames(list, chunk, stored[chunk - first], worker);
      });
    }
    if (count == 0) continue;
    if (!worker.planes) worker.planes = std::make_unique<PlaneReducer>(plan, *tables, device.kernels);
    worker.planes->reduce(batch, count, worker.frames);
  }
}

// Float sums depend on their order, so shares are added in the order of the work, not of the threads.
void sk_pass::addFloatShare(size_t turn, FloatShare share) {
  std::lock_guard guard(floatLock);
  floatShares.emplace(turn, std::move(share));
  double *const pattern = reinterpret_cast<double *>(plan.pattern);
  for (auto next = floatShares.begin(); next != floatShares.end() && next->first == floatTurn; floatTurn++) {
    const FloatShare &due = next->second;
    for (size_t i = 0; i < due.pattern.size(); i++) pattern[i] += due.pattern[i];
    for (size_t which = 0; which < due.totals.size(); which++)
      for (size_t i = 0; i < due.totals[which].size(); i++) plan.work[which]->totals[i].add(due.totals[which][i]);
    next = floatShares.erase(next);
  }
}

void sk_pass::finish(double *notes) {
  const size_t pixels = plan.preparedPixels();
  notes[0] = notes[1] = 0;
  if (plan.extremes) {
    std::fill_n(plan.extremes, pixels, INFINITY);
    std::fill_n(plan.extremes + pixels, pixels, -INFINITY);
  }
  for (std::unique_ptr<Worker> &worker : workers) {
    if (!worker) continue;
    const FrameReducer &frames = worker->frames;
    frames.addCountsTo(plan.pattern);
    for (size_t i = 0; i < frames.extremes.size(); i++)
      plan.extremes[i] =
          i < pixels ? std::min(plan.extremes[i], frames.extremes[i]) : std::max(plan.extremes[i], frames.extremes[i]);
    if (plan.pattern && worker->planes) worker->planes->addPatternTo(plan.pattern);
    notes[0] += double(frames.nonFinite);
    if (frames.overflowed || (worker->planes && worker->planes->overflowed)) notes[1] = 1;
    worker.reset();
  }
}
