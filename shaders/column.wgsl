// One column of a table, as 64-bit values.
//! values
struct Column { rows: Frames, column: u32 }

@group(0) @binding(0) var<storage, read> p: Column;
@group(0) @binding(2) var<storage, read_write> values: array<Wide>;

@compute @workgroup_size(GROUP)
fn main(thread: Thread) {
  if (numberOf(thread) < p.rows.count) { values[numberOf(thread)] = valueAt(p.rows, numberOf(thread), p.column); }
}
