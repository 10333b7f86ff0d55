// A bounds-checked LZ4 block decoder, tuned for the bit planes of sparse counts: many short
// matches at short distances, then one long match that repeats an empty plane to the end.
// Its limits are branches, and the wait to load bytes that were just stored. Interleaving two blocks is worth
// under a tenth; lz4_lanes.h takes sixteen.
#pragma once

#include "kernels.h"
#include "bytes.h"

namespace sk {
namespace {

#if SK_VECTORS
// For a distance d up to 16: byte i of the match is source byte i % d.
struct Repeats {
  alignas(32) uint8_t index[17][32];
  // The longest whole number of periods within 32 bytes.
  uint8_t stride[17];
  constexpr Repeats() : index(), stride() {
    for (int distance = 1; distance <= 16; distance++) {
      for (int i = 0; i < 32; i++) index[distance][i] = uint8_t(i % distance);
      stride[distance] = uint8_t(32 - 32 % distance);
    }
  }
};
constexpr Repeats kRepeats;
#endif

// Copies a match of up to 16 bytes, with no branch on its distance.
SK_INLINE void copyShortMatch(uint8_t *out, size_t distance) {
#if SK_VECTORS
  store(out, pick(load<Bytes16>(out - distance), load<Bytes16>(kRepeats.index[distance < 16 ? distance : 16])));
#else
  if (distance >= 16) return store(out, load<Bytes16>(out - distance));
  for (size_t i = 0; i < 16; i++) out[i] = *(out + i - distance);
#endif
}

#ifdef SK_AVX512
// Like Repeats, for a whole vector. From a distance of 64 on, a match is copied as it is.
struct WideRepeats {
  alignas(64) uint8_t index[65][64];
  uint8_t stride[65];
  constexpr WideRepeats() : index(), stride() {
    for (int distance = 1; distance <= 64; distance++) {
      for (int i = 0; i < 64; i++) index[distance][i] = uint8_t(i % distance);
      stride[distance] = uint8_t(64 - 64 % distance);
    }
  }
};
constexpr WideRepeats kWideRepeats;

SK_INLINE void copyLongMatch(uint8_t *out, size_t distance, size_t length) {
  const size_t period = distance < 64 ? distance : 64, stride = kWideRepeats.stride[period];
  const __m512i index = load<__m512i>(kWideRepeats.index[period]);
  const uint8_t *const end = out + length;
  for (const uint8_t *from = out - distance; out < end; out += stride, from += period & 64)
    store(out, _mm512_permutexvar_epi8(index, load<__m512i>(from)));
}
#else
// Each piece of the period is loaded once: a load from bytes that were only just stored would stall.
template <class Piece>
SK_INLINE void repeatPeriod(uint8_t *out, size_t distance, size_t length) {
  const size_t last = distance - sizeof(Piece);
  for (size_t first = 0;; first = first + sizeof(Piece) < last ? first + sizeof(Piece) : last) {
    const Piece piece = load<Piece>(out + first - distance);
    for (size_t at = first; at < length; at += distance) store(out + at, piece);
    if (first == last) return;
  }
}

SK_INLINE void copyLongMatch(uint8_t *out, size_t distance, size_t length) {
  const uint8_t *const end = out + length;
  if (distance >= 16 && length > 2 * distance && distance < 256)
    return distance < 32 ? repeatPeriod<Bytes16>(out, distance, length) : repeatPeriod<Bytes32>(out, distance, length);
  if (distance >= 16) {
    do {
      store(out, load<Bytes16>(out - distance));
      store(out + 16, load<Bytes16>(out + 16 - distance));
      store(out + 32, load<Bytes16>(out + 32 - distance));
      store(out + 48, load<Bytes16>(out + 48 - distance));
    } while ((out += 64) < end);
    return;
  }
#if SK_VECTORS
  const Bytes16 period = load<Bytes16>(out - distance);
  const Bytes16 first = pick(period, load<Bytes16>(kRepeats.index[distance]));
  const Bytes16 second = pick(period, load<Bytes16>(kRepeats.index[distance] + 16));
  const size_t stride = kRepeats.stride[distance];
  do {
    store(out, first);
    store(out + 16, second);
    store(out + stride, first);
    store(out + stride + 16, second);
  } while ((out += 2 * stride) < end);
#else
  // Each copy doubles the stretch that already repeats.
  for (size_t known = distance; out < end; known *= 2) {
    const size_t step = known < size_t(end - out) ? known : size_t(end - out);
    memcpy(out, out - known, step);
    out += step;
  }
#endif
}
#endif

// Adds the bytes that continue a length. False if the block ends among them.
SK_INLINE bool extendLength(const uint8_t *&in, const uint8_t *end, size_t &length) {
  for (;;) {
    if (SK_RARELY(in >= end)) return false;
    const uint8_t more = *in++;
    length += more;
    if (more != 255) return true;
  }
}

// If the block's last match and literals only repeat one plane, writes up to the end of that plane
// and returns the number of planes written; otherwise returns 0.
inline unsigned finishRepeatedPlanes(const uint8_t *in, const uint8_t *inEnd, uint8_t *start, size_t at, size_t size,
                                     size_t distance, size_t length, size_t planeBytes) {
  const size_t literals = size - at - length;
  if (literals >= 15 || size_t(inEnd - in) != literals + 1 || in[0] >> 4 != literals) return 0;
  // A period that does not divide a plane still repeats it, if it is all one byte.
  const uint8_t *const period = start + at - distance;
  if (uint32_t(planeBytes) % uint32_t(distance) != 0 && memcmp(period, period + 1, distance - 1) != 0) return 0;
  const unsigned planes = uint32_t(at - distance + planeBytes - 1) / uint32_t(planeBytes) + 1;
  const size_t stop = planes * planeBytes;
  if (stop > at + length || literals > planeBytes) return 0;
  if (stop > at) copyLongMatch(start + at, distance, stop - at);
  for (size_t i = 0; i < literals; i++)
    if (in[1 + i] != start[stop - literals + i]) return 0;
  return planes;
}

// A block that is being decoded: `in` is at a sequence's token, and `at` bytes have been written.
struct Lz4Cursor {
  const uint8_t *in, *inEnd;
  uint8_t *start;
  size_t at;
};

constexpr unsigned kUnfinished = ~0u;

// Returns 0 for a damaged block and, at a sound one's end, `planes` or, if `skipRepeats`, how many of them it wrote.
template <bool skipRepeats>
SK_INLINE unsigned decodeSequence(Lz4Cursor &cursor, size_t planeBytes, unsigned planes) {
  auto &[in, inEnd, start, at] = cursor;
  const size_t size = planeBytes * planes, token = *in++;
  size_t literals = token >> 4;
  // Short copies are made before they are checked; kSlack covers them.
  if (SK_RARELY(literals == 15)) {
    if (!extendLength(in, inEnd, literals) || literals > size_t(inEnd - in) || at + literals > size) return 0;
    for (size_t i = 0; i < literals; i += 64) memcpy(start + at + i, in + i, 64);
  } else {
    store(start + at, load<Bytes16>(in));
  }
  in += literals;
  at += literals;
  if (SK_RARELY(in + 2 >= inEnd)) return in == inEnd && at == size ? planes : 0;

  const size_t distance = load<uint16_t>(in);
  in += 2;
  size_t length = (token & 15) + 4;
  if (SK_RARELY(distance - 1 >= at)) return 0;
  if (SK_RARELY(length > 16)) {
    if (length == 19 && !extendLength(in, inEnd, length)) return 0;
    if (at + length > size) return 0;
    if (skipRepeats && length > planeBytes)
      if (unsigned written = finishRepeatedPlanes(in, inEnd, start, at, size, distance, length, planeBytes))
        return written;
    copyLongMatch(start + at, distance, length);
  } else {
    copyShortMatch(start + at, distance);
  }
  at += length;
  return SK_RARELY(at > size) ? 0 : kUnfinished;
}

template <bool skipRepeats>
SK_INLINE unsigned decodeRest(Lz4Cursor cursor, size_t planeBytes, unsigned planes) {
  for (;;) {
    const unsigned outcome = decodeSequence<skipRepeats>(cursor, planeBytes, planes);
    if (SK_RARELY(outcome != kUnfinished)) return outcome;
  }
}

inline bool lz4(const uint8_t *source, size_t sourceSize, uint8_t *out, size_t size) {
  return decodeRest<false>({source, source + sourceSize, out, 0}, size, 1) != 0;
}

inline unsigned lz4Planes(const uint8_t *source, size_t sourceSize, uint8_t *out, size_t planeBytes, unsigned bits) {
  return decodeRest<true>({source, source + sourceSize, out, 0}, planeBytes, bits);
}

}  // namespace
}  // namespace sk
