// A pixel's value as 64 bits: a two's-complement integer, or the bits of a float64 ("real").
#pragma once

FUNCTION u32 smaller(u32 a, u32 b) { return a < b ? a : b; }
FUNCTION bool isFinite(u64 value, u32 kind) { return kind != kReal || (value >> 52 & 0x7ff) != 0x7ff; }
FUNCTION u64 plus(u64 a, u64 b, u32 kind) { return kind == kReal ? addReals(a, b) : a + b; }
FUNCTION u64 asReal(u64 value, u32 kind) { return kind == kReal ? value : realOfWhole(value); }

// False if either is NaN.
FUNCTION bool below(u64 a, u64 b, u32 kind) {
  if (kind != kReal) return i64(a) < i64(b);
  const i64 sizeA = i64(a << 1 >> 1), sizeB = i64(b << 1 >> 1), infinity = i64(0x7ff) << 52;
  return sizeA <= infinity && sizeB <= infinity && (i64(a) < 0 ? -sizeA : sizeA) < (i64(b) < 0 ? -sizeB : sizeB);
}

FUNCTION u64 bitsAt(POINTER(const u8) at, u32 size) {
  if (size == 1) return *at;
  if (size == 2) return *(POINTER(const u16))at;
  return size == 4 ? u64(*(POINTER(const u32))at) : *(POINTER(const u64))at;
}

FUNCTION u64 valueOf(u64 bits, u32 size, u32 kind) {
  if (kind == kReal) return size == 4 ? realOfSingle(u32(bits)) : bits;
  return kind == kSigned ? u64(i64(bits << (64 - 8 * size)) >> (64 - 8 * size)) : bits;
}

FUNCTION u64 bitsOf(u64 value, u32 size, u32 kind) {
  return kind == kReal && size == 4 ? u64(singleOfReal(value)) : value << (64 - 8 * size) >> (64 - 8 * size);
}

FUNCTION u64 valueAt(Frames frames, POINTER(const u8) bytes, u32 frame, u32 pixel) {
  return valueOf(bitsAt(bytes + frame * frames.stride + pixel * frames.size, frames.size), frames.size, frames.kind);
}

FUNCTION Frames asType(Frames frames, u32 size, u32 kind) {
  frames.size = size;
  frames.kind = kind;
  return frames;
}

// Calls `function(frames, ...)`, compiled apart for each type that counting detectors give: a loop that tests the type
// cannot have many loads in flight.
#define BY_TYPE(function, frames, ...)                                                                   \
  (frames.kind != kUnsigned || frames.size == 8 ? function(frames, __VA_ARGS__)                          \
   : frames.size == 2                           ? function(asType(frames, 2, kUnsigned), __VA_ARGS__)    \
   : frames.size == 1                           ? function(asType(frames, 1, kUnsigned), __VA_ARGS__)    \
                                                : function(asType(frames, 4, kUnsigned), __VA_ARGS__))
