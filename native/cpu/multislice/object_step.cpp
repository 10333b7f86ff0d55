// The two costly kernels of the object's step. As written for every back end, they divide for each index and call the
// C library for each sine, and take half as long as the patterns do.
#include "../../api/object_step.h"

#include <algorithm>
#include <vector>

#include "../../constants.h"
#include "../device/device.h"
#include "../device/dtype.h"
#include "vectors.h"

using namespace sk;

namespace {

constexpr size_t kVoxelsPerItem = 16384, kRowsPerItem = 8;

void storeValueAt(float *pairs, Value value) {
  store(pairs, shuffle<Zip<kWidth, 0>>(value.re, value.im).raw);
  store(pairs + kWidth, shuffle<Zip<kWidth, 1>>(value.re, value.im).raw);
}

// By the series for half of the angle and an eighth of the real part, which lies between kLeastLog and kMostLog.
Value exponentialOf(Value power) {
  const Raw turns = power.im.raw * .15915494f;
  const Raw half = choose(turns < 0, -.5f, .5f).raw;
  const Raw x = (turns - __builtin_convertvector(__builtin_convertvector(turns + half, Bits), Raw)) * 3.14159265f;
  const Raw eighth = power.re.raw * .125f;
  Raw sin = Raw{} + 1, cos = sin, size = sin;
#pragma GCC unroll 8
  for (int n = 12; n > 0; n -= 2) {
    sin = 1 - sin * (x * x) * (1.f / float(n * (n + 1)));
    cos = 1 - cos * (x * x) * (1.f / float(n * (n - 1)));
  }
#pragma GCC unroll 8
  for (int n = 8; n > 0; n--) size = 1 + size * (eighth * (1.f / float(n)));
  for (int n = 0; n < 3; n++) size *= size;
  sin *= x;
  return {size * (cos * cos - sin * sin), size * (2 * sin * cos)};
}

}  // namespace

sk_job *sk_object_filter(sk_device *device, sk_buffer *rings, sk_buffer *mixings, sk_buffer *boosts, sk_buffer *spectra,
                         sk_buffer *filtered, const double *sizes) {
  return handleOf([&] {
    const size_t rows = size_t(sizes[0]), cols = size_t(sizes[1]), slices = size_t(sizes[2]), count = size_t(sizes[3]);
    const size_t pixels = rows * cols;
    const float gain = float(sizes[4]);
    const uint32_t *const ringOf = rings->as<uint32_t>(pixels);
    const float *const matrices = mixings->as<float>(count * slices * slices), *const boostOf = boosts->as<float>(count);
    const float *const from = spectra->as<float>(2 * slices * pixels);
    float *const to = filtered->as<float>(2 * slices * pixels);
    require(pixels > 0 && *std::max_element(ringOf, ringOf + pixels) < count, "a ring lies outside the filter");
    return device->start(ceilDiv(rows, kRowsPerItem), [=](size_t item, unsigned) {
      std::vector<float> boosted(2 * slices);
      for (size_t row = item * kRowsPerItem; row < std::min(rows, (item + 1) * kRowsPerItem); row++) {
        for (size_t col = 0; col < cols; col++) {
          const size_t pixel = row * cols + col, opposite = (row ? rows - row : 0) * cols + (col ? cols - col : 0);
          const float boost = boostOf[ringOf[pixel]], ofOwn = (gain + boost) / 2, ofOther = (gain - boost) / 2;
          const float *const matrix = matrices + ringOf[pixel] * slices * slices;
          for (size_t slice = 0; slice < slices; slice++) {
            const float *const own = from + 2 * (slice * pixels + pixel), *const other = from + 2 * (slice * pixels + opposite);
            boosted[slice] = ofOwn * own[0] + ofOther * other[0];
            boosted[slices + slice] = ofOwn * own[1] - ofOther * other[1];
          }
          for (size_t slice = 0; slice < slices; slice++) {
            float re = 0, im = 0;
#pragma omp simd reduction(+ : re, im)
            for (size_t other = 0; other < slices; other++) {
              re += matrix[slice * slices + other] * boosted[other];
              im += matrix[slice * slices + other] * boosted[slices + other];
            }
            to[2 * (slice * pixels + pixel)] = re;
            to[2 * (slice * pixels + pixel) + 1] = im;
          }
        }
      }
    });
  });
}

sk_job *sk_object_step(sk_device *device, sk_buffer *filtered, sk_buffer *gradient, sk_buffer *illumination,
                       sk_buffer *velocity, sk_buffer *log_object, sk_buffer *object, const double *sizes) {
  return handleOf([&] {
    const size_t voxels = size_t(sizes[0]);
    require(voxels % 16 == 0, "an object's voxels must be a multiple of 16");
    const float length = float(sizes[1]), momentum = float(sizes[2]), damping = float(sizes[3]);
    const float *const steps = filtered->as<float>(2 * voxels);
    float *const slopes = gradient->as<float>(2 * voxels), *const lights = illumination->as<float>(voxels);
    float *const speeds = velocity->as<float>(2 * voxels), *const logs = log_object->as<float>(2 * voxels);
    float *const values = object->as<float>(2 * voxels);
    return device->start(ceilDiv(voxels, kVoxelsPerItem), [=](size_t item, unsigned) {
      const size_t begin = item * kVoxelsPerItem, end = std::min(voxels, begin + kVoxelsPerItem);
      for (size_t at = begin; at < end; at += kWidth) {
        const Value step = valueAt(steps + 2 * at) * (Vector(-length) / squareRoot(vectorAt(lights + at) + damping));
        const Value speed = valueAt(speeds + 2 * at) * Vector(momentum) + step;
        Value next = valueAt(logs + 2 * at) + speed * Vector(momentum) + step;
        next.re = greatest(least(next.re, kMostLog), kLeastLog);
        storeValueAt(speeds + 2 * at, speed);
        storeValueAt(logs + 2 * at, next);
        storeValueAt(values + 2 * at, exponentialOf(next));
      }
      std::fill(slopes + 2 * begin, slopes + 2 * end, 0.f);
      std::fill(lights + begin, lights + end, 0.f);
    });
  });
}
