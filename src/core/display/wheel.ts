// Vectors as colours.
import { twinned } from "../loops.ts";

function measureLengths(out: Float32Array, down: Float32Array, across: Float32Array): void {
  for (let i = 0; i < out.length; i++) out[i] = Math.sqrt(down[i] * down[i] + across[i] * across[i]);
}

export function lengthsOf(down: Float32Array, across: Float32Array): Float32Array {
  const lengths = new Float32Array(down.length);
  measureLengths(lengths, down, across);
  return lengths;
}

const paintWheel = twinned(
  "paintWheel",
  (rgba: Uint8ClampedArray, down: Float32Array, across: Float32Array, lengths: Float32Array, longest: number): void => {
    for (let i = 0; i < down.length; i++) {
      const scale = 127.5 / Math.max(lengths[i], longest);
      const away = lengths[i] - across[i] / 2;
      const turned = 0.8660254037844386 * down[i];
      rgba[4 * i] = scale * (lengths[i] + across[i]);
      rgba[4 * i + 1] = scale * (away + turned);
      rgba[4 * i + 2] = scale * (away - turned);
    }
  },
);

/**
 * Red, green and blue point 120 degrees apart, clockwise from the right, and each is (1 + cos) / 2 of the angle
 * to it. Brightness is the length over `longest`. What is not finite is black.
 */
export function wheelColours(
  down: Float32Array,
  across: Float32Array,
  lengths: Float32Array,
  longest: number,
): Uint8Array {
  const rgba = new Uint8ClampedArray(4 * down.length).fill(255);
  paintWheel(rgba, down, across, lengths, longest);
  return new Uint8Array(rgba.buffer);
}
