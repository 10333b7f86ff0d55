// `state` holds every pixel's sum so far, then its least value, then its greatest.
//! values
@group(0) @binding(0) var<storage, read> p: Frames;
@group(0) @binding(2) var<storage, read_write> state: array<Wide>;

@compute @workgroup_size(GROUP)
fn main(thread: Thread) {
  let pixel = numberOf(thread);
  if (pixel >= p.pixels) { return; }
  var sum = state[pixel];
  var least = state[p.pixels + pixel];
  var greatest = state[2u * p.pixels + pixel];
  for (var frame = 0u; frame < p.count; frame++) {
    let value = valueAt(p, frame, pixel);
    sum = plus(sum, value, p.kind);
    if (below(value, least, p.kind)) { least = value; }
    if (below(greatest, value, p.kind)) { greatest = value; }
  }
  state[pixel] = sum;
  state[p.pixels + pixel] = least;
  state[2u * p.pixels + pixel] = greatest;
}
