// Masked sums of an integer frame, then those of I, row * I and column * I. A group for each frame.
//! group-sum
@compute @workgroup_size(GROUP)
fn main(thread: Thread) {
  var sums = array<Wide, SUMS_AT_ONCE>();
  for (var pixel = thread.member; pixel < p.frames.pixels; pixel += GROUP) {
    let value = valueAt(p.frames, min(groupOf(thread), p.frames.count - 1u), pixel);
    let entry = entries[pixel];
    for (var mask = 0u; mask < MASKS_AT_ONCE; mask++) { sums[mask] = addWide(sums[mask], value * extractBits(entry, mask, 1u)); }
    sums[MASKS_AT_ONCE] = addWide(sums[MASKS_AT_ONCE], value);
    sums[MASKS_AT_ONCE + 1u] = addWide(sums[MASKS_AT_ONCE + 1u], timesWord(value, extractBits(entry, MASKS_AT_ONCE, PLACE_BITS)));
    sums[MASKS_AT_ONCE + 2u] = addWide(sums[MASKS_AT_ONCE + 2u], timesWord(value, entry >> (MASKS_AT_ONCE + PLACE_BITS)));
  }
  for (var i = 0u; i < SUMS_AT_ONCE; i++) { storeGroupSum(thread, i, sums[i], SIGNED); }
}
