// The disk's outline, learnt from single frames, and its centre in any of them.
import type { Backend } from "../../compute/backend.ts";
import { type FrameResults, type FrameWork, resultsAt } from "../../compute/frame-work.ts";
import { indices } from "../../core/arrays.ts";
import type { Control } from "../../core/control.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { clamp, median } from "../../core/maths.ts";
import { spreadOf } from "../../core/robust.ts";
import { streamOf } from "../../dataset/stream.ts";
import type { View } from "../../dataset/view.ts";
import { unusablePixels } from "../beam/find-disk.ts";
import type { Ellipse } from "../beam/outline.ts";
import type { VectorField } from "../dpc/center-of-mass.ts";
import { type Descan, descanImages } from "../geometry/descan.ts";
import { positionsByCell, sumCells } from "../survey/sample.ts";
import type { Survey } from "../survey/survey.ts";
import { bandShift } from "./band-shift.ts";
import { type EdgeShape, edgeResponse, fitEdge, PLACES } from "./fit-edge.ts";

/** A pixel's own width blurs the sharpest rim by this much. */
const LEAST_WIDTH_PX = 0.3;
/** In radii. A rim that is blurred by more leaves no flat top. */
const SPOT_WIDTH = 0.35;
const WIDTH_OVER_NOISE = 2;
/** Of the frames that are tried. An outline that fits nearly all of them, with a sharp rim, needs no second start. */
const [LEAST_SHARE, NEARLY_ALL, SHARP_PX] = [0.25, 0.95, 1.2];
/** In radii: a stretch of 1.2, which no lens gives. */
const MOST_OVAL = 0.09;
const MOST_ROUNDS = 8;
const FRAMES_PER_CELL = 4;
/** In widths of the rim. */
const SETTLED = 0.04;
/** Steps that are too long or short by a smaller share leave under a hundredth of a pixel. */
const HARMLESS_GAIN = 0.08;
/** A rounder disk is taken as round. */
const LEAST_STRETCH = 1.005;

export const isSpot = ({ radiusPx, widthPx }: EdgeShape): boolean => widthPx > SPOT_WIDTH * radiusPx;

export function ellipseOf({ radiusPx, ovalPx: [cos, sin] }: EdgeShape): Ellipse | undefined {
  const stretch = (radiusPx + Math.hypot(cos, sin)) / (radiusPx - Math.hypot(cos, sin));
  return stretch > LEAST_STRETCH ? { stretch, angleDeg: (90 * Math.atan2(sin, cos)) / Math.PI } : undefined;
}

type Seen = Pick<Survey, "disk" | "search" | "detector" | "faults">;

export class EdgeFinder {
  readonly #view: View;
  readonly #backend: Backend;
  readonly #seen: Seen;
  readonly #dark: Float64Array;
  readonly #offsets: VectorField;

  /** `descan` is a first guess at how the disk moves. */
  constructor(view: View, backend: Backend, seen: Seen, descan: Descan) {
    const { search, detector, faults } = seen;
    const bad = unusablePixels(search, view.badInView(), view.detectorShape);
    this.#view = view;
    this.#backend = backend;
    this.#seen = seen;
    this.#dark = detector.dark?.slice() ?? new Float64Array(bad.length);
    for (let pixel = 0; pixel < bad.length; pixel++) if (bad[pixel]) this.#dark[pixel] = Number.NaN;
    for (const pixel of [...faults.hotPixels, ...faults.deadPixels]) this.#dark[pixel] = Number.NaN;
    this.#offsets = descanImages(descan, view.scanShape);
  }

  async #fit(
    shape: EdgeShape,
    refines: boolean,
    control: Control,
    positions?: Int32Array,
    from?: VectorField,
  ): Promise<FrameResults> {
    const { disk, faults } = this.#seen;
    const listed = positions ?? indices(area(this.#view.scanShape));
    const placeOf = (position: number): number => positions?.indexOf(position) ?? position;
    const spikes = faults.spikes.map(({ position, pixel }) => [placeOf(position), pixel]).filter(([at]) => at >= 0);
    const [startRow, startCol] = [new Float64Array(listed.length), new Float64Array(listed.length)];
    for (let i = 0; i < listed.length; i++) {
      startRow[i] = from?.row[i] || disk.row + this.#offsets.row[listed[i]];
      startCol[i] = from?.col[i] || disk.col + this.#offsets.col[listed[i]];
    }
    const work = fitEdge({
      outline: [shape.radiusPx, shape.widthPx, ...shape.ovalPx],
      isShaded: Number(!isSpot(shape)),
      refinesOutline: Number(refines),
      dark: this.#dark,
      spikes: Float64Array.from(spikes.flat()),
      startRow,
      startCol,
    });
    return await this.#run(work, control, positions);
  }

  async #run(work: FrameWork, control: Control, positions?: Int32Array): Promise<FrameResults> {
    const reduced = await this.#backend.reduce(
      streamOf(this.#view, this.#backend, positions),
      { work: [work] },
      control,
    );
    return (reduced.work as FrameResults[])[0];
  }

  /** The radius of the area that is over half as bright as the disk, in single frames. */
  async #radiusByArea(positions: Int32Array, control: Control): Promise<number> {
    const some = [...positions].filter((_, i) => i % (2 * FRAMES_PER_CELL) === 0);
    const { cells } = await sumCells(
      this.#view,
      this.#backend,
      some.map((position) => [position]),
      control,
    );
    const radii = cells.map(({ pattern }) => {
      const signal = this.#dark.map((level, pixel) => pattern[pixel] - level || 0).sort();
      // Within the disk, even if that has half the radius that the mean pattern shows.
      const height = signal.at(-Math.ceil((Math.PI * this.#seen.disk.radiusPx ** 2) / 8)) ?? 0;
      return Math.sqrt((signal.length - signal.findIndex((value) => 2 * value >= height)) / Math.PI);
    });
    return median(radii);
  }

  /** Undefined if few frames show a disk. The mean pattern gives only a start, as the disk's moves blur and stretch it. */
  async outline({ signal }: Control): Promise<EdgeShape | undefined> {
    const { disk, faults } = this.#seen;
    const sample = positionsByCell(this.#view.scanShape).flatMap((cell) => cell.slice(0, FRAMES_PER_CELL));
    const positions = Int32Array.from(sample.filter((position) => !faults.badFrames.has(position)));
    if (positions.length === 0) return undefined;
    const first = await this.#refined(disk.radiusPx, positions, { signal });
    if (first && first.merit > NEARLY_ALL && first.shape.widthPx < SHARP_PX) return first.shape;
    const second = await this.#refined(await this.#radiusByArea(positions, { signal }), positions, { signal });
    const sharpness = (fit: typeof first): number => (fit ? fit.merit ** 2 / fit.shape.widthPx : 0);
    const best = sharpness(second) > sharpness(first) ? second : first;
    return best?.merit ? best.shape : undefined;
  }

  /** `merit` is the share of the frames that the outline fits, or 0 if it has grown into an oval around two places of the disk. */
  async #refined(
    startPx: number,
    positions: Int32Array,
    control: Control,
  ): Promise<{ shape: EdgeShape; merit: number } | undefined> {
    const mostPx = Math.max(...this.#view.detectorShape);
    const firstPx = Math.min(startPx, mostPx);
    let shape: EdgeShape = {
      radiusPx: firstPx,
      widthPx: Math.max(Math.min(0.8, firstPx / 4), 0.03 * firstPx),
      ovalPx: [0, 0],
    };
    let share = 0;
    for (let round = 0; round < MOST_ROUNDS; round++) {
      const results = await this.#fit(shape, true, control, positions);
      const fits = Array.from(positions, (_, i) => resultsAt(results, i)).filter(({ length }) => length > 0);
      const { radiusPx, widthPx, ovalPx } = shape;
      share = fits.length / positions.length;
      if (share < LEAST_SHARE) {
        if (isSpot(shape)) return undefined;
        shape = { ...shape, widthPx: 2 * widthPx };
        continue;
      }
      const changes = [2, 3, 4, 5].map((part) =>
        clamp(median(fits.map((fit) => fit[part])), -2 * widthPx, 2 * widthPx),
      );
      // A rim that is narrower than the noise in its place would follow single electrons.
      const leastPx = Math.max(LEAST_WIDTH_PX, WIDTH_OVER_NOISE * spreadOf(fits.map((fit) => fit[2])).deviation);
      const [cos, sin] = ovalPx.map((own, i) => clamp(own + changes[2 + i], -radiusPx / 5, radiusPx / 5));
      shape = {
        radiusPx: clamp(radiusPx + changes[0], 0.7 * radiusPx, mostPx),
        widthPx: Math.max(
          Math.min(leastPx, radiusPx / 4, 2 * widthPx),
          LEAST_WIDTH_PX,
          clamp(widthPx + changes[1], widthPx / 2, Math.min(radiusPx, 2 * widthPx)),
        ),
        ovalPx: [cos, sin],
      };
      // A spot's radius and width stand in for each other, and would run away together.
      if (isSpot(shape)) return { shape: { radiusPx: firstPx, widthPx: firstPx / 2, ovalPx: [0, 0] }, merit: share };
      if (Math.hypot(changes[0], shape.widthPx - widthPx, changes[2], changes[3]) < SETTLED * widthPx) break;
    }
    return share < LEAST_SHARE
      ? undefined
      : { shape, merit: Math.hypot(...shape.ovalPx) < MOST_OVAL * shape.radiusPx ? share : 0 };
  }

  /** On the detector, at some positions or all. NaN for a bad frame, and where no disk is found. */
  async centres(shape: EdgeShape, control: Control, positions?: Int32Array, from?: VectorField): Promise<VectorField> {
    const { starts, values } = await this.#fit(shape, false, control, positions, from);
    const [row, col] = [0, 1].map(() => new Float64Array(starts.length - 1).fill(Number.NaN));
    const { badFrames } = this.#seen.faults;
    for (let i = 0; i < row.length; i++) {
      if (starts[i + 1] === starts[i] || badFrames.has(positions ? positions[i] : i)) continue;
      row[i] = values[starts[i]];
      col[i] = values[starts[i] + 1];
    }
    return { row, col };
  }

  /**
   * The centres by another scan's outline, where these frames have their `own`. A rim that is sharper than the outline
   * makes each step of the fit too long. So it starts from the centres by their own, and its one step is scaled back.
   */
  async centresBy(shape: EdgeShape, own: EdgeShape, control: Control): Promise<VectorField> {
    const gain = edgeResponse(shape.widthPx, own.widthPx)(1 / PLACES) * PLACES;
    if (isSpot(shape) || Math.abs(gain - 1) < HARMLESS_GAIN) return await this.centres(shape, control);
    const first = await this.centres(own, control);
    const second = await this.centres(shape, control, undefined, first);
    const [row, col] = (["row", "col"] as const).map((part) =>
      first[part].map((start, at) => {
        const place = Math.floor(start * PLACES + 0.5) / PLACES;
        return place + (second[part][at] - place) / gain || start;
      }),
    );
    return { row, col };
  }

  /** What a wide band inside the rim adds to the centres, at some positions. */
  async bandShifts(
    { radiusPx, widthPx }: EdgeShape,
    centres: VectorField,
    positions: Int32Array,
    control: Control,
  ): Promise<VectorField> {
    const [row, col] = [centres.row, centres.col].map((part) => Float64Array.from(positions, (at) => part[at]));
    const { values } = await this.#run(
      bandShift({ radiusPx, widthPx, dark: this.#dark, row, col }),
      control,
      positions,
    );
    return { row: row.map((_, i) => values[2 * i]), col: col.map((_, i) => values[2 * i + 1]) };
  }
}

export const centreOf = ({ row, col }: VectorField, at: number): Pair => [row[at], col[at]];
