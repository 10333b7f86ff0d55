// Written by `bun run kernels` from the declarations in TypeScript.
// clang-format off
#pragma once

#include "../constants.h"

#define KERNEL(name) SIGNATURE_##name

struct alignas(16) Slot { u32 start; u32 position; u32 bunchEnd; u32 unused; };
struct QPoint { float qRow; float qCol; i32 source; };
struct alignas(16) Lz4Block { u32 source; u32 sourceSize; u32 start; u32 size; };
struct alignas(16) OverlapSums { float re; float im; float norm; float evaluated; };
struct Frames { u32 size; u32 kind; u32 stride; u32 pixels; u32 count; };
struct BinParameters { Frames frames; u32 cols; u32 top; u32 left; u32 bottom; u32 right; u32 bin; u32 binnedCols; u32 binnedPixels; };
struct CleanParameters { Frames frames; u32 cols; u32 bigEndian; u32 policy; u32 limitLow; u32 limitHigh; };
struct ColumnParameters { Frames rows; u32 column; };
struct FftParameters { u32 values; u32 length; u32 stride; u32 done; u32 radix; u32 inverse; };
struct FftLinesParameters { u32 lines; u32 linesPerGroup; u32 length; u32 stride; u32 inverse; };
struct Gamma { u32 general; u32 normalise; };
struct FillParameters { Gamma gamma; u32 entries; u32 first; u32 qPoints; u32 skipped; u32 width; };
struct FoldParameters { u32 length; u32 slices; u32 adds; };
struct LoadParameters { Frames pixelImages; u32 cols; u32 rows; u32 first; u32 width; u32 firstInGrid; u32 firstOffset; };
struct Lz4Parameters { u32 lz4Blocks; u32 firstFault; };
struct Summing { u32 entries; u32 pixelImages; u32 first; u32 results; u32 slices; u32 adds; };
struct OverlapParameters { Summing sum; Gamma gamma; u32 qPoints; u32 imagesPerBank; };
struct PackParameters { Frames frames; u32 bunches; u32 size; u32 kind; u32 length; u32 gathering; u32 firstListed; };
struct PatternParameters { Frames frames; };
struct PhaseParameters { u32 cells; u32 width; float level; };
struct PickParameters { u32 entries; u32 width; u32 skipped; };
struct PowerParameters { Summing sum; };
struct ShiftedParameters { Summing sum; };
struct SumsParameters { Frames frames; u32 width; u32 column; };
struct UnshuffleParameters { u32 lz4Blocks; u32 elementSize; };
struct WeightedParameters { Frames frames; u32 width; u32 column; u32 skipZeros; };

#define SIGNATURE_bin SIGNATURE(bin, BinParameters, IN(u8, bytes, 1), OUT(u64, binned, 2))
#define SIGNATURE_clean SIGNATURE(clean, CleanParameters, IN(u8, bytes, 1), IN(Slot, slots, 2), IN(u8, bad, 3), OUT(u64, cleaned, 4), OUT(COUNTER, faults, 5))
#define SIGNATURE_column SIGNATURE(column, ColumnParameters, IN(u8, bytes, 1), OUT(u64, values, 2))
#define SIGNATURE_fft SIGNATURE(fft, FftParameters, IN(Complex, roots, 1), IN(Complex, before, 2), OUT(Complex, after, 3))
#define SIGNATURE_fftLines SIGNATURE(fftLines, FftLinesParameters, IN(Complex, roots, 1), OUT(Complex, values, 2))
#define SIGNATURE_fill SIGNATURE(fill, FillParameters, IN(QPoint, qPoints, 1), IN(i32, cells, 2), IN(Complex, bank, 3), IN(Complex, pixels, 4), IN(float, probes, 5), OUT(Complex, grid, 6))
#define SIGNATURE_fold SIGNATURE(fold, FoldParameters, IN(float, partials, 1), OUT(float, totals, 2))
#define SIGNATURE_load SIGNATURE(load, LoadParameters, IN(u8, pixelImages, 1), IN(float, factors, 2), OUT(Complex, grid, 3))
#define SIGNATURE_lz4 SIGNATURE(lz4, Lz4Parameters, IN(Lz4Block, lz4Blocks, 1), IN(u8, input, 2), OUT(u8, planes, 3), OUT(u32, faults, 4))
#define SIGNATURE_overlap SIGNATURE(overlap, OverlapParameters, IN(QPoint, qPoints, 1), IN(Complex, bank0, 2), IN(Complex, bank1, 3), IN(Complex, bank2, 4), IN(Complex, pixels, 5), IN(float, probes, 6), OUT(OverlapSums, partials, 7))
#define SIGNATURE_pack SIGNATURE(pack, PackParameters, IN(u8, bytes, 1), IN(Slot, slots, 2), IN(u32, listed, 3), OUT(u64, rows, 4), OUT(u32, faults, 5))
#define SIGNATURE_pattern SIGNATURE(pattern, PatternParameters, IN(u8, bytes, 1), OUT(u64, state, 2))
#define SIGNATURE_phase SIGNATURE(phase, PhaseParameters, IN(Complex, grid, 1), OUT(Complex, moments, 2))
#define SIGNATURE_pick SIGNATURE(pick, PickParameters, IN(u32, frequencies, 1), IN(Complex, grid, 2), OUT(Complex, bank, 3))
#define SIGNATURE_power SIGNATURE(power, PowerParameters, IN(Complex, bank, 1), OUT(float, partials, 2))
#define SIGNATURE_shifted SIGNATURE(shifted, ShiftedParameters, IN(QPoint, qPoints, 1), IN(Complex, bank, 2), IN(Complex, shifts, 3), OUT(Complex, partials, 4))
#define SIGNATURE_sums SIGNATURE(sums, SumsParameters, IN(u8, bytes, 1), IN(u32, entries, 2), OUT(u64, results, 3))
#define SIGNATURE_unshuffle SIGNATURE(unshuffle, UnshuffleParameters, IN(Lz4Block, lz4Blocks, 1), IN(u8, input, 2), IN(u8, planes, 3), OUT(u8, stored, 4))
#define SIGNATURE_weighted SIGNATURE(weighted, WeightedParameters, IN(u8, bytes, 1), IN(u64, weights, 2), OUT(u64, results, 3))

#define SK_EACH_GPU_KERNEL(X) \
  X(bin) \
  X(clean) \
  X(column) \
  X(fft) \
  X(fftLines) \
  X(fill) \
  X(fold) \
  X(load) \
  X(lz4) \
  X(overlap) \
  X(pack) \
  X(pattern) \
  X(phase) \
  X(pick) \
  X(power) \
  X(shifted) \
  X(sums) \
  X(unshuffle) \
  X(weighted)

#include "decode.h"
#include "fft.h"
#include "overlap.h"
#include "prepare.h"
#include "spectra.h"
#include "sums.h"
