// A thread for each slice of the planes, probe and term.
//! gamma
@group(0) @binding(3) var<storage, read_write> partials: array<vec4f>;

@compute @workgroup_size(GROUP)
fn main(thread: Thread) {
  let id = numberOf(thread);
  let slice = id / p.terms / p.probes;
  if (slice >= p.slices) { return; }
  let term = terms[id % p.terms];
  var sum = vec4f();
  for (var plane = slice; plane < p.planes; plane += p.slices) { sum += productOf(id / p.terms % p.probes * PROBE_FLOATS, plane, term); }
  partials[id] += sum;
}
