// sk_gpu on the CUDA runtime. Uploads, kernels and downloads have a stream each; a mark on each buffer
// orders the work that touches it. Copies go through pinned staging memory, which is kept for reuse, unless the
// caller's own is pinned. Whoever includes this first defines `launchNamed`.
#pragma once

#include <cstring>
#include <list>
#include <memory>
#include <string>

#include "../constants.h"
#include "../cpu/device/failure.h"

namespace {

thread_local sk::Failure lastFailure;

void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  cudaGetLastError();
  if (error == cudaErrorInsufficientDriver)
    sk::fail(SK_UNSUPPORTED, "there is no NVIDIA GPU, or its driver is too old for CUDA 13");
  sk::fail(error == cudaErrorMemoryAllocation ? SK_NO_MEMORY : SK_UNSUPPORTED, cudaGetErrorString(error));
}

bool deviceHas(cudaDeviceAttr attribute) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, attribute, 0));
  return value != 0;
}

}  // namespace

struct Event {
  Event() { check(cudaEventCreateWithFlags(&handle, cudaEventDisableTiming)); }
  Event(const Event &) = delete;
  ~Event() { cudaEventDestroy(handle); }

  bool passed() const {
    const cudaError_t state = cudaEventQuery(handle);
    if (state != cudaErrorNotReady) check(state);
    return state == cudaSuccess;
  }

  cudaEvent_t handle;
};

// The work queued on a stream so far. The buffers of one launch share one.
struct Mark {
  explicit Mark(cudaStream_t stream) : stream(stream) { check(cudaEventRecord(event.handle, stream)); }

  const cudaStream_t stream;
  Event event;
};

struct Staging {
  Event copied;
  void *data = nullptr;
  uint64_t capacity = 0;
  bool awaited = false;
};

int32_t sk::report(Failure failure) {
  if (failure.status != SK_OK) lastFailure = failure;
  return failure.status;
}

struct sk_gpu {
  // Sizes are powers of two, so that a few pieces serve every copy.
  Staging &stagingFor(uint64_t bytes) {
    uint64_t capacity = 4096;
    while (capacity < bytes) capacity *= 2;
    for (Staging &each : staging)
      if (each.capacity == capacity && !each.awaited && each.copied.passed()) return each;
    Staging &fresh = staging.emplace_back();
    check(cudaMallocHost(&fresh.data, capacity));
    fresh.capacity = capacity;
    return fresh;
  }

  cudaDeviceProp properties;
  bool hasPools, canPin;
  cudaStream_t upload, compute, download;
  std::list<Staging> staging;
};

struct sk_gpu_buffer {
  void waitIn(cudaStream_t stream) {
    if (used->stream != stream) check(cudaStreamWaitEvent(stream, used->event.handle, 0));
  }
  void usedIn(cudaStream_t stream) { used = std::make_shared<Mark>(stream); }

  void copy(void *to, const void *from, uint64_t count, cudaStream_t stream, Staging &staging) {
    waitIn(stream);
    check(cudaMemcpyAsync(to, from, count, cudaMemcpyDefault, stream));
    check(cudaEventRecord(staging.copied.handle, stream));
    usedIn(stream);
  }

  sk_gpu *gpu;
  void *data;
  uint64_t bytes;
  std::shared_ptr<Mark> used;
};

struct sk_gpu_pinned {
  sk_gpu *gpu;
  uint8_t *data;
  uint64_t bytes;
  bool registered;
};

struct sk_gpu_reading {
  Staging &staging;
  uint64_t bytes;
};

int32_t sk_last_status(void) { return lastFailure.status; }
const char *sk_last_error(void) { return lastFailure.message.c_str(); }

sk_gpu *sk_gpu_open(void) {
  return sk::handleOf([] {
    auto gpu = std::make_unique<sk_gpu>();
    check(cudaGetDeviceProperties(&gpu->properties, 0));
    if (10 * gpu->properties.major + gpu->properties.minor < 75)
      sk::fail(SK_UNSUPPORTED, "this GPU is older than sm_75");
    // Virtual GPUs and some driver modes have no memory pools.
    gpu->hasPools = deviceHas(cudaDevAttrMemoryPoolsSupported);
    gpu->canPin = deviceHas(cudaDevAttrHostRegisterSupported);
    for (cudaStream_t *stream : {&gpu->upload, &gpu->compute, &gpu->download})
      check(cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking));
    return gpu.release();
  });
}

const char *sk_gpu_name(sk_gpu *gpu) { return gpu->properties.name; }

uint64_t sk_gpu_free_bytes(sk_gpu *) {
  size_t unused = 0, total = 0;
  cudaMemGetInfo(&unused, &total);
  return unused;
}

sk_gpu_buffer *sk_gpu_buffer_create(sk_gpu *gpu, uint64_t bytes, int32_t zeroed) {
  return sk::handleOf([&] {
    std::unique_ptr<sk_gpu_buffer> buffer(new sk_gpu_buffer{gpu, nullptr, bytes, {}});
    // Not on the compute stream, or a first upload would wait for every kernel before it.
    check(gpu->hasPools ? cudaMallocAsync(&buffer->data, bytes, gpu->upload) : cudaMalloc(&buffer->data, bytes));
    if (zeroed) check(cudaMemsetAsync(buffer->data, 0, bytes, gpu->upload));
    buffer->usedIn(gpu->upload);
    return buffer.release();
  });
}

void sk_gpu_buffer_free(sk_gpu_buffer *buffer) {
  if (buffer->gpu->hasPools) {
    cudaStreamWaitEvent(buffer->gpu->download, buffer->used->event.handle, 0);
    cudaFreeAsync(buffer->data, buffer->gpu->download);
  } else {
    cudaEventSynchronize(buffer->used->event.handle);
    cudaFree(buffer->data);
  }
  delete buffer;
}

int32_t sk_gpu_write(sk_gpu_buffer *buffer, const void *source, uint64_t bytes) {
  return sk::statusOf([&] {
    sk::require(bytes <= buffer->bytes, "a buffer is too small");
    Staging &staging = buffer->gpu->stagingFor(bytes);
    buffer->copy(buffer->data, memcpy(staging.data, source, bytes), bytes, buffer->gpu->upload, staging);
  });
}

sk_gpu_pinned *sk_gpu_pin(sk_gpu *gpu, void *memory, uint64_t bytes) {
  return sk::handleOf([&] {
    // Memory that cannot be pinned is only slower to send.
    const bool registered = gpu->canPin && cudaHostRegister(memory, bytes, cudaHostRegisterDefault) == cudaSuccess;
    cudaGetLastError();
    return new sk_gpu_pinned{gpu, static_cast<uint8_t *>(memory), bytes, registered};
  });
}

int32_t sk_gpu_send(sk_gpu_buffer *buffer, sk_gpu_pinned *pinned, uint64_t offset, uint64_t bytes) {
  return sk::statusOf([&] {
    sk::require(bytes <= buffer->bytes && offset + bytes <= pinned->bytes, "a buffer is too small");
    const cudaStream_t stream = buffer->gpu->upload;
    buffer->waitIn(stream);
    check(cudaMemcpyAsync(buffer->data, pinned->data + offset, bytes, cudaMemcpyDefault, stream));
    buffer->usedIn(stream);
  });
}

void sk_gpu_unpin(sk_gpu_pinned *pinned) {
  cudaStreamSynchronize(pinned->gpu->upload);
  if (pinned->registered) cudaHostUnregister(pinned->data);
  delete pinned;
}

int32_t sk_gpu_launch(sk_gpu *gpu, const char *name, uint32_t groups, const uint32_t *parameters,
                      sk_gpu_buffer *const *buffers, uint32_t buffer_count) {
  return sk::statusOf([&] {
    sk::require(buffer_count <= kMostBuffers, "a kernel was given too many buffers");
    void *arguments[1 + kMostBuffers] = {const_cast<uint32_t *>(parameters)};
    for (uint32_t i = 0; i < buffer_count; i++) {
      arguments[1 + i] = &buffers[i]->data;
      buffers[i]->waitIn(gpu->compute);
    }
    check(launchNamed(name, groups, arguments, gpu->compute));
    const auto launched = std::make_shared<Mark>(gpu->compute);
    for (uint32_t i = 0; i < buffer_count; i++) buffers[i]->used = launched;
  });
}

sk_gpu_reading *sk_gpu_read(sk_gpu_buffer *buffer, uint64_t bytes) {
  return sk::handleOf([&] {
    sk::require(bytes <= buffer->bytes, "a buffer is too small");
    Staging &staging = buffer->gpu->stagingFor(bytes);
    buffer->copy(staging.data, buffer->data, bytes, buffer->gpu->download, staging);
    staging.awaited = true;
    return new sk_gpu_reading{staging, bytes};
  });
}

int32_t sk_gpu_collect(sk_gpu_reading *reading, void *destination) {
  bool arrived = false;
  const int32_t status = sk::statusOf([&] { arrived = reading->staging.copied.passed(); });
  if (status == SK_OK && !arrived) return SK_PENDING;
  if (arrived) memcpy(destination, reading->staging.data, reading->bytes);
  reading->staging.awaited = false;
  delete reading;
  return status;
}
