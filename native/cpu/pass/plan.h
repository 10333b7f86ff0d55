// What one pass does to each frame, and where the outputs go. Read-only once work has started.
#pragma once

#include <vector>

#include "../device/dtype.h"
#include "../works/frame_work.h"
#include "../kernels/kernels.h"

namespace sk {

struct MaskSum {
  std::vector<Span> spans;
  uint64_t *out;
};

struct WeightedSum {
  std::vector<Span> spans;
  std::vector<double> weights;
  double *out;
};

struct Gather {
  std::vector<uint32_t> pixels;
  std::vector<uint8_t> adjacent;
  int32_t dtype = 0;
  void *out = nullptr;
};

// Empty if the stored values are used as they are.
struct FlatField {
  int32_t dtype = 0;
  std::vector<uint8_t> dark, scale;

  explicit operator bool() const { return !dark.empty(); }
};

struct Plan {
  // As stored.
  int32_t dtype;
  FlatField flatField;
  size_t rows, cols, positions;
  Window window;
  int32_t policy = kBadZero;
  std::vector<uint8_t> isBad;
  // Empty when bad pixels are kept.
  std::vector<uint32_t> replaced;
  uint64_t countLimit = UINT64_MAX;
  size_t threads = 1;
  const sk_work *correction = nullptr;

  std::vector<MaskSum> masks;
  std::vector<WeightedSum> weights;
  uint64_t *totals = nullptr, *pattern = nullptr;
  double *moments = nullptr, *extremes = nullptr;
  uint8_t *frames = nullptr;
  int32_t framesDtype = 0;
  bool addFrames = false;
  Gather gather;
  std::vector<sk_work *> work;

  size_t storedPixels() const { return rows * cols; }
  size_t preparedRows() const { return ceilDiv(window.rows, window.bin); }
  size_t preparedCols() const { return ceilDiv(window.cols, window.bin); }
  size_t preparedPixels() const { return preparedRows() * preparedCols(); }
  bool cropped() const { return window.rows != rows || window.cols != cols; }
  int32_t valueDtype() const { return flatField ? flatField.dtype : dtype; }
  int32_t binnedDtype() const { return window.bin == 1 ? valueDtype() : isFloat(valueDtype()) ? SK_F64 : SK_I64; }
  int32_t preparedDtype() const { return correction ? correction->kind.dtype : binnedDtype(); }
  bool limitsCounts() const { return !isFloat(dtype) && countLimit < UINT64_MAX >> (64 - 8 * sizeOf(dtype)); }
};

}  // namespace sk
