#include "../../api/widen.h"

#include <algorithm>

#include "../device/device.h"
#include "../device/dtype.h"

namespace {

constexpr size_t kCacheLine = 64, kStep = 64;
// Another core wrote the values, and the processor does not by itself fetch them early enough.
constexpr size_t kAheadBytes = 2048;

void widen(int32_t dtype, const uint8_t *values, size_t first, size_t count, double *out) {
  sk::withType(dtype, [&](auto zero) {
    const auto *const from = reinterpret_cast<const decltype(zero) *>(values) + first;
    // A runtime aligns its arrays loosely, and a store across two cache lines costs double.
    const size_t head = std::min(count, size_t(-uintptr_t(out) % kCacheLine) / sizeof(double));
    for (size_t i = 0; i < head; i++) out[i] = double(from[i]);
    size_t done = head;
    for (; done + kStep <= count; done += kStep) {
      for (size_t byte = 0; byte < kStep * sizeof(zero); byte += kCacheLine)
        __builtin_prefetch(reinterpret_cast<const char *>(from + done) + byte + kAheadBytes);
#pragma omp simd
      for (size_t i = 0; i < kStep; i++) out[done + i] = double(from[done + i]);
    }
    for (; done < count; done++) out[done] = double(from[done]);
  });
}

#if defined(__x86_64__)
__attribute__((target("avx2"), flatten)) void widenWithAvx2(int32_t dtype, const uint8_t *values, size_t first,
                                                            size_t count, double *out) {
  widen(dtype, values, first, count, out);
}
#endif

}  // namespace

void sk_widen([[maybe_unused]] sk_device *device, int32_t dtype, const uint8_t *values, uint32_t first, uint32_t count,
              double *out) {
#if defined(__x86_64__)
  if (&device->kernels != &sk::portableKernels) return widenWithAvx2(dtype, values, first, count, out);
#endif
  widen(dtype, values, first, count, out);
}
