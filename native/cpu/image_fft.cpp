// The float64 transform of one image. TypeScript has the same, but a new process spends longer compiling it than this
// takes.
#include <algorithm>
#include <cmath>
#include <vector>

#include "failure.h"

namespace {

constexpr size_t kLargestFactor = 31, kLines = 16;

// The same place in kLines lines, so that every step is a vector's.
struct Bundle {
  double re[kLines], im[kLines];
};

struct Root {
  double re, im;
};

size_t leastFactor(size_t length) {
  size_t factor = 2;
  while (length % factor) factor++;
  return factor;
}

bool isSmooth(size_t length) {
  return length == 1 || (leastFactor(length) <= kLargestFactor && isSmooth(length / leastFactor(length)));
}

void transform(const Bundle *in, size_t stride, Bundle *out, size_t length, const Root *roots) {
  if (length == 1) return void(*out = *in);
  const size_t radix = leastFactor(length), rest = length / radix;
  for (size_t part = 0; part < radix; part++)
    transform(in + part * stride, stride * radix, out + part * rest, rest, roots);
  for (size_t k = 0; k < rest && radix == 2; k++) {
    const Root w = roots[k * stride];
    Bundle &__restrict a = out[k], &__restrict b = out[rest + k];
    for (size_t i = 0; i < kLines; i++) {
      const double re = b.re[i] * w.re - b.im[i] * w.im, im = b.re[i] * w.im + b.im[i] * w.re;
      b.re[i] = a.re[i] - re, b.im[i] = a.im[i] - im;
      a.re[i] += re, a.im[i] += im;
    }
  }
  for (size_t k = 0; k < rest && radix > 2; k++) {
    Bundle parts[kLargestFactor];
    for (size_t part = 0; part < radix; part++) parts[part] = out[part * rest + k];
    for (size_t place = k; place < length; place += rest) {
      Bundle sum = parts[0];
      for (size_t part = 1; part < radix; part++) {
        const Root w = roots[part * place % length * stride];
        const Bundle &b = parts[part];
        for (size_t i = 0; i < kLines; i++)
          sum.re[i] += b.re[i] * w.re - b.im[i] * w.im, sum.im[i] += b.re[i] * w.im + b.im[i] * w.re;
      }
      out[place] = sum;
    }
  }
}

// Steps count complex values: along a line, and from one line to the next.
void transformLines(double *values, size_t length, size_t along, size_t lines, size_t between, bool inverse) {
  std::vector<Root> roots;
  for (size_t i = 0; i < length; i++) {
    const double angle = (inverse ? 2 : -2) * M_PI * double(i) / double(length);
    roots.push_back({cos(angle), sin(angle)});
  }
  const double scale = inverse ? 1 / double(length) : 1;
  std::vector<Bundle> in(length), out(length);
  for (size_t first = 0; first < lines; first += kLines) {
    const size_t count = std::min(kLines, lines - first);
    const auto at = [&](size_t place, size_t line) { return values + 2 * (place * along + (first + line) * between); };
    for (size_t place = 0; place < length; place++)
      for (size_t i = 0; i < count; i++) in[place].re[i] = at(place, i)[0], in[place].im[i] = at(place, i)[1];
    transform(in.data(), 1, out.data(), length, roots.data());
    for (size_t place = 0; place < length; place++)
      for (size_t i = 0; i < count; i++)
        at(place, i)[0] = scale * out[place].re[i], at(place, i)[1] = scale * out[place].im[i];
  }
}

}  // namespace

int32_t sk_image_fft(double *values, uint32_t rows, uint32_t cols, int32_t inverse) {
  return sk::statusOf([&] {
    if (!rows || !cols || !isSmooth(rows) || !isSmooth(cols))
      sk::fail(SK_UNSUPPORTED, "a side has a large prime factor");
    transformLines(values, cols, 1, rows, cols, inverse);
    transformLines(values, rows, cols, cols, 1, inverse);
  });
}
