// Adds the slices in order, and leaves the totals in the first.
struct Fold { entries: u32, planes: u32, first: u32, terms: u32, probes: u32, slices: u32 }

@group(0) @binding(0) var<storage, read> p: Fold;
@group(0) @binding(1) var<storage, read_write> partials: array<vec4f>;

@compute @workgroup_size(GROUP)
fn main(thread: Thread) {
  let id = numberOf(thread);
  if (id >= p.terms * p.probes) { return; }
  for (var slice = 1u; slice < p.slices; slice++) { partials[id] += partials[slice * p.terms * p.probes + id]; }
}
