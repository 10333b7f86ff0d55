// The general path: prepares one decoded frame and takes every wanted output from it.
#pragma once

#include <array>
#include <mutex>
#include <new>

#include "../device/device.h"
#include "plan.h"

namespace sk {

using PositionLocks = std::array<std::mutex, 64>;

// Sums that straddle lines of the cache take a third longer.
template <class T>
struct LineAllocator {
  using value_type = T;
  static constexpr std::align_val_t kLine{64};

  LineAllocator() = default;
  template <class Other>
  LineAllocator(const LineAllocator<Other> &) {}
  T *allocate(size_t count) { return static_cast<T *>(operator new(count * sizeof(T), kLine)); }
  void deallocate(T *values, size_t) { operator delete(values, kLine); }
  bool operator==(const LineAllocator &) const { return true; }
  bool operator!=(const LineAllocator &) const { return false; }
};

template <class T>
using PatternShare = std::vector<T, LineAllocator<T>>;

// Float sums over the frames of one piece of work. `totals` has a list for each of the plan's work.
struct FloatShare {
  PatternShare<double> pattern;
  std::vector<std::vector<Total>> totals;
};

// One for each thread.
class FrameReducer {
 public:
  FrameReducer(const Plan &plan, const Kernels &kernels, PositionLocks &locks);

  // Changes `frame`.
  void reduce(uint8_t *frame, size_t position);
  // The analyses' own work alone, on a prepared frame. Its dtype may be narrower than the plan's.
  void doWork(int32_t dtype, const void *frame, size_t position);

  // This thread's share of the outputs that span frames. A pattern is in either its counts or `floats`.
  void addCountsTo(uint64_t *sums) const;
  FloatShare floats;
  std::vector<double> extremes;
  uint64_t nonFinite = 0;
  bool overflowed = false;

 private:
  uint8_t *clean(uint8_t *stored);
  template <class T>
  void replaceBadPixels(T *frame, bool allFinite);
  template <class T>
  void checkCounts(const T *frame) const;
  const void *cropAndBin(uint8_t *frame);
  const void *correct(const void *frame, size_t position);
  void *patternForNextFrame();
  void keepResults(size_t which, ByteRange results, size_t position);
  void storeFrame(const void *frame, size_t position);

  const Plan &plan;
  const Kernels &kernels;
  PositionLocks &locks;
  Scratch flattened, binned, rowSums, medians;
  std::vector<uint32_t> badInFrame;
  // Small counts are first summed in 32 bits, which halves the traffic to the cache.
  PatternShare<int64_t> pattern;
  PatternShare<int32_t> narrowPattern;
  size_t narrowFrames = 0;
  std::unique_ptr<FrameWorker> corrector;
  std::vector<std::unique_ptr<FrameWorker>> workers;
};

}  // namespace sk
