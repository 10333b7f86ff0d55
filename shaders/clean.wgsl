// Byte order, bad pixels, non-finite values and the limit on counts: 8 bytes of a frame for each thread.
//! values

fn isMasked(pixel: u32) -> bool { return extractBits(bad[pixel / 4u], 8u * (pixel % 4u), 8u) != 0u; }

fn storedAt(start: u32, pixel: u32) -> Wide {
  let size = p.frames.size;
  var bits = bitsAt(start + pixel * size, size);
  if (p.bigEndian != 0u) {
    let halves = (bits.yx << vec2u(16u)) | (bits.yx >> vec2u(16u));
    bits = shiftDown(((halves & vec2u(0xff00ffu)) << vec2u(8u)) | ((halves >> vec2u(8u)) & vec2u(0xff00ffu)), 64u - 8u * size);
  }
  return valueOf(bits, size, p.frames.kind);
}

fn medianAbout(start: u32, pixel: u32) -> Wide {
  let kind = p.frames.kind;
  var sorted = array<Wide, 9>();
  var good = 0u;
  for (var cell = 0u; cell < 9u; cell++) {
    let row = pixel / p.cols + cell / 3u - 1u;
    let col = pixel % p.cols + cell % 3u - 1u;
    if (row >= p.frames.pixels / p.cols || col >= p.cols || isMasked(row * p.cols + col)) { continue; }
    let value = storedAt(start, row * p.cols + col);
    if (!isFinite(value, kind)) { continue; }
    var at = good;
    for (; at > 0u && below(value, sorted[at - 1u], kind); at--) { sorted[at] = sorted[at - 1u]; }
    sorted[at] = value;
    good++;
  }
  let low = sorted[(max(good, 1u) - 1u) / 2u];
  let high = sorted[good / 2u];
  if (kind != REAL) { return shiftDownSigned(addWide(low, high), 1u); }
  let oneHalf = Wide(0u, 0x3fe00000u);
  return addReals(multiplyReals(low, oneHalf), multiplyReals(high, oneHalf));
}

@compute @workgroup_size(GROUP)
fn main(thread: Thread) {
  let size = p.frames.size;
  let kind = p.frames.kind;
  let frame = numberOf(thread) / (p.frames.stride / 8u);
  if (frame >= p.frames.count) { return; }
  let first = numberOf(thread) % (p.frames.stride / 8u) * (8u / size);
  var word = Wide();
  for (var pixel = first; pixel < min(first + 8u / size, p.frames.pixels); pixel++) {
    var value = storedAt(slots[frame].start, pixel);
    let finite = isFinite(value, kind);
    if (!finite && !isMasked(pixel)) { atomicAdd(&faults[NON_FINITE], 1u); }
    if ((isMasked(pixel) || !finite) && p.policy != BAD_KEEP) {
      value = Wide();
      if (p.policy == BAD_MEDIAN) { value = medianAbout(slots[frame].start, pixel); }
    }
    let magnitude = select(value, negated(value), kind == SIGNED && isNegative(value));
    if (kind != REAL && smallerWide(Wide(p.limitLow, p.limitHigh), magnitude)) { atomicAdd(&faults[FIRST_FRAME + frame], 1u); }
    word |= shiftUp(bitsOf(value, size, kind), 8u * size * (pixel - first));
  }
  cleaned[numberOf(thread)] = word;
}
