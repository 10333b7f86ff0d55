/* The tuned gradient of multislice ptychography. src/analyses/ptycho/gradient/model.ts defines every quantity.
 *
 * Ownership  Tables and placements are copied during the call. The buffers of the state are freed after the plan, and
 *            a plan serves one job at a time. All the setters but the blur's are called before the first job.
 * Capacity   Every buffer is checked against the plan's sizes, and every window against the object.
 * Failure    SK_BAD_ARGUMENT for a side that is not 16 times a product of 2, 3, 5 and 7, a buffer that is too small, or
 *            a window outside the object; SK_NO_MEMORY. */
#pragma once
#include "device.h"

SK_BEGIN

typedef struct sk_multislice sk_multislice;

sk_multislice *sk_multislice_create(sk_device *device, uint32_t side, uint32_t slices, uint32_t modes, uint32_t reach,
                                    uint32_t object_rows, uint32_t object_cols);
/* complex[side][side] */
int32_t sk_multislice_set_propagator(sk_multislice *plan, const float *propagator);
/* `gains` is float[side][side]. */
int32_t sk_multislice_set_detector(sk_multislice *plan, uint32_t rows, uint32_t cols, uint32_t subpixels,
                                   uint32_t origin_row, uint32_t origin_col, int32_t dtype, const float *gains);
/* `darks` is float[side][side], and `levels` are the saturation, the read floor and the unshared noise. */
int32_t sk_multislice_set_response(sk_multislice *plan, const float *darks, const float *levels);
/* Both are float[side][side]. */
int32_t sk_multislice_set_blur(sk_multislice *plan, const float *spreading, const float *sharpening);
int32_t sk_multislice_set_state(sk_multislice *plan, sk_buffer *object, sk_buffer *probe, sk_buffer *object_gradient,
                                sk_buffer *illumination, sk_buffer *probe_gradient, sk_buffer *tallies);
int32_t sk_multislice_set_background(sk_multislice *plan, sk_buffer *background, sk_buffer *gradient);
/* Adds the gradients of `count` frames to the state, and writes their tallies from `first` on. A placement is eight
 * doubles: its window's corner, the probe's shift and the descan, each as a row and a column, then its exposure
 * and its glow. */
sk_job *sk_multislice_add(sk_multislice *plan, sk_buffer *counts, const double *placements, uint32_t count,
                          uint32_t first, int32_t poisson);
void sk_multislice_free(sk_multislice *plan);

SK_END
