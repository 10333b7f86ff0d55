// Turns a block of frames into runs, patch by patch, and sums it on the way.
#include <atomic>
#include <cstring>
#include <utility>

#include "layers.h"

using namespace sk;

namespace {

constexpr size_t kCopiesAtOnce = 8;

// A patch's sections, one after another: its tiles', and then that of their sums.
struct CodedPatch {
  std::vector<uint8_t> bytes;
  std::vector<DirectoryEntry> sections;

  ByteRange section(size_t i) const {
    const size_t end = i + 1 < sections.size() ? sections[i + 1].start : bytes.size();
    return {bytes.data() + sections[i].start, end - sections[i].start};
  }

  // `starts` has one more entry than there are runs.
  void add(const uint8_t *code, const uint32_t *starts, size_t runs, size_t block, size_t index) {
    const size_t width = 2 * runs + starts[runs] > kLargestShortSection ? 4 : 2, first = bytes.size();
    bytes.resize(first + width * runs);
    for (size_t run = 0; run < runs; run++) {
      const uint32_t start = uint32_t(width * runs + starts[run]);
      if (width == 2) memcpy(&bytes[first + 2 * run], &start, 2);
      else memcpy(&bytes[first + 4 * run], &start, 4);
    }
    bytes.insert(bytes.end(), code, code + starts[runs]);
    sections.push_back({uint32_t(first), checksumOf({&bytes[first], bytes.size() - first}, block, index)});
  }
};

struct Worker {
  Scratch values, bytes, code;
  std::vector<uint8_t> sumCode;
  std::vector<const uint8_t *> upcoming;
  uint64_t moments[3][SK_RUN] = {};
  std::array<bool, kModels> models{};
};

}  // namespace

struct sk_coder {
  sk_coder(sk_device &device, std::shared_ptr<Resident> resident, size_t frames, uint64_t *pattern, uint64_t *moments)
      : device(device),
        resident(std::move(resident)),
        shape(this->resident->shape),
        allFrames(frames),
        pattern(pattern),
        moments(moments),
        patches(shape.patches()),
        workers(device.threads) {}

  // From `frames`, or if that is null, from the layers.
  sk_job *start(const uint8_t *frames, size_t count);
  void keep();

  sk_device &device;
  const std::shared_ptr<Resident> resident;
  const ResidentShape shape;
  std::unique_ptr<ByteLayers> layers;

 private:
  void transposePatch(const Patch &patch, const uint8_t *frames, uint8_t *values) const;
  void encodePatch(size_t index, const uint8_t *frames, Worker &worker);
  size_t sectionOf(size_t patch, size_t i) const;
  void layOut();
  void copyShare(size_t share);

  const size_t allFrames;
  uint64_t *const pattern, *const moments;
  std::vector<CodedPatch> patches;
  std::vector<std::unique_ptr<Worker>> workers;
  size_t pendingFrames = 0;
  std::shared_ptr<sk_buffer> pending;
  std::atomic<bool> failed{false};
};

// A few frames at a time, while the next few are fetched: frames lie too far apart for the processor to foresee.
void sk_coder::transposePatch(const Patch &patch, const uint8_t *frames, uint8_t *values) const {
  constexpr size_t kStep = 16;
  const size_t size = sizeOf(shape.dtype), frameBytes = shape.pixels() * size;
  for (size_t first = 0; first < pendingFrames; first += kStep) {
    for (size_t row = 0; row < patch.rows; row++) {
      const uint8_t *const line = frames + ((patch.row + row) * shape.cols + patch.col) * size;
      for (size_t frame = first + kStep; frame < first + 2 * kStep && frame < pendingFrames; frame++)
        for (size_t at = 0; at < patch.cols * size; at += 64) __builtin_prefetch(line + frame * frameBytes + at, 0, 2);
      device.kernels.transpose(line + first * frameBytes, shape.pixels(),
                               values + (row * kPatchCols * kRunSpacing + first) * size, kRunSpacing,
                               std::min(kStep, pendingFrames - first), patch.cols, size);
    }
  }
}

// The number in its block of a patch's section `i`.
size_t sk_coder::sectionOf(size_t index, size_t i) const {
  const Patch patch = shape.patch(index);
  if (i * SK_TILE >= patch.cols) return shape.tiles() + index;
  return patch.row / SK_TILE * shape.tilesAcross() + patch.col / SK_TILE + i;
}

void sk_coder::encodePatch(size_t index, const uint8_t *frames, Worker &worker) {
  const Patch patch = shape.patch(index);
  const size_t size = sizeOf(shape.dtype), block = resident->blocks.size(), tiles = ceilDiv(patch.cols, SK_TILE);
  uint8_t *const values = worker.values.reserve((frames ? kPatchTiles : 1) * kTilePixels * kRunSpacing * size);
  if (frames) transposePatch(patch, frames, values);
  CodedPatch &coded = patches[index];
  coded.bytes.clear();
  coded.sections.clear();
  worker.sumCode.clear();
  uint32_t sumStarts[kPatchTiles + 1] = {};

  TileWork work;
  work.dtype = shape.dtype;
  work.frames = pendingFrames;
  work.top = patch.row;
  work.rows = patch.rows;
  work.bytes = worker.bytes.reserve<uint8_t[kRunSpacing]>(kTilePixels);
  work.code = worker.code.reserve((kTilePixels + 1) * kMostRunBytes);
  work.moments = worker.moments;
  for (size_t tile = 0; tile < tiles; tile++) {
    work.left = patch.col + tile * SK_TILE;
    work.cols = std::min<size_t>(SK_TILE, shape.cols - work.left);
    if (frames) {
      for (size_t pixel = 0; pixel < kTilePixels; pixel++)
        work.values[pixel] =
            values + (pixel / SK_TILE * kPatchCols + tile * SK_TILE + pixel % SK_TILE) * kRunSpacing * size;
    } else {
      layers->fillTile(work, values);
      worker.upcoming.clear();
      if (tile + 1 < tiles) layers->listLines(work.top, work.left + SK_TILE, worker.upcoming);
      work.upcoming = worker.upcoming.data();
      work.upcomingCount = worker.upcoming.size();
    }
    device.kernels.runs.encodeTile(work);

    const size_t runs = work.rows * work.cols;
    coded.add(work.code, work.starts, runs, block, sectionOf(index, tile));
    for (size_t run = 0; run < runs + hasSums(shape.dtype); run++) worker.models[work.code[work.starts[run] + 1]] = true;
    if (!hasSums(shape.dtype)) continue;
    worker.sumCode.insert(worker.sumCode.end(), work.code + work.starts[runs], work.code + work.starts[runs + 1]);
    sumStarts[tile + 1] = uint32_t(worker.sumCode.size());
    for (size_t row = 0; row < work.rows; row++)
      for (size_t col = 0; col < work.cols; col++)
        pattern[(work.top + row) * shape.cols + work.left + col] += work.pixelSums[row * SK_TILE + col];
  }
  if (hasSums(shape.dtype)) coded.add(worker.sumCode.data(), sumStarts, tiles, block, sectionOf(index, tiles));
}

void sk_coder::layOut() {
  size_t bytes = shape.directoryBytes();
  for (const CodedPatch &patch : patches) bytes += patch.bytes.size();
  if (bytes > UINT32_MAX) fail(SK_NO_MEMORY, "frames of this size cannot be kept compressed");
  pending = std::make_shared<sk_buffer>(bytes);
  auto *const directory = reinterpret_cast<DirectoryEntry *>(pending->data);
  // Sizes first, and then their running sum.
  for (size_t patch = 0; patch < patches.size(); patch++)
    for (size_t i = 0; i < patches[patch].sections.size(); i++)
      directory[sectionOf(patch, i)] = {uint32_t(patches[patch].section(i).size), patches[patch].sections[i].checksum};
  uint32_t start = uint32_t(shape.directoryBytes());
  for (size_t section = 0; section <= shape.sections(); section++) start += std::exchange(directory[section].start, start);
}

void sk_coder::copyShare(size_t share) {
  const auto *const directory = reinterpret_cast<const DirectoryEntry *>(pending->data);
  const size_t end = (share + 1) * patches.size() / kCopiesAtOnce;
  for (size_t patch = share * patches.size() / kCopiesAtOnce; patch < end; patch++) {
    for (size_t i = 0; i < patches[patch].sections.size(); i++) {
      const ByteRange section = patches[patch].section(i);
      memcpy(pending->data + directory[sectionOf(patch, i)].start, section.data, section.size);
    }
  }
}

// One job of four stages, each of which waits for the last: the layers, the patches, the directory and the copying.
sk_job *sk_coder::start(const uint8_t *frames, size_t count) {
  require(count > 0 && count <= shape.blockFrames && resident->frames % shape.blockFrames == 0,
          "only the last block may be short");
  require(resident->frames + count <= allFrames && resident->starts.empty(), "there is no room for more frames");
  pendingFrames = count;
  pending.reset();
  failed = false;
  const size_t firstPatch = frames ? 0 : layers->groups(), directory = firstPatch + patches.size();
  return device.start(directory + 1 + kCopiesAtOnce, [=](size_t item, unsigned thread) {
    const size_t stage = item < firstPatch ? 0 : item < directory ? firstPatch : std::min(item, directory + 1);
    if (stage > 0) device.awaitEarlier(thread, item - stage);
    if (failed) return;
    try {
      if (!workers[thread]) workers[thread] = std::make_unique<Worker>();
      if (item < firstPatch) layers->decodeGroup(item, thread);
      else if (item < directory) encodePatch(item - firstPatch, frames, *workers[thread]);
      else if (item == directory) layOut();
      else copyShare(item - stage);
    } catch (...) {
      failed = true;
      throw;
    }
  });
}

void sk_coder::keep() {
  require(pending && !failed, "no block has been encoded");
  for (const std::unique_ptr<Worker> &worker : workers) {
    if (!worker) continue;
    for (unsigned model = 0; model < kAllZero; model++)
      if (worker->models[model] && !resident->books[model]) resident->books[model] = &parserOf(model).book;
    for (size_t moment = 0; moment < 3 && hasSums(shape.dtype); moment++)
      for (size_t i = 0; i < pendingFrames; i++)
        moments[moment * allFrames + resident->frames + i] += std::exchange(worker->moments[moment][i], 0);
  }
  resident->blocks.push_back({pending, {pending->data, pending->size}});
  resident->bytes += pending->size;
  resident->frames += pendingFrames;
  pending.reset();
}

sk_coder *sk_coder_create(sk_device *device, sk_resident *resident, uint32_t frames, sk_buffer *pattern,
                          sk_buffer *moments) {
  return handleOf([&] {
    const ResidentShape &shape = resident->data->shape;
    const size_t summed = hasSums(shape.dtype);
    return new sk_coder(*device, resident->data, frames, pattern->as<uint64_t>(summed * shape.pixels()),
                        moments->as<uint64_t>(summed * 3 * frames));
  });
}

sk_job *sk_coder_encode(sk_coder *coder, sk_buffer *frames, uint32_t first, uint32_t count) {
  return handleOf([&] {
    const size_t frameBytes = coder->shape.pixels() * sizeOf(coder->shape.dtype);
    coder->layers.reset();
    return coder->start(frames->as<uint8_t>((size_t(first) + count) * frameBytes) + first * frameBytes, count);
  });
}

int32_t sk_coder_takes_chunks(sk_coder *coder) {
  return coder->shape.dtype <= SK_U32 && coder->device.kernels.runs.layerOfBits;
}

int32_t sk_coder_add_chunks(sk_coder *coder, const char *path, uint32_t count, const double *offsets,
                            const uint32_t *sizes, const int32_t *targets) {
  return statusOf([&] {
    require(sk_coder_takes_chunks(coder), "these frames must be decoded first");
    if (!coder->layers)
      coder->layers = std::make_unique<ByteLayers>(coder->shape, coder->device.kernels, coder->device.threads);
    coder->layers->add(path, count, offsets, sizes, targets);
  });
}

sk_job *sk_coder_encode_chunks(sk_coder *coder) {
  return handleOf([&] {
    require(bool(coder->layers), "no chunks have been listed");
    return coder->start(nullptr, coder->layers->begin());
  });
}

int32_t sk_coder_keep(sk_coder *coder) {
  return statusOf([&] { coder->keep(); });
}

void sk_coder_free(sk_coder *coder) { delete coder; }
