/* Buffers whose memory another process, or the threads of a script, can read. */
#pragma once
#include "device.h"

SK_BEGIN

/* A buffer whose memory is the file at `path`, which is given that size. It has 1 MiB or more. Not on Windows. */
sk_buffer *sk_buffer_share(sk_device *device, uint64_t bytes, const char *path);

/* A buffer whose memory is the caller's, and must stay where it is until the buffer is freed. */
sk_buffer *sk_buffer_borrow(sk_device *device, uint64_t bytes, void *memory);

SK_END
