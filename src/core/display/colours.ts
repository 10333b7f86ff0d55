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
