// rANS on the resident form's task, at its best: a table for each pixel, one run over the whole scan, 32 lanes in AVX2.
// rans PLANES POSITIONS PIXELS_A_MASK THREADS: each line on stdin sums the next mask's pixels and prints a checksum.
#include <immintrin.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <iostream>
#include <thread>
#include <vector>

constexpr uint32_t kBits = 10, kSlots = 1 << kBits, kLanes = 32, kLow = 1 << 16;

struct Run {
  // Each slot: its frequency, its offset within that, and the value, in 12, 12 and 8 bits.
  std::vector<uint32_t> slots, states = std::vector<uint32_t>(kLanes, kLow);
  std::vector<uint16_t> words;
};

Run encode(const std::vector<uint8_t> &values) {
  uint32_t frequency[256] = {}, start[256], total = 0;
  for (uint8_t value : values) frequency[value]++;
  for (uint32_t &each : frequency)
    total += each = each ? std::max<uint32_t>(1, uint64_t(each) * kSlots / values.size()) : 0;
  *std::max_element(frequency, frequency + 256) += kSlots - total;
  Run run;
  for (uint32_t value = 0; value < 256; value++) {
    start[value] = run.slots.size();
    for (uint32_t i = 0; i < frequency[value]; i++) run.slots.push_back(frequency[value] << 20 | i << 8 | value);
  }
  run.words.resize(8);
  for (size_t i = values.size(); i-- > 0;) {
    uint32_t &state = run.states[i % kLanes], often = frequency[values[i]];
    if (state >> (32 - kBits) >= often) run.words.push_back(uint16_t(state)), state >>= 16;
    state = (state / often << kBits) + state % often + start[values[i]];
  }
  std::reverse(run.words.begin(), run.words.end());
  return run;
}

alignas(32) int32_t spread[256][8];

void addTo(const Run &run, std::vector<uint32_t> &sums) {
  const auto all = [](int value) { return _mm256_set1_epi32(value); };
  const uint16_t *word = run.words.data();
  __m256i states[4];
  for (int i = 0; i < 4; i++) states[i] = _mm256_loadu_si256((const __m256i *)&run.states[8 * i]);
  for (__m256i_u *sum = (__m256i_u *)sums.data(), *end = sum + sums.size() / 8; sum < end;) {
#pragma GCC unroll 4
    for (__m256i &state : states) {
      const __m256i slot = _mm256_i32gather_epi32((const int *)run.slots.data(), state & all(kSlots - 1), 4);
      *sum = _mm256_add_epi32(*sum, slot & all(255)), sum++;
      state = _mm256_add_epi32(_mm256_mullo_epi32(_mm256_srli_epi32(state, kBits), _mm256_srli_epi32(slot, 20)),
                               _mm256_srli_epi32(slot, 8) & all(4095));
      const __m256i low = _mm256_cmpeq_epi32(_mm256_srli_epi32(state, 16), all(0));
      const int lanes = _mm256_movemask_ps((__m256)low);
      const __m256i more = _mm256_permutevar8x32_epi32(_mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)word)),
                                                       *(__m256i *)spread[lanes]);
      state = _mm256_blendv_epi8(state, _mm256_slli_epi32(state, 16) | more, low);
      word += __builtin_popcount(lanes);
    }
  }
}

int main(int, char **words) {
  const size_t positions = atol(words[2]), perMask = atol(words[3]), threads = atol(words[4]);
  for (int lanes = 0; lanes < 256; lanes++)
    for (int lane = 0; lane < 8; lane++) spread[lanes][lane] = __builtin_popcount(lanes & ((1 << lane) - 1));
  std::ifstream planes(words[1], std::ios::binary);
  std::vector<Run> runs;
  double bits = 0;
  for (std::vector<uint8_t> plane(positions); planes.read((char *)plane.data(), positions);)
    bits += 16 * runs.emplace_back(encode(plane)).words.size() + 32 * kLanes;
  std::cout.precision(3);
  std::cout << "@rANS in AVX2, " << bits / runs.size() / positions << " bits a count" << std::endl;
  size_t first = 0;
  for (std::string line; std::getline(std::cin, line); first = (first + perMask) % runs.size()) {
    std::vector<std::vector<uint32_t>> sums(threads, std::vector<uint32_t>(positions));
    std::vector<std::thread> pool;
    for (size_t thread = 0; thread < threads; thread++)
      pool.emplace_back([&, thread] {
        for (size_t i = thread; i < perMask; i += threads) addTo(runs[first + i], sums[thread]);
      });
    uint64_t checksum = 0;
    for (size_t thread = 0; thread < threads; thread++) {
      pool[thread].join();
      for (size_t i = 0; i < positions; i++) checksum += sums[thread][i] * (i + 1);
    }
    std::cout << "@" << checksum << std::endl;
  }
}
