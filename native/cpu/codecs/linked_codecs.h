// A release has libdeflate and zstd linked in, so that it needs nothing of the machine that it is copied to.
#pragma once

#include <libdeflate.h>
#include <zstd.h>

#include <cstring>

namespace sk {

inline void *linkedCodecFunction(const char *name) {
#define SK_OFFER(function) \
  if (!strcmp(name, #function)) return reinterpret_cast<void *>(function)
  SK_OFFER(libdeflate_alloc_decompressor);
  SK_OFFER(libdeflate_free_decompressor);
  SK_OFFER(libdeflate_zlib_decompress);
  SK_OFFER(ZSTD_createDCtx);
  SK_OFFER(ZSTD_freeDCtx);
  SK_OFFER(ZSTD_decompressDCtx);
#undef SK_OFFER
  return nullptr;
}

}  // namespace sk
