/* Memory that another process, or the threads of a script, can read. */
#pragma once
#include "pass.h"

SK_BEGIN

/* A buffer whose memory is the file at `path`, which is given that size. It has 1 MiB or more. Not on Windows. */
sk_buffer *sk_buffer_share(sk_device *device, uint64_t bytes, const char *path);

/* As sk_pass_want_frames, into the caller's memory, which must stay where it is until the pass is freed. */
int32_t sk_pass_want_frames_in(sk_pass *pass, int32_t dtype, int32_t add, uint8_t *out, uint64_t bytes);

SK_END
