// IEEE float64 in integer arithmetic, rounded to nearest even.
//! wide
const SIGN = Wide(0u, 0x80000000u);
const INFINITE = Wide(0u, 0x7ff00000u);
const NOT_A_NUMBER = Wide(0u, 0x7ff80000u);

fn topBit(bits: Wide) -> i32 { return i32(select(firstLeadingBit(bits.x), 32u + firstLeadingBit(bits.y), bits.y != 0u)); }

// The lowest bit remembers whether any bit that fell off was set.
fn stickyShift(bits: Wide, by: i32) -> Wide {
  if (by >= 64) { return wide(u32(!isZero(bits))); }
  let kept = shiftDown(bits, u32(by));
  return kept | wide(u32(any(shiftUp(kept, u32(by)) != bits)));
}

// The unsigned float nearest to digits * 2^power, in a format of `fraction` bits and exponent `bias`.
fn rounded(digits: Wide, power: i32, fraction: u32, bias: i32) -> Wide {
  if (isZero(digits)) { return digits; }
  let exponent = max(power + topBit(digits), 1 - bias);
  if (exponent > bias) { return shiftUp(wide(u32(2 * bias + 1)), fraction); }
  let drop = exponent - i32(fraction) - power - 2;
  let guarded = stickyShift(shiftUp(digits, u32(max(-drop, 0))), max(drop, 0));
  let kept = shiftDown(addWide(guarded, wide(1u + ((guarded.x >> 2u) & 1u))), 2u);
  return addWide(shiftUp(wide(u32(exponent + bias - 1)), fraction), kept);
}

fn fieldOf(real: Wide) -> i32 { return i32((real.y >> 20u) & 0x7ffu); }
fn digitsOf(real: Wide) -> Wide { return Wide(real.x, (real.y & 0xfffffu) | (u32(fieldOf(real) != 0) << 20u)); }
fn powerOf(real: Wide) -> i32 { return max(fieldOf(real), 1) - 1075; }
fn isNotANumber(real: Wide) -> bool { return smallerWide(INFINITE, real & ~SIGN); }

fn realOfWhole(whole: Wide) -> Wide { return (whole & SIGN) | rounded(select(whole, negated(whole), isNegative(whole)), 0, 52u, 1023); }

fn realOfSingle(single: u32) -> Wide {
  let field = (single >> 23u) & 255u;
  let digits = single & 0x7fffffu;
  let negative = Wide(0u, single) & SIGN;
  if (field == 255u) { return negative | INFINITE | shiftUp(wide(digits), 29u); }
  return negative | rounded(wide(digits | (u32(field != 0u) << 23u)), i32(max(field, 1u)) - 150, 52u, 1023);
}

fn singleOfReal(real: Wide) -> u32 {
  if (isNotANumber(real)) { return 0x7fc00000u; }
  return (real.y & SIGN.y) | rounded(digitsOf(real), powerOf(real), 23u, 127).x;
}

fn addReals(a: Wide, b: Wide) -> Wide {
  let swapped = smallerWide(a & ~SIGN, b & ~SIGN);
  let large = select(a, b, swapped);
  let small = select(b, a, swapped);
  if (fieldOf(large) == 0x7ff) { return select(large, NOT_A_NUMBER, fieldOf(small) == 0x7ff && any(a != b)); }
  let aligned = stickyShift(shiftUp(digitsOf(small), 9u), powerOf(large) - powerOf(small));
  let sum = addWide(shiftUp(digitsOf(large), 9u), select(aligned, negated(aligned), isNegative(a ^ b)));
  return (select(large, a & b, isZero(sum)) & SIGN) | rounded(sum, powerOf(large) - 9, 52u, 1023);
}

fn multiplyReals(a: Wide, b: Wide) -> Wide {
  let negative = (a ^ b) & SIGN;
  let zero = isZero(digitsOf(a)) || isZero(digitsOf(b));
  if (fieldOf(a) == 0x7ff || fieldOf(b) == 0x7ff) { return select(negative | INFINITE, NOT_A_NUMBER, zero || isNotANumber(a) || isNotANumber(b)); }
  if (zero) { return negative; }
  let shifts = 63 - vec2i(topBit(digitsOf(a)), topBit(digitsOf(b)));
  let x = shiftUp(digitsOf(a), u32(shifts.x));
  let y = shiftUp(digitsOf(b), u32(shifts.y));
  let low = wholeProduct(x.x, y.x);
  let first = addWide(wholeProduct(x.y, y.x), wide(low.y));
  let second = addWide(wholeProduct(y.y, x.x), wide(first.x));
  let high = addWide(addWide(wholeProduct(x.y, y.y), wide(first.y)), wide(second.y));
  return negative | rounded(high | wide(u32((second.x | low.x) != 0u)), powerOf(a) + powerOf(b) - shifts.x - shifts.y + 64, 52u, 1023);
}
