/* Spectra: the Fourier transforms of pixel images over the scan, and the sums that ptychography takes of them.
 * A complex value is two floats. Pixel images come in groups of 8: `first` is a multiple of 8.
 *
 * Ownership  Lists are copied during the call. The spectra and `out` are freed after the jobs that use them.
 * Capacity   Spectra hold the number of pixel images that they were created for. Each call gives the size of its output.
 * Failure    SK_BAD_ARGUMENT for an entry outside a list or grid, or a buffer that is too small; SK_NO_MEMORY. */
#pragma once
#include "device.h"

SK_BEGIN

typedef struct sk_spectra sk_spectra;

/* Room for `capacity` pixel images at the listed frequencies, each `row * cols + column` with a column of at
 * most cols / 2. */
sk_spectra *sk_spectra_create(sk_device *device, uint32_t rows, uint32_t cols, const uint32_t *frequencies,
                              uint32_t frequency_count, uint32_t capacity);
/* Replaces the contents with the transforms of `count` of the `image_count` pixel images, from `first` on.
 * Each has its entry in `offsets` taken off, then is multiplied by `taper`: rows weights, then cols. */
sk_job *sk_spectra_transform(sk_spectra *spectra, sk_buffer *pixelImages, uint32_t image_count, int32_t dtype,
                             uint32_t first, uint32_t count, const float *offsets, const float *taper);
/* complex[pixel images] at one entry of the frequency list. */
int32_t sk_spectra_read(sk_spectra *spectra, uint32_t frequency, float *destination);
/* double[frequencies]: the sum over pixel images of |G|^2. */
sk_job *sk_spectra_power(sk_spectra *spectra, sk_buffer *out);

/* Q point t is G at entry sources[t] of the frequency list, or the conjugate of G at entry ~sources[t],
 * taken to lie at the frequency q[t]. */

/* double[q points][2]: the sum over pixel images of G exp(-2 pi i q.shift), with `shifts` as float[pixel images][2]. */
sk_job *sk_spectra_shifted_sum(sk_spectra *spectra, const float *shifts, const int32_t *sources, const float *q,
                               uint32_t qPoints, sk_buffer *out);

/* Ptychography. Frequencies are in units of the aperture's radius. `pixels` is float[pixel images][2], each
 * pixel image's position on the detector. A probe is kProbeFloats floats, at the offsets of ../constants.h:
 *   0            2 x 2, from the detector's frame to the scan's
 *   kProbeEdge   A(u) = clip((1 - |u|) * edge + 1/2, 0, 1)
 *   kProbeDepth  w = sinc(2 pi (+-depth * (|k+-q|^2 - |k|^2) - tilt.q)), with the tilt at kProbeTilt
 *   kProbeChi    kChiPowers x kChiPowers: chi / 2 pi is the sum of chi[i][j] row^i col^j, for i + j < kChiPowers */

/* double[probes][qPoints][4]: the sums over pixel images of G conj(gamma) (real, imaginary), of |gamma|^2, and
 * the number of products that were evaluated; the rest have both apertures shut. With `normalise`,
 * gamma is first divided by max(|gamma|, 1e-3). */
sk_job *sk_spectra_overlap(sk_spectra *spectra, const float *pixels, const int32_t *sources, const float *q,
                           uint32_t qPoints, const float *probes, uint32_t probe_count, int32_t normalise,
                           sk_buffer *out);
/* For each pixel image, puts `level` at frequency 0 of a rows x cols grid, each normalised q point at cells[t][0]
 * and minus its conjugate at cells[t][1] (unless that is -1), and takes the phase of the inverse
 * transform. double[rows * cols + 1]: the sum of the phases at each cell, then the sum of all squares. */
sk_job *sk_spectra_phase_moments(sk_spectra *spectra, const float *pixels, const int32_t *sources, const float *q,
                                 const int32_t *cells, uint32_t qPoints, const float *probe, const float *level,
                                 uint64_t rows, uint64_t cols, sk_buffer *out);
void sk_spectra_free(sk_spectra *spectra);

SK_END
