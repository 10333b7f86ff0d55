// What WebGPU does not tell of an adapter, asked of Vulkan: its memory, and the UUID by which CUDA knows it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

#include "../cpu/system/system.h"

namespace sk {

struct VulkanDevice {
  std::string name, uuid;
  uint64_t freeBytes;
};

class Vulkan {
 public:
  // In the loader's order, which wgpu keeps. None where there is no Vulkan 1.1.
  static std::vector<VulkanDevice> devices() {
    const Vulkan vulkan{openLibrary(kLoader)};
    if (!vulkan.library || !findSymbol(vulkan.library, "vkGetPhysicalDeviceProperties2")) return {};
    struct {
      Head head{kApplicationInfo};
      const char *name = nullptr;
      uint32_t version = 0;
      const char *engine = nullptr;
      uint32_t engineVersion = 0, apiVersion = 1 << 22 | 1 << 12;
    } application;
    struct {
      Head head;
      uint64_t flags;
      const void *application;
      uint64_t layersAndExtensions[4];
    } const wanted{{kInstanceInfo}, 0, &application, {}};
    void *instance = nullptr;
    if (vulkan.call<int32_t>("vkCreateInstance", &wanted, nullptr, &instance) != 0) return {};
    void *handles[64];
    uint32_t count = std::size(handles);
    if (vulkan.call<int32_t>("vkEnumeratePhysicalDevices", instance, &count, handles) < 0) count = 0;
    std::vector<VulkanDevice> found;
    for (uint32_t i = 0; i < count; i++) found.push_back(vulkan.describe(handles[i]));
    vulkan.call<void>("vkDestroyInstance", instance, nullptr);
    return found;
  }

  void *library;

 private:
  enum : uint32_t {
    kApplicationInfo = 0,
    kInstanceInfo = 1,
    kProperties2 = 1000059001,
    kMemoryProperties2 = 1000059006,
    kIdProperties = 1000071004,
    kMemoryBudget = 1000237000
  };
  static constexpr uint32_t kDeviceLocal = 1;
#ifdef _WIN32
  static constexpr const char *kLoader = "vulkan-1.dll";
#else
  static constexpr const char *kLoader = "libvulkan.so.1";
#endif

  struct Head {
    uint32_t type;
    void *next = nullptr;
  };

  template <class Result, class... Arguments>
  Result call(const char *name, Arguments... arguments) const {
    return reinterpret_cast<Result (*)(Arguments...)>(findSymbol(library, name))(arguments...);
  }

  VulkanDevice describe(void *device) const {
    struct {
      Head head{kIdProperties};
      uint8_t uuid[16]{}, rest[32]{};
    } identity;
    struct {
      Head head;
      uint32_t versionsAndIds[5];
      char name[256];
      uint64_t rest[128];
    } properties{{kProperties2, &identity}, {}, {}, {}};
    call<void>("vkGetPhysicalDeviceProperties2", device, &properties);
    char uuid[33];
    for (int i = 0; i < 16; i++) snprintf(uuid + 2 * i, 3, "%02x", identity.uuid[i]);
    return {properties.name, uuid, freeBytesOf(device)};
  }

  // Of its largest heap. A driver without VK_EXT_memory_budget leaves the budgets at 0, and the heap's size serves.
  uint64_t freeBytesOf(void *device) const {
    struct {
      Head head{kMemoryBudget};
      uint64_t budget[16]{}, usage[16]{};
    } budgets;
    struct {
      Head head;
      uint32_t typeCount, types[32][2], heapCount;
      struct {
        uint64_t size;
        uint32_t flags;
      } heaps[16];
    } memory{{kMemoryProperties2, &budgets}, 0, {}, 0, {}};
    call<void>("vkGetPhysicalDeviceMemoryProperties2", device, &memory);
    uint64_t most = 0;
    for (uint32_t i = 0; i < memory.heapCount; i++) {
      const uint64_t budget = budgets.budget[i] ? budgets.budget[i] : memory.heaps[i].size;
      if (memory.heaps[i].flags & kDeviceLocal) most = std::max(most, budget - std::min(budget, budgets.usage[i]));
    }
    return most;
  }
};

}  // namespace sk
