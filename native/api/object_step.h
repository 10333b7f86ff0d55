/* The tuned step of ptychography's object: the kernels weighGradient, filterSlices and stepObject of
 * src/analyses/ptycho/step/kernels.ts, which defines every quantity, and the transforms between them.
 *
 * Ownership  The buffers are freed after the job has ended.
 * Capacity   Every buffer is checked against the sizes, and every ring against the tables.
 * Failure    SK_BAD_ARGUMENT for a buffer that is too small, or a side that is not 16 times a product of 2, 3, 5 and 7.
 */
#pragma once
#include "device.h"

SK_BEGIN

/* `buffers` are the rings, the mixings, the boosts, the gradient, the illumination, the total, the weighed gradient,
 * working memory of complex[slices][rows][cols + 32], the velocity, the logarithm and the object. `numbers` are the
 * rows, the columns, the slices and the count of rings; whether the total begins, the two penalties, the amplitude's
 * gain, the damping, the length and the momentum; and whether the gradient is to be ignored. */
sk_job *sk_object_step(sk_device *device, sk_buffer *const *buffers, const double *numbers);

SK_END
