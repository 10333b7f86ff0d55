// The two costly kernels of the object's step. As written for every back end, they divide for each index and call the
// C library for each sine, and take half as long as the patterns do.
#include "../../api/object_step.h"

#include <algorithm>
#include <vector>

#include "../device/device.h"
#include "../device/dtype.h"
#include "vectors.h"
#include "work.h"

using namespace sk;

namespace {

constexpr size_t kVoxelsPerItem = 16384, kRowsPerItem = 8;

}  // namespace

sk_job *sk_object_filter(sk_device *device, sk_buffer *rings, sk_buffer *mixings, sk_buffer *boosts, sk_buffer *spectra,
                         sk_buffer *filtered, const double *sizes) {
  return handleOf([&] {
    const size_t rows = size_t(sizes[0]), cols = size_t(sizes[1]), slices = size_t(sizes[2]), count = size_t(sizes[3]);
    const size_t pixels = rows * cols;
    const float gain = float(sizes[4]);
    const uint32_t *const ringOf = rings->as<uint32_t>(pixels);
    const float *const matrices = mixings->as<float>(count * slices * slices), *const boostOf =
                                                                                   boosts->as<float>(count);
    const float *const from = spectra->as<float>(2 * slices * pixels);
    float *const to = filtered->as<float>(2 * slices * pixels);
    require(pixels > 0 && *std::max_element(ringOf, ringOf + pixels) < count, "a ring lies outside the filter");
    // Each matrix is kept by columns of whole vectors, so that a pixel's slices are mixed together.
    const size_t padded = roundUp(slices, kWidth);
    std::vector<float> columns(count * slices * padded);
    for (size_t i = 0; i < count * slices * slices; i++)
      columns[(i / (slices * slices) * slices + i % slices) * padded + i / slices % slices] = matrices[i];
    return device->start(ceilDiv(rows, kRowsPerItem), [=](size_t item, unsigned) {
      std::vector<float> boosted(2 * cols * slices), mixed(2 * cols * padded);
      for (size_t row = item * kRowsPerItem; row < std::min(rows, (item + 1) * kRowsPerItem); row++) {
        const uint32_t *const ringAt = ringOf + row * cols;
        for (size_t slice = 0; slice < slices; slice++) {
          const float *const own = from + 2 * (slice * rows + row) * cols;
          const float *const other = from + 2 * (slice * rows + (row ? rows - row : 0)) * cols;
          for (size_t col = 0; col < cols; col++) {
            const float boost = boostOf[ringAt[col]], ofOwn = (gain + boost) / 2, ofOther = (gain - boost) / 2;
            const size_t opposite = col ? cols - col : 0;
            boosted[2 * (col * slices + slice)] = ofOwn * own[2 * col] + ofOther * other[2 * opposite];
            boosted[2 * (col * slices + slice) + 1] = ofOwn * own[2 * col + 1] - ofOther * other[2 * opposite + 1];
          }
        }
        for (size_t col = 0; col < cols; col++) {
          const float *const matrix = &columns[ringAt[col] * slices * padded], *const parts =
                                                                                   &boosted[2 * col * slices];
          for (size_t first = 0; first < padded; first += kWidth) {
            Value sum = {0.f, 0.f};
            for (size_t slice = 0; slice < slices; slice++)
              sum = sum + Value{parts[2 * slice], parts[2 * slice + 1]} * vectorAt(matrix + slice * padded + first);
            storeValueAt(&mixed[2 * (col * padded + first)], sum);
          }
        }
        for (size_t slice = 0; slice < slices; slice++)
          for (size_t col = 0; col < cols; col++)
            memcpy(to + 2 * ((slice * rows + row) * cols + col), &mixed[2 * (col * padded + slice)], 2 * sizeof(float));
      }
    });
  });
}

sk_job *sk_object_step(sk_device *device, sk_buffer *filtered, sk_buffer *gradient, sk_buffer *illumination,
                       sk_buffer *velocity, sk_buffer *log_object, sk_buffer *object, const double *sizes) {
  return handleOf([&] {
    const size_t voxels = size_t(sizes[0]);
    require(voxels % 16 == 0, "an object's voxels must be a multiple of 16");
    const ObjectMove move = {filtered->as<float>(2 * voxels),
                             gradient->as<float>(2 * voxels),
                             illumination->as<float>(voxels),
                             velocity->as<float>(2 * voxels),
                             log_object->as<float>(2 * voxels),
                             object->as<float>(2 * voxels),
                             float(sizes[1]),
                             float(sizes[2]),
                             float(sizes[3])};
    const MultisliceKernel *const kernel = &multisliceKernel(device->kernels.name);
    return device->start(ceilDiv(voxels, kVoxelsPerItem), [=](size_t item, unsigned) {
      kernel->moveVoxels(move, item * kVoxelsPerItem, std::min(voxels, (item + 1) * kVoxelsPerItem));
    });
  });
}
