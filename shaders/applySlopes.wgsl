// The loss's derivatives by the waves, and by the background.
@compute @workgroup_size(GROUP)
fn main(thread: Thread) {
  let id = numberOf(thread);
  if (id >= p.threads) { return; }
  let first = id / p.pixels * p.modes * p.pixels + id % p.pixels;
  for (var mode = 0u; mode < p.modes; mode++) { waves[first + mode * p.pixels] *= factors[id] / f32(p.pixels); }
  if (id >= p.pixels) { return; }
  var sum = 0.;
  for (var pattern = 0u; pattern < p.threads / p.pixels; pattern++) { sum += slopes[pattern * p.pixels + id] * scales[pattern].y; }
  backgroundGradient[id] += sum;
}
