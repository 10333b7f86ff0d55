// 64-bit integers as (low, high) words: core WGSL has none.
alias Wide = vec2u;

fn wide(low: u32) -> Wide { return Wide(low, 0u); }
fn isZero(a: Wide) -> bool { return (a.x | a.y) == 0u; }
fn isNegative(a: Wide) -> bool { return a.y >> 31u == 1u; }
fn smallerWide(a: Wide, b: Wide) -> bool { return a.y < b.y || (a.y == b.y && a.x < b.x); }
fn addWide(a: Wide, b: Wide) -> Wide { return Wide(a.x + b.x, a.y + b.y + u32(a.x + b.x < a.x)); }
fn negated(a: Wide) -> Wide { return addWide(~a, wide(1u)); }

// Shifts are of less than 64.
fn shiftUp(a: Wide, by: u32) -> Wide {
  if (by >= 32u) { return Wide(0u, a.x << (by - 32u)); }
  return Wide(a.x << by, (a.y << by) | ((a.x >> 1u) >> (31u - by)));
}

fn shiftDown(a: Wide, by: u32) -> Wide {
  if (by >= 32u) { return wide(a.y >> (by - 32u)); }
  return Wide((a.x >> by) | ((a.y << 1u) << (31u - by)), a.y >> by);
}

fn shiftDownSigned(a: Wide, by: u32) -> Wide { return select(shiftDown(a, by), ~shiftDown(~a, by), isNegative(a)); }

fn wholeProduct(a: u32, b: u32) -> Wide {
  let first = (a >> 16u) * (b & 0xffffu) + (((a & 0xffffu) * (b & 0xffffu)) >> 16u);
  let second = (b >> 16u) * (a & 0xffffu) + (first & 0xffffu);
  return Wide(a * b, (a >> 16u) * (b >> 16u) + (first >> 16u) + (second >> 16u));
}

fn timesWord(a: Wide, b: u32) -> Wide { return wholeProduct(a.x, b) + Wide(0u, a.y * b); }
