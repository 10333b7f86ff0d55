// From values to a run, as run_code.h describes it.
#pragma once

#include "run_keys.h"

namespace sk {
namespace {

// The widest spread of symbols, as a variance, before another bit counts as noise.
constexpr double kSymbolVariance = 1.9;

SK_INLINE uint8_t *putVarint(uint8_t *out, uint64_t value) {
  for (; value >= 128; value >>= 7) *out++ = uint8_t(value | 128);
  *out++ = uint8_t(value);
  return out;
}

// Each lookup waits for the last, so four quarters are parsed side by side.
inline uint8_t *putPhrases(const Codebook &book, const uint8_t *symbols, size_t count, uint8_t *out) {
  constexpr size_t kWays = 4, kRoom = SK_RUN / kWays;
  const size_t share = count / kWays;
  uint8_t parsed[kWays * kRoom];
  size_t phrase[kWays], end[kWays];
  for (size_t way = 0; way < kWays; way++) phrase[way] = symbols[way * share], end[way] = way * kRoom;
  for (size_t i = 1; i < share; i++) {
#pragma GCC unroll 4
    for (size_t way = 0; way < kWays; way++) {
      parsed[end[way]] = uint8_t(phrase[way]);
      phrase[way] = book.next[phrase[way]][symbols[way * share + i]];
      end[way] += phrase[way] < kSymbols;
    }
  }
  for (size_t way = 0; way < kWays; way++) {
    parsed[end[way]++] = uint8_t(phrase[way]);
    memcpy(out, parsed + way * kRoom, kRoom);
    out += end[way] - way * kRoom;
  }
  return out;
}

template <class Key>
struct Reach {
  Key base;
  unsigned lowBits;
};

template <class Key>
Reach<Key> reachOf(const Key *keys, size_t count) {
  using Real = std::conditional_t<sizeof(Key) <= 2, float, double>;
  Key least = keys[0], greatest = keys[0];
  for (size_t i = 0; i < count; i++)
    least = keys[i] < least ? keys[i] : least, greatest = keys[i] > greatest ? keys[i] : greatest;
  Real sum = 0, squares = 0;
#pragma omp simd reduction(+ : sum, squares)
  for (size_t i = 0; i < count; i++) {
    const Real above = Real(Key(keys[i] - least));
    sum += above;
    squares += above * above;
  }
  const double mean = double(sum) / double(count);
  unsigned lowBits = 0;
  for (double variance = double(squares) / double(count) - mean * mean;
       variance > kSymbolVariance && lowBits + 4 < 8 * sizeof(Key); variance /= 4)
    lowBits++;
  const double start = mean - 7 * double(uint64_t(1) << lowBits);
  return {start > 0 && start < double(Key(greatest - least)) ? Key(least + Key(start)) : least, lowBits};
}

template <class Key>
uint8_t *encodeKeys(const Key *keys, size_t count, unsigned flags, uint8_t *out) {
  const auto [base, lowBits] = reachOf(keys, count);
  const Key widest = Key(Key(~Key(0)) >> (8 * sizeof(Key) - 4 - lowBits)), from = base;
  const unsigned shift = lowBits & ~3u, inTop = lowBits & 3;
  alignas(64) Key offsets[SK_RUN];
  alignas(64) uint8_t top[SK_RUN], nibbles[SK_RUN];
  uint16_t exceptions = 0;
  for (size_t i = 0; i < count; i++) {
    const bool outside = (keys[i] < from) | (Key(keys[i] - from) > widest);
    offsets[i] = outside ? Key(0) : Key(keys[i] - from);
    exceptions += outside;
  }
  uint16_t raised = 0;
  for (size_t i = 0; i < count; i++) raised += offsets[i] != 0;
  const bool listed = raised <= count / 96;
  if (listed) memset(offsets, 0, count * sizeof(Key)), exceptions += raised;

  uint8_t *const header = out;
  header[0] = uint8_t((listed ? 0 : lowBits) | flags);
  header[1] = kAllZero;
  out = putVarint(putVarint(out + 2, base), exceptions);
  if (!listed) {
    for (unsigned bit = 0; bit + 8 <= lowBits; bit += 8, out += count)
      for (size_t i = 0; i < count; i++) out[i] = uint8_t(offsets[i] >> bit);
    if (lowBits & 4) {
      for (size_t i = 0; i < count; i++) nibbles[i] = uint8_t(offsets[i] >> (shift - 4));
      out = Field<4>::pack(nibbles, count, out);
    }
    if (shift)
      for (size_t i = 0; i < count; i++) top[i] = uint8_t(offsets[i] >> shift);
    else
      for (size_t i = 0; i < count; i++) top[i] = uint8_t(offsets[i]);
    if (inTop & 2) out = Field<2>::pack(top, count, out);
    if (inTop & 1) out = Field<1>::pack(top, count, out);
    uint16_t sum = 0;
    int32_t squares = 0;
    for (size_t i = 0; i < count; i++) sum += top[i], squares += int16_t(top[i]) * int16_t(top[i]);
    const float mean = (sum + 0.01f) / float(count);
    header[1] = uint8_t(modelFor(mean, float(squares) / float(count) - mean * mean));
    out = putPhrases(codebookOf(header[1]), top, count, out);
  }
  for (size_t i = 0; exceptions > 0; i++)
    if (offsets[i] == 0 && keys[i] != from) out = putVarint(putVarint(out, i), keys[i]), exceptions--;
  return out;
}

// Changes nothing unless every value is a count.
template <class Key>
bool takeAsCounts(Key *keys, size_t count) {
  using Real = FloatOf<Key>;
  for (size_t i = 0; i < count; i++) {
    const Real value = load<Real>(keys + i);
    if (keys[i] >> (8 * sizeof(Key) - 1) || !(value < Real(1 << 30)) || Real(int32_t(value)) != value) return false;
  }
  for (size_t i = 0; i < count; i++) keys[i] = Key(int32_t(load<Real>(keys + i)));
  return true;
}

uint8_t *encodeRun(int32_t dtype, void *values, size_t count, uint8_t *out) {
  withKey(dtype, [&](auto zero) {
    using Key = decltype(zero);
    Key *const keys = static_cast<Key *>(values);
    const size_t padded = roundUp(count, kRunStep);
    for (size_t i = count; i < padded; i++) keys[i] = keys[i - count];
    if (const Key bias = Key(biasOf(dtype)))
      for (size_t i = 0; i < padded; i++) keys[i] ^= bias;
    bool counts = false;
    if constexpr (sizeof(Key) >= 4) counts = isFloat(dtype) && takeAsCounts(keys, padded);
    out = encodeKeys(keys, padded, counts ? kWholeNumbers : 0, out);
  });
  return out;
}

}  // namespace
}  // namespace sk
