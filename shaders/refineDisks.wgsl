// From each place to the disk near it, as in src/analyses/disks/refine.ts.
//! taps
fn response(first: u32, which: u32, place: vec2i) -> f32 {
  var total = 0.0;
  for (var tap = 0u; tap < FINE_TAP_VALUES * p.tapCount; tap += FINE_TAP_VALUES) { total += taps[tap + 2u + which] * frames[first + reached(place, tap)]; }
  return total;
}

// The value and the first two derivatives of the quartic through five values at -2 to 2.
fn quartic(a: f32, b: f32, c: f32, d: f32, e: f32, x: f32) -> vec3f {
  let first = (a - e + 8.0 * (d - b)) / 12.0;
  let second = (16.0 * (b + d) - 30.0 * c - a - e) / 24.0;
  let third = (e - a + 2.0 * (b - d)) / 12.0;
  let fourth = (a + e - 4.0 * (b + d) + 6.0 * c) / 24.0;
  return vec3f(
    c + x * (first + x * (second + x * (third + x * fourth))),
    first + x * (2.0 * second + x * (3.0 * third + x * 4.0 * fourth)),
    2.0 * second + x * (6.0 * third + x * 12.0 * fourth),
  );
}

// Down, across, the height and the curvature; a height of 0 if there is none.
fn summitAt(first: u32, top: vec2i) -> vec4f {
  var h: array<f32, 25>;
  for (var i = 0; i < 25; i++) { h[i] = response(first, 0u, top + vec2i(i / 5 - 2, i % 5 - 2)); }
  var summit = vec4f();
  for (var turn = 0u; turn < NEWTON_STEPS; turn++) {
    var r: array<vec3f, 5>;
    for (var i = 0; i < 5; i++) { r[i] = quartic(h[5 * i], h[5 * i + 1], h[5 * i + 2], h[5 * i + 3], h[5 * i + 4], summit.y); }
    let down = quartic(r[0].x, r[1].x, r[2].x, r[3].x, r[4].x, summit.x);
    if (!(down.x > 0.0)) { return vec4f(); }
    let across = quartic(r[0].y, r[1].y, r[2].y, r[3].y, r[4].y, summit.x) / down.x;
    let a = down.z / down.x;
    let b = across.y;
    let c = quartic(r[0].z, r[1].z, r[2].z, r[3].z, r[4].z, summit.x).x / down.x;
    if (!(a < 0.0 && a * c > b * b)) { return vec4f(); }
    let slope = vec2f(down.y / down.x, across.x);
    let shift = vec2f(c * slope.x - b * slope.y, a * slope.y - b * slope.x) / (a * c - b * b);
    summit = vec4f(summit.xy - shift, down.x, -(a + c + length(vec2f(a - c, 2.0 * b))) / 2.0 * down.x);
  }
  return select(vec4f(), summit, all(abs(summit.xy) < vec2f(1.0)));
}

@compute @workgroup_size(GROUP)
fn main(thread: Thread) {
  let id = numberOf(thread);
  if (id >= p.threads) { return; }
  for (var i = 0u; i < FOUND_VALUES; i++) { found[FOUND_VALUES * id + i] = -1.0; }
  let first = places[2u * id] * p.stride;
  var top = vec2i(i32(places[2u * id + 1u] / p.cols), i32(places[2u * id + 1u] % p.cols));
  for (var steps = 0u; ; steps++) {
    if (steps > p.mostSteps || any(top < vec2i(0)) || any(top >= vec2i(i32(p.rows), i32(p.cols)))) { return; }
    var next = top;
    var best = response(first, 0u, top);
    for (var i = 0; i < 9; i++) {
      if (i == 4) { continue; }
      let place = top + vec2i(i / 3 - 1, i % 3 - 1);
      let height = response(first, 0u, place);
      if (height > best) {
        best = height;
        next = place;
      }
    }
    if (all(next == top)) { break; }
    top = next;
  }
  if (usable[u32(top.x) * p.cols + u32(top.y)] == 0u) { return; }
  let summit = summitAt(first, top);
  if (summit.z == 0.0) { return; }
  let strength = summit.z / sqrt(p.gain) / sqrt(max(response(first, 1u, top) + p.offset, LEAST_LEVEL * p.gain));
  let shade = vec2f(response(first, 2u, top), response(first, 3u, top)) / summit.z;
  if (!(strength > p.edgeThreshold && summit.w > p.leastCurvature * summit.z && length(shade) < p.mostShade)) { return; }
  let centre = vec2f(top) + (summit.xy - p.shadePullPx * shade);
  found[FOUND_VALUES * id] = centre.x;
  found[FOUND_VALUES * id + 1u] = centre.y;
  found[FOUND_VALUES * id + 2u] = max(response(first, 4u, top), p.leastCounts * summit.z);
  found[FOUND_VALUES * id + 3u] = length(vec2f(p.unitErrorPx / strength, UNSURE_PULL * p.shadePullPx * length(shade)));
}
