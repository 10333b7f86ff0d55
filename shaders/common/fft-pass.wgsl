// One step of Stockham's method on lines of `length` values, `stride` apart.
//! complex
struct FftPass { values: u32, length: u32, stride: u32, done: u32, radix: u32 }

@group(0) @binding(0) var<storage, read> p: FftPass;
@group(0) @binding(1) var<storage, read> roots: array<Complex>;
@group(0) @binding(2) var<storage, read> before: array<Complex>;
@group(0) @binding(3) var<storage, read_write> after: array<Complex>;
