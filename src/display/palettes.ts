// 256 colours each, as red, green and blue bytes.

type Colour = readonly [number, number, number];

/** Evenly spaced stops, joined by straight lines. */
const STOPS = {
  gray: [
    [0, 0, 0],
    [255, 255, 255],
  ],
  heat: [
    [0, 0, 8],
    [70, 14, 104],
    [170, 44, 96],
    [242, 122, 36],
    [254, 250, 180],
  ],
  diverging: [
    [24, 62, 140],
    [112, 166, 214],
    [248, 248, 246],
    [236, 140, 104],
    [150, 22, 38],
  ],
} as const satisfies Record<string, readonly Colour[]>;

export type PaletteName = keyof typeof STOPS;

export function palette(name: PaletteName): Uint8Array {
  const stops: readonly Colour[] = STOPS[name];
  const colours = new Uint8Array(3 * 256);
  for (let at = 0; at < colours.length; at++) {
    const place = (Math.floor(at / 3) / 255) * (stops.length - 1);
    const first = Math.min(Math.floor(place), stops.length - 2);
    colours[at] = Math.round(
      stops[first][at % 3] + (place - first) * (stops[first + 1][at % 3] - stops[first][at % 3]),
    );
  }
  return colours;
}

export function cssGradient(name: PaletteName): string {
  return `linear-gradient(90deg,${STOPS[name].map((colour) => `rgb(${colour})`)})`;
}
