/* For the threads of a user's script, which convert numbers several times more slowly by themselves. */
#pragma once
#include "device.h"

SK_BEGIN

/* Copies `count` values of `dtype`, from the `first` on, on the caller's thread. Any thread may call it at any time. */
void sk_widen(sk_device *device, int32_t dtype, const uint8_t *values, uint32_t first, uint32_t count, double *out);

SK_END
