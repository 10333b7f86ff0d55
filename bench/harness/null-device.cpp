// The real CUDA host over a runtime that only counts. Kernels do not run, nothing is copied to the device, and
// whatever is read back is zeros.
#include <cstdint>
#include <cstdlib>
#include <cstring>

namespace {

// In the order of COUNTERS in null-device.ts.
struct Counts {
  double launches, allocations, allocatedBytes, zeroedBytes, uploads, uploadedBytes, readbacks, readBackBytes,
      pinnedBytes;
} counts;

// What every allocation points to, so that a copy's direction can be told.
char deviceMemory;

}  // namespace

enum cudaError_t { cudaSuccess, cudaErrorMemoryAllocation, cudaErrorInsufficientDriver, cudaErrorNotReady };
enum { cudaEventDisableTiming, cudaStreamNonBlocking, cudaMemcpyDefault, cudaHostRegisterDefault };
enum cudaDeviceAttr { cudaDevAttrMemoryPoolsSupported, cudaDevAttrHostRegisterSupported };
using cudaEvent_t = void *;
using cudaStream_t = void *;

struct cudaDeviceProp {
  char name[32] = "null device, which does no work";
  int major = 9, minor = 0;
};

cudaError_t launchNamed(const char *, uint32_t, void **, cudaStream_t) {
  counts.launches++;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void **data, size_t bytes) {
  counts.allocations++;
  counts.allocatedBytes += bytes;
  *data = &deviceMemory;
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *, int, size_t bytes, cudaStream_t) {
  counts.zeroedBytes += bytes;
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *to, const void *, size_t bytes, int, cudaStream_t) {
  if (to == &deviceMemory) {
    counts.uploads++;
    counts.uploadedBytes += bytes;
  } else {
    counts.readbacks++;
    counts.readBackBytes += bytes;
    memset(to, 0, bytes);
  }
  return cudaSuccess;
}

cudaError_t cudaHostRegister(void *, size_t bytes, int) {
  counts.pinnedBytes += bytes;
  return cudaSuccess;
}

cudaError_t cudaMallocHost(void **data, size_t bytes) {
  counts.pinnedBytes += bytes;
  return (*data = malloc(bytes)) ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaMallocAsync(void **data, size_t bytes, cudaStream_t) { return cudaMalloc(data, bytes); }
cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr, int) { return *value = 1, cudaSuccess; }
// As an H100 has.
void cudaMemGetInfo(size_t *unused, size_t *total) { *unused = *total = size_t(78) << 30; }
const char *cudaGetErrorString(cudaError_t) { return "out of memory"; }

#define DOES_NOTHING(name) \
  template <class... Arguments> \
  cudaError_t name(Arguments...) { return cudaSuccess; }
DOES_NOTHING(cudaEventCreateWithFlags)
DOES_NOTHING(cudaEventDestroy)
DOES_NOTHING(cudaEventQuery)
DOES_NOTHING(cudaEventRecord)
DOES_NOTHING(cudaEventSynchronize)
DOES_NOTHING(cudaFree)
DOES_NOTHING(cudaFreeAsync)
DOES_NOTHING(cudaGetDeviceProperties)
DOES_NOTHING(cudaGetLastError)
DOES_NOTHING(cudaHostUnregister)
DOES_NOTHING(cudaStreamCreateWithFlags)
DOES_NOTHING(cudaStreamSynchronize)
DOES_NOTHING(cudaStreamWaitEvent)

#include "../../native/cuda/host.cuh"

// The counts since the last call.
extern "C" __attribute__((visibility("default"))) void sk_null_take_counts(Counts *out) {
  *out = counts;
  counts = {};
}
