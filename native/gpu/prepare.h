// From stored frames to prepared ones, and on to whole frames or pixel images. Threads write 8 bytes each.
#pragma once

#include "values.h"

FUNCTION u64 storedAt(CleanParameters p, POINTER(const u8) frame, u32 pixel) {
  const u32 size = p.frames.size;
  u64 bits = bitsAt(frame + pixel * size, size);
  if (p.bigEndian) {
    const u64 backward = bits;
    bits = 0;
    for (u32 i = 0; i < size; i++) bits = bits << 8 | (backward >> 8 * i & 255);
  }
  return valueOf(bits, size, p.frames.kind);
}

// The pixel in a cell of the 3 x 3 square about `pixel`, or `pixel` itself if that is bad or off the detector.
FUNCTION u32 goodNeighbour(CleanParameters p, POINTER(const u8) frame, POINTER(const u8) bad, u32 pixel, u32 cell) {
  const u32 row = pixel / p.cols + cell / 3 - 1, col = pixel % p.cols + cell % 3 - 1, other = row * p.cols + col;
  if (row >= p.frames.pixels / p.cols || col >= p.cols || bad[other]) return pixel;
  return isFinite(storedAt(p, frame, other), p.frames.kind) ? other : pixel;
}

// Ranks by counting, since sorting would need an array, and so local memory.
FUNCTION u64 medianAbout(CleanParameters p, POINTER(const u8) frame, POINTER(const u8) bad, u32 pixel) {
  const u32 kind = p.frames.kind;
  u64 low = 0, high = 0;
  for (u32 cell = 0; cell < 9; cell++) {
    const u32 candidate = goodNeighbour(p, frame, bad, pixel, cell);
    if (candidate == pixel) continue;
    const u64 value = storedAt(p, frame, candidate);
    u32 good = 0, rank = 0;
    for (u32 each = 0; each < 9; each++) {
      const u32 other = goodNeighbour(p, frame, bad, pixel, each);
      if (other == pixel) continue;
      const u64 rival = storedAt(p, frame, other);
      good++;
      rank += u32(each < cell ? !below(value, rival, kind) : below(rival, value, kind));
    }
    if (rank == (good - 1) / 2) low = value;
    if (rank == good / 2) high = value;
  }
  const u64 oneHalf = u64(0x3fe) << 52;
  return kind == kReal ? addReals(multiplyReals(low, oneHalf), multiplyReals(high, oneHalf))
                       : u64(i64(low + high) >> 1);
}

// Whether a word of good pixels, which ends before pixel `end`, can need no change and hold no fault.
FUNCTION bool isCopied(CleanParameters p, u32 frameStart, u32 end) {
  if (p.frames.kind != kUnsigned || p.frames.size == 8 || p.bigEndian) return false;
  const bool withinLimit = p.limitHigh > 0 || p.limitLow >= 0xffffffffu >> (32 - 8 * p.frames.size);
  return withinLimit && frameStart % 8 == 0 && end <= p.frames.pixels;
}

KERNEL(clean) {
  const u32 size = p.frames.size, kind = p.frames.kind, words = p.frames.stride / 8, frame = THREAD / words;
  if (frame >= p.frames.count) return;
  POINTER(const u8) const stored = bytes + slots[frame].start;
  const u32 perWord = size == 1 ? 8 : size == 2 ? 4 : size == 4 ? 2 : 1, first = (THREAD - frame * words) * perWord;
  if (isCopied(p, slots[frame].start, first + perWord) && bitsAt(bad + first, perWord) == 0) {
    cleaned[THREAD] = bitsAt(stored + first * size, 8);
    return;
  }
  u64 word = 0;
  for (u32 pixel = first; pixel < smaller(first + perWord, p.frames.pixels); pixel++) {
    u64 value = storedAt(p, stored, pixel);
    const bool finite = isFinite(value, kind);
    if (!finite && !bad[pixel]) count(faults + kNonFinite);
    if ((bad[pixel] || !finite) && p.policy != kBadKeep)
      value = p.policy == kBadMedian ? medianAbout(p, stored, bad, pixel) : 0;
    const u64 magnitude = kind == kSigned && i64(value) < 0 ? 0 - value : value;
    if (kind != kReal && magnitude > (u64(p.limitHigh) << 32 | p.limitLow)) count(faults + kFirstFrame + frame);
    word |= bitsOf(value, size, kind) << 8 * size * (pixel - first);
  }
  cleaned[THREAD] = word;
}

KERNEL(bin) {
  const u32 frame = THREAD / p.binnedPixels, pixel = THREAD % p.binnedPixels;
  if (frame >= p.frames.count) return;
  const u32 top = p.top + pixel / p.binnedCols * p.bin, left = p.left + pixel % p.binnedCols * p.bin;
  // Adding to -0 changes no float.
  u64 sum = u64(p.frames.kind == kReal) << 63;
  for (u32 row = top; row < smaller(top + p.bin, p.bottom); row++)
    for (u32 col = left; col < smaller(left + p.bin, p.right); col++)
      sum = plus(sum, valueAt(p.frames, bytes, frame, row * p.cols + col), p.frames.kind);
  binned[THREAD] = sum;
}

// Sums each bunch of frames that share a target into one row of `length` values. Gathering takes the listed
// pixels and writes to the target's row; otherwise every pixel is taken, and rows follow one another.
KERNEL(pack) {
  const u32 perWord = 8 / p.size, words = (p.length + perWord - 1) / perWord, bunch = THREAD / words,
            first = THREAD % words * perWord;
  if (bunch >= p.bunches) return;
  const u32 start = bunch ? slots[bunch - 1].bunchEnd : 0, end = slots[bunch].bunchEnd;
  u64 word = 0;
  for (u32 i = first; i < smaller(first + perWord, p.length); i++) {
    const u32 pixel = p.gathering ? listed[p.firstListed + i] : i;
    u64 sum = valueAt(p.frames, bytes, start, pixel);
    for (u32 frame = start + 1; frame < end; frame++)
      sum = plus(sum, valueAt(p.frames, bytes, frame, pixel), p.frames.kind);
    const u64 bits = bitsOf(p.kind == kReal ? asReal(sum, p.frames.kind) : sum, p.size, p.kind);
    if (p.kind != kReal && valueOf(bits, p.size, p.kind) != sum) faults[kOverflow] = 1;
    word |= bits << 8 * p.size * (i - first);
  }
  rows[(p.gathering ? slots[start].position : bunch) * words + THREAD % words] = word;
}

// One column of a table, as 64-bit values.
KERNEL(column) {
  if (THREAD < p.rows.count) values[THREAD] = valueAt(p.rows, bytes, THREAD, p.column);
}
