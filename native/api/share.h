/* Buffers that another process can read. */
#pragma once
#include "device.h"

SK_BEGIN

/* A buffer whose memory is the file at `path`, which is given that size. It has 1 MiB or more. Not on Windows. */
sk_buffer *sk_buffer_share(sk_device *device, uint64_t bytes, const char *path);

SK_END
