// Resident frames as a whole: making them, giving their blocks to be saved, and standing for a saved file.
#include "resident.h"

#include <cstring>

using namespace sk;

static_assert(SK_CODEBOOK_BYTES == 1 + sizeof Codebook::growth);

namespace {

ByteRange blockInMemory(const sk_resident *resident, size_t block) {
  const auto &blocks = resident->data->blocks;
  require(block < blocks.size() && blocks[block].memory, "that block is not in memory");
  return blocks[block].bytes;
}

// The last book serves the models that the file lacks, so that a run which names one decodes harmlessly.
void takeCodebooks(Resident &resident, const uint8_t *stored, size_t count) {
  resident.savedBooks.resize(count + 1);
  spell(resident.savedBooks[count]);
  resident.books.fill(&resident.savedBooks[count]);
  for (size_t i = 0; i < count; i++, stored += SK_CODEBOOK_BYTES) {
    Codebook &book = resident.savedBooks[i];
    memcpy(book.growth, stored + 1, sizeof book.growth);
    expectSound(stored[0] != kAllZero && spell(book), "a codebook is damaged");
    resident.books[stored[0]] = &book;
  }
}

}  // namespace

sk_resident *sk_resident_create(int32_t dtype, uint32_t rows, uint32_t cols, uint32_t block_frames) {
  return handleOf([&] {
    require(sizeOf(dtype) > 0 && rows > 0 && cols > 0 && block_frames > 0 && block_frames <= SK_RUN,
            "a block's shape is out of range");
    return new sk_resident{std::make_shared<Resident>(Resident{{dtype, rows, cols, block_frames}})};
  });
}

uint64_t sk_resident_bytes(sk_resident *resident) { return resident->data->bytes; }
void sk_resident_free(sk_resident *resident) { delete resident; }

uint64_t sk_resident_block_bytes(sk_resident *resident, uint32_t block) {
  return block < resident->data->blocks.size() ? resident->data->blocks[block].bytes.size : 0;
}

int32_t sk_resident_read_block(sk_resident *resident, uint32_t block, uint64_t offset, uint64_t bytes, uint8_t *out) {
  return statusOf([&] {
    const ByteRange held = blockInMemory(resident, block);
    require(offset <= held.size && bytes <= held.size - offset, "a range lies outside its block");
    memcpy(out, held.data + offset, bytes);
  });
}

int32_t sk_resident_drop_block(sk_resident *resident, uint32_t block) {
  return statusOf([&] {
    resident->data->bytes -= blockInMemory(resident, block).size;
    resident->data->blocks[block] = {};
  });
}

uint32_t sk_resident_codebooks(sk_resident *resident, uint8_t *out) {
  const Resident &data = *resident->data;
  const Codebook *const standIn = data.savedBooks.empty() ? nullptr : &data.savedBooks.back();
  uint32_t count = 0;
  for (unsigned model = 0; model < SK_MOST_CODEBOOKS; model++) {
    if (data.books[model] == standIn) continue;
    uint8_t *const stored = out + count++ * SK_CODEBOOK_BYTES;
    stored[0] = uint8_t(model);
    memcpy(stored + 1, data.books[model]->growth, sizeof Codebook::growth);
  }
  return count;
}

int32_t sk_resident_attach(sk_resident *resident, const char *path, uint32_t frames, const double *starts,
                           const uint8_t *codebooks, uint32_t codebook_count) {
  return statusOf([&] {
    Resident &data = *resident->data;
    require(data.blocks.empty() && frames > 0 && codebook_count <= SK_MOST_CODEBOOKS, "it cannot stand for that file");
    const size_t blocks = ceilDiv(frames, data.shape.blockFrames);
    for (size_t block = 0; block < blocks; block++) {
      const double bytes = starts[block + 1] - starts[block];
      expectSound(starts[block] >= 0 && starts[block] < 0x1p53 && bytes > double(data.shape.directoryBytes()) &&
                      bytes <= UINT32_MAX,
                  "its list of blocks is damaged");
    }
    takeCodebooks(data, codebooks, codebook_count);
    data.path = path;
    data.starts.assign(starts, starts + blocks + 1);
    data.blocks.resize(blocks);
    data.frames = frames;
  });
}

sk_job *sk_resident_fetch(sk_device *device, sk_resident *resident, uint32_t first, uint32_t count) {
  return handleOf([&] {
    const std::shared_ptr<Resident> data = resident->data;
    require(size_t(first) + count < data->starts.size(), "the file has no such block");
    // Each directory is aligned, and there is room after the last block for a damaged run to be read.
    std::vector<size_t> offsets{0};
    for (size_t block = first; block < first + count; block++) {
      require(!data->blocks[block].memory, "that block is in memory already");
      offsets.push_back(roundUp(offsets.back() + data->starts[block + 1] - data->starts[block], 8));
    }
    const auto memory = std::make_shared<sk_buffer>(offsets.back() + kMostRunRead);
    const auto reader = std::make_shared<RunReader>(data, 0);
    return device->start(count, [=](size_t item, unsigned) {
      const size_t block = first + item, bytes = data->starts[block + 1] - data->starts[block];
      reader->fetch(block, memory->data + offsets[item]);
      data->blocks[block] = {memory, {memory->data + offsets[item], bytes}};
      __atomic_fetch_add(&data->bytes, bytes, __ATOMIC_RELAXED);
    });
  });
}
