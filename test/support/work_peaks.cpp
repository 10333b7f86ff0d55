// The tuned version of the search for spots in test/compute/frame-work.test.ts, added as an analysis would add it.
#include "../../native/cpu/works/frame_work.h"

namespace {

struct Peaks {
  using Value = double;

  explicit Peaks(sk::WorkSetup &setup)
      : rows(setup.rows), cols(setup.cols), threshold(setup.number("threshold")), kernel(setup.array("kernel", 9)) {}

  void operator()(const double *frame, size_t, std::vector<double> &results) {
    scores.assign(rows * cols, 0);
    for (size_t row = 1; row + 1 < rows; row++)
      for (size_t col = 1; col + 1 < cols; col++)
        for (size_t i = 0; i < 9; i++)
          scores[row * cols + col] += kernel[i] * frame[(row + i / 3 - 1) * cols + col + i % 3 - 1];
    for (size_t at = cols; at + cols < rows * cols; at++) {
      const double score = scores[at];
      if (score > threshold && score > std::max({scores[at - 1], scores[at + 1], scores[at - cols], scores[at + cols]}))
        results.insert(results.end(), {double(at / cols), double(at % cols), score});
    }
  }

  const size_t rows, cols;
  const double threshold, *const kernel;
  std::vector<double> scores;
};

const sk::RegisterWork<Peaks> registered("peaks");

}  // namespace
