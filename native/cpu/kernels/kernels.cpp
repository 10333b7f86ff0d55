// One instruction set's table of kernels: define SK_AVX2, SK_NEON or neither.
#include "kernels.h"

#include "array_fft.h"
#include "frame_sums.h"
#include "image_fft.h"
#include "lz4.h"
#include "overlap.h"
#include "plane_sums.h"
#include "run_decoder.h"
#include "run_layers.h"
#include "run_tile.h"
#include "spectra.h"
#include "transpose.h"
#include "unshuffle.h"

namespace sk {
namespace {

constexpr Kernels makeTable(const char *name) {
  Kernels table{};
  table.name = name;
  table.lz4 = lz4;
  table.lz4Planes = lz4Planes;
  table.unshuffleBits = unshuffleBits;
#if SK_VECTORS
  table.vectorBytes = kVector;
  table.usedPlanes = usedPlanes;
  table.maskedCount = maskedCount;
  table.planeMoments = planeMoments;
  table.pickPixels = pickPixels;
  table.countPlanes = countPlanes;
#endif
  table.spanSum = spanSum;
  table.weightedSum = weightedSum;
  table.frameMoments = frameMoments;
  table.binFrame = binFrame;
  table.addFrame = addFrame;
  table.widenExtremes = widenExtremes;
  table.allFinite = allFinite;
  table.flatField = flatField;
  table.gather = gather;
  table.transpose = transpose;
  table.runs = {nullptr, encodeTile, decodeRun, addRuns, sumRun};
#if SK_VECTORS
  table.runs.layerOfBits = layerOfBits;
#endif
  table.transformStrip = transformStrip;
  table.transformGroup = transformGroup;
  table.powerTile = powerTile;
  table.shiftedSumTile = shiftedSumTile;
  table.overlapTile = overlapTile;
  table.phaseGroup = phaseGroup;
  table.transformArrayLines = transformArrayLines;
  return table;
}

}  // namespace

#if defined(SK_AVX2)
const Kernels avx2Kernels = makeTable("avx2");
#elif defined(SK_NEON)
const Kernels neonKernels = makeTable("neon");
#else
const Kernels portableKernels = makeTable("portable");
#endif

}  // namespace sk
