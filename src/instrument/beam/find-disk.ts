// Finds the bright-field disk in a mean pattern. Most patterns have one disk that stands alone, and are quick.
import type { Pair } from "../../core/geometry.ts";
import { median } from "../../core/maths.ts";
import { findAllDisks } from "./all-disks.ts";
import { backgroundOf } from "./background.ts";
import type { Disk } from "./bands.ts";
import { type BrightestDisk, blurOf, brightestDisk, standsAlone } from "./brightest-disk.ts";
import { fillPixels, findSpikes } from "./clean-pattern.ts";
import { chooseDirectBeam } from "./direct-beam.ts";
import { type Ellipse, ellipseOf, type Outline } from "./outline.ts";
import { type Pattern, patternOf, smoothed, valuesAround } from "./pattern.ts";
import { findSeams } from "./seams.ts";
import { bareSpikes, hasLoneSpot, hasPartner, latticeSpikes, possibleSlivers } from "./sharp-spots.ts";
import { traceRim } from "./trace-rim.ts";

/** Nothing in a pattern is smaller than the direct beam, so beside a larger one every bare spike is a fault. */
const LARGEST_SPOT_PX = 2.5;

/** With fewer counts in its brightest pixel, noise breaks a disk into patches. */
const LEAST_COUNTS = 60;

export interface DiskSearch {
  /** The direct beam. Absent if the pattern shows none. */
  readonly disk?: Disk;
  /** Absent unless the rim shows one. The disk's radius is then the geometric mean of the semi-axes. */
  readonly ellipse?: Ellipse;
  /** Whether most of the rim lay on the circle or ellipse. */
  readonly round: boolean;
  /** Whether the direct beam is dark, as under a beam stop. `disk` is then where the rest of the pattern puts it. */
  readonly hidden: boolean;
  /** Whether another disk or point could be the direct beam. */
  readonly doubtful: boolean;
  /** "sharp" for an aperture's rim, whose radius is the semiangle. A "soft" spot's is only a size, and with "none" it is a shadow's. */
  readonly edge?: "sharp" | "soft" | "none";
  /** For each pixel, 0 or one of `SHADOW`. Absent if nothing was seen to cast one. */
  readonly shadow?: Uint8Array;
  readonly hotPixels: Pair[];
}

interface Beam extends Omit<DiskSearch, "hotPixels"> {
  readonly disk: Disk;
  /** Of the brightest disk, over its surroundings. */
  readonly height: number;
  /** Whether its radius is that of an aperture's edge, not of a haze or a shadow. */
  readonly sharp: boolean;
  readonly alone?: boolean;
}

function shapeOf(outline: Outline): Pick<Beam, "disk" | "ellipse"> {
  const { row, col, radiusPx } = outline;
  return { disk: { row, col, radiusPx }, ellipse: ellipseOf(outline) };
}

function tracedOutline(values: Float64Array, shape: Pair, { outline }: BrightestDisk): Outline {
  return traceRim(values, shape, outline, Math.max(2, blurOf(outline.radiusPx)))?.outline ?? outline;
}

function beamOf({ outline, share, inside, outside }: BrightestDisk, traced: Outline): Beam {
  const measured = shapeOf(traced);
  const { disk } = measured.ellipse || ellipseOf(outline) ? measured : shapeOf(outline);
  const height = inside - outside;
  return { ...measured, disk, round: share > 0.6, hidden: false, doubtful: false, height, sharp: outside < height };
}

/** With no disk to measure, the shadow in the middle of the rings stands in for one. */
function shadowAt(pattern: Pattern, [row, col]: Pair): Beam | undefined {
  const circle = { row, col, radiusPx: 1, u: 0, v: 0 };
  const rings = Array.from({ length: Math.min(...pattern.shape) / 2 }, (_, radiusPx) =>
    median(valuesAround(pattern, circle, radiusPx)),
  );
  const height = Math.max(...rings);
  const radiusPx = rings.findIndex((level) => level > 0.2 * height) - 0.5;
  if (radiusPx < 1) return undefined;
  const hidden = rings[0] < 0.05 * height;
  return { ...shapeOf({ ...circle, radiusPx }), round: true, hidden, doubtful: !hidden, height, sharp: false };
}

function beamAmongOthers(pattern: Pattern, brightest: BrightestDisk | undefined, alone: boolean): Beam | undefined {
  const { values, shape } = pattern;
  const outline = brightest && tracedOutline(values, shape, brightest);
  const plain = outline && beamOf(brightest, outline);
  const disks = findAllDisks(pattern, (plain?.ellipse?.stretch ?? 1) > 1.05 ? outline : undefined);
  const background = backgroundOf(pattern, disks);
  if (!disks) return (background && shadowAt(pattern, background.centre)) ?? (plain && { ...plain, doubtful: !alone });

  const { point, seen, hidden, doubtful } = chooseDirectBeam(pattern, disks, background);
  const isModel = Math.hypot(point[0] - disks.model.row, point[1] - disks.model.col) < 1;
  const rough = isModel ? disks.model : { ...disks.model, row: point[0], col: point[1] };
  const traced = seen && !hidden ? traceRim(values, shape, rough, 2) : undefined;
  const trusted = traced && traced.seen >= 0.6 && Math.abs(traced.outline.radiusPx - rough.radiusPx) < 0.5;
  const found = shapeOf(trusted ? traced.outline : rough);
  const { row, col, radiusPx } = found.disk;
  const height = values.reduce((a, b) => Math.max(a, b));
  const agrees =
    plain?.round && Math.hypot(plain.disk.row - row, plain.disk.col - col, (plain.disk.radiusPx - radiusPx) / 3) < 0.1;
  return { ...(agrees ? plain : found), round: true, hidden, doubtful, height, sharp: true };
}

function findBeam(values: Float64Array, shape: Pair, countStep: number): Beam | undefined {
  const brightest = brightestDisk(values, shape);
  const alone = brightest !== undefined && standsAlone(values, shape, brightest, countStep);
  if (alone && brightest.share > 0.9) return { ...beamOf(brightest, tracedOutline(values, shape, brightest)), alone };
  return beamAmongOthers(patternOf(values, shape, countStep), brightest, alone);
}

function findFaintBeam(values: Float64Array, shape: Pair, countStep: number): Beam | undefined {
  const faint = countStep > 0 && values.every((value) => value < LEAST_COUNTS * countStep);
  if (!faint) return findBeam(values, shape, countStep);
  const counts = values.reduce((a, b) => Math.max(a, b)) / countStep;
  const sidePx = counts < 15 ? 5 : 3;
  return findBeam(smoothed(patternOf(values, shape, countStep), sidePx), shape, countStep / sidePx ** 2);
}

function without(values: Float64Array, shape: Pair, pixels: readonly number[]): Float64Array {
  if (pixels.length === 0) return values;
  const marked = new Uint8Array(values.length);
  for (const pixel of pixels) marked[pixel] = 1;
  return fillPixels(values, shape, marked);
}

/** `countStep` is what one count adds to a pixel's mean, or 0 for data that is not counts. */
export function findDisk(mean: Float64Array, shape: Pair, bad: Uint8Array, countStep: number): DiskSearch {
  const sound = fillPixels(mean, shape, bad);
  const seams = findSeams(sound, shape);
  const values = without(sound, shape, seams);
  const beamWithout = (pixels: readonly number[]): Beam | undefined =>
    findFaintBeam(without(values, shape, pixels), shape, countStep);
  const spikes = findSpikes(values, shape, 20 * countStep);
  let hot = spikes.length > 0 ? bareSpikes(patternOf(values, shape, countStep), spikes) : [];
  let beam = beamWithout(hot);
  // A parallel beam's spots can be as small as hot pixels.
  if (hot.length > 0 && !(beam?.sharp && beam.disk.radiusPx > LARGEST_SPOT_PX)) {
    const real = latticeSpikes(shape, [...new Set([...spikes, ...hot])]);
    // Taking a lone spot away leaves the haze that it stood in the middle of.
    const haze = beam?.sharp ? undefined : beam?.disk;
    const isBeam = (pixel: number): boolean =>
      haze ? Math.hypot(Math.floor(pixel / shape[1]) - haze.row, (pixel % shape[1]) - haze.col) < 2.5 : false;
    const faults =
      beam || real.size > 0 || !hasLoneSpot(values, shape, hot)
        ? hot.filter((pixel) => !real.has(pixel) && !isBeam(pixel))
        : [];
    const withSpots = faults.length < hot.length && beamWithout(faults);
    if (withSpots) {
      beam = withSpots;
      hot = faults;
    }
    const spot = beam?.sharp && beam.disk.radiusPx <= LARGEST_SPOT_PX && beam.disk;
    const unpaired = spot ? hot.filter((pixel) => !hasPartner(values, shape, pixel, spot)) : hot;
    if (unpaired.length < hot.length) {
      beam = beamWithout(unpaired) ?? beam;
      hot = unpaired;
    }
  }
  const { disk, ellipse, round = false, hidden = false, doubtful = false, height = 0 } = beam ?? {};
  const slivers = beam && !beam.alone ? possibleSlivers(shape, hot) : new Set();
  const hotPixels = hot
    .filter((pixel) => values[pixel] > (hidden || slivers.has(pixel) ? 1.5 : 0.1) * height)
    .concat(seams)
    .map((pixel): Pair => [Math.floor(pixel / shape[1]), pixel % shape[1]]);
  return { disk, ellipse, round, hidden, doubtful, edge: beam?.sharp ? "sharp" : "none", hotPixels };
}

/** Also looks for shadows and rings about a disk that stands alone, which screening has no use for. */
export function measurePattern(mean: Float64Array, shape: Pair, bad: Uint8Array, countStep: number): DiskSearch {
  return findDisk(mean, shape, bad, countStep);
}

/** 1 for each pixel that says nothing of the specimen: bad, hot, or in a shadow. */
export function unusablePixels({ hotPixels, shadow }: DiskSearch, bad: Uint8Array, shape: Pair): Uint8Array {
  const unusable = bad.map((isBad, pixel) => Number(isBad > 0 || (shadow?.[pixel] ?? 0) > 0));
  for (const [row, col] of hotPixels) unusable[row * shape[1] + col] = 1;
  return unusable;
}
