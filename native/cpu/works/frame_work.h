// The tuned version of an analysis's own work for each frame. A file defines a class like this one, and registers it:
//
//   struct Brightest {
//     using Value = float;                     // the work's dtype: float or double
//     explicit Brightest(WorkSetup &setup);    // once for each thread
//     void operator()(const Value *frame, size_t position, std::vector<Value> &results);  // `results` comes empty
//   };
//   const RegisterWork<Brightest> registered("brightest");
//
// The results may depend on nothing but the frame and its position. docs/extending.md has the rest.
#pragma once

#include <cmath>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "../codecs/bitshuffle.h"
#include "../device/dtype.h"
#include "../kernels/kernels.h"

namespace sk {

using WorkParameters = std::map<std::string, std::vector<double>>;

// A parameter that is missing, has the wrong length or is never read fails the pass before it starts.
class WorkSetup {
 public:
  WorkSetup(size_t rows, size_t cols, size_t positions, const WorkParameters &parameters)
      : rows(rows), cols(cols), positions(positions), parameters(parameters) {}

  // The values last as long as the work, and all threads share them.
  const std::vector<double> &array(const std::string &name);
  const double *array(const std::string &name, size_t length);
  double number(const std::string &name) { return *array(name, 1); }
  void expectAllRead() const;

  // Of the prepared frame, and of the scan.
  const size_t rows, cols, positions;

 private:
  const WorkParameters &parameters;
  std::set<std::string> read;
};

// One thread's instance of some work.
class FrameWorker {
 public:
  virtual ~FrameWorker() = default;
  // The results are valid until the next call.
  virtual ByteRange workOn(int32_t dtype, const void *frame, size_t position) = 0;
};

// A sum that keeps what rounding drops, as `Totals` in src/compute/frame-work.ts does.
struct Total {
  double rounded = 0, dropped = 0;

  void add(double value) {
    const double sum = rounded + value, added = sum - rounded;
    dropped += (rounded - (sum - added)) + (value - added);
    rounded = sum;
  }
  void add(const Total &other) {
    add(other.rounded);
    dropped += other.dropped;
  }
  double value() const { return std::isfinite(rounded) ? rounded + dropped : rounded; }
};

struct WorkKind {
  int32_t dtype;
  std::unique_ptr<FrameWorker> (*make)(WorkSetup &setup, const Kernels &kernels);
};

std::map<std::string, WorkKind> &workKinds();

template <class Work>
class WorkerOf : public FrameWorker {
 public:
  using Value = typename Work::Value;
  static constexpr int32_t kDtype = std::is_same_v<Value, float> ? SK_F32 : SK_F64;
  static_assert(std::is_same_v<Value, float> || std::is_same_v<Value, double>);

  explicit WorkerOf(WorkSetup &setup) : work(setup), converted(setup.rows * setup.cols) {}

  ByteRange workOn(int32_t dtype, const void *frame, size_t position) override {
    if (dtype != kDtype) withType(dtype, [&](auto zero) { convert(static_cast<const decltype(zero) *>(frame)); });
    results.clear();
    work(dtype == kDtype ? static_cast<const Value *>(frame) : converted.data(), position, results);
    const size_t bytes = results.size() * sizeof(Value);
    // Kernels read a little past a corrected frame.
    results.resize(results.size() + kSlack / sizeof(Value));
    return {reinterpret_cast<const uint8_t *>(results.data()), bytes};
  }

 private:
  template <class T>
  void convert(const T *frame) {
    Value *const out = converted.data();
    const size_t pixels = converted.size();
#pragma omp simd
    for (size_t i = 0; i < pixels; i++) out[i] = Value(frame[i]);
  }

  Work work;
  std::vector<Value> converted, results;
};

#if defined(__x86_64__)
// The same source, inlined here and so compiled a second time for AVX2.
template <class Work>
class Avx2WorkerOf : public WorkerOf<Work> {
 public:
  using WorkerOf<Work>::WorkerOf;

  __attribute__((target("avx2,fma"), flatten)) ByteRange workOn(int32_t dtype, const void *frame,
                                                                size_t position) override {
    return WorkerOf<Work>::workOn(dtype, frame, position);
  }
};
#endif

template <class Work>
struct RegisterWork {
  explicit RegisterWork(const char *name) { workKinds()[name] = {WorkerOf<Work>::kDtype, make}; }

  static std::unique_ptr<FrameWorker> make(WorkSetup &setup, [[maybe_unused]] const Kernels &kernels) {
#if defined(__x86_64__)
    if (&kernels != &portableKernels) return std::make_unique<Avx2WorkerOf<Work>>(setup);
#endif
    return std::make_unique<WorkerOf<Work>>(setup);
  }
};

}  // namespace sk

// Work with its parameters, its results for each position, and those that are summed over all.
struct sk_work {
  std::unique_ptr<sk::FrameWorker> makeWorker(size_t rows, size_t cols, size_t positions,
                                              const sk::Kernels &kernels) const;

  sk::WorkKind kind;
  sk::WorkParameters parameters;
  std::vector<std::vector<uint8_t>> results;
  std::vector<sk::Total> totals;
};
