// The window and the bin: a thread for each binned pixel.
//! values
struct Bin { frames: Frames, cols: u32, top: u32, left: u32, bottom: u32, right: u32, bin: u32, binnedCols: u32, binnedPixels: u32 }

@group(0) @binding(0) var<storage, read> p: Bin;
@group(0) @binding(2) var<storage, read_write> binned: array<Wide>;

@compute @workgroup_size(GROUP)
fn main(thread: Thread) {
  let frame = numberOf(thread) / p.binnedPixels;
  if (frame >= p.frames.count) { return; }
  let pixel = numberOf(thread) % p.binnedPixels;
  let top = p.top + pixel / p.binnedCols * p.bin;
  let left = p.left + pixel % p.binnedCols * p.bin;
  // Adding to -0 changes no float.
  var sum = select(Wide(), SIGN, p.frames.kind == REAL);
  for (var row = top; row < min(top + p.bin, p.bottom); row++) {
    for (var col = left; col < min(left + p.bin, p.right); col++) { sum = plus(sum, valueAt(p.frames, frame, row * p.cols + col), p.frames.kind); }
  }
  binned[numberOf(thread)] = sum;
}
