// Fourier transforms of device arrays: shares out an axis's lines, eight at a time.
#include <algorithm>

#include "../device/device.h"
#include "../device/dtype.h"
#include "fft_plan.h"

using namespace sk;

struct sk_array_fft {
  sk_array_fft(sk_device &device, uint32_t rows, uint32_t cols)
      : device(device), alongColumn(rows), alongRow(cols), scratch(device.threads) {}

  sk_device &device;
  FftTables alongColumn, alongRow;
  std::vector<Scratch> scratch;
};

sk_array_fft *sk_array_fft_create(sk_device *device, uint32_t rows, uint32_t cols) {
  return handleOf([&] {
    require(rows > 0 && cols > 0, "a transform needs a shape");
    return new sk_array_fft(*device, rows, cols);
  });
}

sk_job *sk_array_fft_along(sk_array_fft *plan, sk_buffer *values, uint32_t images, uint32_t axis, int32_t inverse) {
  return handleOf([&] {
    constexpr size_t kValuesPerItem = 1 << 14;
    const size_t cols = plan->alongRow.plan.length;
    const size_t total = images * plan->alongColumn.plan.length * cols;
    const FftPlan *const along = axis == 0 ? &plan->alongColumn.plan : &plan->alongRow.plan;
    const size_t lines = total / along->length;
    const size_t perItem = roundUp(ceilDiv(kValuesPerItem, along->length), kLanes);
    float *const data = values->as<float>(2 * total);
    return plan->device.start(ceilDiv(lines, perItem), [=](size_t item, unsigned worker) {
      Lanes *const scratch = plan->scratch[worker].reserve<Lanes>(along->length + fftScratch(*along));
      plan->device.kernels.transformArrayLines(*along, data, axis == 0 ? cols : 1, item * perItem,
                                               std::min(lines, (item + 1) * perItem), inverse, scratch);
    });
  });
}

void sk_array_fft_free(sk_array_fft *plan) { delete plan; }
