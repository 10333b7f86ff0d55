// Each wave times its window of a slice, and a copy of that.
//! complex
@compute @workgroup_size(GROUP)
fn main(thread: Thread) {
  let id = numberOf(thread);
  if (id >= p.threads) { return; }
  let corner = p.slice * p.objectRows * p.objectCols + corners[id / (p.modes * p.rows * p.cols)];
  let product = times(waves[id], slices[corner + id / p.cols % p.rows * p.objectCols + id % p.cols]);
  waves[id] = product;
  exits[id] = product;
}
