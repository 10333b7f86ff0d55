// Planes onto the grid, less their offsets and times the taper.
struct Load { planes: Frames, cols: u32, rows: u32, first: u32, width: u32, firstInGrid: u32, firstOffset: u32 }

@group(0) @binding(0) var<storage, read> p: Load;
@group(0) @binding(1) var<storage, read> planes: array<u32>;
@group(0) @binding(2) var<storage, read> factors: array<f32>;
@group(0) @binding(3) var<storage, read_write> grid: array<vec2f>;

@compute @workgroup_size(GROUP)
fn main(thread: Thread) {
  let place = numberOf(thread) / p.planes.pixels;
  let plane = numberOf(thread) % p.planes.pixels;
  if (place >= p.planes.count) { return; }
  let at = place * p.planes.stride + (p.first + plane) * p.planes.size;
  let bits = extractBits(planes[at / 4u], 8u * (at % 4u), 8u * p.planes.size);
  let value = select(f32(bits), bitcast<f32>(bits), p.planes.kind == REAL);
  let weight = factors[place / p.cols] * factors[p.rows + place % p.cols];
  grid[place * p.width + p.firstInGrid + plane] = vec2f((value - factors[p.rows + p.cols + p.firstOffset + plane]) * weight, 0.);
}
