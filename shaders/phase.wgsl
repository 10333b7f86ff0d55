// Adds each place's phases, and their squares.
//! complex
struct Phase { places: u32, width: u32, level: f32 }

@group(0) @binding(0) var<storage, read> p: Phase;
@group(0) @binding(1) var<storage, read> grid: array<Complex>;
@group(0) @binding(2) var<storage, read_write> moments: array<vec2f>;

@compute @workgroup_size(GROUP)
fn main(thread: Thread) {
  let place = numberOf(thread);
  if (place >= p.places) { return; }
  var sums = vec2f();
  for (var lane = 0u; lane < p.width; lane++) {
    let angle = argument(grid[place * p.width + lane].yx + Complex(p.level, 0.));
    sums += vec2f(angle, angle * angle);
  }
  moments[place] += sums;
}
