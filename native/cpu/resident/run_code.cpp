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
Chances grow(Parser &parser, const Chances &chances, const Chances &starts) {
  double reach[kPhrases];
  uint8_t length[kPhrases];
  for (unsigned symbol = 0; symbol < kSymbols; symbol++) {
    memset(parser.next[symbol], int(symbol), kPhrases);
    length[symbol] = 1;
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
      if (children[each] == kSymbols || length[each] == kLongestPhrase) continue;
      const double chance = reach[each] * chances[byChance[children[each]]];
      if (chance > reach[phrase]) parent = each, reach[phrase] = chance;
    }
    const uint8_t symbol = byChance[children[parent]++];
    parser.book.growth[phrase - kSymbols] = {uint8_t(parent), symbol};
    length[phrase] = uint8_t(length[parent] + 1);
    parser.next[symbol][parent] = uint8_t(phrase);
  }
  Chances following{};
  for (unsigned phrase = 0; phrase < 256; phrase++)
    for (unsigned symbol = 0; symbol < kSymbols; symbol++)
      if (parser.next[symbol][phrase] < kSymbols) following[symbol] += reach[phrase] * chances[symbol];
  return following;
}

const Parser *makeParser(unsigned model) {
  Parser *const parser = new Parser;
  const Chances chances = chancesOf(model);
  Chances starts = chances;
  for (int round = 0; round < 5; round++) {
    const Chances following = grow(*parser, chances, starts);
    for (unsigned symbol = 0; symbol < kSymbols; symbol++) starts[symbol] = (starts[symbol] + following[symbol]) / 2;
  }
  spell(parser->book);
  for (unsigned pair = 0; pair < kPairSymbols * kPairSymbols; pair++) {
    for (unsigned phrase = 0; phrase < kPhrases; phrase++) {
      const uint8_t between = parser->next[pair % kPairSymbols][phrase];
      parser->nextTwo[pair][phrase] = uint16_t(between | parser->next[pair / kPairSymbols][between] << 8);
    }
  }
  return parser;
}

}  // namespace

bool spell(Codebook &book) {
  memset(book.symbols, 0, sizeof book.symbols);
  for (unsigned symbol = 0; symbol < kSymbols; symbol++) {
    book.symbols[symbol][0] = uint8_t(symbol);
    book.length[symbol] = 1;
  }
  for (unsigned phrase = kSymbols; phrase < kPhrases; phrase++) {
    const auto [parent, symbol] = book.growth[phrase - kSymbols];
    if (parent >= phrase || symbol >= kSymbols || book.length[parent] == kLongestPhrase) return false;
    memcpy(book.symbols[phrase], book.symbols[parent], kLongestPhrase);
    book.symbols[phrase][book.length[parent]] = symbol;
    book.length[phrase] = uint8_t(book.length[parent] + 1);
  }
  return true;
}

unsigned modelFor(float mean, float variance) {
  unsigned spread = 0;
  // Among rare counts the variance says little, and they are Poisson's.
  const float ratio = mean < 0.3f ? std::max(variance / mean, 1.f) : variance / mean;
  while (spread + 1 < kSpreadClasses && ratio * ratio > kSpreads[spread] * kSpreads[spread + 1]) spread++;
  return std::min(unsigned(kClassesPerRoot * std::sqrt(mean)), kMeanClasses - 1) * kSpreadClasses + spread;
}

const Parser &parserOf(unsigned model) {
  static struct {
    std::once_flag made;
    const Parser *parser;
  } models[kMeanClasses * kSpreadClasses];
  auto &entry = models[model];
  if (const Parser *parser = __atomic_load_n(&entry.parser, __ATOMIC_ACQUIRE)) return *parser;
  std::call_once(entry.made, [&] { __atomic_store_n(&entry.parser, makeParser(model), __ATOMIC_RELEASE); });
  return *entry.parser;
}

}  // namespace sk
