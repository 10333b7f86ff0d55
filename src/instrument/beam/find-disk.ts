// Finds the bright-field disk in a mean pattern. Most patterns have one disk that stands alone, and are quick.
import type { Pair } from "../../core/geometry.ts";
import { median } from "../../core/maths.ts";
import { type Beam, beamAmongOthers, LARGEST_SPOT_PX } from "./among-others.ts";
import type { Disk } from "./bands.ts";
import { type BrightestDisk, blurOf, brightestDisk, standsAlone } from "./brightest-disk.ts";
import { extremesOf } from "./contour.ts";
import { fillPixels, findSpikes, withoutPixels } from "./faults/clean-pattern.ts";
import { bridged, type Gap, gapsAmong, pixelsOfGaps } from "./faults/gaps.ts";
import { linesOf } from "./faults/lines.ts";
import { seamsAmong } from "./faults/seams.ts";
import { bareSpikes, hasLoneSpot, hasPartner, latticeSpikes, possibleSlivers } from "./faults/sharp-spots.ts";
import { type Ellipse, ellipseOf } from "./outline.ts";
import { patternOf, smoothed, valuesAround } from "./pattern.ts";
import { hasSharpEdge, spotAt } from "./spot.ts";
import { WIDEST_DISK } from "./stop/stop.ts";
import { traceRim } from "./trace-rim.ts";

/** With fewer counts in its brightest pixel, noise breaks a disk into patches. */
const LEAST_COUNTS = 60;
/** Of its height, what is left just outside an aperture's rim, for each pixel of radius up to 20. A Gaussian spot has more. */
const ORDINARY_OUTSIDE = 0.03;
/** Times the level around it. A specimen's shading brightens the middle of a disk by less. */
const BRIGHT_CORE = 2;

export interface DiskSearch extends Omit<Beam, "outline" | "edge">, Partial<Pick<Beam, "edge">> {
  /** The direct beam. Absent if the pattern shows none. */
  readonly disk?: Disk;
  /** Absent unless rings or a sharp rim show one. The disk's radius is then the geometric mean of the semi-axes. */
  readonly ellipse?: Ellipse;
  /** Whether most of the rim lay on the circle or ellipse. */
  readonly round: boolean;
  readonly hotPixels: Pair[];
  /** Dead, dim or overbright lines that no mask lists. Absent if there are none. */
  readonly gaps?: readonly Gap[];
  /** Whether one disk stood alone, so that shadows and rings were not looked for. */
  readonly isGlance?: boolean;
}

interface Found extends Beam {
  readonly round: boolean;
  /** Of the brightest disk, over its surroundings. */
  readonly height: number;
  readonly alone?: boolean;
  readonly isGlance?: boolean;
}

function plainBeam(values: Float64Array, shape: Pair, brightest: BrightestDisk, alone: boolean): Found {
  const { outline: contour, share, inside, outside } = brightest;
  const height = inside - outside;
  const found = { round: share > 0.6, hidden: false, doubtful: !alone, height, alone };
  const pattern = { values, shape, noiseAt: () => 0 };
  // The levels beside the rim show an ordinary disk at no cost.
  const isOrdinary =
    contour.radiusPx > LARGEST_SPOT_PX && outside < ORDINARY_OUTSIDE * Math.min(20, contour.radiusPx) * height;
  if (!isOrdinary && !hasSharpEdge(pattern, contour)) {
    const circle = { ...contour, u: 0, v: 0 };
    return { ...found, outline: spotAt(pattern, circle) ?? circle, edge: "soft" };
  }
  const traced = traceRim(values, shape, contour, Math.max(2, blurOf(contour.radiusPx)))?.outline ?? contour;
  return { ...found, outline: ellipseOf(traced) || ellipseOf(contour) ? traced : contour, edge: "sharp" };
}

function findBeam(values: Float64Array, shape: Pair, countStep: number, isThorough: boolean): Found | undefined {
  const brightest = brightestDisk(values, shape);
  const alone = brightest !== undefined && standsAlone(values, shape, brightest, countStep);
  const plain = brightest && plainBeam(values, shape, brightest, alone);
  const isLone = plain && alone && brightest.share > 0.9;
  if (isLone && !isThorough && plain.edge === "sharp" && plain.outline.radiusPx > LARGEST_SPOT_PX)
    return { ...plain, isGlance: true };
  const pattern = patternOf(values, shape, countStep);
  const beam = beamAmongOthers(pattern, plain?.round ? plain.outline : undefined);
  if (!plain || !beam) return beam ? { ...beam, round: true, height: extremesOf(values)[1] } : plain;
  // What a stop leaves of the glow, or one spot among faint ones, can seem to stand alone.
  const isClear = isLone && !(beam.hidden && beam.shadow && plain.outline.radiusPx < WIDEST_DISK * Math.min(...shape));
  const [own, other] = [plain.outline, beam.outline];
  const apartPx = Math.hypot(own.row - other.row, own.col - other.col, (own.radiusPx - other.radiusPx) / 3);
  // An aperture's disk has a flat top. Dead time leaves a strong beam so little above the first halo that both make one patch.
  const levelAt = (radiusPx: number): number => median(valuesAround(pattern, other, radiusPx));
  const isCore = 2 * other.radiusPx < own.radiusPx && levelAt(1) > BRIGHT_CORE * levelAt(own.radiusPx / 2);
  if (isClear && (apartPx > own.radiusPx || isCore))
    return beam.rings ? { ...beam, round: true, height: plain.height } : plain;
  // The same disk, so that a sample of the scan and the whole give the same answer whichever way they went.
  const { u, v } = isClear && !beam.rings ? own : other;
  const isSame = isClear || (plain.round && apartPx < 0.1);
  return {
    ...beam,
    ...(isSame && { outline: { ...own, u, v } }),
    ...(isClear && { edge: plain.edge, doubtful: false, hidden: false, alone }),
    round: true,
    height: extremesOf(values)[1],
  };
}

function findFaintBeam(values: Float64Array, shape: Pair, countStep: number, isThorough: boolean): Found | undefined {
  const [least, greatest] = extremesOf(values);
  const isFaint = countStep > 0 && Math.max(greatest, greatest - least) < LEAST_COUNTS * countStep;
  if (!isFaint) return findBeam(values, shape, countStep, isThorough);
  const sidePx = greatest - least < 15 * countStep ? 5 : 3;
  return findBeam(smoothed(patternOf(values, shape, countStep), sidePx), shape, countStep / sidePx ** 2, isThorough);
}

function searchPastSpikes(values: Float64Array, shape: Pair, countStep: number, isThorough: boolean): DiskSearch {
  const beamWithout = (pixels: readonly number[]): Found | undefined =>
    findFaintBeam(withoutPixels(values, shape, pixels), shape, countStep, isThorough);
  const spikes = findSpikes(values, shape, 20 * countStep);
  let hot = spikes.length > 0 ? bareSpikes(patternOf(values, shape, countStep), spikes) : [];
  let beam = beamWithout(hot);
  // A parallel beam's spots can be as small as hot pixels.
  if (hot.length > 0 && !(beam?.edge === "sharp" && beam.outline.radiusPx > LARGEST_SPOT_PX)) {
    const real = latticeSpikes(shape, [...new Set([...spikes, ...hot])]);
    // Taking a lone spot away leaves the haze that it stood in the middle of.
    const haze = beam?.outline;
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
    const spot = beam && beam.outline.radiusPx <= LARGEST_SPOT_PX && beam.outline;
    const unpaired = spot ? hot.filter((pixel) => !hasPartner(values, shape, pixel, spot)) : hot;
    if (unpaired.length < hot.length) {
      beam = beamWithout(unpaired) ?? beam;
      hot = unpaired;
    }
  }
  const { outline, edge, shadow, rings, round = false, hidden = false, doubtful = false, height = 0 } = beam ?? {};
  const slivers = beam && !beam.alone ? possibleSlivers(shape, hot) : new Set();
  const hotPixels = hot
    .filter((pixel) => values[pixel] > (hidden || slivers.has(pixel) ? 1.5 : 0.1) * height)
    .map((pixel): Pair => [Math.floor(pixel / shape[1]), pixel % shape[1]]);
  const disk = outline && { row: outline.row, col: outline.col, radiusPx: outline.radiusPx };
  return {
    disk,
    ellipse: outline && ellipseOf(outline),
    round,
    hidden,
    doubtful,
    edge,
    shadow,
    rings,
    hotPixels,
    ...(beam?.isGlance && { isGlance: true }),
  };
}

/** Whether the beam lies in the gap, with too little of a rim beside it to show it. */
function hidesBeam({ axis, first, last }: Gap, { disk, edge, hidden }: DiskSearch): boolean {
  if (!disk) return true;
  const centre = axis === "rows" ? disk.row : disk.col;
  const width = last - first + 1;
  const isWithin = centre > first - 0.5 && centre < last + 0.5;
  return isWithin && width > 2 && (hidden || edge !== "sharp" || disk.radiusPx < width);
}

function search(mean: Float64Array, shape: Pair, bad: Uint8Array, countStep: number, isThorough: boolean): DiskSearch {
  const sound = fillPixels(mean, shape, bad);
  const axes = linesOf(sound, shape);
  const dim = axes.flatMap((lines) => gapsAmong(sound, lines, countStep));
  const whole = bridged(sound, shape, dim);
  const seams = (dim.length > 0 ? linesOf(whole, shape) : axes).flatMap((lines) => seamsAmong(whole, lines));
  const searchIn = (values: Float64Array): DiskSearch =>
    searchPastSpikes(bridged(values, shape, seams), shape, countStep, isThorough);
  const across = searchIn(whole);
  const found = dim.some((gap) => hidesBeam(gap, across)) ? searchIn(sound) : across;
  const gaps = [...dim, ...seams].filter((gap) => pixelsOfGaps([gap], shape).some((pixel) => !bad[pixel]));
  return gaps.length > 0 ? { ...found, gaps } : found;
}

/** `countStep` is what one count adds to a pixel's mean, or 0 for data that is not counts. */
export function findDisk(mean: Float64Array, shape: Pair, bad: Uint8Array, countStep: number): DiskSearch {
  return search(mean, shape, bad, countStep, false);
}

/** Also looks for shadows and rings about a disk that stands alone, which screening has no use for. */
export function measurePattern(mean: Float64Array, shape: Pair, bad: Uint8Array, countStep: number): DiskSearch {
  return search(mean, shape, bad, countStep, true);
}

/** 1 for each pixel that says nothing of the specimen: bad, hot, or in a gap or a shadow. */
export function unusablePixels({ hotPixels, gaps = [], shadow }: DiskSearch, bad: Uint8Array, shape: Pair): Uint8Array {
  const unusable = new Uint8Array(bad.length);
  for (let pixel = 0; pixel < bad.length; pixel++) if (bad[pixel] || shadow?.[pixel]) unusable[pixel] = 1;
  for (const [row, col] of hotPixels) unusable[row * shape[1] + col] = 1;
  for (const pixel of pixelsOfGaps(gaps, shape)) unusable[pixel] = 1;
  return unusable;
}
