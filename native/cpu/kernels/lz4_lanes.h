// Sixteen LZ4 blocks at once, one to a lane of AVX-512. A step reads one sequence of each without a branch, and by the
// time that a lane loads its match, its last stores have landed. What is rare or doubtful goes to decodeSequence.
// With AVX2's narrower gathers and shuffles the same scheme gains only a fifth, and only where gathers are quick.
#pragma once

#include "lz4.h"

namespace sk {
namespace {

typedef int32_t Offsets __attribute__((vector_size(64)));
static_assert(kBatch == 16);

SK_INLINE Offsets each(size_t value) { return (Offsets)_mm512_set1_epi32(int32_t(value)); }
SK_INLINE __mmask16 equal(Offsets a, size_t b) { return _mm512_cmpeq_epi32_mask((__m512i)a, (__m512i)each(b)); }
SK_INLINE __mmask16 above(Offsets a, Offsets b) { return _mm512_cmpgt_epi32_mask((__m512i)a, (__m512i)b); }
SK_INLINE Offsets choose(__mmask16 which, Offsets a, Offsets b) {
  return (Offsets)_mm512_mask_mov_epi32((__m512i)b, which, (__m512i)a);
}

template <class Visit>
SK_INLINE void forEachLane(unsigned lanes, Visit &&visit) {
  for (; lanes; lanes &= lanes - 1) visit(unsigned(__builtin_ctz(lanes)));
}

// The copies of one sequence in each lane. A lane with nothing to copy moves bytes about in its output's slack.
struct alignas(64) Lz4Step {
  int32_t literalFrom[kBatch], literalTo[kBatch], matchFrom[kBatch], matchTo[kBatch], matchEnd[kBatch];
  // Into kWideRepeats.index.
  int32_t repeat[kBatch];
  unsigned longLiterals, longMatches, stuck;
};

// Offsets count from `in` and `out`.
struct Lz4Lanes {
  static constexpr size_t kShortCopy = 32;

  const uint8_t *in;
  uint8_t *out;
  Offsets token, inEnd, start, at, outEnd;
  // Where the next token is, and it with the byte after it, if the last sequence was taken. So the next gather need not
  // wait for the checks.
  Offsets ahead, head;
  __mmask16 active;

  // Takes the sequences that are sound, and whose lengths need at most one more byte. `waiting` lanes were stuck.
  SK_INLINE void advance(Lz4Step &step, unsigned waiting) {
    const Offsets literalCode = head >> 4 & 15, matchCode = head & 15;
    const __mmask16 moreLiterals = equal(literalCode, 15), moreMatch = equal(matchCode, 15);
    const Offsets literals = choose(moreLiterals, literalCode + (head >> 8 & 255), literalCode);
    const Offsets literalFrom = choose(moreLiterals, ahead + 2, ahead + 1);
    const Offsets reach = choose(moreLiterals, ahead + 17 + (head >> 8 & 255), ahead + 1 + literalCode);
    const Offsets literalEnd = reach < inEnd ? reach : inEnd;
    const __mmask16 running = active & ~waiting;
    __mmask16 taken = running & ~equal(literals, 15 + 255) & above(inEnd, literalEnd + 3);

    const Offsets word = (Offsets)_mm512_mask_i32gather_epi32(__m512i{}, running, (__m512i)literalEnd, in, 1);
    const Offsets distance = word & 0xffff, length = choose(moreMatch, (word >> 16 & 255) + 19, matchCode + 4);
    const Offsets matchTo = at + literals, matchFrom = matchTo - distance, matchEnd = matchTo + length;
    taken &= ~(equal(length, 19 + 255) | equal(distance, 0) | above(start, matchFrom) | above(matchEnd, outEnd));

    store(step.literalFrom, choose(taken, literalFrom, token));
    store(step.literalTo, choose(taken, at, outEnd));
    store(step.matchFrom, choose(taken, matchFrom, outEnd + 64));
    store(step.matchTo, choose(taken, matchTo, outEnd));
    store(step.matchEnd, matchEnd);
    store(step.repeat, (distance < each(kShortCopy) ? distance : each(kShortCopy)) * 64);
    step.longLiterals = taken & above(literals, each(kShortCopy));
    step.longMatches = taken & above(length, each(kShortCopy));
    step.stuck = running & ~taken;

    ahead = choose(moreMatch, literalEnd + 3, literalEnd + 2);
    token = choose(taken, ahead, token);
    at = choose(taken, matchEnd, at);
    // After a longer match the word lacks the byte that follows the token. 255 stops the lane if that byte counts.
    head = choose(moreMatch, word >> 24 | 0xff00, word >> 16);
  }

  SK_INLINE void copyLiterals(const Lz4Step &step) const {
#pragma GCC unroll 16
    for (size_t lane = 0; lane < kBatch; lane++)
      store(out + step.literalTo[lane], load<Bytes32>(in + step.literalFrom[lane]));
    forEachLane(step.longLiterals, [&](unsigned lane) {
      const uint8_t *const from = in + step.literalFrom[lane];
      uint8_t *const to = out + step.literalTo[lane];
      for (size_t i = kShortCopy, count = step.matchTo[lane] - step.literalTo[lane]; i < count; i += 64)
        memcpy(to + i, from + i, 64);
    });
  }

  SK_INLINE void copyMatches(const Lz4Step &step) const {
    const uint8_t *const repeats = reinterpret_cast<const uint8_t *>(kWideRepeats.index);
#pragma GCC unroll 16
    for (size_t lane = 0; lane < kBatch; lane++) {
      const __m256i index = load<__m256i>(repeats + step.repeat[lane]);
      store(out + step.matchTo[lane], _mm256_permutexvar_epi8(index, load<__m256i>(out + step.matchFrom[lane])));
    }
    forEachLane(step.longMatches, [&](unsigned lane) {
      const int32_t to = step.matchTo[lane];
      copyLongMatch(out + to, to - step.matchFrom[lane], step.matchEnd[lane] - to);
    });
  }

  SK_INLINE void moveTo(unsigned lane, const Lz4Cursor &cursor) {
    token = choose(1 << lane, each(cursor.in - in), token);
    ahead = choose(1 << lane, token, ahead);
    at = choose(1 << lane, each(cursor.start + cursor.at - out), at);
    head = choose(1 << lane, each(load<uint16_t>(cursor.in)), head);
  }
};

void lz4Batch(const Lz4Batch &batch, unsigned *distinct) {
  // With no more lanes than this at work, a step is slower than their sequences one by one.
  constexpr int kFewLanes = 8;
  constexpr Offsets kLaneNumbers = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  const size_t planeBytes = batch.planeBytes, spacing = batch.spacing;
  const unsigned bits = batch.bits;
  const Offsets start = kLaneNumbers * each(spacing);
  Lz4Lanes lanes{batch.sources[0], batch.out, {}, {}, start, start, start + each(planeBytes * bits), {}, {}, 0};
  const auto cursorOf = [&](unsigned lane, Offsets token, Offsets at) {
    return Lz4Cursor{lanes.in + token[lane], batch.sources[lane] + batch.sizes[lane], lanes.out + lane * spacing,
                     at[lane] - lane * spacing};
  };

  for (unsigned lane = 0; lane < batch.count; lane++) {
    const uint8_t *const source = batch.sources[lane], *const end = source + batch.sizes[lane];
    constexpr ptrdiff_t kReach = 1 << 30;
    if (source - lanes.in < -kReach || end - lanes.in > kReach) {
      distinct[lane] = lz4Planes(source, batch.sizes[lane], lanes.out + lane * spacing, planeBytes, bits);
      continue;
    }
    lanes.moveTo(lane, {source, end, lanes.out + lane * spacing, 0});
    lanes.inEnd = choose(1 << lane, each(end - lanes.in), lanes.inEnd);
    lanes.active |= 1 << lane;
  }

  // Each step is read while the one before is copied, which hides the gather and settles the branches early.
  Lz4Step steps[2];
  lanes.advance(steps[0], 0);
  for (unsigned turn = 0;; turn ^= 1) {
    const Lz4Step &step = steps[turn];
    Lz4Step &next = steps[turn ^ 1];
    const bool last = __builtin_popcount(lanes.active) <= kFewLanes;
    lanes.copyLiterals(step);
    if (!last) lanes.advance(next, step.stuck);
    lanes.copyMatches(step);
    if (last) break;
    forEachLane(step.stuck, [&](unsigned lane) {
      Lz4Cursor cursor = cursorOf(lane, lanes.token, lanes.at);
      distinct[lane] = decodeSequence<true>(cursor, planeBytes, bits);
      if (distinct[lane] == kUnfinished) lanes.moveTo(lane, cursor);
      else lanes.active &= ~(1 << lane);
    });
  }
  forEachLane(lanes.active, [&](unsigned lane) {
    distinct[lane] = decodeRest<true>(cursorOf(lane, lanes.token, lanes.at), planeBytes, bits);
  });
}

}  // namespace
}  // namespace sk
