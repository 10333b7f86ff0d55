// A step of the object, with momentum.
//! complex
fn exponential(value: f32) -> f32 {
  let x = value / 8.;
  let root = 1. + x * (1. + x * (.5 + x * (1. / 6. + x * (1. / 24. + x * (1. / 120. + x * (1. / 720. + x / 5040.))))));
  let fourth = root * root * root * root;
  return fourth * fourth;
}

@compute @workgroup_size(GROUP)
fn main(thread: Thread) {
  let id = numberOf(thread);
  if (id >= p.threads) { return; }
  let change = filtered[id] * (-p.length / sqrt(illumination[id] + p.damping));
  let speed = velocity[id] * p.momentum + change;
  var next = logObject[id] + speed * p.momentum + change;
  next.x = clamp(next.x, LEAST_LOG, MOST_LOG);
  velocity[id] = speed;
  logObject[id] = next;
  object[id] = turn(next.y * .15915494) * exponential(next.x);
  gradient[id] = Complex(0.);
  illumination[id] = 0.;
}
