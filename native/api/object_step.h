/* The tuned twins of two kernels in src/analyses/ptycho/step/kernels.ts, which defines every quantity.
 *
 * Ownership  The buffers are freed after the job has ended.
 * Capacity   Every buffer is checked against the sizes, and every ring against the tables.
 * Failure    SK_BAD_ARGUMENT for a buffer that is too small, or voxels that are not a multiple of 16. */
#pragma once
#include "device.h"

SK_BEGIN

/* `sizes` are the rows, the columns, the slices, the rings, and the amplitude's gain. */
sk_job *sk_object_filter(sk_device *device, sk_buffer *rings, sk_buffer *mixings, sk_buffer *boosts, sk_buffer *spectra,
                         sk_buffer *filtered, const double *sizes);
/* `sizes` are the voxels, the length, the momentum and the damping. */
sk_job *sk_object_step(sk_device *device, sk_buffer *filtered, sk_buffer *gradient, sk_buffer *illumination,
                       sk_buffer *velocity, sk_buffer *log_object, sk_buffer *object, const double *sizes);

SK_END
