// The overlap function. `probe` is where a probe's floats start.
//! sources

fn chiAt(probe: u32, u: vec2f) -> f32 {
  let chi = probe + PROBE_CHI;
  if (p.gamma.general == 0u) { return u.x * (u.x * probes[chi + 2u * CHI_POWERS] + u.y * probes[chi + CHI_POWERS + 1u]) + u.y * u.y * probes[chi + 2u]; }
  var sum = 0.;
  for (var i = i32(CHI_POWERS) - 1; i >= 0; i--) {
    var inner = 0.;
    for (var j = i32(CHI_POWERS) - 1 - i; j >= 0; j--) { inner = inner * u.y + probes[chi + CHI_POWERS * u32(i) + u32(j)]; }
    sum = sum * u.x + inner;
  }
  return sum;
}

fn apertureAt(probe: u32, u: vec2f) -> f32 { return saturate((1. - length(u)) * probes[probe + PROBE_EDGE] + .5); }

fn depthWeight(probe: u32, spread: f32, lean: f32) -> f32 {
  if (probes[probe + PROBE_DEPTH] == 0.) { return 1.; }
  let turns = max(abs(spread * probes[probe + PROBE_DEPTH] - lean), LEAST_TURNS);
  return turn(turns).y / (turns * 6.28318531);
}

// It is not `open` where both apertures are shut.
struct Overlap { value: Complex, open: bool }

fn gammaOf(probe: u32, pixel: vec2f, qPoint: QPoint) -> Overlap {
  let k = pixel * mat2x2f(probes[probe], probes[probe + 1u], probes[probe + 2u], probes[probe + 3u]);
  let q = vec2f(qPoint.qRow, qPoint.qCol);
  let behind = k - q;
  let ahead = k + q;
  let open = vec2f(apertureAt(probe, behind), apertureAt(probe, ahead));
  if (all(open == vec2f())) { return Overlap(); }
  let centre = chiAt(probe, k);
  let lean = dot(q, vec2f(probes[probe + PROBE_TILT], probes[probe + PROBE_TILT + 1u]));
  var gamma = Complex();
  if (open.x > 0.) { gamma = turn(centre - chiAt(probe, behind)) * open.x * depthWeight(probe, dot(behind, behind) - dot(k, k), -lean); }
  if (open.y > 0.) { gamma -= turn(chiAt(probe, ahead) - centre) * open.y * depthWeight(probe, dot(ahead, ahead) - dot(k, k), lean); }
  gamma *= apertureAt(probe, k);
  if (p.gamma.normalise != 0u) { gamma /= max(length(gamma), LEAST_GAMMA); }
  return Overlap(gamma, true);
}
