// Flat calls onto wgpu-native 27, whose API passes structs by value and answers through callbacks: neither
// FFI can do both. Its package has no webgpu.h, so the few structs are declared here. Calls that take only
// handles and numbers go straight from ffi/wgpu.ts.
#include <dlfcn.h>

#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#define SK_EXPORT extern "C" __attribute__((visibility("default")))

namespace {

using Handle = void *;

struct Text {
  const char *data = nullptr;
  size_t length = 0;
  std::string copy() const { return data ? std::string(data, length == SIZE_MAX ? strlen(data) : length) : ""; }
};

struct Labelled {
  const void *next = nullptr;
  Text label;
};

struct Callback {
  const void *next = nullptr;
  uint32_t mode = 2;
  void *function = nullptr, *first = nullptr, *second = nullptr;
};

struct AdapterInfo {
  const void *next;
  Text vendor, architecture, device, description;
  uint32_t backend, type, vendorId, deviceId;
};

constexpr uint32_t kSuccess = 1, kWgslSource = 2, kSoftware = 3, kInstanceExtras = 0x30006;
constexpr uint64_t kMapRead = 1, kVulkanOrMetal = 5;

void *library;
std::string error, taken, adapterName;

template <class Result, class... Arguments>
Result call(const char *name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(library, name))(arguments...);
}

void onMade(uint32_t status, Handle made, Text message, void *out, void *) {
  if (status == kSuccess) *static_cast<Handle *>(out) = made;
  else error = message.copy();
}

// Without this callback, wgpu-native aborts the process on any error.
void onError(const Handle *, uint32_t, Text message, void *, void *) {
  if (error.empty()) error = message.copy();
}

void onMapped(uint32_t status, Text, void *state, void *) {
  *static_cast<int32_t *>(state) = status == kSuccess ? 1 : -1;
}

}  // namespace

// The first error since the last call, or "".
SK_EXPORT const char *sk_wgpu_take_error() {
  taken = error;
  error.clear();
  return taken.c_str();
}

SK_EXPORT const char *sk_wgpu_adapter_name() { return adapterName.c_str(); }

// facts: the adapter's type as webgpu.h numbers it, and the largest storage binding.
SK_EXPORT Handle sk_wgpu_open(const char *path, double *facts) {
  if (!(library = dlopen(path, RTLD_LAZY))) return error = dlerror(), nullptr;
  Handle adapter = nullptr, device = nullptr;
  // Never OpenGL, which wgpu quietly takes where there is no Vulkan driver.
  struct {
    const void *next;
    uint64_t type, backends, rest[12];
  } const extras{nullptr, kInstanceExtras, kVulkanOrMetal, {}};
  const void *const descriptor[4] = {&extras};
  const Handle instance = call<Handle>("wgpuCreateInstance", descriptor);
  std::vector<Handle> adapters(call<size_t>("wgpuInstanceEnumerateAdapters", instance, nullptr, nullptr));
  if (!adapters.empty()) call<size_t>("wgpuInstanceEnumerateAdapters", instance, nullptr, adapters.data());
  AdapterInfo info{};
  for (Handle each : adapters) {
    AdapterInfo candidate{};
    call<uint32_t>("wgpuAdapterGetInfo", each, &candidate);
    // Discrete before integrated before software; of two software adapters, the later Mesa.
    const bool later =
        candidate.type == kSoftware && info.type == kSoftware && candidate.description.copy() > info.description.copy();
    if (!adapter || candidate.type < info.type || later) adapter = each, info = candidate;
  }
  if (!adapter) return nullptr;

  struct {
    const void *next;
    uint32_t counts[14];
    uint64_t uniformBinding, storageBinding, rest[16];
  } limits{};
  call<uint32_t>("wgpuAdapterGetLimits", adapter, &limits);
  adapterName = info.device.copy();
  facts[0] = info.type;
  facts[1] = double(limits.storageBinding);

  struct {
    Labelled head;
    size_t featureCount;
    const void *features, *limits;
    Labelled queue;
    Callback lost;
    const void *errorNext;
    void *errorFunction, *first, *second;
  } const wanted{{},      0,
                 nullptr, &limits,
                 {},      {nullptr, 2, reinterpret_cast<void *>(onError)},
                 nullptr, reinterpret_cast<void *>(onError),
                 nullptr, nullptr};
  call<uint64_t>("wgpuAdapterRequestDevice", adapter, &wanted,
                 Callback{nullptr, 2, reinterpret_cast<void *>(onMade), &device});
  return device;
}

SK_EXPORT Handle sk_wgpu_buffer(Handle device, uint64_t usage, uint64_t size) {
  struct {
    Labelled head;
    uint64_t usage, size;
    uint32_t mapped;
  } const wanted{{}, usage, size, 0};
  return call<Handle>("wgpuDeviceCreateBuffer", device, &wanted);
}

SK_EXPORT Handle sk_wgpu_shader(Handle device, const char *code) {
  struct {
    const void *next;
    uint32_t type;
    Text code;
  } const source{nullptr, kWgslSource, {code, strlen(code)}};
  const Labelled wanted{&source, {}};
  return call<Handle>("wgpuDeviceCreateShaderModule", device, &wanted);
}

SK_EXPORT Handle sk_wgpu_pipeline(Handle device, Handle shader, const char *entry) {
  struct {
    Labelled head;
    Handle layout, next, shader;
    Text entry;
    size_t constantCount;
    const void *constants;
  } const wanted{{}, nullptr, nullptr, shader, {entry, strlen(entry)}, 0, nullptr};
  return call<Handle>("wgpuDeviceCreateComputePipeline", device, &wanted);
}

// `pairs` holds a binding and a buffer for each entry.
SK_EXPORT Handle sk_wgpu_bind_group(Handle device, Handle layout, const uint64_t *pairs, uint32_t count) {
  struct Entry {
    const void *next;
    uint32_t binding;
    uint64_t buffer, offset, size;
    Handle sampler, view;
  };
  std::vector<Entry> entries;
  for (uint32_t i = 0; i < count; i++)
    entries.push_back({nullptr, uint32_t(pairs[2 * i]), pairs[2 * i + 1], 0, UINT64_MAX, nullptr, nullptr});
  struct {
    Labelled head;
    Handle layout;
    size_t count;
    const Entry *entries;
  } const wanted{{}, layout, count, entries.data()};
  return call<Handle>("wgpuDeviceCreateBindGroup", device, &wanted);
}

// Returns a state to poll, after wgpuDevicePoll.
SK_EXPORT int32_t *sk_wgpu_map(Handle buffer, uint64_t size) {
  int32_t *const state = new int32_t(0);
  call<uint64_t>("wgpuBufferMapAsync", buffer, kMapRead, size_t(0), size_t(size),
                 Callback{nullptr, 2, reinterpret_cast<void *>(onMapped), state});
  return state;
}

// 0 while it is pending. 1 (mapped) and -1 (failed) free the state.
SK_EXPORT int32_t sk_wgpu_map_state(int32_t *state) {
  const int32_t now = *state;
  if (now != 0) delete state;
  return now;
}
