// system.h on Linux and macOS.
#ifndef _WIN32
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "../device/failure.h"
#include "system.h"

namespace sk {

void *allocateAligned(size_t bytes) {
  void *memory = nullptr;
  if (posix_memalign(&memory, 64, std::max<size_t>(bytes, 1))) throw std::bad_alloc();
  return memory;
}

void freeAligned(void *memory) { free(memory); }

void *mapZeros(size_t bytes) {
  void *memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  return memory;
}

void unmapZeros(void *memory, size_t bytes) { munmap(memory, bytes); }

void preferHugePages([[maybe_unused]] void *memory, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
  madvise(memory, bytes, MADV_HUGEPAGE);
#endif
}

void shareThroughFile(void *memory, size_t bytes, const char *utf8Path) {
  const int file = open(utf8Path, O_RDWR | O_CLOEXEC);
  if (file < 0) fail(SK_UNREADABLE, strerror(errno));
  const bool isShared = ftruncate(file, off_t(bytes)) == 0 &&
                        mmap(memory, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) != MAP_FAILED;
  close(file);
  if (!isShared) throw std::bad_alloc();
}

InputFile::InputFile(const char *utf8Path) : handle(open(utf8Path, O_RDONLY | O_CLOEXEC)) {
  if (handle < 0) fail(SK_UNREADABLE, strerror(errno));
}

InputFile::~InputFile() { close(int(handle)); }

size_t InputFile::read(uint64_t offset, size_t bytes, uint8_t *out) const {
  size_t got = 0;
  while (got < bytes) {
    const ssize_t step = pread(int(handle), out + got, std::min<size_t>(bytes - got, 1 << 30), off_t(offset + got));
    if (step == 0) break;
    if (step > 0) got += size_t(step);
    else if (errno != EINTR) fail(SK_UNREADABLE, strerror(errno));
  }
  return got;
}

const uint8_t *InputFile::map(size_t bytes) const {
  void *memory = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, int(handle), 0);
  if (memory == MAP_FAILED) fail(SK_UNREADABLE, strerror(errno));
  return static_cast<const uint8_t *>(memory);
}

void unmapFile(const uint8_t *memory, size_t bytes) { munmap(const_cast<uint8_t *>(memory), bytes); }

void *openLibrary(const char *utf8Path) { return dlopen(utf8Path, RTLD_LAZY | RTLD_LOCAL); }

std::string libraryError() {
  const char *message = dlerror();
  return message ? message : "";
}

void *findSymbol(void *library, const char *name) { return dlsym(library, name); }

}  // namespace sk
#endif
