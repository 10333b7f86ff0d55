// What is taken from resident frames: the frames themselves, and sums and pixel images without them.
#include <cstring>
#include <limits>

#include "resident.h"

using namespace sk;

namespace {

std::shared_ptr<RunReader> readerOf(sk_device *device, sk_resident *resident) {
  return std::make_shared<RunReader>(resident->data, device->threads);
}

const Resident &summable(sk_resident *resident) {
  require(hasSums(resident->data->shape.dtype), "only counts of up to 32 bits are summed as they are kept");
  return *resident->data;
}

// In raster order.
ChannelList pixelsOf(const ResidentShape &shape, const Patch &patch) {
  uint32_t pixels[kPatchTiles * kTilePixels];
  for (size_t row = 0; row < patch.rows; row++)
    for (size_t col = 0; col < patch.cols; col++)
      pixels[row * patch.cols + col] = uint32_t((patch.row + row) * shape.cols + patch.col + col);
  return ChannelList(shape, pixels, patch.rows * patch.cols);
}

// Fills the layout of sk_pass_want_pixel_images, a block and kLanes images at a time.
class ImageWriter {
 public:
  ImageWriter(const int32_t *targets, size_t frames, size_t positions, size_t count, int32_t dtype, sk_buffer *out)
      : targets(targets, targets + frames), groups(ceilDiv(count, kLanes)), dtype(dtype) {
    size_t chosen = 0;
    for (int32_t target : this->targets) {
      require(target >= -1 && target < int64_t(positions), "a frame's position is out of range");
      chosen += target >= 0;
    }
    const size_t bytes = roundUp(positions, kImageTile) * groups * kLanes * sizeOf(dtype);
    images = out->as<uint8_t>(bytes);
    adds = chosen > positions;
    if (adds) memset(images, 0, bytes);
  }

  bool wants(size_t first, size_t count) const {
    return std::any_of(&targets[first], &targets[first] + count, [](int32_t target) { return target >= 0; });
  }

  // `values` is [count][kLanes].
  template <class T>
  void write(const T *values, size_t first, size_t count, size_t group) {
    std::unique_lock guard(locks[group % locks.size()], std::defer_lock);
    if (adds) guard.lock();
    switch (dtype) {
      case SK_U8: return writeAs<uint8_t>(values, first, count, group);
      case SK_U16: return writeAs<uint16_t>(values, first, count, group);
      case SK_U32: return writeAs<uint32_t>(values, first, count, group);
      case SK_F32: return writeAs<float>(values, first, count, group);
      case SK_F64: return writeAs<double>(values, first, count, group);
      default: require(false, "images cannot have that dtype");
    }
  }

  bool adds;

 private:
  template <class Stored, class T>
  void writeAs(const T *values, size_t first, size_t count, size_t group) {
    typedef T Values __attribute__((vector_size(kLanes * sizeof(T))));
    typedef Stored Narrowed __attribute__((vector_size(kLanes * sizeof(Stored))));
    const int32_t *const positions = &targets[first];
    Stored *const all = reinterpret_cast<Stored *>(images);
    const size_t groupCount = groups;
    const bool adding = adds;
    Values seen{};
    for (size_t frame = 0; frame < count; frame++) {
      if (positions[frame] < 0) continue;
      Stored *const out = all + pixelImageOffset(size_t(positions[frame]), group, groupCount);
      Values sums;
      Narrowed narrowed;
      memcpy(&sums, values + frame * kLanes, sizeof sums);
      if (adding) {
        memcpy(&narrowed, out, sizeof narrowed);
        sums += __builtin_convertvector(narrowed, Values);
      }
      seen |= sums;
      narrowed = __builtin_convertvector(sums, Narrowed);
      memcpy(out, &narrowed, sizeof narrowed);
    }
    if constexpr (std::is_integral_v<Stored>)
      for (size_t lane = 0; lane < kLanes; lane++)
        if (uint64_t(seen[lane]) >> 8 * sizeof(Stored)) fail(SK_TOO_LARGE, "a value does not fit the images");
  }

  const std::vector<int32_t> targets;
  const size_t groups;
  const int32_t dtype;
  uint8_t *images;
  std::array<std::mutex, 61> locks;
};

// The images of one list of channels over one block. With T of 64 bits, each is the sum of `each` channels.
template <class T>
void writeImages(const Resident &data, const Kernels &kernels, size_t block, const std::vector<const uint8_t *> &runs,
                 const int32_t *pixels, size_t each, size_t firstGroup, ImageWriter &writer) {
  const size_t count = data.framesIn(block);
  alignas(64) T byImage[kLanes][kRunSpacing], byFrame[SK_RUN * kLanes];
  std::vector<WeightedRun> parts;
  for (size_t at = 0, group = firstGroup; at < runs.size(); group++) {
    for (T *const values : byImage) {
      parts.clear();
      for (const size_t end = at + each; at < end; at++)
        if (pixels[at] >= 0) parts.push_back({runs[at], data.shape.dtype, 1});
      if (sizeof(T) == 8 || parts.empty()) std::fill_n(values, count, 0);
      if constexpr (sizeof(T) == 8)
        kernels.runs.add(data.books.data(), parts.data(), parts.size(), count, reinterpret_cast<uint64_t *>(values));
      else if (!parts.empty()) kernels.runs.decode(data.books.data(), data.shape.dtype, parts[0].bytes, count, values);
    }
    kernels.transpose(byImage, kRunSpacing, byFrame, kLanes, kLanes, count, sizeof(T));
    writer.write(byFrame, block * data.shape.blockFrames, count, group);
  }
}

}  // namespace

sk_job *sk_resident_frames(sk_device *device, sk_resident *resident, uint32_t block, const int32_t *frames,
                           uint32_t count, const uint32_t *window, sk_buffer *out) {
  return handleOf([&] {
    const Resident &data = *resident->data;
    const size_t top = window[0], bottom = window[1], left = window[2], right = window[3];
    const ResidentShape shape = data.shape;
    require(block < data.blocks.size(), "there is no such block");
    const std::vector<int32_t> wanted(frames, frames + count);
    for (int32_t frame : wanted) require(frame >= 0 && size_t(frame) < data.framesIn(block), "there is no such frame");
    const size_t size = sizeOf(shape.dtype);
    uint8_t *const made = out->as<uint8_t>(count * shape.pixels() * size);
    const auto scratch = std::make_shared<std::vector<Scratch>>(device->threads);
    return device->start(shape.patches(), [=, &data, reader = readerOf(device, resident)](size_t item, unsigned thread) {
      const Patch patch = shape.patch(item);
      if (patch.row >= bottom || patch.row + patch.rows <= top) return;
      if (patch.col >= right || patch.col + patch.cols <= left) return;
      const auto &runs = reader->find(block, pixelsOf(shape, patch), thread);
      uint8_t *const values = (*scratch)[thread].reserve(kPatchCols * kRunSpacing * size);
      for (size_t row = 0; row < patch.rows; row++) {
        for (size_t col = 0; col < patch.cols; col++)
          device->kernels.runs.decode(data.books.data(), shape.dtype, runs[row * patch.cols + col], data.framesIn(block),
                                      values + col * kRunSpacing * size);
        const size_t pixel = (patch.row + row) * shape.cols + patch.col;
        for (size_t first = 0, end; first < wanted.size(); first = end) {
          for (end = first + 1; end < wanted.size() && wanted[end] == wanted[end - 1] + 1;) end++;
          device->kernels.transpose(values + size_t(wanted[first]) * size, kRunSpacing,
                                    made + (first * shape.pixels() + pixel) * size, shape.pixels(), patch.cols,
                                    end - first, size);
        }
      }
    });
  });
}

sk_job *sk_resident_sums(sk_device *device, sk_resident *resident, const uint32_t *channels, const int8_t *weights,
                         const uint32_t *ends, const int32_t *factors, uint64_t groups, uint64_t outputs,
                         uint64_t first_block, uint64_t end_block, sk_buffer *out) {
  return handleOf([&] {
    const Resident &data = summable(resident);
    require(groups > 0 && std::is_sorted(ends, ends + groups), "the groups are out of order");
    require(first_block <= end_block && end_block <= data.blocks.size(), "there is no such block");
    std::vector<WeightedRun> all;
    for (size_t i = 0; i < ends[groups - 1]; i++) {
      require(abs(weights[i]) <= 2, "a weight is out of range");
      all.push_back({nullptr, data.shape.dtypeOf(channels[i]), weights[i]});
    }
    uint64_t *const sums = out->as<uint64_t>(outputs * data.frames);
    const auto work = [=, &data, reader = readerOf(device, resident),
                       lists = ChannelList::split(data.shape, {channels, channels + all.size()}, 1),
                       ends = std::vector<uint32_t>(ends, ends + groups),
                       factors = std::vector<int32_t>(factors, factors + groups * outputs)](size_t item,
                                                                                            unsigned thread) {
      const size_t block = first_block + item, count = data.framesIn(block);
      std::vector<WeightedRun> weighted;
      size_t first = 0, group = 0;
      for (const ChannelList &list : lists) {
        const auto &runs = reader->find(block, list, thread);
        weighted.assign(&all[first], &all[first] + runs.size());
        for (size_t i = 0; i < runs.size(); i++) weighted[i].bytes = runs[i];
        for (size_t at = 0, end; at < runs.size(); at = end) {
          while (ends[group] <= first + at) group++;
          end = std::min(runs.size(), ends[group] - first);
          uint64_t part[SK_RUN] = {};
          device->kernels.runs.add(data.books.data(), &weighted[at], end - at, count, part);
          for (size_t output = 0; output < outputs; output++) {
            uint64_t *const to = sums + output * data.frames + block * data.shape.blockFrames;
            if (const uint64_t factor = uint64_t(factors[group * outputs + output]))
              for (size_t i = 0; i < count; i++) to[i] += factor * part[i];
          }
        }
        first += runs.size();
      }
    };
    return device->start(end_block - first_block, work);
  });
}

sk_job *sk_resident_pattern(sk_device *device, sk_resident *resident, const uint8_t *chosen, sk_buffer *out) {
  return handleOf([&] {
    const Resident &data = summable(resident);
    const ResidentShape shape = data.shape;
    std::vector<std::pair<size_t, std::vector<uint8_t>>> parts;
    for (size_t block = 0; block < data.blocks.size(); block++) {
      const uint8_t *const end = chosen + data.framesIn(block);
      if (std::find(chosen, end, 1) != end) parts.emplace_back(block, std::vector<uint8_t>(chosen, end));
      chosen = end;
    }
    uint64_t *const sums = out->as<uint64_t>(shape.pixels());
    return device->start(shape.patches(), [=, &data, reader = readerOf(device, resident)](size_t item, unsigned thread) {
      const Patch patch = shape.patch(item);
      const ChannelList list = pixelsOf(shape, patch);
      for (const auto &[block, taken] : parts) {
        const auto &runs = reader->find(block, list, thread);
        // Tile by tile, which is the order in memory.
        for (size_t left = 0; left < patch.cols; left += SK_TILE)
          for (size_t row = 0; row < patch.rows; row++)
            for (size_t col = left; col < patch.cols && col < left + SK_TILE; col++)
              sums[(patch.row + row) * shape.cols + patch.col + col] += device->kernels.runs.sum(
                  data.books.data(), shape.dtype, runs[row * patch.cols + col], taken.size(), taken.data());
      }
    });
  });
}

sk_job *sk_resident_pixel_images(sk_device *device, sk_resident *resident, const int32_t *pixels, uint32_t count,
                                 uint32_t each, const int32_t *targets, uint64_t positions, uint64_t dtype,
                                 sk_buffer *out) {
  return handleOf([&] {
    const Resident &data = summable(resident);
    require(each > 0 && sizeOf(int32_t(dtype)) > 0, "the images are ill described");
    std::vector<int32_t> padded(pixels, pixels + size_t(count) * each);
    padded.resize(roundUp(count, kLanes) * each, -1);
    // A pixel that stands for none names the one before, whose section is read anyway.
    std::vector<uint32_t> channels;
    for (int32_t pixel : padded) {
      require(pixel < int64_t(data.shape.pixels()), "there is no such pixel");
      channels.push_back(pixel >= 0 ? uint32_t(pixel) : channels.empty() ? 0 : channels.back());
    }
    const auto writer = std::make_shared<ImageWriter>(targets, data.frames, positions, count, int32_t(dtype), out);
    const int32_t valueDtype = each == 1 && !writer->adds ? data.shape.dtype : SK_I64;
    const auto work = [=, &data, reader = readerOf(device, resident),
                       lists = ChannelList::split(data.shape, channels, kLanes * each)](size_t block, unsigned thread) {
      if (!writer->wants(block * data.shape.blockFrames, data.framesIn(block))) return;
      size_t first = 0;
      for (const ChannelList &list : lists) {
        const auto &runs = reader->find(block, list, thread);
        withType(valueDtype, [&](auto zero) {
          using T = decltype(zero);
          if constexpr (std::is_integral_v<T> && !std::is_same_v<T, uint64_t>)
            writeImages<T>(data, device->kernels, block, runs, &padded[first], each, first / each / kLanes, *writer);
        });
        first += runs.size();
      }
    };
    return device->start(data.blocks.size(), work);
  });
}
