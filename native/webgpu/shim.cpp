// Flat calls onto wgpu-native 27, whose API passes structs by value and answers through callbacks: neither
// FFI can do both. Its package has no webgpu.h, so the few structs are declared here. Calls that take only
// handles and numbers, and cannot abort, go straight from ffi/wgpu.ts.
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "../cpu/system/system.h"
#include "fatal.h"
#include "vulkan.h"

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

struct Limits {
  const void *next;
  uint32_t counts[14];
  uint64_t uniformBinding, storageBinding, rest[16];
};

constexpr uint32_t kSuccess = 1, kWgslSource = 2, kInstanceExtras = 0x30006;
constexpr uint64_t kMapRead = 1, kVulkanOrMetal = 5;

void *library;
std::vector<Handle> adapters;
std::string error, taken, listing;
bool lost;

template <class Result, class... Arguments>
Result call(const char *name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(sk::findSymbol(library, name))(arguments...);
}

// For the calls that wgpu-native may end the process in.
template <class... Arguments>
Handle callOrLose(const char *name, Arguments... arguments) {
  Handle result = nullptr;
  if (!lost) lost = !sk::survives([&] { result = call<Handle>(name, arguments...); });
  return result;
}

Limits limitsOf(Handle adapter) {
  Limits limits{};
  call<uint32_t>("wgpuAdapterGetLimits", adapter, &limits);
  return limits;
}

void onMade(uint32_t status, Handle made, Text message, void *out, void *) {
  if (status == kSuccess) *static_cast<Handle *>(out) = made;
  else error = message.copy();
}

// Without this callback, wgpu-native aborts the process on any error.
void onError(const Handle *, uint32_t, Text message, void *, void *) {
  if (error.empty()) error = message.copy();
}

void onLost(const Handle *, uint32_t, Text, void *, void *) { lost = true; }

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

SK_EXPORT int32_t sk_wgpu_is_lost() { return lost; }

// A line for each adapter, of these with tabs between: its type as webgpu.h numbers it, its vendor's number, its largest
// storage binding, its free memory (0 if unknown), its UUID in hex (or nothing), its name, and its driver's.
SK_EXPORT const char *sk_wgpu_adapters(const char *path) {
  if (!(library = sk::openLibrary(path))) return error = sk::libraryError(), "";
  // Never OpenGL, which wgpu quietly takes where there is no Vulkan driver.
  struct {
    const void *next;
    uint64_t type, backends, rest[12];
  } const extras{nullptr, kInstanceExtras, kVulkanOrMetal, {}};
  const void *const descriptor[4] = {&extras};
  const Handle instance = call<Handle>("wgpuCreateInstance", descriptor);
  adapters.resize(call<size_t>("wgpuInstanceEnumerateAdapters", instance, nullptr, nullptr));
  if (!adapters.empty()) call<size_t>("wgpuInstanceEnumerateAdapters", instance, nullptr, adapters.data());

  std::vector<sk::VulkanDevice> unmatched = sk::Vulkan::devices();
  listing.clear();
  for (Handle adapter : adapters) {
    AdapterInfo info{};
    call<uint32_t>("wgpuAdapterGetInfo", adapter, &info);
    // Cards of one name come in the same order in both lists.
    const auto match = std::find_if(unmatched.begin(), unmatched.end(),
                                    [&](const sk::VulkanDevice &each) { return each.name == info.device.copy(); });
    const sk::VulkanDevice known = match == unmatched.end() ? sk::VulkanDevice{} : *match;
    if (match != unmatched.end()) unmatched.erase(match);
    for (uint64_t number : {uint64_t(info.type), uint64_t(info.vendorId), limitsOf(adapter).storageBinding, known.freeBytes})
      listing += std::to_string(number) + '\t';
    listing += known.uuid + '\t' + info.device.copy() + '\t' + info.description.copy() + '\n';
  }
  return listing.c_str();
}

// The device of the adapter on that line.
SK_EXPORT Handle sk_wgpu_open(uint32_t line) {
  const Handle adapter = adapters[line];
  const Limits limits = limitsOf(adapter);
  Handle device = nullptr;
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
                 {},      {nullptr, 2, reinterpret_cast<void *>(onLost)},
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

SK_EXPORT Handle sk_wgpu_layout(Handle pipeline, uint32_t index) {
  return callOrLose("wgpuComputePipelineGetBindGroupLayout", pipeline, index);
}

SK_EXPORT void sk_wgpu_submit(Handle queue, size_t count, const Handle *commands) {
  callOrLose("wgpuQueueSubmit", queue, count, commands);
}

SK_EXPORT void sk_wgpu_poll(Handle device) { callOrLose("wgpuDevicePoll", device, uint32_t(0), nullptr); }

SK_EXPORT void *sk_wgpu_mapped(Handle buffer, size_t size) {
  return callOrLose("wgpuBufferGetConstMappedRange", buffer, size_t(0), size);
}

// wgpuQueueWriteBuffer, from an address.
SK_EXPORT void sk_wgpu_write(Handle queue, Handle buffer, const void *source, size_t size) {
  callOrLose("wgpuQueueWriteBuffer", queue, buffer, uint64_t(0), source, size);
}

// Returns a state to poll, after sk_wgpu_poll.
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
