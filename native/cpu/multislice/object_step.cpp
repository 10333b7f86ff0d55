// Shares the step of the object among threads, as one job of three phases. object_step.h has the phases.
#include "../../api/object_step.h"

#include <algorithm>
#include <memory>

#include "../device/device.h"
#include "layout.h"

using namespace sk;

namespace {

struct Tables {
  Tables(size_t rows, size_t cols, size_t lanes, unsigned threads)
      : down(rows, 0, lanes), across(cols, 0, lanes), lines(threads) {}

  const StripLayout down, across;
  std::vector<float> factors;
  std::vector<Scratch> lines;
};

}  // namespace

sk_job *sk_object_step(sk_device *device, sk_buffer *const *buffers, const double *numbers) {
  return handleOf([&] {
    const MultisliceKernel *const kernel = &multisliceKernel(device->kernels.name);
    const size_t lanes = kernel->lanes, rows = size_t(numbers[0]), cols = size_t(numbers[1]);
    const size_t slices = size_t(numbers[2]), rings = size_t(numbers[3]), voxels = slices * rows * cols;
    const auto tables = std::make_shared<Tables>(rows, cols, lanes, device->threads);
    ObjectStep step = {rows, cols, slices, roundUp(slices * slices + 1, lanes)};
    step.down = tables->down.stages, step.rowOrder = tables->down.order.data();
    step.across = tables->across.stages, step.colOrder = tables->across.order.data();

    step.rings = buffers[0]->as<uint32_t>(rows * cols);
    require(*std::max_element(step.rings, step.rings + rows * cols) < rings, "a ring lies outside the filter");
    const float *const mixings = buffers[1]->as<float>(rings * slices * slices), *boosts = buffers[2]->as<float>(rings);
    tables->factors.resize(rings * step.factorsOfRing);
    for (size_t ring = 0; ring < rings; ring++) {
      float *const factors = &tables->factors[ring * step.factorsOfRing];
      *std::copy_n(mixings + ring * slices * slices, slices * slices, factors) = boosts[ring];
    }
    step.factors = tables->factors.data();

    const auto complex = [&](size_t slot) { return buffers[slot]->as<float>(2 * voxels); };
    step.gradient = complex(3), step.illumination = buffers[4]->as<float>(voxels), step.total = complex(5);
    step.weighed = complex(6), step.halves = buffers[7]->as<float>(2 * slices * rows * (cols + 32));
    step.velocity = complex(8), step.logObject = complex(9), step.object = complex(10);
    step.isFirst = numbers[4], step.amplitudePenalty = float(numbers[5]), step.depthPenalty = float(numbers[6]);
    step.amplitudeGain = float(numbers[7]), step.damping = float(numbers[8]), step.length = float(numbers[9]);
    step.momentum = float(numbers[10]), step.isStill = numbers[11];

    const size_t bands = slices * rows / lanes, strips = ceilDiv(cols / 2 + 1, lanes);
    const size_t skipped = step.isStill ? bands + strips : 0;
    const size_t lineFloats = lanes * std::max(2 * cols, step.factorsOfRing + 4 * slices);
    return device->start(2 * bands + strips - skipped, [=](size_t item, unsigned worker) {
      float *const line = tables->lines[worker].reserve<float>(lineFloats);
      item += skipped;
      if (item < bands) return kernel->weighBand(step, item, line);
      const bool isFiltering = item < bands + strips;
      const size_t inPhase = item - (isFiltering ? bands : bands + strips);
      device->awaitEarlier(worker, inPhase);
      (isFiltering ? kernel->filterFrequencies : kernel->moveBand)(step, inPhase, line);
    });
  });
}
