// Sums each bunch of frames that share a target into a row: of every pixel, or, gathering, of the listed ones.
//! values
@compute @workgroup_size(GROUP)
fn main(thread: Thread) {
  let perWord = 8u / p.size;
  let words = (p.length + perWord - 1u) / perWord;
  let bunch = numberOf(thread) / words;
  if (bunch >= p.bunches) { return; }
  let first = numberOf(thread) % words * perWord;
  let start = select(slots[max(bunch, 1u) - 1u].bunchEnd, 0u, bunch == 0u);
  var word = Wide();
  for (var i = first; i < min(first + perWord, p.length); i++) {
    var pixel = i;
    if (p.gathering != 0u) { pixel = listed[p.firstListed + i]; }
    var sum = select(Wide(), SIGN, p.frames.kind == REAL);
    for (var frame = start; frame < slots[bunch].bunchEnd; frame++) { sum = plus(sum, valueAt(p.frames, frame, pixel), p.frames.kind); }
    if (p.kind == REAL) { sum = asReal(sum, p.frames.kind); }
    let bits = bitsOf(sum, p.size, p.kind);
    if (p.kind != REAL && any(valueOf(bits, p.size, p.kind) != sum)) { faults[OVERFLOW] = 1u; }
    word |= shiftUp(bits, 8u * p.size * (i - first));
  }
  rows[select(bunch, slots[start].position, p.gathering != 0u) * words + numberOf(thread) % words] = word;
}
