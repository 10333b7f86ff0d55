// The picture of one disk, from the disks of some patterns. Each is shaded in its own way, and their mean is not.

import type { Pair } from "../../core/geometry.ts";
import { twinned } from "../../core/loops.ts";
import { clamp, dot, sum } from "../../core/maths.ts";
import type { Outline } from "../../instrument/beam/outline.ts";
import { valueAt } from "../../instrument/beam/pattern.ts";
import { isSharedShape, traceRim } from "../../instrument/beam/trace-rim.ts";
import {
  coverOf,
  flatTemplate,
  SPOT_RADIUS_PX,
  spotTemplate,
  squareOf,
  type Template,
  templateReach,
} from "./filters.ts";
import { FOUND_VALUES, reachOf } from "./frame/rules.ts";
import type { Searched, Setting } from "./setting.ts";
import { type Size, sizeOf } from "./size.ts";

/** A part of the scan. */
interface Cell {
  readonly frames: number;
  mean(): Float64Array;
}

/** A disk that is placed better than this is worth no more. */
const SURE_PX = 0.1;
/** The least difference between an outline's two half axes that is believed. */
const LEAST_DEPARTURE_PX = 0.1;
/** From this radius up, the direct beam's shape has been measured on its own. */
const TESTED_RADIUS_PX = 8;
/** Blur and the slope of the glow reshape a disk under this radius by more than a lens does, though not as oblong pixels do. */
const SMALL_DISK = { radiusPx: 4, oblongShare: 0.15 };
const MOST_PER_PATTERN = 24;
/** What is so many times as bright as its disk's mean is an X-ray or a hot pixel. */
const BRIGHTEST_FRINGE = 2.5;
const ENOUGH_DISKS = 40;
/** A size is taken from the surest so many, among which a few clipped ones are outvoted. */
const SIZED = 16;
const SIZE_ROUNDS = 5;
/** Sizes within this ratio are the same. */
const SAME_SIZE = 1.15;
/** A search for spots of this radius finds the smallest too. */
const SMALLEST_SOUGHT_PX = 1.5;
/** From this radius up, and if under this share of the disks are sure, larger rims are tried. One must be worth so many times as much. */
const WIDER = { radiusPx: 5, sureShare: 0.3, factors: [1, 1.12, 1.25, 1.4], gain: 1.5 };
/** Each cell costs a search. */
const MOST_CELLS = 6;

const isSame = (onePx: number, otherPx: number): boolean => Math.abs(Math.log(onePx / otherPx)) < Math.log(SAME_SIZE);

function weightOf(errorPx: number): number {
  return 1 / (1 + (errorPx / SURE_PX) ** 2);
}

/** How many sure disks these are worth. */
function worthOf({ found }: Searched): number {
  let worth = 0;
  for (let at = 0; at < found.length; at += FOUND_VALUES) worth += weightOf(found[at + 3]);
  return worth;
}

/** In a tilted crystal most disks are bright on the same side, and so is their mean. */
function evenlyLit(stack: Float64Array, outline: Outline): Float64Array {
  const reach = reachOf(stack);
  const core = squareOf(reach, coverOf(outline, -1.5));
  const [perRow, perCol] = [0, 1].map((axis) => {
    const steps = squareOf(reach, (...step) => step[axis]);
    const arms = steps.map((step, at) => step * core[at]);
    return dot(stack, arms) / stack.reduce((total, value, at) => total + value * arms[at] * steps[at], 0);
  });
  const light = squareOf(reach, (down, across) => clamp(1 + perRow * down + perCol * across, 0.5, 1.5));
  return stack.map((value, at) => value / light[at]);
}

/** The mean of many disks shows their shape better than any one, whose shading can pass for an ellipse. */
function tracedOutline(values: Float64Array, rough: Outline, isShared: (outline: Outline) => boolean): Outline {
  const reach = reachOf(values);
  const centred = { ...rough, row: reach, col: reach };
  const traced = traceRim(values, [2 * reach + 1, 2 * reach + 1], centred, 2);
  const isSound = traced && traced.seen >= 0.75 && Math.abs(traced.outline.radiusPx - rough.radiusPx) < 1;
  const outline = isSound ? traced.outline : rough;
  const departurePx = Math.hypot(outline.u, outline.v) * outline.radiusPx;
  // Neighbours that touch a disk are in the mean too, and bend its rim. A large disk's own shape must bear the mean's out.
  const disagreementPx = Math.hypot(outline.u - rough.u, outline.v - rough.v) * outline.radiusPx;
  const isBorneOut = rough.radiusPx < TESTED_RADIUS_PX || disagreementPx < departurePx / 2;
  const leastPx =
    outline.radiusPx < SMALL_DISK.radiusPx ? SMALL_DISK.oblongShare * outline.radiusPx : LEAST_DEPARTURE_PX;
  return isBorneOut && departurePx >= (isSound ? leastPx : 1) && isShared(outline)
    ? outline
    : { ...outline, u: 0, v: 0 };
}

/** A square about a point between the pixels. The pattern's edge is repeated. */
const cutAbout = twinned(
  "cutAbout",
  (
    cut: Float64Array,
    pattern: Float64Array,
    rows: number,
    cols: number,
    row: number,
    col: number,
    reach: number,
  ): void => {
    cut.set(
      squareOf(reach, (down, across) =>
        valueAt(pattern, [rows, cols], clamp(row + down, 0, rows - 1), clamp(col + across, 0, cols - 1)),
      ),
    );
  },
);

function surestOf(found: Searched["found"]): number[] {
  return Array.from({ length: found.length / FOUND_VALUES }, (_, disk) => disk * FOUND_VALUES)
    .sort((a, b) => found[a + 3] - found[b + 3])
    .slice(0, MOST_PER_PATTERN);
}

/** Undefined if there is no disk to take it from. */
export function stackDisks(searched: readonly Searched[], shape: Pair, outline: Outline): Template | undefined {
  const reach = templateReach(outline);
  const inside = squareOf(reach, coverOf(outline, 0));
  const near = squareOf(reach, coverOf(outline, 2));
  const around = squareOf(reach, coverOf(outline, 3)).map((cover, at) => cover - near[at]);
  const [stack, cut] = [0, 1].map(() => new Float64Array(inside.length));
  for (const { pattern, found } of searched) {
    for (const at of surestOf(found)) {
      cutAbout(cut, pattern, ...shape, found[at], found[at + 1], reach);
      const background = dot(cut, around) / sum(around);
      const height = dot(cut, inside) / sum(inside) - background;
      if (!(height > 0)) continue;
      const weight = weightOf(found[at + 3]);
      for (let pixel = 0; pixel < stack.length; pixel++)
        stack[pixel] += weight * Math.min(BRIGHTEST_FRINGE, (cut[pixel] - background) / height) * near[pixel];
    }
  }
  const height = dot(stack, inside) / sum(inside);
  if (!(height > 0)) return undefined;
  const values = evenlyLit(stack, outline).map((value) => value / height);
  const [{ pattern, found }] = searched;
  const places = surestOf(found).map((at): Pair => [found[at], found[at + 1]]);
  const isShared = (traced: Outline): boolean => isSharedShape(pattern, shape, traced, places);
  return { outline: tracedOutline(values, outline, isShared), values, isSpot: false };
}

/** Searches the cells until they have given so many sure disks. */
function searchCells(setting: Setting, cells: readonly Cell[], template: Template, enough: number): Searched[] {
  const search = setting.searcherOfMeans(template);
  const searched: Searched[] = [];
  for (const cell of cells.slice(0, MOST_CELLS)) {
    if (!search || sum(searched.map(worthOf)) > enough) break;
    searched.push(search(cell.mean(), cell.frames));
  }
  return searched;
}

/** The direct beam, which is the brightest and so often the widest, counts only where it is alone. */
function sizeAmong(
  searched: readonly Searched[],
  shape: Pair,
  guess: Outline,
): (Size & { isOfBeam: boolean }) | undefined {
  const all = searched.flatMap(({ pattern, found }) =>
    Array.from({ length: found.length / FOUND_VALUES }, (_, disk) => ({
      pattern,
      place: [found[FOUND_VALUES * disk], found[FOUND_VALUES * disk + 1]] as Pair,
      errorPx: found[FOUND_VALUES * disk + 3],
    })),
  );
  const others = all.filter(({ place }) => Math.hypot(place[0] - guess.row, place[1] - guess.col) > 2 * guess.radiusPx);
  const isOfBeam = others.length < 2;
  const surest = (isOfBeam ? all : others).sort((a, b) => a.errorPx - b.errorPx).slice(0, SIZED);
  const size = surest.length > 0 ? sizeOf(surest, shape, guess) : undefined;
  return size && { ...size, isOfBeam };
}

/** Shaded disks that are sought too small are placed on their bright side, and then measure too small. Their rims fit a larger size far better. */
function widerRimPx(setting: Setting, cells: readonly Cell[], outline: Outline): number | undefined {
  const worths = WIDER.factors.map((factor) => {
    const template = flatTemplate({ ...outline, u: 0, v: 0, radiusPx: factor * outline.radiusPx });
    return sum(searchCells(setting, cells.slice(0, 1), template, ENOUGH_DISKS).map(worthOf));
  });
  const most = Math.max(...worths);
  return most > WIDER.gain * worths[0] ? WIDER.factors[worths.indexOf(most)] * outline.radiusPx : undefined;
}

/**
 * Starts from the direct beam's outline, and searches again until what is found has the size that was sought.
 * A size that the user gave stays. Undefined if nothing is found at any size.
 */
export function templateOf(
  setting: Setting,
  cells: readonly Cell[],
  beam: Outline,
  hasRim: boolean,
  isGiven: boolean,
): Template | undefined {
  const like = ({ radiusPx, isSpot }: Size): Template => (isSpot ? spotTemplate : flatTemplate)({ ...beam, radiusPx });
  // A rim that is too wide fits beside a small spot, and not about it, so one is sought only if the beam has it.
  let sought: Size = { radiusPx: beam.radiusPx, isSpot: beam.radiusPx < SPOT_RADIUS_PX || !(hasRim || isGiven) };
  let best: Template | undefined;
  let rims: { searched: Searched[]; outline: Outline } | undefined;
  for (let round = 0; round < SIZE_ROUNDS; round++) {
    const template = like(sought);
    const { outline } = template;
    const searched = searchCells(setting, cells, template, sought.isSpot ? SIZED : ENOUGH_DISKS);
    if (!sought.isSpot && searched.length > 0) {
      // Disks that fade toward one side measure too small, and then their rims fit far worse than at the size before.
      const isWorse =
        rims &&
        rims.outline.radiusPx > sought.radiusPx &&
        WIDER.gain ** 2 * worthOf(searched[0]) < worthOf(rims.searched[0]);
      if (rims && isWorse) return stackDisks(rims.searched, setting.shape, rims.outline) ?? best;
      rims = { searched, outline };
    }
    const seen = sizeAmong(searched, setting.shape, outline);
    // What is as large as a beam with a rim is an image of the same aperture, however it is shaded or crowded.
    const isAperture = seen && hasRim && seen.radiusPx >= SPOT_RADIUS_PX && isSame(seen.radiusPx, beam.radiusPx);
    const size = isAperture ? { ...seen, isSpot: false } : seen;
    const radiusPx = isGiven || !size ? sought.radiusPx : size.radiusPx;
    const isSettled = size?.isSpot === sought.isSpot && isSame(radiusPx, sought.radiusPx);
    if (size && (!best || !size.isOfBeam))
      best = size.isSpot
        ? like({ radiusPx, isSpot: true })
        : stackDisks(searched, setting.shape, isSettled ? outline : { ...outline, radiusPx });
    if (size && !size.isOfBeam && isSettled) {
      const count = sum(searched.map(({ found }) => found.length / FOUND_VALUES));
      const isUnsure = sum(searched.map(worthOf)) < WIDER.sureShare * count;
      const mayBeWider = !hasRim && !isGiven && !size.isSpot && radiusPx >= WIDER.radiusPx && isUnsure;
      const widerPx = mayBeWider && widerRimPx(setting, cells, { ...outline, radiusPx });
      if (widerPx) return templateOf(setting, cells, { ...beam, radiusPx: widerPx }, true, false) ?? best;
      break;
    }
    if (size && !isSettled && (!size.isOfBeam || round === 0)) sought = { radiusPx, isSpot: size.isSpot };
    // Beside a wide beam or a shadow, small spots are lost at its size.
    else if (!isGiven && sought.radiusPx > SMALLEST_SOUGHT_PX)
      sought = { radiusPx: Math.max(SMALLEST_SOUGHT_PX, sought.radiusPx / 2.5), isSpot: true };
    else break;
  }
  return best && best.outline.radiusPx < SPOT_RADIUS_PX
    ? spotTemplate({ ...beam, radiusPx: best.outline.radiusPx })
    : best;
}
