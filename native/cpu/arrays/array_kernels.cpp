// The kernels of native/arrays in the CPU's dialect, where each "thread" is a turn of a loop.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "../device/device.h"

namespace {

using u32 = uint32_t;
using i32 = int32_t;

#define SIGNATURE(name, Parameters, ...) \
  inline __attribute__((always_inline)) void kernel_##name(const Parameters p, u32 THREAD, __VA_ARGS__)
#define IN(type, name, slot) const type *__restrict name
#define OUT(type, name, slot) type *__restrict name
#define POINTER(type) type *
#define FUNCTION inline

FUNCTION float squareRoot(float value) { return std::sqrt(value); }
FUNCTION float nearestWhole(float value) { return std::rint(value); }

#include "../../arrays/declared.h"

template <auto body, class Parameters, class... Arrays, size_t... slot>
sk_job *startWith(sk_device &device, u32 threads, const u32 *words, sk_buffer *const *buffers,
                  std::index_sequence<slot...>) {
  Parameters parameters;
  memcpy(&parameters, words, sizeof parameters);
  void *const data[] = {buffers[slot]->data...};
  // Enough items to even out the load, and few enough that handing them out costs nothing.
  const size_t perItem = std::clamp<size_t>(threads / (4 * device.threads), 256, 16384);
  return device.start((threads + perItem - 1) / perItem, [=](size_t item, unsigned) {
    const Parameters p = parameters;
    const size_t end = std::min<size_t>(threads, (item + 1) * perItem);
    for (size_t thread = item * perItem; thread < end; thread++) body(p, u32(thread), static_cast<Arrays>(data[slot])...);
  });
}

template <auto body, class Parameters, class... Arrays>
sk_job *start(void (*)(Parameters, u32, Arrays...), sk_device &device, u32 threads, const u32 *words,
              sk_buffer *const *buffers, u32 bufferCount) {
  sk::require(bufferCount == sizeof...(Arrays), "a kernel was given the wrong number of buffers");
  return startWith<body, Parameters, Arrays...>(device, threads, words, buffers, std::index_sequence_for<Arrays...>());
}

}  // namespace

sk_job *sk_array_launch(sk_device *device, const char *kernel, uint32_t threads, const uint32_t *parameters,
                        sk_buffer *const *buffers, uint32_t buffer_count) {
  return sk::handleOf([&]() -> sk_job * {
#define SK_START_IF_NAMED(name)   \
  if (strcmp(kernel, #name) == 0) \
    return start<kernel_##name>(kernel_##name, *device, threads, parameters, buffers, buffer_count);
    SK_EACH_ARRAY_KERNEL(SK_START_IF_NAMED)
    sk::fail(SK_BAD_ARGUMENT, "there is no such kernel");
  });
}
