// The C interface of a pass: checks its arguments and turns them into a plan.
#include "pass.h"

using namespace sk;

namespace {

constexpr uint32_t kLargestSide = 16384;

template <class Inside>
std::vector<Span> spansOf(const Plan &plan, Inside inside) {
  std::vector<Span> spans;
  const uint32_t cols = uint32_t(plan.preparedCols()), pixels = uint32_t(plan.preparedPixels());
  for (uint32_t rowStart = 0; rowStart < pixels; rowStart += cols) {
    for (uint32_t pixel = rowStart; pixel < rowStart + cols; pixel++) {
      if (!inside(pixel)) continue;
      if (pixel > rowStart && inside(pixel - 1)) spans.back().length++;
      else spans.push_back({pixel, 1});
    }
  }
  return spans;
}

template <class Change>
int32_t change(sk_pass *pass, Change &&apply) {
  return statusOf([&] { apply(pass->planToChange()); });
}

// A worker that is made now fails before the pass has started.
void checkParameters(const Plan &plan, const sk_work &work, const Kernels &kernels) {
  work.makeWorker(plan.preparedRows(), plan.preparedCols(), plan.positions, kernels);
}

bool isPixelImageDtype(int32_t dtype) { return (dtype >= SK_U8 && dtype <= SK_U32) || isFloat(dtype); }

size_t pixelImagesBytes(size_t positions, size_t count, int32_t dtype) {
  return roundUp(positions, kImageTile) * roundUp(count, kLanes) * sizeOf(dtype);
}

}  // namespace

sk_pass *sk_pass_create(sk_device *device, int32_t dtype, uint32_t rows, uint32_t cols, uint32_t positions) {
  return handleOf([&] {
    require(sizeOf(dtype) > 0, "unknown dtype");
    require(rows > 0 && cols > 0 && rows <= kLargestSide && cols <= kLargestSide,
            "the detector's shape is out of range");
    Plan plan{};
    plan.dtype = dtype;
    plan.rows = rows;
    plan.cols = cols;
    plan.positions = positions;
    plan.threads = device->threads;
    plan.window = {0, 0, rows, cols, 1};
    plan.isBad.resize(plan.storedPixels());
    return new sk_pass(*device, std::move(plan));
  });
}

int32_t sk_pass_set_bad_pixels(sk_pass *pass, const uint8_t *bad, int32_t policy) {
  return change(pass, [&](Plan &plan) {
    require(policy >= kBadZero && policy <= kBadKeep, "unknown bad-pixel policy");
    plan.policy = policy;
    plan.isBad.assign(bad, bad + plan.storedPixels());
    plan.replaced.clear();
    for (uint32_t pixel = 0; pixel < plan.storedPixels() && policy != kBadKeep; pixel++)
      if (bad[pixel]) plan.replaced.push_back(pixel);
  });
}

int32_t sk_pass_set_flat_field(sk_pass *pass, int32_t dtype, const uint8_t *dark, const uint8_t *scale) {
  return change(pass, [&](Plan &plan) {
    require(isFloat(dtype), "a flat field gives floats");
    const size_t bytes = plan.storedPixels() * sizeOf(dtype);
    plan.flatField = {dtype, {dark, dark + bytes}, {scale, scale + bytes}};
  });
}

int32_t sk_pass_set_window(sk_pass *pass, uint32_t row, uint32_t col, uint32_t rows, uint32_t cols, uint32_t bin) {
  return change(pass, [&](Plan &plan) {
    require(rows > 0 && cols > 0 && bin > 0 && size_t(row) + rows <= plan.rows && size_t(col) + cols <= plan.cols,
            "the window lies outside the detector");
    plan.window = {row, col, rows, cols, bin};
  });
}

int32_t sk_pass_set_count_limit(sk_pass *pass, uint64_t limit) {
  return change(pass, [&](Plan &plan) { plan.countLimit = limit; });
}

int32_t sk_pass_set_threads(sk_pass *pass, uint32_t threads) {
  return change(pass, [&](Plan &plan) { plan.threads = std::clamp<size_t>(threads, 1, plan.threads); });
}

int32_t sk_pass_set_correction(sk_pass *pass, sk_work *work) {
  return change(pass, [&](Plan &plan) {
    checkParameters(plan, *work, pass->kernels());
    plan.correction = work;
  });
}

int32_t sk_pass_want_work(sk_pass *pass, sk_work *work, uint32_t summed) {
  return change(pass, [&](Plan &plan) {
    checkParameters(plan, *work, pass->kernels());
    work->results.assign(plan.positions, {});
    work->totals.assign(summed, {});
    plan.work.push_back(work);
  });
}

int32_t sk_pass_want_mask(sk_pass *pass, const uint8_t *mask, sk_buffer *out) {
  return change(pass, [&](Plan &plan) {
    plan.masks.push_back(
        {spansOf(plan, [&](uint32_t pixel) { return mask[pixel] != 0; }), out->as<uint64_t>(plan.positions)});
  });
}

int32_t sk_pass_want_weights(sk_pass *pass, const double *weights, sk_buffer *out) {
  return change(pass, [&](Plan &plan) {
    plan.weights.push_back({spansOf(plan, [&](uint32_t pixel) { return weights[pixel] != 0; }),
                            {weights, weights + plan.preparedPixels()},
                            out->as<double>(plan.positions)});
  });
}

int32_t sk_pass_want_moments(sk_pass *pass, sk_buffer *totals, sk_buffer *moments) {
  return change(pass, [&](Plan &plan) {
    plan.totals = totals->as<uint64_t>(plan.positions);
    plan.moments = moments->as<double>(2 * plan.positions);
  });
}

int32_t sk_pass_want_pattern(sk_pass *pass, sk_buffer *out) {
  return change(pass, [&](Plan &plan) { plan.pattern = out->as<uint64_t>(plan.preparedPixels()); });
}

int32_t sk_pass_want_extremes(sk_pass *pass, sk_buffer *out) {
  return change(pass, [&](Plan &plan) { plan.extremes = out->as<double>(2 * plan.preparedPixels()); });
}

int32_t sk_pass_want_frames(sk_pass *pass, int32_t dtype, int32_t add, sk_buffer *out) {
  return change(pass, [&](Plan &plan) {
    const bool widened = isFloat(plan.preparedDtype()) ? dtype == SK_F64 : !isFloat(dtype) && sizeOf(dtype) >= 4;
    require(widened || (dtype == plan.preparedDtype() && !add), "frames cannot be given in that dtype");
    plan.frames = out->as<uint8_t>(plan.positions * plan.preparedPixels() * sizeOf(dtype));
    plan.framesDtype = dtype;
    plan.addFrames = add;
  });
}

int32_t sk_pass_want_pixel_images(sk_pass *pass, const uint32_t *pixels, uint32_t count, int32_t dtype, sk_buffer *out) {
  return change(pass, [&](Plan &plan) {
    require(count > 0 && isPixelImageDtype(dtype), "pixel images need pixels and a pixel image dtype");
    Gather gather{{pixels, pixels + count}, {}, dtype, out->as<uint8_t>(pixelImagesBytes(plan.positions, count, dtype))};
    gather.pixels.resize(roundUp(count, kLanes), pixels[count - 1]);
    gather.adjacent.assign(ceilDiv(count, kLanes), 1);
    for (size_t i = 0; i < gather.pixels.size(); i++) {
      require(gather.pixels[i] < plan.preparedPixels(), "a pixel lies outside the detector");
      if (i % kLanes && gather.pixels[i] != gather.pixels[i - 1] + 1) gather.adjacent[i / kLanes] = 0;
    }
    plan.gather = std::move(gather);
  });
}

sk_job *sk_pass_submit(sk_pass *pass, const char *path, const uint8_t *bytes, uint64_t byte_count,
                       const uint32_t *filters, uint32_t filter_count, int32_t big_endian, uint32_t frames_per_chunk,
                       uint64_t chunks, const double *offsets, const uint32_t *sizes, const uint32_t *skipped,
                       const int32_t *targets, const uint32_t *tiling, const char *paths, const uint8_t *fill) {
  return handleOf([&] {
    require(frames_per_chunk > 0 && filter_count <= 32, "a chunk's encoding is out of range");
    auto list = paths ? std::make_shared<ChunkList>(paths, chunks) : std::make_shared<ChunkList>(path, bytes, byte_count);
    if (fill) list->fill.assign(fill, fill + pass->elementSize());
    for (uint32_t i = 0; i < filter_count; i++) list->filters.push_back({filters[2 * i], filters[2 * i + 1]});
    list->bigEndian = big_endian;
    list->framesPerChunk = frames_per_chunk;
    for (uint32_t i = 0; i < chunks; i++) {
      require(offsets[i] >= 0 && offsets[i] < 0x1p53, "a chunk's offset is out of range");
      list->offsets.push_back(uint64_t(offsets[i]));
    }
    list->sizes.assign(sizes, sizes + chunks);
    list->skipped.assign(skipped, skipped + chunks);
    size_t tiles = 1;
    if (tiling) {
      Tiling &words = list->tiling.emplace();
      memcpy(&words, tiling, sizeof words);
      tiles = size_t(words.down) * words.across;
      require(words.rows > 0 && words.cols > 0 && tiles > 0 && chunks % tiles == 0, "a tiling is out of range");
    }
    list->targets.assign(targets, targets + chunks / tiles * frames_per_chunk);
    return pass->submit(std::move(list));
  });
}

int32_t sk_pass_finish(sk_pass *pass, double *notes) {
  return statusOf([&] { pass->finish(notes); });
}

void sk_pass_free(sk_pass *pass) { delete pass; }

uint64_t sk_pixel_images_bytes(sk_device *, uint32_t positions, uint32_t count, int32_t dtype) {
  return pixelImagesBytes(positions, count, dtype);
}

int32_t sk_pixel_images_read(sk_buffer *pixelImages, uint32_t positions, uint32_t count, int32_t dtype, uint32_t pixelImage,
                       double *destination) {
  return statusOf([&] {
    require(pixelImage < count && isPixelImageDtype(dtype), "there is no such pixel image");
    const uint8_t *bytes = pixelImages->as<uint8_t>(pixelImagesBytes(positions, count, dtype));
    withType(dtype, [&](auto zero) {
      const auto *values = reinterpret_cast<const decltype(zero) *>(bytes) + pixelImage % kLanes;
      for (size_t position = 0; position < positions; position++)
        destination[position] = double(values[pixelImageOffset(position, pixelImage / kLanes, ceilDiv(count, kLanes))]);
    });
  });
}
