// IEEE float64 in integer arithmetic, rounded to nearest even, for GPUs that have no doubles.
#pragma once

enum : u64 { kSignBit = 1ul << 63, kInfinity = 0x7fful << 52, kNotANumber = 0xffful << 51 };

FUNCTION i32 topBit(u64 bits) { return bits >> 32 ? 63 - leadingZeros(u32(bits >> 32)) : 31 - leadingZeros(u32(bits)); }

// The lowest bit remembers whether any bit that fell off was set.
FUNCTION u64 stickyShift(u64 bits, i32 by) {
  if (by >= 64) return u64(bits != 0);
  return bits >> by | u64((bits >> by) << by != bits);
}

// The unsigned float nearest to digits * 2^power, in a format of `fraction` bits and exponent `bias`.
FUNCTION u64 rounded(u64 digits, i32 power, i32 fraction, i32 bias) {
  if (digits == 0) return 0;
  const i32 leading = power + topBit(digits), exponent = leading > 1 - bias ? leading : 1 - bias;
  if (exponent > bias) return u64(2 * bias + 1) << fraction;
  const i32 drop = exponent - fraction - power - 2;
  const u64 guarded = drop < 0 ? digits << -drop : stickyShift(digits, drop);
  return (u64(exponent + bias - 1) << fraction) + ((guarded + 1 + (guarded >> 2 & 1)) >> 2);
}

FUNCTION i32 fieldOf(u64 real) { return i32(real >> 52 & 0x7ff); }
FUNCTION u64 digitsOf(u64 real) { return (real & ((1ul << 52) - 1)) | u64(fieldOf(real) != 0) << 52; }
FUNCTION i32 powerOf(u64 real) { return (fieldOf(real) ? fieldOf(real) : 1) - 1075; }

FUNCTION u64 realOfWhole(u64 whole) {
  return (whole & kSignBit) | rounded(whole & kSignBit ? 0 - whole : whole, 0, 52, 1023);
}

FUNCTION u64 realOfSingle(u32 single) {
  const u32 field = single >> 23 & 255, digits = single & 0x7fffff;
  const u64 negative = u64(single >> 31) << 63;
  if (field == 255) return negative | kInfinity | u64(digits) << 29;
  return negative | rounded(digits | u32(field != 0) << 23, i32(field ? field : 1) - 150, 52, 1023);
}

FUNCTION u32 singleOfReal(u64 real) {
  if ((real & ~kSignBit) > kInfinity) return 0x7fc00000;
  return u32(real >> 63) << 31 | u32(rounded(digitsOf(real), powerOf(real), 23, 127));
}

FUNCTION u64 addReals(u64 a, u64 b) {
  const bool ordered = (a & ~kSignBit) >= (b & ~kSignBit);
  const u64 large = ordered ? a : b, small = ordered ? b : a;
  if (fieldOf(large) == 0x7ff) return fieldOf(small) == 0x7ff && a != b ? u64(kNotANumber) : large;
  const u64 aligned = stickyShift(digitsOf(small) << 9, powerOf(large) - powerOf(small));
  const u64 sum = (digitsOf(large) << 9) + ((a ^ b) & kSignBit ? 0 - aligned : aligned);
  return ((sum ? large : a & b) & kSignBit) | rounded(sum, powerOf(large) - 9, 52, 1023);
}

FUNCTION u64 multiplyReals(u64 a, u64 b) {
  const u64 negative = (a ^ b) & kSignBit;
  const bool zero = digitsOf(a) == 0 || digitsOf(b) == 0;
  if (fieldOf(a) == 0x7ff || fieldOf(b) == 0x7ff)
    return zero || (a & ~kSignBit) > kInfinity || (b & ~kSignBit) > kInfinity ? u64(kNotANumber) : negative | kInfinity;
  if (zero) return negative;
  const i32 shiftA = 63 - topBit(digitsOf(a)), shiftB = 63 - topBit(digitsOf(b));
  const u64 x = digitsOf(a) << shiftA, y = digitsOf(b) << shiftB;
  const u64 low = u64(u32(x)) * u32(y), first = (x >> 32) * u32(y) + (low >> 32),
            second = (y >> 32) * u32(x) + u32(first);
  const u64 high = (x >> 32) * (y >> 32) + (first >> 32) + (second >> 32);
  return negative |
         rounded(high | u64((u32(second) | u32(low)) != 0), powerOf(a) + powerOf(b) - shiftA - shiftB + 64, 52, 1023);
}
