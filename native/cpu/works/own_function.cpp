// Calls a function of a user's own library, for src/analyses/reductions/map/compiled.ts.
#include <algorithm>

#include "../../stemkit_map.h"
#include "frame_work.h"

namespace sk {
namespace {

class OwnFunction {
 public:
  using Value = double;

  explicit OwnFunction(WorkSetup &setup)
      : function(functionAt(setup.array("address", 2))),
        parameters(setup.array("values")),
        order(setup.array("order")),
        first(size_t(setup.number("first"))),
        scanCols(size_t(setup.number("scanCols"))),
        frame{uint32_t(setup.rows), uint32_t(setup.cols), 0, 0, uint32_t(parameters.size()), uint32_t(order.size())},
        given(order.size()) {}

  void operator()(const double *pixels, size_t index, std::vector<double> &results) {
    frame.scan_row = uint32_t((first + index) / scanCols);
    frame.scan_col = uint32_t((first + index) % scanCols);
    std::fill(given.begin(), given.end(), 0);
    // Only the earliest failure is reported, so the frames after one need no call.
    const int32_t status = index < failedAt ? function(pixels, &frame, parameters.data(), given.data()) : 0;
    if (status != 0) failedAt = index;
    results.resize(order.size() + 1);
    for (size_t i = 0; i < order.size(); i++) results[i] = given[size_t(order[i])];
    results.back() = status;
  }

 private:
  static stemkit_function *functionAt(const double *halves) {
    return reinterpret_cast<stemkit_function *>(uintptr_t(uint64_t(halves[0]) << 32 | uint64_t(halves[1])));
  }

  stemkit_function *const function;
  const std::vector<double> &parameters, &order;
  const size_t first, scanCols;
  stemkit_frame frame;
  std::vector<double> given;
  size_t failedAt = SIZE_MAX;
};

const RegisterWork<OwnFunction> registered("own-function");

}  // namespace
}  // namespace sk
