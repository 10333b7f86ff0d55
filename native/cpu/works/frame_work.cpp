#include "frame_work.h"

#include <algorithm>

using namespace sk;

// Files register themselves as the library loads, in no fixed order, so the table is made on first use.
std::map<std::string, WorkKind> &sk::workKinds() {
  static std::map<std::string, WorkKind> kinds;
  return kinds;
}

const std::vector<double> &WorkSetup::array(const std::string &name) {
  const auto found = parameters.find(name);
  if (found == parameters.end()) fail(SK_BAD_ARGUMENT, "the work was not given its parameter " + name);
  read.insert(name);
  return found->second;
}

const double *WorkSetup::array(const std::string &name, size_t length) {
  const std::vector<double> &values = array(name);
  if (values.size() != length)
    fail(SK_BAD_ARGUMENT, "the work's parameter " + name + " must have a length of " + std::to_string(length));
  return values.data();
}

void WorkSetup::expectAllRead() const {
  for (const auto &[name, values] : parameters)
    if (!read.count(name)) fail(SK_BAD_ARGUMENT, "the tuned work does not read its parameter " + name);
}

std::unique_ptr<FrameWorker> sk_work::makeWorker(size_t rows, size_t cols, size_t positions,
                                                 const Kernels &kernels) const {
  WorkSetup setup(rows, cols, positions, parameters);
  std::unique_ptr<FrameWorker> worker = kind.make(setup, kernels);
  setup.expectAllRead();
  return worker;
}

int32_t sk_work_exists(const char *name) { return int32_t(workKinds().count(name)); }

sk_work *sk_work_create(const char *name, int32_t dtype) {
  return handleOf([&] {
    require(sk_work_exists(name), "no work of that name is registered");
    require(workKinds().at(name).dtype == dtype, "the plain and the tuned work differ in their dtype");
    return new sk_work{workKinds().at(name), {}, {}, {}};
  });
}

int32_t sk_work_set(sk_work *work, const char *parameter, const double *values, uint64_t count) {
  return statusOf([&] { work->parameters[parameter].assign(values, values + count); });
}

int32_t sk_work_totals(sk_work *work, double *totals, uint32_t summed) {
  return statusOf([&] {
    require(summed == work->totals.size(), "the work has another number of totals");
    for (const Total &total : work->totals) *totals++ = total.value();
  });
}

int32_t sk_work_lengths(sk_work *work, double *lengths, uint32_t positions) {
  return statusOf([&] {
    require(positions == work->results.size(), "the work has another number of positions");
    for (const std::vector<uint8_t> &list : work->results) *lengths++ = double(list.size() / sizeOf(work->kind.dtype));
  });
}

int32_t sk_work_take_results(sk_work *work, uint8_t *destination, uint64_t bytes) {
  return statusOf([&] {
    for (const std::vector<uint8_t> &list : work->results) {
      require(list.size() <= bytes, "the work's results do not fit");
      destination = std::copy(list.begin(), list.end(), destination);
      bytes -= list.size();
    }
    work->results = {};
  });
}

void sk_work_free(sk_work *work) { delete work; }
