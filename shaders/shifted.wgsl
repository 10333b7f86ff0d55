// The sum of the planes, each moved by minus its shift. A thread for each slice and term.
//! terms
@group(0) @binding(3) var<storage, read_write> partials: array<vec4f>;
@group(0) @binding(4) var<storage, read> shifts: array<vec2f>;

@compute @workgroup_size(GROUP)
fn main(thread: Thread) {
  let id = numberOf(thread);
  if (id / p.terms >= p.slices) { return; }
  let term = terms[id % p.terms];
  var sum = Complex();
  for (var plane = id / p.terms; plane < p.planes; plane += p.slices) { sum += times(sourceOf(plane, term.source), turn(-dot(shifts[p.first + plane], term.q))); }
  partials[id] += vec4f(sum, 0., 0.);
}
