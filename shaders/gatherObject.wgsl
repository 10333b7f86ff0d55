// The object's gradient and illumination, from the windows over each pixel, whose waves then go back through it.
//! complex
@compute @workgroup_size(GROUP)
fn main(thread: Thread) {
  let id = numberOf(thread);
  if (id >= p.threads) { return; }
  let row = p.boxTop + id / p.boxCols;
  let col = p.boxLeft + id % p.boxCols;
  let voxel = (p.slice * p.objectRows + row) * p.objectCols + col;
  let back = conjugate(slices[voxel]);
  var sum = Complex(0.);
  var light = 0.;
  for (var pattern = 0u; pattern < p.patterns; pattern++) {
    let down = row - windows[2u * pattern];
    let across = col - windows[2u * pattern + 1u];
    if (down >= p.side || across >= p.side) { continue; }
    for (var mode = 0u; mode < p.modes; mode++) {
      let at = ((pattern * p.modes + mode) * p.side + down) * p.side + across;
      sum += times(conjugate(exits[at]), waves[at]);
      light += dot(exits[at], exits[at]);
      waves[at] = times(waves[at], back);
    }
  }
  gradient[voxel] += sum;
  illumination[voxel] += light;
}
