// Scattered positions of a scan: from a list, a seeded draw, or a boolean image.
import { checkWhole } from "../core/checks.ts";
import { invalidOption } from "../core/errors.ts";
import { area, formatShape, type Pair, type Region, sameShape, shapeOfRegion, wholeRegion } from "../core/geometry.ts";
import { LIMITS } from "../core/limits.ts";
import { isPair, isRecord } from "../core/options.ts";
import { Random } from "../core/random.ts";
import { type Placement, unresolved, whereEqual } from "./named-arrays.ts";

interface Image {
  readonly shape: readonly number[];
  readonly data: ArrayLike<number | bigint | boolean>;
}

export interface Where {
  readonly where: Image;
  /** Without it, the image must be boolean. */
  readonly equals?: number | readonly number[];
  /** The `source` of the result that the image is from, if that had a selection of its own. */
  readonly of?: Placement;
}

/** An image has the shape of the file's scan, or of the region. A batch also takes an array's name. */
export type Positions =
  | readonly Pair[]
  | { readonly random: number; readonly seed: number }
  | readonly (readonly boolean[])[]
  | Image
  | Where
  | string;

function isImage(value: unknown): value is Image {
  const { shape, data } = Object(value);
  return Array.isArray(shape) && (Array.isArray(data) || ArrayBuffer.isView(data));
}

function isBooleanRows(value: unknown): value is boolean[][] {
  const isRow = (row: unknown, _: number, rows: unknown[][]): boolean =>
    Array.isArray(row) && row.length === rows[0].length && row.every((each) => typeof each === "boolean");
  return Array.isArray(value) && value.length > 0 && value.every(isRow);
}

function isPlacement(value: unknown): boolean {
  const { region, scanBin, positions = [], scanShape, stored } = Object(value);
  const pairs = [region?.rows, region?.cols, scanShape, stored?.scanShape];
  return pairs.every(isPair) && Number.isInteger(scanBin) && Array.isArray(positions) && positions.every(isPair);
}

export function isPositions(value: unknown): boolean {
  if (Array.isArray(value)) return isBooleanRows(value) || value.every(isPair);
  if (!isRecord(value)) return typeof value === "string";
  if (!("where" in value)) return isImage(value) || [value.random, value.seed].every(Number.isInteger);
  const { where, equals = [], of, ...others } = value;
  const isPlaced = of === undefined || isPlacement(of);
  return isImage(where) && [equals].flat().every(Number.isFinite) && isPlaced && Object.keys(others).length === 0;
}

export function whereOf(wanted: Positions): Where | undefined {
  if (isBooleanRows(wanted)) return { where: { shape: [wanted.length, wanted[0].length], data: wanted.flat() } };
  if (isImage(wanted)) return { where: wanted };
  return isRecord(wanted) && "where" in wanted ? (wanted as unknown as Where) : undefined;
}

/** Image editors write true as 255. An image of several values is more likely one of labels, so it is refused. */
function chosenIn({ where: { data }, equals }: Where): Uint8Array {
  if (equals !== undefined) return whereEqual(data, [equals].flat());
  const values = Float64Array.from(data, Number);
  const truth = values.find((value) => value !== 0) ?? 1;
  if (truth > 0 && values.every((value) => value === 0 || value === truth)) return whereEqual(values, [truth]);
  throw invalidOption(
    "the image of positions is not boolean. Say which of its values to take, as in grains.npy=3, or { where, equals: 3 } in a script",
  );
}

export function placementFor({ where: { shape, data }, of }: Where, region: Region, scanShape: Pair): Placement {
  const stored = { scanShape };
  if (of && !sameShape(of.stored.scanShape, scanShape))
    throw invalidOption(
      `the image of positions is from a scan of ${formatShape(of.stored.scanShape)}, but this one is ${formatShape(scanShape)}`,
    );
  const candidates = of
    ? [of]
    : [wholeRegion(scanShape), region].map((part) => ({
        region: part,
        scanBin: 1,
        scanShape: shapeOfRegion(part),
        stored,
      }));
  const fitting = candidates.find((each) => sameShape(each.scanShape, shape) && data.length === area(each.scanShape));
  if (fitting) return fitting;
  const shapes = [...new Set(candidates.map((each) => formatShape(each.scanShape)))].join(" and its region ");
  throw invalidOption(`the image of positions is ${formatShape(shape)}, but the scan is ${shapes}`);
}

/** In the order of the scan. A pixel of a binned image stands for all the positions that were summed in it. */
function positionsInImage(wanted: Where, region: Region, scanShape: Pair): Pair[] {
  const { region: covered, scanBin, positions, scanShape: shape } = placementFor(wanted, region, scanShape);
  const chosen = chosenIn(wanted);
  const listed = positions && new Set(positions.filter((_, at) => chosen[at]).map(String));
  const pixelAlong = (at: number, [start]: Pair): number => Math.floor((at - start) / scanBin);
  const overlap = (a: Pair, b: Pair): Pair => [Math.max(a[0], b[0]), Math.min(a[1], b[1])];
  const [rows, cols] = [overlap(region.rows, covered.rows), overlap(region.cols, covered.cols)];
  const found: Pair[] = [];
  for (let row = rows[0]; row < rows[1]; row++) {
    for (let col = cols[0]; col < cols[1]; col++) {
      const pixel = pixelAlong(row, covered.rows) * shape[1] + pixelAlong(col, covered.cols);
      if (listed ? listed.has(`${row},${col}`) : chosen[pixel]) found.push([row, col]);
    }
  }
  if (found.length > 0) return found;
  throw invalidOption(`the image of positions selects none${chosen.includes(1) ? " within the region" : ""}`);
}

/** An image that was made of scattered positions, and so is one row, chooses among those. */
export function placedOn(current: Placement, wanted: Positions): Positions {
  const image = whereOf(wanted);
  const isOfThem = current.positions && image && !image.of && sameShape(image.where.shape, current.scanShape);
  return isOfThem ? { ...image, of: current } : wanted;
}

export function choosePositions(wanted: Positions, region: Region, scanShape: Pair): Pair[] {
  if (typeof wanted === "string") throw unresolved("the positions", wanted);
  const image = whereOf(wanted);
  if (image) return positionsInImage(image, region, scanShape);
  const [rows, cols] = shapeOfRegion(region);
  if ("random" in wanted) {
    const count = checkWhole("the number of random positions", wanted.random, 1, rows * cols);
    const drawn = new Random(checkWhole("the seed", wanted.seed, 0)).sample(rows * cols, count);
    return Array.from(drawn, (position) => [
      region.rows[0] + Math.floor(position / cols),
      region.cols[0] + (position % cols),
    ]);
  }
  const list = wanted as readonly Pair[];
  checkWhole("the number of positions", list.length, 1, LIMITS.frames);
  return list.map(([row, col]) => [
    checkWhole("a position's row", row, region.rows[0], region.rows[1] - 1),
    checkWhole("a position's column", col, region.cols[0], region.cols[1] - 1),
  ]);
}
