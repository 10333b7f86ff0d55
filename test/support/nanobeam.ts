// Nanobeam scans with a known answer, drawn from a real-space cell. They share no arithmetic with the analyses.
import { wrap } from "../../mod.ts";
import { Random } from "../../src/core/random.ts";

const turned = (degrees, [row, col]) => {
  const angle = (degrees * Math.PI) / 180;
  return [Math.cos(angle) * row - Math.sin(angle) * col, Math.sin(angle) * row + Math.cos(angle) * col];
};

/** An oblique cell in the scan's frame, in units whose reciprocal is a detector pixel. */
const CELL = [
  [1 / 17, 0],
  [1 / 70, 1 / 19],
];

/** The radius of each ring, and its height. */
export const POWDER = [
  [21.37, 1],
  [27.9, 0.4],
  [35.2, 0.25],
];

const DEFAULTS = {
  scanShape: [6, 7],
  detectorShape: [87, 100],
  centre: [42.3, 51.6],
  radiusPx: 4.6,
  latticeDeg: 17,
  cellScale: 1,
  rotationDeg: 0,
  transposed: false,
  /** How the detector stretches, as a matrix. */
  distortion: [1, 0, 0, 1],
  descanPx: 0,
  /** The counts in a first-order disk, and in a pixel of the background beside the beam. */
  dose: 6000,
  background: 3,
  /** How deep the fringes in each disk are. */
  shading: 0.4,
  bullseye: false,
  stop: false,
  seed: 1,
  /** "vacuum", "glass", "speckle" (a glass under a fine probe), "powder", or a crystal with its strain (rr, cc, rc), its turnDeg, or another cellScale. */
  specimenAt: () => ({}),
};

export function poisson(random, mean) {
  if (mean > 25) return Math.max(0, Math.round(mean + Math.sqrt(mean) * random.normal()));
  let count = 0;
  for (let rest = Math.exp(mean) * random.uniform(); rest > 1; rest *= random.uniform()) count++;
  return count;
}

/** The reciprocal vectors of the cell, once it is strained and turned, on the detector. */
function reciprocalVectors(settings, { rr = 0, cc = 0, rc = 0, turnDeg = 0, cellScale = settings.cellScale }) {
  const [a, b] = CELL.map((edge) => {
    const [row, col] = turned(settings.latticeDeg, edge).map((part) => part * cellScale);
    return turned(turnDeg, [row + rr * row + rc * col, col + rc * row + cc * col]);
  });
  const area = a[0] * b[1] - a[1] * b[0];
  return [
    [b[1] / area, -b[0] / area],
    [-a[1] / area, a[0] / area],
  ].map((vector) => {
    const back = turned(-settings.rotationDeg, vector);
    const [row, col] = settings.transposed ? back.reverse() : back;
    const [p, q, r, s] = settings.distortion;
    return [p * row + q * col, r * row + s * col];
  });
}

/** Gives the dataset, and for each position the direct beam and every disk as [row, col, counts, h, k]. */
export function nanobeam(given = {}) {
  const settings = { ...DEFAULTS, ...given };
  const { scanShape, detectorShape, radiusPx, dose } = settings;
  const [rows, cols] = detectorShape;
  const random = new Random(settings.seed);
  const data = new Uint16Array(scanShape[0] * scanShape[1] * rows * cols);
  const [p, q, r, s] = settings.distortion;
  const undistorted = (down, across) =>
    Math.sqrt((s * down - q * across) ** 2 + (p * across - r * down) ** 2) / (p * s - q * r);
  const edge = (insidePx) => 1 / (1 + Math.exp(-insidePx / 0.3));
  const aperture = (distancePx) =>
    edge(radiusPx - distancePx) -
    (settings.bullseye ? edge(0.7 * radiusPx - distancePx) - edge(0.4 * radiusPx - distancePx) : 0);

  function addDisk(frame, [row, col, counts], shading) {
    const wave = turned(360 * random.uniform(), [1.2 / radiusPx, 0]);
    const phase = 2 * Math.PI * random.uniform();
    const reach = radiusPx * Math.max(p, s, 1) + 3;
    const lit = [];
    let total = 0;
    for (let y = Math.ceil(row - reach); y <= row + reach; y++) {
      for (let x = Math.ceil(col - reach); x <= col + reach; x++) {
        const value =
          aperture(undistorted(y - row, x - col)) *
          (1 + shading * Math.sin(wave[0] * (y - row) + wave[1] * (x - col) + phase));
        total += value;
        if (y >= 0 && x >= 0 && y < rows && x < cols) lit.push(y * cols + x, value);
      }
    }
    for (let i = 0; i < lit.length; i += 2) frame[lit[i]] += (counts * lit[i + 1]) / total;
  }

  const truth = Array.from({ length: scanShape[0] * scanShape[1] }, (_, position) => {
    const [scanRow, scanCol] = [Math.floor(position / scanShape[1]), position % scanShape[1]];
    const origin = [
      settings.centre[0] + settings.descanPx * ((scanRow + 0.5) / scanShape[0] - 0.5),
      settings.centre[1] - settings.descanPx * ((scanCol + 0.5) / scanShape[1] - 0.5),
    ];
    const specimen = settings.specimenAt(scanRow, scanCol);
    const disks = [[...origin, 4 * dose, 0, 0]];
    if (typeof specimen === "object") {
      const [first, second] = reciprocalVectors(settings, specimen);
      for (let h = -9; h <= 9; h++) {
        for (let k = -9; k <= 9; k++) {
          const [row, col] = [0, 1].map((axis) => origin[axis] + h * first[axis] + k * second[axis]);
          const isNear = (h || k) && Math.min(row, col, rows - row, cols - col) > -radiusPx;
          if (isNear) disks.push([row, col, (dose * (1 + 2 * random.uniform())) / (1 + h * h + k * k), h, k]);
        }
      }
    }
    for (let pair = 0; specimen === "speckle" && pair < 4; pair++) {
      const [down, across] = turned(360 * random.uniform(), [18.5 + random.normal(), 0]);
      const counts = 0.1 * dose * random.uniform();
      disks.push([origin[0] + down, origin[1] + across, counts], [origin[0] - down, origin[1] - across, counts]);
    }
    const frame = new Float64Array(rows * cols);
    for (const disk of disks) addDisk(frame, disk, specimen === "vacuum" ? 0 : settings.shading);
    for (let pixel = 0; pixel < frame.length; pixel++) {
      const [row, col] = [Math.floor(pixel / cols), pixel % cols];
      const distancePx = undistorted(row - origin[0], col - origin[1]);
      if (specimen !== "vacuum") frame[pixel] += settings.background / (1 + (distancePx / 25) ** 2);
      if (specimen === "glass") frame[pixel] += (dose / 300) * Math.exp(-0.5 * ((distancePx - 19) / 3.5) ** 2);
      if (specimen === "powder")
        for (const [ringPx, share] of POWDER)
          frame[pixel] += ((share * dose) / 100) * Math.exp(-0.5 * ((distancePx - ringPx) / 1.2) ** 2);
      const [down, across] = [row - settings.centre[0], col - settings.centre[1]];
      const isHidden =
        settings.stop && (Math.hypot(down, across) < 1.9 * radiusPx || (across > 0 && Math.abs(down) < 0.6 * radiusPx));
      data[position * frame.length + pixel] = isHidden ? 0 : poisson(random, frame[pixel]);
    }
    return { origin, disks };
  });
  return { scan: wrap({ dtype: "uint16", shape: [...scanShape, ...detectorShape], data }), data, truth, settings };
}
