// The tables behind an FFT's plan, computed in double precision.
#pragma once

#include <vector>

#include "fft_work.h"

namespace sk {

template <class Real>
class StageTables {
 public:
  StageTables() = default;
  StageTables(const StageTables &) = delete;

  FftStages<Real> make(size_t length, const std::vector<size_t> &radices);

 private:
  std::vector<FftStage<Real>> stages;
  std::vector<std::vector<Real>> tables;
};

template <class Real>
class FftTablesOf {
 public:
  explicit FftTablesOf(size_t length);

  FftPlanOf<Real> plan{};

 private:
  // Each returns the order in which its method leaves the frequencies.
  std::vector<uint32_t> planRader();
  std::vector<uint32_t> planBluestein(size_t padded);

  StageTables<Real> stages, inner;
  std::vector<uint32_t> order, cycles;
  std::vector<Real> kernel, chirps;
};

using FftTables = FftTablesOf<float>;

}  // namespace sk
