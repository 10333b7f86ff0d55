// Finds runs in a block. What comes from a file is checked before it is used.
#include <cstring>

#include "resident.h"

namespace sk {
namespace {

constexpr size_t kSectionsAtOnce = 72;

template <class T>
T valueAt(const uint8_t *bytes) {
  T value;
  memcpy(&value, bytes, sizeof value);
  return value;
}

uint64_t rotated(uint64_t value, unsigned bits) { return value << bits | value >> (64 - bits); }

// As its specification gives it. No library that has it is on every machine.
uint64_t xxh64(ByteRange range, uint64_t seed) {
  constexpr uint64_t p1 = 0x9e3779b185ebca87, p2 = 0xc2b2ae3d27d4eb4f, p3 = 0x165667b19e3779f9, p4 = 0x85ebca77c2b2ae63,
                     p5 = 0x27d4eb2f165667c5;
  const auto round = [](uint64_t lane, uint64_t word) { return rotated(lane + word * p2, 31) * p1; };
  const uint8_t *at = range.data, *const end = at + range.size;
  uint64_t hash = seed + p5;
  if (range.size >= 32) {
    uint64_t a = seed + p1 + p2, b = seed + p2, c = seed, d = seed - p1;
    for (; end - at >= 32; at += 32) {
      a = round(a, valueAt<uint64_t>(at));
      b = round(b, valueAt<uint64_t>(at + 8));
      c = round(c, valueAt<uint64_t>(at + 16));
      d = round(d, valueAt<uint64_t>(at + 24));
    }
    hash = rotated(a, 1) + rotated(b, 7) + rotated(c, 12) + rotated(d, 18);
    for (uint64_t lane : {a, b, c, d}) hash = (hash ^ round(0, lane)) * p1 + p4;
  }
  hash += range.size;
  for (; end - at >= 8; at += 8) hash = rotated(hash ^ round(0, valueAt<uint64_t>(at)), 27) * p1 + p4;
  for (; end - at >= 4; at += 4) hash = rotated(hash ^ valueAt<uint32_t>(at) * p1, 23) * p2 + p3;
  for (; at < end; at++) hash = rotated(hash ^ *at * p5, 11) * p1;
  hash = (hash ^ hash >> 33) * p2;
  hash = (hash ^ hash >> 29) * p3;
  return hash ^ hash >> 32;
}

void expectIntact(bool holds, const Resident &resident, size_t block) {
  if (holds) return;
  const size_t first = block * resident.shape.blockFrames, last = first + resident.framesIn(block) - 1;
  fail(SK_CORRUPT, "frames " + std::to_string(first) + " to " + std::to_string(last) + " are damaged");
}

}  // namespace

uint32_t checksumOf(ByteRange section, size_t block, size_t index) {
  return uint32_t(xxh64(section, uint64_t(block) << 32 | index));
}

Patch ResidentShape::patch(size_t index) const {
  const size_t row = index / patchesAcross() * SK_TILE, col = index % patchesAcross() * kPatchCols;
  return {row, col, std::min<size_t>(SK_TILE, rows - row), std::min(kPatchCols, cols - col)};
}

RunAddress ResidentShape::addressOf(uint32_t channel) const {
  if (channel >= pixels()) {
    const size_t down = (channel - pixels()) / tilesAcross(), across = (channel - pixels()) % tilesAcross();
    return {uint32_t(tiles() + down * patchesAcross() + across / kPatchTiles), uint32_t(across % kPatchTiles)};
  }
  const size_t row = channel / uint32_t(cols), col = channel % uint32_t(cols);
  const size_t width = std::min<size_t>(SK_TILE, cols - col / SK_TILE * SK_TILE);
  return {uint32_t(row / SK_TILE * tilesAcross() + col / SK_TILE), uint32_t(row % SK_TILE * width + col % SK_TILE)};
}

ChannelList::ChannelList(const ResidentShape &shape, const uint32_t *channels, size_t count) : runs(count) {
  for (size_t i = 0; i < count; i++) {
    runs[i] = shape.addressOf(channels[i]);
    if (sections.empty() || sections.back() != runs[i].section) sections.push_back(runs[i].section);
  }
  std::sort(sections.begin(), sections.end());
  sections.erase(std::unique(sections.begin(), sections.end()), sections.end());
  for (RunAddress &run : runs)
    run.section = uint32_t(std::lower_bound(sections.begin(), sections.end(), run.section) - sections.begin());
}

std::vector<ChannelList> ChannelList::split(const ResidentShape &shape, const std::vector<uint32_t> &channels,
                                            size_t step) {
  std::vector<ChannelList> lists;
  // For each section, one more than the number of the last list that has it.
  std::vector<uint32_t> seenIn(shape.sections());
  for (size_t first = 0, end = 0; first < channels.size(); first = end) {
    for (size_t sections = 0; end < channels.size() && (sections < kSectionsAtOnce || end % step); end++) {
      require(channels[end] < shape.channels(), "there is no such channel");
      uint32_t &seen = seenIn[shape.addressOf(channels[end]).section];
      sections += seen <= lists.size();
      seen = uint32_t(lists.size() + 1);
    }
    lists.emplace_back(shape, &channels[first], end - first);
  }
  return lists;
}

RunReader::RunReader(std::shared_ptr<const Resident> from, unsigned threads)
    : resident(std::move(from)), workers(threads) {
  const bool allFetched = resident->starts.empty() || resident->bytes == resident->starts.back() - resident->starts[0];
  if (!allFetched) file.emplace(resident->path.c_str());
}

void RunReader::read(size_t block, size_t offset, size_t bytes, void *out) const {
  if (file->read(resident->starts[block] + offset, bytes, static_cast<uint8_t *>(out)) < bytes)
    fail(SK_UNREADABLE, "the file ends early");
}

size_t RunReader::sizeOfSection(size_t block, const DirectoryEntry *entry) const {
  const size_t blockBytes = resident->starts[block + 1] - resident->starts[block];
  const bool inside = entry[0].start < entry[1].start && entry[1].start <= blockBytes;
  expectIntact(inside && entry[1].start - entry[0].start <= kTilePixels * (4 + kMostRunBytes), *resident, block);
  return entry[1].start - entry[0].start;
}

void RunReader::fetch(size_t block, uint8_t *out) const {
  const size_t bytes = resident->starts[block + 1] - resident->starts[block], sections = resident->shape.sections();
  read(block, 0, bytes, out);
  const auto *const directory = reinterpret_cast<const DirectoryEntry *>(out);
  expectIntact(directory[sections].start == bytes && directory[sections].checksum == 0, *resident, block);
  for (size_t section = 0; section < sections; section++) {
    const size_t size = sizeOfSection(block, directory + section);
    expectIntact(checksumOf({out + directory[section].start, size}, block, section) == directory[section].checksum,
                 *resident, block);
  }
}

void RunReader::readSections(size_t block, const std::vector<uint32_t> &wanted, Worker &worker) const {
  worker.directory.resize(wanted.back() - wanted[0] + 2);
  read(block, wanted[0] * sizeof(DirectoryEntry), worker.directory.size() * sizeof(DirectoryEntry),
       worker.directory.data());
  const auto entryOf = [&](size_t i) { return &worker.directory[wanted[i] - wanted[0]]; };
  size_t bytes = 0;
  for (size_t i = 0; i < wanted.size(); i++) bytes += sizeOfSection(block, entryOf(i));
  uint8_t *out = worker.read.reserve(roundUp(bytes + kMostRunRead, 64 << 10));
  // Neighbours share one read.
  for (size_t first = 0, end; first < wanted.size(); first = end) {
    for (end = first + 1; end < wanted.size() && wanted[end] == wanted[end - 1] + 1;) end++;
    read(block, entryOf(first)->start, entryOf(end - 1)[1].start - entryOf(first)->start, out);
    for (size_t i = first; i < end; out += worker.sections[i++].size) {
      worker.sections[i] = {out, sizeOfSection(block, entryOf(i))};
      expectIntact(checksumOf(worker.sections[i], block, wanted[i]) == entryOf(i)->checksum, *resident, block);
    }
  }
}

const std::vector<const uint8_t *> &RunReader::find(size_t block, const ChannelList &list, unsigned thread) {
  Worker &worker = workers[thread];
  worker.sections.resize(list.sections.size());
  if (const uint8_t *const bytes = resident->blocks[block].bytes.data) {
    for (size_t i = 0; i < list.sections.size(); i++) {
      const DirectoryEntry *const entry = reinterpret_cast<const DirectoryEntry *>(bytes) + list.sections[i];
      worker.sections[i] = {bytes + entry[0].start, entry[1].start - entry[0].start};
      __builtin_prefetch(worker.sections[i].data);
      __builtin_prefetch(worker.sections[i].data + 64);
    }
  } else {
    require(file.has_value(), "that block has been dropped");
    readSections(block, list.sections, worker);
  }
  worker.runs.resize(list.runs.size());
  for (size_t i = 0; i < list.runs.size(); i++) {
    const auto [data, size] = worker.sections[list.runs[i].section];
    const size_t index = list.runs[i].index;
    const size_t start =
        size > kLargestShortSection ? valueAt<uint32_t>(data + 4 * index) : valueAt<uint16_t>(data + 2 * index);
    if (start >= size) expectIntact(false, *resident, block);
    worker.runs[i] = data + start;
  }
  return worker.runs;
}

}  // namespace sk
