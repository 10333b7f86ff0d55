// The real parts of complex numbers.
@compute @workgroup_size(GROUP)
fn main(thread: Thread) {
  let id = numberOf(thread);
  if (id >= p.threads) { return; }
  reals[id] = values[id].x;
}
