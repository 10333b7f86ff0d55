#include "../../api/share.h"

#include <memory>

#include "../system/system.h"
#include "device.h"

sk_buffer *sk_buffer_share(sk_device *, uint64_t bytes, const char *path) {
  return sk::handleOf([&] {
    // Such a buffer is a mapping of its own, whose pages the file's can replace.
    sk::require(bytes >= 1 << 20, "a shared buffer is too small");
    auto buffer = std::make_unique<sk_buffer>(bytes);
    sk::shareThroughFile(buffer->data, bytes, path);
    return buffer.release();
  });
}

sk_buffer *sk_buffer_borrow(sk_device *, uint64_t bytes, void *memory) {
  return sk::handleOf([&] { return new sk_buffer(memory, bytes); });
}
