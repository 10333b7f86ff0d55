// Whole transforms of a few lines, in a group's own memory.
//! complex
var<workgroup> held: array<Complex, 2u * HELD_VALUES>;

// Of a group's value number `i`: its index in the array, and in the group's memory.
fn indexesOf(firstLine: u32, lines: u32, i: u32) -> vec2u {
  let line = select(i % lines, i / p.length, p.stride == 1u);
  let at = select(i / lines, i % p.length, p.stride == 1u);
  let whole = firstLine + line;
  return vec2u((whole / p.stride * p.length + at) * p.stride + whole % p.stride, line * p.length + at);
}

fn radixFor(rest: u32) -> u32 {
  if (rest % 4u == 0u) { return 4u; }
  for (var radix = 2u; radix * radix <= rest; radix++) {
    if (rest % radix == 0u) { return radix; }
  }
  return rest;
}

fn butterfly(source: u32, done: u32, i: u32) {
  let quarter = p.length / 4u;
  let j = i % quarter;
  let k = j % done;
  let start = i / quarter * p.length;
  let first = source + start + j;
  let angle = k * (quarter / done);
  let a = held[first];
  let b = times(held[first + quarter], roots[angle]);
  let c = times(held[first + 2u * quarter], roots[2u * angle]);
  let d = times(held[first + 3u * quarter], roots[3u * angle]);
  let turned = Complex(b.y - d.y, d.x - b.x);
  let to = HELD_VALUES - source + start + 4u * (j - k) + k;
  held[to] = (a + c) + (b + d);
  held[to + done] = (a - c) + turned;
  held[to + 2u * done] = (a + c) - (b + d);
  held[to + 3u * done] = (a - c) - turned;
}

fn oneResult(source: u32, done: u32, radix: u32, i: u32) {
  let at = i % p.length;
  let span = done * radix;
  let advance = at % span * (p.length / span);
  let first = source + i - at + at / span * done + at % done;
  let gap = p.length / radix;
  var sum = Complex();
  var angle = 0u;
  for (var r = 0u; r < radix; r++) {
    sum += times(held[first + r * gap], roots[angle]);
    angle += select(advance - p.length, advance, angle + advance < p.length);
  }
  held[HELD_VALUES - source + i] = sum;
}

@compute @workgroup_size(GROUP)
fn main(thread: Thread) {
  let firstLine = min(groupOf(thread) * p.linesPerGroup, p.lines);
  let lines = min(p.linesPerGroup, p.lines - firstLine);
  let total = lines * p.length;
  for (var i = thread.member; i < total; i += GROUP) {
    let indexes = indexesOf(firstLine, lines, i);
    held[indexes.y] = conjugateIf(p.inverse, values[indexes.x]);
  }
  var source = 0u;
  for (var done = 1u; done < p.length; source = HELD_VALUES - source) {
    let radix = radixFor(p.length / done);
    workgroupBarrier();
    if (radix == 4u) {
      for (var i = thread.member; i < total / 4u; i += GROUP) { butterfly(source, done, i); }
    } else {
      for (var i = thread.member; i < total; i += GROUP) { oneResult(source, done, radix, i); }
    }
    done *= radix;
  }
  workgroupBarrier();
  for (var i = thread.member; i < total; i += GROUP) {
    let indexes = indexesOf(firstLine, lines, i);
    values[indexes.x] = conjugateIf(p.inverse, held[source + indexes.y]);
  }
}
