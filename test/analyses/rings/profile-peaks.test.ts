// Rings that merge, lie close to a stop, or are made of disks.
import { expect, test } from "bun:test";
import { radial, wrap } from "../../../mod.ts";
import { separatePeaks } from "../../../src/analyses/radial/separate-peaks.ts";
import { Random } from "../../../src/core/random.ts";
import { addSpot, counted, flatDisk } from "../../support/spots.ts";

const bump = (offPx, sigmaPx) => Math.exp(-0.5 * (offPx / sigmaPx) ** 2);
/** Gold's rings: the sum of the squared indices, and the height. 331 and 420 are 2.6% apart. */
const GOLD = [
  [3, 1],
  [4, 0.45],
  [8, 0.2],
  [11, 0.19],
  [12, 0.05],
  [16, 0.02],
  [19, 0.04],
  [20, 0.035],
];
const RADII = GOLD.map(([squares]) => 50 * Math.sqrt(squares / 3));

/** On a glow and a carbon film's halo. Each pair of close rings is given as one. */
function peaksOfGold(shapeAt, widthPx) {
  const random = new Random(1);
  const profile = Array.from({ length: 560 }, (_, i) => {
    const radiusPx = 10 + i / 4;
    const rings = GOLD.reduce((total, [, height], ring) => total + height * shapeAt(radiusPx - RADII[ring]), 0);
    const level = 3000 * (rings + 0.1 * bump(radiusPx - 55, 8) + 1 / (1 + (radiusPx / 16) ** 2));
    const pixels = Math.round(1.5 * radiusPx);
    return { radiusPx, pixels, level: level + Math.sqrt(level / pixels) * random.normal() };
  });
  const seen = [
    [51, 3000],
    [81.6, 600],
    [96.5, 600],
    [127.4, 150],
  ];
  return separatePeaks(
    profile,
    seen.map(([radiusPx, height]) => ({ radiusPx, height, widthPx, unevenness: 0 })),
    0,
  );
}

test("rings that overlap are listed apart, and nothing else is", () => {
  const peaks = peaksOfGold((offPx) => bump(offPx, 1.6), 4.5);
  expect(peaks.map(({ radiusPx }) => radiusPx)).toEqual(RADII.map((radiusPx) => expect.closeTo(radiusPx, 0.6)));
  expect(peaks[0].errorPx).toBeLessThan(0.05);
});

test.each([
  ["Gaussian", (offPx) => bump(offPx, 3.2)],
  ["long-tailed", (offPx) => (1 + offPx ** 2 / 30) ** -2],
])("%s rings that cannot be parted have errors that reach one of them", (_, shapeAt) => {
  const peaks = peaksOfGold(shapeAt, 8);
  expect(peaks.length).toBeGreaterThanOrEqual(5);
  for (const { radiusPx, errorPx } of peaks)
    expect(Math.min(...RADII.map((own) => Math.abs(own - radiusPx)))).toBeLessThan(3 * errorPx);
});

test("a glass's first halo is found close to a beam stop, and is the one that calibrates", async () => {
  const pattern = Float64Array.from({ length: 128 * 128 }, (_, at) => {
    const [down, across] = [Math.floor(at / 128) - 66.4, (at % 128) - 60.3];
    const radiusPx = Math.hypot(down, across);
    if (radiusPx < 12 || (down > 0 && Math.abs(across) < 3)) return 0;
    return (
      500 * (bump(radiusPx - 26, 3.8) + 0.4 * bump(radiusPx - 47.5, 5.8) + 1.5 / (1 + (radiusPx / 12) ** 2) ** 1.3)
    );
  });
  const scan = wrap({ shape: [1, 1, 128, 128], data: Uint16Array.from(counted(pattern, 0)) });
  const { results } = await radial(scan, { ring: { spacingAngstrom: 3.2 } });
  expect(results.peaks.map(({ radiusPx }) => radiusPx)).toEqual([expect.closeTo(26, 0), expect.closeTo(47.5, 0)]);
  expect(results.pixelPerAngstrom * 3.2 * 26).toBeCloseTo(1, 1.5);
});

test("a standard calibrates although its rings are a convergent probe's separate disks", async () => {
  const random = new Random(4);
  const pattern = new Float64Array(128 * 128).fill(3);
  addSpot(pattern, 128, [63.4, 65.2], 3000, flatDisk(4));
  for (const [ring, [, height]] of GOLD.entries())
    for (let spot = 0; spot < 50 * Math.sqrt(height); spot++) {
      const angle = 2 * Math.PI * random.uniform();
      const place = [63.4 + 0.56 * RADII[ring] * Math.cos(angle), 65.2 + 0.56 * RADII[ring] * Math.sin(angle)];
      addSpot(pattern, 128, place, 20 * Math.log(random.uniform()) ** 2, flatDisk(4));
    }
  const { results } = await radial(wrap({ shape: [1, 1, 128, 128], data: Uint16Array.from(counted(pattern, 0)) }), {
    standard: "Au",
  });
  expect(Math.abs(results.pixelPerAngstrom - 1 / (28 * 2.3545))).toBeLessThan(3 * results.pixelError);
  expect(results.confidence).toBe("high");
});
