#include "run_code.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <memory>
#include <mutex>

namespace sk {
namespace {

using Chances = std::array<double, kSymbols>;

// Variance over mean: a bell far from 0, then on through Poisson to a long tail.
constexpr float kSpreads[kSpreadClasses] = {0.16f, 0.33f, 0.6f, 1, 2};
constexpr float kClassesPerRoot = 16;

// Katz's family holds the binomial, Poisson and negative binomial laws in one recurrence.
Chances chancesOf(unsigned model) {
  const double mean = std::pow((model / kSpreadClasses + 0.5) / kClassesPerRoot, 2),
               spread = kSpreads[model % kSpreadClasses];
  Chances chances{1};
  double total = 1;
  for (unsigned symbol = 1; symbol < kSymbols; symbol++) {
    const double ratio = (mean / spread + (1 - 1 / spread) * (symbol - 1)) / symbol;
    total += chances[symbol] = chances[symbol - 1] * std::max(ratio, std::min(mean, 0.2) / 4);
  }
  for (double &chance : chances) chance /= total;
  return chances;
}

// Grows the likeliest phrases, given how likely each symbol is to start one, and returns the same for the next:
// a phrase ends where no longer one fits, so phrases start with rare symbols more often than runs do.
Chances grow(Codebook &book, const Chances &chances, const Chances &starts) {
  double reach[256];
  memset(book.symbols, 0, sizeof book.symbols);
  for (auto &row : book.next)
    for (unsigned symbol = 0; symbol < kSymbols; symbol++) row[symbol] = uint8_t(symbol);
  for (unsigned symbol = 0; symbol < kSymbols; symbol++) {
    book.symbols[symbol][0] = uint8_t(symbol);
    book.length[symbol] = 1;
    reach[symbol] = starts[symbol];
  }
  std::array<uint8_t, kSymbols> byChance;
  for (unsigned symbol = 0; symbol < kSymbols; symbol++) byChance[symbol] = uint8_t(symbol);
  std::sort(byChance.begin(), byChance.end(), [&](unsigned a, unsigned b) { return chances[a] > chances[b]; });

  uint8_t children[256] = {};
  for (unsigned phrase = kSymbols; phrase < 256; phrase++) {
    unsigned parent = 0;
    reach[phrase] = -1;
    for (unsigned each = 0; each < phrase; each++) {
      if (children[each] == kSymbols || book.length[each] == kLongestPhrase) continue;
      const double chance = reach[each] * chances[byChance[children[each]]];
      if (chance > reach[phrase]) parent = each, reach[phrase] = chance;
    }
    const uint8_t symbol = byChance[children[parent]++];
    memcpy(book.symbols[phrase], book.symbols[parent], kLongestPhrase);
    book.symbols[phrase][book.length[parent]] = symbol;
    book.length[phrase] = uint8_t(book.length[parent] + 1);
    book.next[parent][symbol] = uint8_t(phrase);
  }
  Chances following{};
  for (unsigned phrase = 0; phrase < 256; phrase++)
    for (unsigned symbol = 0; symbol < kSymbols; symbol++)
      if (book.next[phrase][symbol] < kSymbols) following[symbol] += reach[phrase] * chances[symbol];
  return following;
}

}  // namespace

unsigned modelFor(float mean, float variance) {
  unsigned spread = 0;
  // Among rare counts the variance says little, and they are Poisson's.
  const float ratio = mean < 0.3f ? std::max(variance / mean, 1.f) : variance / mean;
  while (spread + 1 < kSpreadClasses && ratio * ratio > kSpreads[spread] * kSpreads[spread + 1]) spread++;
  return std::min(unsigned(kClassesPerRoot * std::sqrt(mean)), kMeanClasses - 1) * kSpreadClasses + spread;
}

const Codebook &codebookOf(unsigned model) {
  static struct {
    std::once_flag made;
    const Codebook *book;
  } models[kMeanClasses * kSpreadClasses];
  auto &entry = models[model];
  if (const Codebook *book = __atomic_load_n(&entry.book, __ATOMIC_ACQUIRE)) return *book;
  std::call_once(entry.made, [&] {
    Codebook *book = new Codebook;
    const Chances chances = chancesOf(model);
    Chances starts = chances;
    for (int round = 0; round < 5; round++) {
      const Chances following = grow(*book, chances, starts);
      for (unsigned symbol = 0; symbol < kSymbols; symbol++) starts[symbol] = (starts[symbol] + following[symbol]) / 2;
    }
    __atomic_store_n(&entry.book, book, __ATOMIC_RELEASE);
  });
  return *entry.book;
}

}  // namespace sk
