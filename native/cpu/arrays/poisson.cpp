// Shot noise for simulated acquisitions.
#include <cmath>
#include <limits>

#include "../device/device.h"
#include "../device/dtype.h"

using namespace sk;

namespace {

// SplitMix64. Its state is a counter, so each frame can have a stream of its own.
class Random {
 public:
  Random(uint64_t seed, uint64_t stream) : state(mix(mix(seed) + stream)) {}
  double uniform() { return double(mix(state += 0x9e3779b97f4a7c15) >> 11) * 0x1p-53; }

 private:
  static uint64_t mix(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  }
  uint64_t state;
};

// Walks up the cumulative distribution, scaled by exp(mean) so that no step needs it.
double smallCount(float mean, Random &random) {
  const double wanted = random.uniform();
  if (wanted < 1 - mean) return 0;
  double rest = wanted * std::exp(mean) - 1, term = 1, count = 0;
  while (rest > 0 && term > 1e-7) rest -= term *= mean / ++count;
  return count;
}

double logFactorial(double k) {
  if (k < 10) return std::log(std::tgamma(k + 1));
  return (k + .5) * std::log(k) - k + .5 * std::log(2 * M_PI) + (1. / 12 - 1 / (360 * k * k)) / k;
}

// Hoermann's transformed rejection (Insurance: Mathematics and Economics 12, 1993), for means from 10.
double largeCount(double mean, Random &random) {
  const double b = .931 + 2.53 * std::sqrt(mean), a = -.059 + .02483 * b;
  for (;;) {
    const double u = random.uniform() - .5, v = random.uniform(), margin = .5 - std::abs(u);
    const double count = std::floor((2 * a / margin + b) * u + mean + .43);
    if (margin >= .07 && v <= .9277 - 3.6224 / (b - 2)) return count;
    if (!(count >= 0) || (margin < .013 && v > margin)) continue;
    const double hat = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b);
    if (std::log(hat) <= count * std::log(mean) - mean - logFactorial(count)) return count;
  }
}

template <class T>
void drawFrame(const float *means, size_t pixels, Random random, T *counts) {
  constexpr double ceiling = std::numeric_limits<T>::max() - 1;
  for (size_t i = 0; i < pixels; i++) {
    const float mean = means[i];
    counts[i] = T(std::min(ceiling, !(mean > 0)   ? 0
                                    : mean < 12   ? smallCount(mean, random)
                                    : mean < 1e10 ? largeCount(mean, random)
                                                  : ceiling));
  }
}

}  // namespace

sk_job *sk_poisson(sk_device *device, sk_buffer *means, uint32_t pixels, const uint32_t *which, uint32_t count,
                   uint64_t seed, uint64_t first, int32_t dtype, sk_buffer *out) {
  return handleOf([&] {
    require(dtype >= SK_U8 && dtype <= SK_U32, "counts are unsigned, of up to 32 bits");
    std::vector<const float *> patterns;
    for (size_t i = 0; i < count; i++)
      patterns.push_back(means->as<float>((which[i] + size_t(1)) * pixels) + size_t(which[i]) * pixels);
    uint8_t *const frames = out->as<uint8_t>(size_t(count) * pixels * sizeOf(dtype));
    return device->start(count, [=](size_t i, unsigned) {
      const Random random(seed, first + i);
      if (dtype == SK_U8) drawFrame(patterns[i], pixels, random, frames + i * pixels);
      if (dtype == SK_U16) drawFrame(patterns[i], pixels, random, reinterpret_cast<uint16_t *>(frames) + i * pixels);
      if (dtype == SK_U32) drawFrame(patterns[i], pixels, random, reinterpret_cast<uint32_t *>(frames) + i * pixels);
    });
  });
}
