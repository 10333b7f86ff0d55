// Serves the C interface over two pipes, so that the tests can drive a build that their own process
// cannot load: one under the sanitizers, or one for another processor.
//
// A call is: name, argument count, then each argument as a length and its bytes (or kScalar and its
// value), and whether it returns text. The reply is the result, then every array as the call left it.
// Arrays are allocated at their exact size and freed at once, so AddressSanitizer sees any overrun or
// retained pointer.
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

// Work for each frame that only these builds have tuned.
#include "work_peaks.cpp"

namespace {

constexpr uint64_t kScalar = UINT64_MAX;
FILE *in, *out;

uint64_t readWord() {
  uint64_t word;
  if (fread(&word, 8, 1, in) != 1) _Exit(0);
  return word;
}

char *readBytes(uint64_t length) {
  char *bytes = static_cast<char *>(malloc(length));
  if (fread(bytes, 1, length, in) != length) _Exit(1);
  return bytes;
}

}  // namespace

#ifdef SK_OVERLAP_THREADS
// The pool's lock orders items that happen not to overlap, which would hide their races. So a thread that has taken
// an item waits for the others to take theirs.
extern "C" int __real_pthread_mutex_unlock(pthread_mutex_t *);
extern "C" int __wrap_pthread_mutex_unlock(pthread_mutex_t *mutex) {
  const int status = __real_pthread_mutex_unlock(mutex);
  usleep(100);
  return status;
}
#endif

int main(int, char **paths) {
  in = fopen(paths[1], "rb");
  out = fopen(paths[2], "wb");
  for (;;) {
    char *name = readBytes(readWord());
    uint64_t a[16] = {};
    std::vector<uint64_t> lengths(readWord());
    for (size_t i = 0; i < lengths.size(); i++)
      a[i] = (lengths[i] = readWord()) == kScalar ? readWord() : uint64_t(readBytes(lengths[i]));
    const bool returnsText = readWord();

    // On Linux every integer or pointer argument takes one 8-byte slot, and spare ones are ignored.
    using W = uint64_t;
    const auto function =
        reinterpret_cast<W (*)(W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W)>(dlsym(RTLD_DEFAULT, name));
    W result =
        function(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13], a[14], a[15]);
    const char *text = reinterpret_cast<const char *>(result);
    if (returnsText) result = strlen(text);
    fwrite(&result, 8, 1, out);
    if (returnsText) fwrite(text, 1, result, out);
    for (size_t i = 0; i < lengths.size(); i++) {
      if (lengths[i] == kScalar) continue;
      fwrite(reinterpret_cast<void *>(a[i]), 1, lengths[i], out);
      free(reinterpret_cast<void *>(a[i]));
    }
    fflush(out);
    free(name);
  }
}
