// Real numbers as complex ones.
@compute @workgroup_size(GROUP)
fn main(thread: Thread) {
  let id = numberOf(thread);
  if (id >= p.threads) { return; }
  values[id] = vec2(reals[id], 0.);
}
