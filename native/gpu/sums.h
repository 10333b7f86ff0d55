// Sums over each frame, by a group of threads, and over the frames, by a thread for each pixel.
#pragma once

#include "values.h"

FUNCTION u64 warpSum(u64 value, u32 kind) {
  for (u32 gap = kWarp / 2; gap > 0; gap /= 2)
    value = plus(value, u64(shuffleDown(u32(value >> 32), gap)) << 32 | shuffleDown(u32(value), gap), kind);
  return value;
}

// The masked sums, then those of I, row * I and column * I.
struct FrameSums {
  u64 at[kSumsAtOnce];
};

// One thread's share. A pixel's entry holds its mask bits, then its row and its column.
FUNCTION FrameSums shareOf(Frames frames, POINTER(const u8) bytes, POINTER(const u32) entries, u32 frame, u32 member) {
  FrameSums sums = {};
  for (u32 pixel = member; pixel < frames.pixels; pixel += kGroup) {
    const u64 value = valueAt(frames, bytes, frame, pixel);
    const u32 entry = entries[pixel];
    UNROLL for (u32 mask = 0; mask < kMasksAtOnce; mask++) sums.at[mask] += value * (entry >> mask & 1);
    sums.at[kMasksAtOnce] += value;
    sums.at[kMasksAtOnce + 1] += value * (entry >> kMasksAtOnce & ((1u << kPlaceBits) - 1));
    sums.at[kMasksAtOnce + 2] += value * (entry >> (kMasksAtOnce + kPlaceBits));
  }
  return sums;
}

// Integer frames only.
KERNEL(sums) {
  SHARED u64 byWarp[kSumsAtOnce][kGroup / kWarp];
  const u32 frame = THREAD / kGroup, member = THREAD % kGroup;
  const FrameSums sums = BY_TYPE(shareOf, p.frames, bytes, entries, frame, member);
  UNROLL for (u32 i = 0; i < kSumsAtOnce; i++) {
    const u64 sum = warpSum(sums.at[i], kSigned);
    if (member % kWarp == 0) byWarp[i][member / kWarp] = sum;
  }
  syncGroup();
  if (member < kSumsAtOnce)
    results[frame * p.width + p.column + member] =
        byWarp[member][0] + byWarp[member][1] + byWarp[member][2] + byWarp[member][3];
}

KERNEL(weighted) {
  SHARED u64 byWarp[kGroup / kWarp];
  const u32 frame = THREAD / kGroup, member = THREAD % kGroup;
  u64 sum = 0;
  for (u32 pixel = member; pixel < p.frames.pixels; pixel += kGroup) {
    const u64 weight = weights[pixel];
    if (weight << 1 || !p.skipZeros)
      sum = addReals(sum, multiplyReals(weight, asReal(valueAt(p.frames, bytes, frame, pixel), p.frames.kind)));
  }
  sum = warpSum(sum, kReal);
  if (member % kWarp == 0) byWarp[member / kWarp] = sum;
  syncGroup();
  if (member == 0)
    results[frame * p.width + p.column] = addReals(addReals(byWarp[0], byWarp[1]), addReals(byWarp[2], byWarp[3]));
}

struct PixelState {
  u64 sum, least, greatest;
};

// A frame has too few pixels to keep a large GPU busy, so each thread asks for this many values before it uses one.
enum : u32 { kAtOnce = 16 };

FUNCTION PixelState withFrames(Frames frames, POINTER(const u8) bytes, u32 pixel, PixelState state) {
  for (u32 first = 0; first < frames.count; first += kAtOnce) {
    u64 values[kAtOnce];
    UNROLL for (u32 i = 0; i < kAtOnce; i++)
      values[i] = valueAt(frames, bytes, smaller(first + i, frames.count - 1), pixel);
    UNROLL for (u32 i = 0; i < kAtOnce; i++) {
      if (first + i < frames.count) state.sum = plus(state.sum, values[i], frames.kind);
      if (below(values[i], state.least, frames.kind)) state.least = values[i];
      if (below(state.greatest, values[i], frames.kind)) state.greatest = values[i];
    }
  }
  return state;
}

// `state` holds every pixel's sum so far, then its least value, then its greatest.
KERNEL(pattern) {
  const u32 pixels = p.frames.pixels;
  if (THREAD >= pixels) return;
  const PixelState before = {state[THREAD], state[pixels + THREAD], state[2 * pixels + THREAD]};
  const PixelState after = BY_TYPE(withFrames, p.frames, bytes, THREAD, before);
  state[THREAD] = after.sum;
  state[pixels + THREAD] = after.least;
  state[2 * pixels + THREAD] = after.greatest;
}
