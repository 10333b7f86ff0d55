// The inner loops, as a table of functions. kernels.cpp is compiled once for each instruction set.
// Only plain data crosses this table: a standard container instantiated in the AVX2 build could be
// the copy that the linker keeps, and would then run on processors without AVX2.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../../constants.h"
#include "../resident/run_code.h"
#include "../fourier/spectral_work.h"

namespace sk {

// Kernels may read this far past a chunk or a plane, and write this far past an LZ4 output.
constexpr size_t kSlack = 128;
// Frames whose bit planes are added to the pattern in one step.
constexpr size_t kBatch = 16;
constexpr size_t kNarrowPatternFrames = 1 << 15;
// Bits in a pixel's bit-sliced counter: 64, and room for a last run of carries.
constexpr size_t kCounterBits = 74;
// Pixel images lie as [position / kImageTile][group][position % kImageTile][lane], so that writing a frame
// and reading a group both touch memory in long pieces.
constexpr size_t kImageTile = 64;

static inline size_t pixelImageOffset(size_t position, size_t group, size_t groups) {
  return ((position / kImageTile * groups + group) * kImageTile + position % kImageTile) * kLanes;
}

// A run of pixels in a frame.
struct Span {
  uint32_t start, length;
};

// A block's bit planes, lowest first. Planes from `distinct` on equal the one before and are not stored.
struct BitPlanes {
  const uint8_t *data;
  size_t planeBytes;
  unsigned distinct;
};

static inline const uint8_t *planeOf(const BitPlanes &planes, unsigned bit) {
  return planes.data + (bit < planes.distinct ? bit : planes.distinct - 1) * planes.planeBytes;
}

// The same LZ4 block of up to kBatch frames. `out` has room for kBatch outputs and their slack, `spacing` apart.
struct Lz4Batch {
  const uint8_t *sources[kBatch];
  size_t sizes[kBatch];
  size_t count;
  uint8_t *out;
  size_t spacing, planeBytes;
  unsigned bits;
};

// A pixel within its block, and where its value goes.
struct Pick {
  uint32_t index, pixel;
};

struct Window {
  uint32_t row, col, rows, cols, bin;
};

struct Kernels {
  const char *name;

  // False unless the block is well formed and yields exactly `size` bytes.
  bool (*lz4)(const uint8_t *source, size_t sourceSize, uint8_t *out, size_t size);
  // The same for a block of `bits` planes. Returns BitPlanes::distinct, or 0 if it is damaged.
  unsigned (*lz4Planes)(const uint8_t *source, size_t sourceSize, uint8_t *out, size_t planeBytes, unsigned bits);
  // lz4Planes for each block of a batch. Null where that is no quicker than one at a time.
  void (*lz4Batch)(const Lz4Batch &batch, unsigned *distinct);
  // Writes planeBytes * 8 elements. Planes from `used` on are taken as zero.
  void (*unshuffleBits)(const BitPlanes &planes, unsigned used, size_t elementSize, uint8_t *out);

  // Sums on bit planes; vectorBytes is 0 where the instruction set has none. Bit masks are padded
  // with zeros to whole vectors. Coordinates give each byte's first pixel, and within each vector
  // list the even bytes, then the odd ones.
  size_t vectorBytes;
  // How many low planes have a bit inside `mask`, or `least` if that is more.
  unsigned (*usedPlanes)(const BitPlanes &planes, unsigned least, unsigned bits, const uint8_t *mask);
  uint64_t (*maskedCount)(const BitPlanes &planes, unsigned used, const uint8_t *mask, size_t begin, size_t end);
  // Adds to sums: I, row * I, column * I.
  void (*planeMoments)(const BitPlanes &planes, unsigned used, const uint8_t *mask, const uint16_t *rows,
                       const uint16_t *cols, uint64_t *sums);
  void (*pickPixels)(const BitPlanes &planes, unsigned used, const Pick *picks, size_t count, uint32_t *values);
  // Adds kBatch planes of weight 2^bit to counters laid out as [vector][kCounterBits].
  void (*countPlanes)(const uint8_t *const *planes, size_t planeBytes, unsigned bit, uint8_t *counters);

  // Sums on whole frames. `sum`, `total` and `binned` are of type SumOf<dtype>. So is `pattern`, except that for
  // counts of up to 16 bits it is int32, and holds kNarrowPatternFrames frames. frameMoments adds to it if it is given.
  void (*spanSum)(int32_t dtype, const void *frame, const Span *spans, size_t count, void *sum);
  double (*weightedSum)(int32_t dtype, const void *frame, const Span *spans, size_t count, const double *weights);
  void (*frameMoments)(int32_t dtype, const void *frame, size_t rows, size_t cols, void *total, double *moments,
                       void *pattern);
  void (*binFrame)(int32_t dtype, const void *frame, size_t cols, const Window &window, void *rowScratch, void *binned);
  void (*addFrame)(int32_t dtype, const void *frame, size_t pixels, void *pattern);
  void (*widenExtremes)(int32_t dtype, const void *frame, size_t pixels, double *least, double *greatest);
  bool (*allFinite)(int32_t dtype, const void *frame, size_t pixels);
  // (frame - dark) * scale in `outDtype`, and whether all of that is finite. `out` may be `frame` if their sizes agree.
  bool (*flatField)(int32_t dtype, const void *frame, size_t pixels, int32_t outDtype, const void *dark,
                    const void *scale, void *out);
  // `pixels` is padded to whole groups; `adjacent` marks those that are one run. False if a value does not fit.
  bool (*gather)(int32_t dtype, const void *frame, const uint32_t *pixels, const uint8_t *adjacent, size_t groups,
                 size_t position, int32_t imageDtype, void *pixelImages);

  // Strides are in elements.
  void (*transpose)(const void *in, size_t inStride, void *out, size_t outStride, size_t rows, size_t cols,
                    size_t elementSize);
  RunKernels runs;

  // kStripLines lines of an image, in stripScratch(lines) values of scratch.
  void (*transformStrip)(const ImageLines &lines, size_t strip, DoubleLanes *scratch);

  // Work on spectra; spectral_work.h describes each piece.
  void (*transformGroup)(const TransformWork &work, size_t group, Lanes *scratch);
  void (*powerTile)(const SpectraView &spectra, size_t tile, double *out);
  void (*shiftedSumTile)(const OverlapWork &work, size_t tile, double *out);
  void (*overlapTile)(const OverlapWork &work, const float *probe, size_t tile, double *out);
  double (*phaseGroup)(const PhaseWork &work, size_t group, Lanes *scratch, int64_t *sums);

  void (*transformArrayLines)(const FftPlan &plan, float *values, size_t stride, size_t begin, size_t end, bool inverse,
                              Lanes *scratch);
};

// Gives each block's BitPlanes::distinct, or 0 if it is damaged.
static inline void decodeLz4Batch(const Kernels &kernels, const Lz4Batch &batch, unsigned *distinct) {
  if (kernels.lz4Batch) return kernels.lz4Batch(batch, distinct);
  for (size_t i = 0; i < batch.count; i++)
    distinct[i] = kernels.lz4Planes(batch.sources[i], batch.sizes[i], batch.out + i * batch.spacing, batch.planeBytes,
                                    batch.bits);
}

extern const Kernels portableKernels, avx2Kernels, neonKernels;
// Only the work on bit planes gains from AVX-512, so it replaces that in the AVX2 table.
Kernels avx512Kernels();

}  // namespace sk
