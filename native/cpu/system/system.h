// All that the native library asks of the operating system beyond standard C++, which has threads and locks.
// posix.cpp and windows.cpp implement it, and no other file includes a system's headers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace sk {

// These throw std::bad_alloc.
void *allocateAligned(size_t bytes);  // to a cache line
void freeAligned(void *memory);
void *mapZeros(size_t bytes);  // whole pages, which cost nothing until written
void unmapZeros(void *memory, size_t bytes);

// Faulting gigabytes in 4 KiB at a time costs more than filling them. Only Linux takes the hint.
void preferHugePages(void *memory, size_t bytes);
// Backs what `mapZeros` gave by a file that another process can map.
void shareThroughFile(void *memory, size_t bytes, const char *utf8Path);

// A file that any number of threads read at once. Other programs stay free to write, rename and remove it.
// Failures are SK_UNREADABLE.
class InputFile {
 public:
  explicit InputFile(const char *utf8Path);
  InputFile(const InputFile &) = delete;
  ~InputFile();

  // Returns fewer than `bytes` only where the file ends.
  size_t read(uint64_t offset, size_t bytes, uint8_t *out) const;

  // Its first `bytes`, read-only. They outlive this object, until unmapFile.
  const uint8_t *map(size_t bytes) const;

 private:
  intptr_t handle;
};

void unmapFile(const uint8_t *memory, size_t bytes);

// Null if it cannot be loaded, and libraryError then says why. A library is never unloaded.
void *openLibrary(const char *utf8Path);
std::string libraryError();
void *findSymbol(void *library, const char *name);

}  // namespace sk
