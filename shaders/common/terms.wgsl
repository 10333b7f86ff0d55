// A tile of spectra, and the terms at which it is read. Only `fill` uses the last two parameters.
//! complex
struct Term { q: vec2f, source: i32, place: i32, mirror: i32, unused: i32 }
struct Tile { entries: u32, planes: u32, first: u32, terms: u32, probes: u32, slices: u32, general: u32, normalise: u32, skipped: u32, width: u32 }

@group(0) @binding(0) var<storage, read> p: Tile;
@group(0) @binding(1) var<storage, read> terms: array<Term>;
@group(0) @binding(2) var<storage, read> spectra: array<Complex>;

fn sourceOf(plane: u32, source: i32) -> Complex {
  let value = spectra[plane * p.entries + u32(select(source, ~source, source < 0))];
  return select(value, conjugate(value), source < 0);
}
