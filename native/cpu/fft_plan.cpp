#include "fft_plan.h"

#include <algorithm>
#include <complex>
#include <numeric>

namespace sk {
namespace {

using Values = std::vector<std::complex<double>>;

std::complex<double> root(size_t step, size_t length) {
  return std::polar(1.0, -2 * M_PI * double(step % length) / double(length));
}

std::vector<float> toFloats(const Values &values) {
  std::vector<float> pairs;
  for (const auto &value : values) pairs.insert(pairs.end(), {float(value.real()), float(value.imag())});
  return pairs;
}

// Empty if a factor is too large.
std::vector<uint32_t> factorise(size_t length) {
  std::vector<uint32_t> radices;
  for (; length % 4 == 0; length /= 4) radices.push_back(4);
  for (uint32_t radix = 2; radix <= kLargestRadix; radix++)
    for (; length % radix == 0; length /= radix) radices.push_back(radix);
  std::reverse(radices.begin(), radices.end());
  return length == 1 ? radices : std::vector<uint32_t>();
}

// For lengths whose only factors are 2 and 3.
Values transform(const Values &values) {
  const size_t length = values.size(), radix = length % 2 ? 3 : 2, rest = length / radix;
  if (length == 1) return values;
  Values result(length);
  for (size_t first = 0; first < radix; first++) {
    Values part(rest);
    for (size_t i = 0; i < rest; i++) part[i] = values[first + i * radix];
    part = transform(part);
    for (size_t k = 0; k < length; k++) result[k] += part[k % rest] * root(first * k, length);
  }
  return result;
}

}  // namespace

FftTables::FftTables(size_t length) : radices(factorise(length)), order(length) {
  plan.length = length;
  plan.order = order.data();
  if (radices.empty() && length > 1) {
    planConvolution();
    return;
  }
  Values circle(length);
  for (size_t frequency = 0; frequency < length; frequency++) {
    circle[frequency] = root(frequency, length);
    size_t rest = frequency, gap = length;
    for (uint32_t radix : radices) {
      order[frequency] += uint32_t(rest % radix * (gap /= radix));
      rest /= radix;
    }
  }
  roots = toFloats(circle);
  plan.radices = radices.data();
  plan.roots = roots.data();
}

void FftTables::planConvolution() {
  const size_t length = plan.length;
  size_t padded = 4;
  while (padded < 2 * length - 1) padded *= 2;
  if (padded / 4 * 3 >= 2 * length - 1) padded = padded / 4 * 3;
  Values sweep(length), kernel(padded);
  for (size_t i = 0; i < length; i++) {
    sweep[i] = root(i * i, 2 * length);
    kernel[i] = kernel[(padded - i) % padded] = std::conj(sweep[i]) / double(padded);
  }
  std::iota(order.begin(), order.end(), 0);
  chirp = toFloats(sweep);
  chirpSpectrum = toFloats(transform(kernel));
  inner = std::make_unique<FftTables>(padded);
  plan.inner = &inner->plan;
  plan.chirp = chirp.data();
  plan.chirpSpectrum = chirpSpectrum.data();
}

}  // namespace sk
