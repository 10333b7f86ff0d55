// The float64 transform of one image: its rows, then its columns, shared out in strips.
#include <algorithm>
#include <atomic>
#include <memory>
#include <optional>

#include "../device/device.h"
#include "../device/dtype.h"
#include "fft_plan.h"

using namespace sk;

namespace {

// With fewer values than this, a thread takes longer to wake than to work.
constexpr size_t kValuesPerThread = 1 << 16;

// The caller works too, and helpers that have not started when it ends are withdrawn. So it never waits for a pool
// that is busy with another job.
void transformAll(sk_device &device, const ImageLines &lines) {
  const size_t strips = ceilDiv(lines.count, kStripLines);
  const size_t worthWaking = std::min(strips, lines.count * lines.plan->length / kValuesPerThread);
  const size_t threads = std::clamp<size_t>(worthWaking, 1, device.threads);
  // Allocated here, so that nothing can fail once the helpers run.
  const std::unique_ptr<DoubleLanes[]> scratch(new DoubleLanes[threads * stripScratch(lines)]);
  // Neighbouring strips of columns share cache lines, so each thread takes several at a time.
  const size_t share = std::max<size_t>(1, strips / threads / 4);
  std::atomic<size_t> next{0};
  const auto work = [&](size_t thread) {
    for (size_t first; (first = next.fetch_add(share)) < strips;)
      for (size_t strip = first; strip < std::min(strips, first + share); strip++)
        device.kernels.transformStrip(lines, strip, &scratch[thread * stripScratch(lines)]);
  };
  if (threads == 1) return work(0);
  sk_job *const helpers = device.start(threads - 1, [&](size_t helper, unsigned) { work(1 + helper); });
  work(0);
  sk_job_free(helpers);
}

}  // namespace

int32_t sk_image_fft(sk_device *device, double *values, uint32_t rows, uint32_t cols, int32_t inverse) {
  return statusOf([&] {
    require(rows > 0 && cols > 0, "an image needs a shape");
    const FftTablesOf<double> alongRow(cols);
    std::optional<FftTablesOf<double>> alongColumn;
    if (rows != cols) alongColumn.emplace(rows);
    if (cols > 1) transformAll(*device, {values, &alongRow.plan, rows, 1, cols, inverse != 0});
    if (rows > 1)
      transformAll(*device, {values, alongColumn ? &alongColumn->plan : &alongRow.plan, cols, cols, 1, inverse != 0});
  });
}
