// Each pixel's loss, and its derivative by the model.
fn logarithm(value: f32) -> f32 {
  let exponent = (bitcast<i32>(value) - 0x3f3504f3) >> 23u;
  let rest = bitcast<f32>(bitcast<i32>(value) - exponent * 0x800000);
  let t = (rest - 1.) / (rest + 1.);
  let s = t * t;
  return f32(exponent) * .69314718 + t * (2. + s * (2. / 3. + s * (2. / 5. + s * (2. / 7.))));
}

@compute @workgroup_size(GROUP)
fn main(thread: Thread) {
  let id = numberOf(thread);
  if (id >= p.threads) { return; }
  let pixels = p.side * p.side;
  let pattern = id / pixels;
  let row = (id / p.side + p.originRow) % p.side / p.subpixels;
  let col = (id + p.originCol) % p.side / p.subpixels;
  let gain = responses[id % pixels].x;
  let scale = 1. / f32(pixels);
  losses[id] = 0.;
  slopes[id] = 0.;
  if (!(gain > 0.) || row >= p.rows || col >= p.cols) { return; }
  let byte = (p.firstCount + (pattern * p.rows + row) * p.cols + col) * p.countBytes;
  let bits = (counts[byte / 4u] >> (byte % 4u * 8u)) & (0xffffffffu >> (32u - 8u * p.countBytes));
  if (p.isFloat != 0u && (bits & 0x7fffffffu) >= 0x7f800000u) { return; }

  let poisson = p.poisson != 0u;
  let least = select(AMPLITUDE_FLOOR, POISSON_FLOOR, poisson) + p.readFloor;
  let count = select(f32(bits), bitcast<f32>(bits), p.isFloat != 0u);
  let electrons = (count - responses[id % pixels].y) * scales[pattern].x * gain;
  var measured = max(electrons + least, select(AMPLITUDE_FLOOR, LEAST_FLOORS * least, poisson));
  var expected = scales[pattern].y * background[id % pixels] + least;
  for (var part = 0u; part < p.subpixels * p.subpixels; part++) {
    let down = (row * p.subpixels + part / p.subpixels + p.side - p.originRow) % p.side;
    let across = (col * p.subpixels + part % p.subpixels + p.side - p.originCol) % p.side;
    expected += max(intensities[(pattern * p.side + down) * p.side + across], 0.) * scale * scale;
  }
  if (count >= p.saturation) {
    let spread = sqrt(p.unsharedNoise * expected);
    let past = measured - WHOLE_COUNT * p.unsharedNoise - expected + TAIL_SHIFT * spread;
    let rise = (past + sqrt(past * past + TAIL_WIDTH * spread * spread)) / 2. - TAIL_DROP * spread;
    measured = max(measured, expected + max(rise, 0.));
  }
  let ratio = measured / expected;
  let bounded = min(ratio, MOST_RATIO);
  let slope = select(1. - sqrt(abs(ratio)), (1. - bounded) / 2., poisson);
  let loss = select(expected * slope * slope, expected * slope + measured * logarithm(abs(bounded)) / 2., poisson);
  losses[id] = loss / f32(p.subpixels * p.subpixels);
  slopes[id] = slope;
}
