#include "fft_plan.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "../kernels/fft.h"

namespace sk {
namespace {

using Number = ComplexOf<double>;

Number root(size_t step, size_t length) {
  const double angle = -2 * M_PI * double(step % length) / double(length);
  return {std::cos(angle), std::sin(angle)};
}

Number conjugate(Number value) { return {value.re, -value.im}; }

template <class Real>
void append(std::vector<Real> &pairs, Number value) {
  pairs.push_back(Real(value.re));
  pairs.push_back(Real(value.im));
}

// The prime factors from the largest down, with pairs of twos as fours at the end.
std::vector<size_t> radicesOf(size_t length) {
  std::vector<size_t> radices;
  for (; length % 4 == 0; length /= 4) radices.push_back(4);
  for (size_t factor = 2; factor * factor <= length; factor++)
    for (; length % factor == 0; length /= factor) radices.push_back(factor);
  if (length > 1) radices.push_back(length);
  std::reverse(radices.begin(), radices.end());
  return radices;
}

// Roughly, nanoseconds for each value with AVX2. Infinite if a radix is too large for a stage.
double costOfStages(size_t length) {
  constexpr double kSmallCosts[] = {0, 0, .9, 1, .85, 1.3, 0, 1.8};
  double cost = 0;
  for (size_t radix : radicesOf(length))
    cost += radix > kLargestRadix ? INFINITY : radix > 7 ? 2 + .23 * double(radix) : kSmallCosts[radix];
  return cost;
}

struct Method {
  Convolution convolution;
  size_t factor, innerLength;
};

// The largest prime factor goes whichever way is cheapest. Several that no stage can take are convolved together.
Method cheapestMethod(size_t length) {
  const std::vector<size_t> radices = radicesOf(length);
  Method best{Convolution::kNone, 1, 0};
  if (radices.empty() || radices[0] <= 7) return best;
  size_t factor = radices[0];
  for (size_t i = 1; i < radices.size() && radices[i] > kLargestRadix; i++) factor *= radices[i];
  double least = costOfStages(factor);
  const auto consider = [&](Convolution convolution, size_t innerLength, double cost) {
    if (cost >= least) return;
    least = cost;
    best = {convolution, factor, innerLength};
  };
  if (factor == radices[0]) consider(Convolution::kRader, factor - 1, 2 + 2 * costOfStages(factor - 1));
  for (size_t sevens = 1; sevens < 2 * factor; sevens *= 7)
    for (size_t fives = sevens; fives < 2 * factor; fives *= 5)
      for (size_t odd = fives; odd < 2 * factor; odd *= 3) {
        size_t padded = odd;
        while (padded < factor) padded *= 2;
        consider(Convolution::kBluestein, padded, (5 + 4 * costOfStages(padded)) * double(padded) / double(factor));
      }
  return best;
}

// The powers of the least generator of the numbers modulo a prime.
std::vector<uint32_t> generatorPowers(size_t prime) {
  for (size_t generator = 2;; generator++) {
    std::vector<uint32_t> powers{1};
    for (size_t power = generator; power != 1; power = power * generator % prime) powers.push_back(uint32_t(power));
    if (powers.size() == prime - 1) return powers;
  }
}

// Appends the scaled spectrum of `values`, in the order that the stages of that length leave.
template <class Real>
void appendSpectrum(std::vector<Real> &pairs, std::vector<Number> values, double scale) {
  StageTables<double> tables;
  const FftStages<double> stages = tables.make(values.size(), radicesOf(values.size()));
  applyStages(values.data(), values.size(), stages.first, stages.end);
  for (Number value : values) append(pairs, value * scale);
}

}  // namespace

template <class Real>
FftStages<Real> StageTables<Real>::make(size_t length, const std::vector<size_t> &radices) {
  size_t gap = length;
  for (size_t radix : radices) {
    gap /= radix;
    std::vector<Real> &table = tables.emplace_back();
    for (size_t k = 1; k < gap; k++)
      for (size_t j = 1; j < radix; j++) append(table, root(j * k, radix * gap));
    const size_t twiddles = table.size();
    for (size_t k = 1; 2 * k < radix; k++)
      for (size_t j = 1; 2 * j < radix; j++) append(table, root(j * k, radix));
    stages.push_back({radix, gap, table.data(), table.data() + twiddles});
  }
  return {stages.data(), stages.data() + stages.size(), length};
}

template <class Real>
FftTablesOf<Real>::FftTablesOf(size_t length) : order(length) {
  const Method method = cheapestMethod(length);
  const std::vector<size_t> radices = radicesOf(length / method.factor);
  plan.length = length;
  plan.order = order.data();
  plan.stages = stages.make(length, radices);
  plan.convolution = method.convolution;
  plan.factor = method.factor;
  std::vector<uint32_t> factorOrder{0};
  if (method.convolution != Convolution::kNone) {
    plan.inner = inner.make(method.innerLength, radicesOf(method.innerLength));
    factorOrder = method.convolution == Convolution::kRader ? planRader() : planBluestein(method.innerLength);
    plan.kernel = kernel.data();
  }
  for (size_t frequency = 0; frequency < length; frequency++) {
    size_t digits = frequency, gap = length;
    for (size_t radix : radices) {
      order[frequency] += uint32_t(digits % radix * (gap /= radix));
      digits /= radix;
    }
    order[frequency] += factorOrder[digits];
  }
}

template <class Real>
std::vector<uint32_t> FftTablesOf<Real>::planRader() {
  const size_t prime = plan.factor, count = prime - 1;
  const std::vector<uint32_t> powers = generatorPowers(prime);
  std::vector<uint32_t> frequencyOrder(prime);
  std::vector<Number> roots(count);
  for (size_t i = 0; i < count; i++) {
    const size_t inverse = powers[(count - i) % count];
    frequencyOrder[inverse] = uint32_t(1 + i);
    roots[i] = root(inverse, prime);
  }
  appendSpectrum(kernel, roots, 1 / double(count));

  std::vector<bool> listed(prime);
  for (uint32_t start = 1; start < prime; start++) {
    if (listed[start]) continue;
    const size_t header = cycles.size();
    cycles.push_back(0);
    for (uint32_t index = start; !listed[index]; index = powers[index - 1]) {
      listed[index] = true;
      cycles.push_back(index);
      cycles[header]++;
    }
  }
  cycles.push_back(0);
  plan.cycles = cycles.data();
  return frequencyOrder;
}

template <class Real>
std::vector<uint32_t> FftTablesOf<Real>::planBluestein(size_t padded) {
  const size_t count = plan.factor, whole = 2 * padded;
  std::vector<Number> sweep(whole), even(padded), odd(padded);
  for (size_t i = 0; i < count; i++) {
    const Number chirp = root(i * i, 2 * count), halfStep = root(i, whole);
    for (Number value : {chirp, chirp * halfStep, chirp * conjugate(halfStep)}) append(chirps, value);
    sweep[i] = sweep[(whole - i) % whole] = conjugate(chirp);
  }
  for (size_t i = 0; i < padded; i++) {
    even[i] = sweep[i] + sweep[padded + i];
    odd[i] = (sweep[i] - sweep[padded + i]) * root(i, whole);
  }
  appendSpectrum(kernel, even, 1 / double(whole));
  appendSpectrum(kernel, odd, 1 / double(whole));
  plan.chirps = chirps.data();
  std::vector<uint32_t> frequencyOrder(count);
  std::iota(frequencyOrder.begin(), frequencyOrder.end(), 0);
  return frequencyOrder;
}

template class FftTablesOf<float>;
template class FftTablesOf<double>;

}  // namespace sk
