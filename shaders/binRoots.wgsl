// The root of each bin's counts, whose noise is 1.
@compute @workgroup_size(GROUP)
fn main(thread: Thread) {
  let id = numberOf(thread);
  if (id >= p.threads) { return; }
  let bins = p.binnedRows * p.binnedCols;
  let own = id % bins;
  let first = id / bins * p.stride + (own / p.binnedCols * p.cols + own % p.binnedCols) * p.bin;
  var sum = 0.0;
  for (var i = 0u; i < p.bin * p.bin; i++) { sum += frames[first + i / p.bin * p.cols + i % p.bin]; }
  roots[id] = 2.0 * sqrt(max((sum + f32(p.bin * p.bin) * p.offset) / p.gain, 0.0) + ROOT_OFFSET);
}
