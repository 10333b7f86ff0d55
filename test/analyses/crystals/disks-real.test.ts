// The disks and lattices of real patterns, and of patterns drawn to be like them.
// The lattices and the numbers of clear spots are model-labelled: fitted by other means and looked at, not stated by the owners.
import { expect, test } from "bun:test";
import { join } from "node:path";
import { disks, open, read, strain, wrap } from "../../../mod.ts";
import { mean } from "../../../src/core/maths.ts";
import { Random } from "../../../src/core/random.ts";
import { addSpot, blurred, counted, flatDisk, gaussianSpot } from "../../support/spots.ts";
import { largestDifference, publicData, withPublicData } from "../../support/tools.ts";

const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const shareOf = (list, holds) => list.filter(holds).length / list.length;

function placesAt({ arrays: { peaks, peak_offsets: offsets } }, position) {
  const [first, end] = [position, position + 1].map((at) => Number(offsets.data[at]));
  return Array.from({ length: end - first }, (_, i) => [...peaks.data.subarray(3 * (first + i), 3 * (first + i) + 2)]);
}

test("a phosphor camera's pattern gives its saturated beam and its ten spots, and nothing in the dark corners", async () => {
  const beam = [72.3, 73.3];
  const spots = [
    [39, 58.5, 110],
    [78, 105, 210],
    [66, 42, 70],
    [86, 37, 100],
    [98, 100, 90],
    [118, 96, 80],
    [106, 32, 45],
    [52, 77.5, 60],
    [50, 121, 30],
    [52, 23, 30],
  ];
  const pattern = new Float64Array(144 * 144).map((_, at) => {
    const radius = apart([Math.floor(at / 144), at % 144], beam);
    return 900 * Math.exp(-(radius ** 2) / 18) + 150 * Math.exp(-radius / 22) + 19.4 - radius / 4 + (0.12 * at) / 144;
  });
  for (const [row, col, height] of spots) addSpot(pattern, 144, [row, col], height, gaussianSpot(1.6));
  const random = new Random(1);
  const frames = Uint8ClampedArray.from(
    { length: 6 * pattern.length },
    (_, at) => pattern[at % pattern.length] + 3 * random.normal(),
  );
  const scan = wrap({ dtype: "uint8", shape: [2, 3, 144, 144], data: new Uint8Array(frames) });
  const result = await disks(scan);
  for (let position = 0; position < 6; position++) {
    const found = placesAt(result, position);
    expect([
      found.length,
      shareOf([beam, ...spots], (spot) => found.some((place) => apart(place, spot) < 0.5)),
    ]).toEqual([11, 1]);
  }
  expect(result.results).toMatchObject({ beamHidden: false, edge: "soft", confidence: "high" });
  const plain = await disks(scan, { backend: "reference" });
  const places = ({ arrays }) => arrays.peaks.data.filter((_, at) => at % 3 < 2);
  expect(largestDifference(places(result), places(plain))).toBeLessThan(1e-3);
});

test("disks, soft spots, streaks and spots of two pixels are found in one pattern on a steep glow, and an X-ray is not", async () => {
  const pattern = new Float64Array(128 * 128).map(
    (_, at) => 2000 / (1 + (apart([at >> 7, at & 127], [63.6, 64.2]) / 9) ** 2),
  );
  const kinds = [
    [flatDisk(4.5), 400],
    [gaussianSpot(2), 400],
    [flatDisk(4.5), 200],
    [gaussianSpot(4.5, 1.6), 400],
    [flatDisk(4.5), 300],
    [gaussianSpot(0.8), 2500],
  ];
  const drawn = [[63.6, 64.2]];
  addSpot(pattern, 128, drawn[0], 9000, flatDisk(4.5));
  for (let i = 0; i < 12; i++) {
    const [profile, height] = kinds[i % 6];
    drawn.push([
      63.6 + (i % 2 ? 48 : 30) * Math.cos((i * Math.PI) / 6),
      64.2 + (i % 2 ? 48 : 30) * Math.sin((i * Math.PI) / 6),
    ]);
    addSpot(pattern, 128, drawn.at(-1), height, profile);
  }
  const data = Uint16Array.from([...counted(pattern, 1), ...counted(pattern, 2)]);
  data[12 * 128 + 14] += 3000;
  const found = placesAt(await disks(wrap({ dtype: "uint16", shape: [1, 2, 128, 128], data })), 0);
  expect([found.length, shareOf(drawn, (spot) => found.some((place) => apart(place, spot) < 0.5))]).toEqual([13, 1]);
});

/** The strongest peaks of a difference of Gaussians, which are the spots that anyone sees. */
function clearSpots({ frame, shape: [rows, cols] }, { sizePx, clear, beam, stopPx = 0 }) {
  const roots = frame.map((value) => Math.sqrt(Math.max(0, value)));
  const [narrow, wide] = [0.6, 1.1].map((share) => blurred(roots, cols, share * sizePx));
  const scores = narrow.map((value, at) => value - wide[at]);
  const steps = [1, cols - 1, cols, cols + 1];
  const isInside = ([row, col]) => Math.min(row, col, rows - row, cols - col) > 2 * sizePx + 2;
  const isByStop = ([row, col]) => row > beam[0] - stopPx && Math.abs(col - beam[1]) < stopPx;
  return [...scores.keys()]
    .filter((at) => steps.every((step) => scores[at] > scores[at - step] && scores[at] >= scores[at + step]))
    .sort((a, b) => scores[b] - scores[a])
    .map((at) => [Math.floor(at / cols), at % cols])
    .filter((place) => isInside(place) && !isByStop(place))
    .filter((place) => apart(place, beam) > 3 * sizePx)
    .slice(0, clear - 1)
    .concat(stopPx ? [] : [beam]);
}

const BORON_NITRIDE = [
  [80.15, 34.69],
  [6.79, 90.04],
];
/** `rings` are h² + hk + k² of the layers that lie turned on the main one, and `strays` are spots of no lattice that every frame has. Lenses move a spot by up to `bentPx` from its lattice. */
const REAL = {
  "mgo-precession.h5": {
    at: [18, 10],
    beam: [71.7, 72.2],
    sizePx: 2.5,
    clear: 20,
    // Its faint spots lie at the camera's threshold, which binning or more noise would hide from the search.
    copies: ["transposed", "cropped"],
    bentPx: 2,
    lattice: [
      [13.9, -4.33],
      [3.94, 14.93],
    ],
  },
  "test1.blo": {
    at: [0, 0],
    beam: [72.2, 73.3],
    sizePx: 2.5,
    clear: 12,
    strays: [
      [13, 75],
      [33, 28],
      [44, 90],
      [51, 121],
      [52, 23],
      [26, 94],
      [19, 106],
      [39, 6],
      [58, 54],
      [100, 57],
    ],
    bentPx: 2,
    lattice: [
      [19.92, -4.38],
      [5.97, 31.79],
    ],
  },
  "moo3_20cm.tif": {
    beam: [128.5, 129.5],
    sizePx: 3,
    clear: 45,
    bentPx: 5,
    lattice: [
      [25.3, 6.27],
      [-4.51, 23.83],
    ],
  },
  "dd020.dm3": {
    beam: [100.4, 133.6],
    sizePx: 4.6,
    clear: 20,
    bentPx: 4,
    lattice: [
      [29.67, 3.94],
      [-5.45, 50.06],
    ],
  },
  "graphene-beam-stop.npy": {
    beam: [258, 266.5],
    sizePx: 5,
    clear: 30,
    // Binned, its touching disks run together.
    copies: ["transposed", "cropped", "noisier"],
    stopPx: 45,
    bentPx: 4,
    lattice: BORON_NITRIDE,
    rings: [1, 3, 4, 7, 9],
  },
};

function indicesOf([first, second], [down, across]) {
  const area = first[0] * second[1] - first[1] * second[0];
  return [(down * second[1] - across * second[0]) / area, (across * first[0] - down * first[1]) / area];
}

function missOf([first, second], step) {
  const [h, k] = indicesOf([first, second], step).map(Math.round);
  return apart(step, [h * first[0] + k * second[0], h * first[1] + k * second[1]]);
}

async function patternOf(name) {
  using scan = await open(join(publicData, "real", name));
  const [row, col] = REAL[name].at ?? [0, 0];
  const { data } = await read(scan.select({ region: { rows: [row, row + 1], cols: [col, col + 1] } }));
  return { frame: Float64Array.from(data), shape: scan.detectorShape };
}

/** Each gives a copy of a pattern, and where a place of the copy lies in the original. */
function remapped({ frame, shape }, newShape, bin, back) {
  const copy = new Float64Array(newShape[0] * newShape[1]).map((_, at) => {
    const [row, col] = back([Math.floor(at / newShape[1]), at % newShape[1]]).map((part) => part - (bin - 1) / 2);
    let total = 0;
    for (let i = 0; i < bin * bin; i++) total += frame[(row + Math.floor(i / bin)) * shape[1] + col + (i % bin)];
    return total;
  });
  return { frame: copy, shape: newShape, back };
}
const COPIES = {
  transposed: (own) => remapped(own, own.shape.toReversed(), 1, ([row, col]) => [own.shape[0] - 1 - col, row]),
  cropped: (own) => remapped(own, [own.shape[0] - 5, own.shape[1] - 8], 1, ([row, col]) => [row + 3, col + 3]),
  binned: (own) =>
    remapped(
      own,
      own.shape.map((side) => side / 2),
      2,
      (place) => place.map((part) => 2 * part + 0.5),
    ),
  noisier({ frame, shape }) {
    const random = new Random(5);
    const level = frame.reduce((a, b) => a + b) / frame.length;
    return { frame: frame.map((value) => value + 0.04 * level * random.normal()), shape, back: (place) => place };
  },
};

async function verdictOn(result, position, original, labels, back = (place) => place) {
  const { beam, sizePx, bentPx, lattice, rings = [], strays = [] } = labels;
  const found = placesAt(result, position).map(back);
  const clear = clearSpots(original, labels);
  function isReal(place) {
    const step = [place[0] - beam[0], place[1] - beam[1]];
    const [h, k] = indicesOf(lattice, step);
    // Graphene's lattice is 1.8% smaller than boron nitride's, and turned layers are stretched in their own ways.
    const isOnRing = rings.some((square) => Math.abs(Math.sqrt((h * h + h * k + k * k) / square) - 1.01) < 0.025);
    return (
      isOnRing || missOf(lattice, step) < bentPx || [...clear, ...strays].some((spot) => apart(place, spot) < sizePx)
    );
  }
  const zero = back([0, 0]);
  const vectors = (await strain(result)).results.latticePx.map((vector) =>
    back(vector).map((part, axis) => part - zero[axis]),
  );
  const misses = [
    ...vectors.map((vector) => missOf(lattice, vector)),
    ...lattice.map((vector) => missOf(vectors, vector)),
  ];
  return {
    found: shareOf(clear, (spot) => found.some((place) => apart(place, spot) < sizePx)),
    false: shareOf(found, (place) => !isReal(place)),
    latticePx: Math.max(...misses),
  };
}

function expectGood(verdict, what) {
  expect(verdict.found, what).toBeGreaterThanOrEqual(0.9);
  expect(verdict.false, what).toBeLessThan(0.1);
  expect(verdict.latticePx, what).toBeLessThan(0.8);
}

for (const [name, labels] of Object.entries(REAL)) {
  withPublicData(
    `${name} gives its clear spots, few false ones and its lattice, and so do changed copies`,
    async () => {
      const original = await patternOf(name);
      using scan = await open(join(publicData, "real", name));
      const [row, col] = labels.at ?? [0, 0];
      const result = await disks(scan);
      expect(apart([result.results.disk.row, result.results.disk.col], labels.beam)).toBeLessThan(1.5);
      expectGood(await verdictOn(result, row * scan.scanShape[1] + col, original, labels), "as it is");
      for (const change of labels.copies ?? Object.keys(COPIES)) {
        const { frame, shape, back } = COPIES[change](original);
        const copy = await disks(wrap({ dtype: "float32", shape: [1, 1, ...shape], data: new Float32Array(frame) }));
        expectGood(await verdictOn(copy, 0, original, labels, back), change);
      }
    },
  );
}

withPublicData("read noise that hides a camera's threshold brings few false spots", async () => {
  const name = "mgo-precession.h5";
  const original = await patternOf(name);
  const { frame, shape } = COPIES.noisier(original);
  const copy = await disks(wrap({ dtype: "float32", shape: [1, 1, ...shape], data: new Float32Array(frame) }));
  const verdict = await verdictOn(copy, 0, original, REAL[name]);
  expect(verdict.false).toBeLessThan(0.1);
  expect(verdict.latticePx).toBeLessThan(0.8);
});

for (const name of ["au_xgrating_20cm.tif", "bismuth.dm4", "empad2-nanobeam.npy", "glass-beam-stop.npy"]) {
  withPublicData(`${name} has no Bragg disks, and says so`, async () => {
    using scan = await open(join(publicData, "real", name));
    const { results, warnings } = await disks(scan);
    expect([results.confidence, warnings]).toEqual([
      "low",
      expect.arrayContaining([expect.stringContaining("no Bragg disks")]),
    ]);
  });
}

withPublicData("an MgO cube has no strain, and its errors are those of its scatter", async () => {
  using scan = await open(join(publicData, "real", "mgo-precession.h5"));
  const { arrays, results } = await strain(scan.select({ region: { rows: [14, 23], cols: [6, 15] } }));
  const rms = (...maps) => Math.sqrt(mean(maps.flatMap(({ data }) => Array.from(data, (value) => value * value))));
  const scatter = rms(arrays.strain_rr, arrays.strain_cc);
  expect([results.fitted, results.confidence, scatter < 0.002]).toEqual([81, "high", true]);
  expect(Math.abs(Math.log(scatter / rms(arrays.strain_rr_error, arrays.strain_cc_error)))).toBeLessThan(Math.log(1.5));
});
