// Launches a kernel by its name.
#pragma once

#include <cstring>

#include "../constants.h"
#include "../cpu/device/failure.h"

namespace {

template <auto kernel>
cudaError_t launch(uint32_t groups, void **arguments, cudaStream_t stream) {
  return cudaLaunchKernel(kernel, dim3(groups), dim3(kGroup), arguments, 0, stream);
}

#define SK_ENTRY(name) {#name, launch<kernel_##name>},
const struct {
  const char *name;
  cudaError_t (*launch)(uint32_t, void **, cudaStream_t);
} kKernels[] = {SK_EACH_KERNEL(SK_ENTRY)};

cudaError_t launchNamed(const char *name, uint32_t groups, void **arguments, cudaStream_t stream) {
  for (const auto &entry : kKernels)
    if (strcmp(entry.name, name) == 0) return entry.launch(groups, arguments, stream);
  sk::fail(SK_BAD_ARGUMENT, "there is no such kernel");
}

}  // namespace
