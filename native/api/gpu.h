/* A GPU, as the CUDA and Metal libraries give it. What to launch is planned once, for every GPU, in src/compute/gpu.
 *
 * Work       Calls only queue work. It takes effect in the order of the calls for each buffer, so that copying to one
 *            buffer can overlap with computing on others.
 * Ownership  The GPU lasts as long as the process. Host memory is read or written during the call alone, unless it
 *            has been pinned.
 * Capacity   Kernels do not check the sizes of their buffers: the plan must.
 * Failure    SK_UNSUPPORTED where there is no usable GPU; SK_NO_MEMORY. Queued work that fails is reported by a later
 *            call. */
#pragma once
#include "status.h"

SK_BEGIN

typedef struct sk_gpu sk_gpu;
typedef struct sk_gpu_buffer sk_gpu_buffer;
typedef struct sk_gpu_pinned sk_gpu_pinned;
typedef struct sk_gpu_reading sk_gpu_reading;

/* Fails with SK_UNSUPPORTED where there is no usable GPU. It lasts as long as the process. */
sk_gpu *sk_gpu_open(void);
const char *sk_gpu_name(sk_gpu *gpu);
uint64_t sk_gpu_free_bytes(sk_gpu *gpu);
/* Unless `zeroed`, a new buffer holds anything. It may be freed while work on it is queued. */
sk_gpu_buffer *sk_gpu_buffer_create(sk_gpu *gpu, uint64_t bytes, int32_t zeroed);
void sk_gpu_buffer_free(sk_gpu_buffer *buffer);
int32_t sk_gpu_write(sk_gpu_buffer *buffer, const void *source, uint64_t bytes);
/* Lets the GPU fetch whole pages of the caller's memory by itself. */
sk_gpu_pinned *sk_gpu_pin(sk_gpu *gpu, void *memory, uint64_t bytes);
/* As sk_gpu_write, with no copy on the host. Leave those bytes alone until something made from them has been read. */
int32_t sk_gpu_send(sk_gpu_buffer *buffer, sk_gpu_pinned *pinned, uint64_t offset, uint64_t bytes);
/* Waits for what is being sent. The memory may then be freed. */
void sk_gpu_unpin(sk_gpu_pinned *pinned);
/* Runs `groups` groups of kGroup threads. `parameters` holds kParameterWords words (see ../constants.h). */
int32_t sk_gpu_launch(sk_gpu *gpu, const char *kernel, uint32_t groups, const uint32_t *parameters,
                      sk_gpu_buffer *const *buffers, uint32_t buffer_count);
sk_gpu_reading *sk_gpu_read(sk_gpu_buffer *buffer, uint64_t bytes);
/* SK_PENDING until the bytes have arrived. Any other status frees the reading. */
int32_t sk_gpu_collect(sk_gpu_reading *reading, void *destination);

SK_END
