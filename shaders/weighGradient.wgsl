// The object's gradient with its penalties, over the root of the illumination.
@compute @workgroup_size(GROUP)
fn main(thread: Thread) {
  let id = numberOf(thread);
  if (id >= p.threads) { return; }
  total[id] = select(total[id] + gradient[id], gradient[id], p.isFirst != 0);
  let own = logObject[id];
  var penalty = vec2f(p.amplitudePenalty * own.x, 0.);
  if (id >= p.pixels) { penalty += (own - logObject[id - p.pixels]) * p.depthPenalty; }
  if (id + p.pixels < p.threads) { penalty += (own - logObject[id + p.pixels]) * p.depthPenalty; }
  weighed[id] = (gradient[id] + penalty * illumination[id % p.pixels]) / sqrt(illumination[id] + p.damping);
}
