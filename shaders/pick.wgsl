// From the grid, [place][plane], to the spectra, [plane][entry].
struct Pick { entries: u32, planes: u32, width: u32 }

@group(0) @binding(0) var<storage, read> p: Pick;
@group(0) @binding(1) var<storage, read> frequencies: array<u32>;
@group(0) @binding(2) var<storage, read> grid: array<vec2f>;
@group(0) @binding(3) var<storage, read_write> spectra: array<vec2f>;

@compute @workgroup_size(GROUP)
fn main(thread: Thread) {
  let id = numberOf(thread);
  if (id < p.entries * p.planes) { spectra[id] = grid[frequencies[id % p.entries] * p.width + id / p.entries]; }
}
