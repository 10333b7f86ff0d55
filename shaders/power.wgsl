// The sum over planes of |G|^2. A thread for each slice and term.
//! terms
@group(0) @binding(3) var<storage, read_write> partials: array<vec4f>;

@compute @workgroup_size(GROUP)
fn main(thread: Thread) {
  let id = numberOf(thread);
  if (id / p.terms >= p.slices) { return; }
  var sum = 0.;
  for (var plane = id / p.terms; plane < p.planes; plane += p.slices) {
    let value = sourceOf(plane, terms[id % p.terms].source);
    sum += dot(value, value);
  }
  partials[id].x += sum;
}
