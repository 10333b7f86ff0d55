#include "../../api/share.h"

#include <cerrno>
#include <cstring>
#include <memory>

#include "../device/device.h"

#ifndef _WIN32
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

sk_buffer *sk_buffer_share(sk_device *, [[maybe_unused]] uint64_t bytes, [[maybe_unused]] const char *path) {
  return sk::handleOf([&]() -> sk_buffer * {
#ifdef _WIN32
    sk::fail(SK_UNSUPPORTED, "buffers cannot be shared on Windows");
#else
    // Such a buffer is a mapping of its own, whose pages the file's can replace.
    sk::require(bytes >= 1 << 20, "a shared buffer is too small");
    auto buffer = std::make_unique<sk_buffer>(bytes);
    const int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0) sk::fail(SK_UNREADABLE, strerror(errno));
    const bool isShared = ftruncate(file, off_t(bytes)) == 0 &&
                          mmap(buffer->data, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) != MAP_FAILED;
    close(file);
    if (!isShared) throw std::bad_alloc();
    return buffer.release();
#endif
  });
}
