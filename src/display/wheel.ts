// Vectors as colours.

/** Red points right, and the hue turns clockwise. Brightness is the length over `longest`. What is not finite is black. */
export function wheelColours(
  down: Float32Array,
  across: Float32Array,
  lengths: Float32Array,
  longest: number,
): Uint8Array {
  const rgba = new Uint8Array(4 * down.length);
  for (let i = 0; i < down.length; i++) {
    rgba[4 * i + 3] = 255;
    if (!(lengths[i] > 0 && lengths[i] < Infinity)) continue;
    const brightness = 255 * Math.min(1, lengths[i] / longest);
    const turned = (3 * Math.atan2(down[i], across[i])) / Math.PI;
    const hue = turned < 0 ? turned + 6 : turned;
    rgba[4 * i] = brightness * Math.min(1, Math.max(0, Math.abs(hue - 3) - 1)) + 0.5;
    rgba[4 * i + 1] = brightness * Math.min(1, Math.max(0, 2 - Math.abs(hue - 2))) + 0.5;
    rgba[4 * i + 2] = brightness * Math.min(1, Math.max(0, 2 - Math.abs(hue - 4))) + 0.5;
  }
  return rgba;
}
