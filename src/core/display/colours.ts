// Images whose values are colours, as 0xRRGGBB. A float32 holds each exactly.

export interface LegendEntry {
  readonly label: string;
  readonly colour: number;
}

export function rgbaOfColours(values: ArrayLike<number>): Uint8Array {
  const rgba = new Uint8Array(4 * values.length);
  const pixels = new DataView(rgba.buffer);
  for (let i = 0; i < values.length; i++) pixels.setUint32(4 * i, (values[i] << 8) | 255);
  return rgba;
}

export function cssColour(colour: number): string {
  return `#${colour.toString(16).padStart(6, "0")}`;
}

const GOLDEN_TURN = 0.381966;

/** Successive classes differ much in hue, and in lightness. One under 0 is black. */
export function colourOfClass(label: number): number {
  if (label < 0) return 0;
  const lightness = [0.55, 0.75, 0.38][label % 3];
  return [0, 1, 2].reduce((colour, channel) => {
    const wave = Math.cos(2 * Math.PI * (0.6 + GOLDEN_TURN * label - channel / 3));
    return (colour << 8) | Math.round(255 * (lightness + 0.9 * Math.min(lightness, 1 - lightness) * wave));
  }, 0);
}
