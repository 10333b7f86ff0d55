/* One pass over frames. Each frame is decoded, its bad pixels are replaced, it is cropped and binned, and every
 * wanted output is taken from that prepared frame. "Sum" is int64 for integer frames and double for float ones.
 *
 * Order      Create; set and want everything; submit; wait for every job; finish; free.
 * Ownership  Outputs go to new buffers that the caller gives, and frees after the pass.
 * Capacity   Each call gives the size of its output. A smaller buffer is refused.
 * Failure    A job ends with SK_UNREADABLE, SK_CORRUPT, SK_UNSUPPORTED or SK_TOO_LARGE, and sk_job_failed_chunk
 *            names the chunk. The outputs are then incomplete. */
#pragma once
#include "device.h"

SK_BEGIN

typedef struct sk_pass sk_pass;

/* Each comes with one parameter: the element size for SK_SHUFFLE, the block size in elements (or 0)
 * for SK_BITSHUFFLE, Blosc's compressor code for SK_BLOSC, and otherwise 0. That of SK_MERLIN_RAW is the
 * counters' bits, plus 256 times a chip's side if there are four chips. */
enum sk_filter {
  SK_BITSHUFFLE_LZ4,
  SK_BITSHUFFLE_ZSTD,
  SK_BITSHUFFLE,
  SK_LZ4,
  SK_DEFLATE,
  SK_SHUFFLE,
  SK_FLETCHER32,
  SK_LZF,
  SK_BLOSC,
  SK_ZSTD,
  SK_GZIP_MEMBER, /* deflate in gzip's wrapper, where SK_DEFLATE has zlib's */
  SK_LZ4_BLOCK,   /* one block, after its decoded size as a little-endian uint32 */
  SK_OFFSET_BINARY, /* int16 plus 32,768; the parameter says which of its bytes is the upper */
  SK_EVENTS,      /* the pixel of each electron, as a uint32 */
  SK_MERLIN_RAW,
  SK_FLOAT16 /* floats stored in 16 bits, big-endian if the parameter is 1; only ever the first filter */
};

/* A chunk is [frame][row][column], [row][column][frame] or [column][row][frame]. */
enum sk_chunk_order { SK_FRAMES_FIRST, SK_ROWS_FIRST, SK_COLUMNS_FIRST };

sk_pass *sk_pass_create(sk_device *device, int32_t dtype, uint32_t rows, uint32_t cols, uint32_t positions);
/* `bad` has a byte for each stored pixel. Non-finite values count as bad too. */
int32_t sk_pass_set_bad_pixels(sk_pass *pass, const uint8_t *bad, int32_t policy);
/* Each stored value becomes (value - dark) * scale before anything else is done to it. Both are dtype[stored pixels],
 * where `dtype`, a float, is that of the frames from then on. Comes before any sk_pass_want_. */
int32_t sk_pass_set_flat_field(sk_pass *pass, int32_t dtype, const uint8_t *dark, const uint8_t *scale);
/* Comes before any sk_pass_want_. Partial bins at the far edges are kept. */
int32_t sk_pass_set_window(sk_pass *pass, uint32_t row, uint32_t col, uint32_t rows, uint32_t cols, uint32_t bin);
/* An integer count of greater magnitude fails its job with SK_TOO_LARGE. */
int32_t sk_pass_set_count_limit(sk_pass *pass, uint64_t limit);
/* At most this many threads work at once, since each holds a chunk and sums of its own. */
int32_t sk_pass_set_threads(sk_pass *pass, uint32_t threads);

/* Sum[positions] over the nonzero pixels of `mask`. May be called many times. */
int32_t sk_pass_want_mask(sk_pass *pass, const uint8_t *mask, sk_buffer *out);
/* double[positions]; pixels of weight 0 are not read. May be called many times. */
int32_t sk_pass_want_weights(sk_pass *pass, const double *weights, sk_buffer *out);
/* Sum[positions] of I, and double[2][positions] of row * I and column * I. */
int32_t sk_pass_want_moments(sk_pass *pass, sk_buffer *totals, sk_buffer *moments);
/* Sum[pixels] over all frames. Written by sk_pass_finish, as are the extremes. */
int32_t sk_pass_want_pattern(sk_pass *pass, sk_buffer *out);
/* double[2][pixels]: each pixel's least and greatest value. NaN is passed over. */
int32_t sk_pass_want_extremes(sk_pass *pass, sk_buffer *out);
/* dtype[positions][pixels]. With `add`, frames that share a position are summed. */
int32_t sk_pass_want_frames(sk_pass *pass, int32_t dtype, int32_t add, sk_buffer *out);
/* The listed pixels as pixel images over the scan, in the device's own layout. `out` may be reused. */
int32_t sk_pass_want_pixel_images(sk_pass *pass, const uint32_t *pixels, uint32_t count, int32_t dtype, sk_buffer *out);

/* Queues `chunks` chunks of `frames_per_chunk` frames each. They lie in the file `path` or, if that
 * is "", in `bytes`. `filters` holds (sk_filter, parameter) pairs in the order of writing; bit i of
 * a chunk's entry in `skipped` says that filter i was left out. `targets` gives each frame's
 * position, or -1 to drop it.
 *
 * `paths` is NULL, or it names a file for each chunk, each name ended by a zero, and `path` is not used.
 * `fill` is NULL, or the stored value of every element of a chunk whose size is 0.
 *
 * `tiling` is NULL for chunks of whole frames. Otherwise chunks come in stacks, each of which lists the
 * same box of tiles in raster order; `targets` is for each stack's frames; and `tiling` holds 8 words:
 * a tile's rows and columns; the box's first tile and its size in tiles, both as (down, across); the
 * sk_chunk_order; and how many frames may be held at once.
 * A stack with more wanted frames than that is decoded more than once. */
sk_job *sk_pass_submit(sk_pass *pass, const char *path, const uint8_t *bytes, uint64_t byte_count,
                       const uint32_t *filters, uint32_t filter_count, int32_t big_endian, uint32_t frames_per_chunk,
                       uint64_t chunks, const double *offsets, const uint32_t *sizes, const uint32_t *skipped,
                       const int32_t *targets, const uint32_t *tiling, const char *paths, const uint8_t *fill);
/* Call once every job has ended. notes[0]: non-finite values met. notes[1]: 1 if a value did not
 * fit the pixel images' dtype. */
int32_t sk_pass_finish(sk_pass *pass, double *notes);
void sk_pass_free(sk_pass *pass);

uint64_t sk_pixel_images_bytes(sk_device *device, uint32_t positions, uint32_t count, int32_t dtype);
/* Copies one pixel image out as double[positions]. */
int32_t sk_pixel_images_read(sk_buffer *pixelImages, uint32_t positions, uint32_t count, int32_t dtype, uint32_t pixelImage,
                       double *destination);

SK_END
