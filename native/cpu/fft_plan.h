// The tables behind an FftPlan, computed in double precision.
#pragma once

#include <memory>
#include <vector>

#include "spectral_work.h"

namespace sk {

class FftTables {
 public:
  explicit FftTables(size_t length);
  FftTables(const FftTables &) = delete;

  FftPlan plan{};

 private:
  void planConvolution();

  std::vector<uint32_t> radices, order;
  std::vector<float> roots, chirp, chirpSpectrum;
  std::unique_ptr<FftTables> inner;
};

}  // namespace sk
