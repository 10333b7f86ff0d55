// How long a scan's rows are, from its frames alone. A frame resembles the one below it, but in a crystal it resembles
// many others too, so a length is taken only if something tells it from its rivals.
import { mean } from "../../core/maths.ts";
import { isWithinRange } from "../../core/plausible.ts";
import { Steps } from "./breaks.ts";
import { contrast, estimateOf, Grid, isPositive, LIKELY, type Rows, UNLIKE } from "./grid.ts";
import { hasEvenRim, isNarrow, mayBeLattice, mayBeScannedAgain } from "./repeats.ts";
import type { Signatures } from "./signatures.ts";
import { winding } from "./winding.ts";

export interface ShownRows extends Rows {
  /** Frames at a row's end, and at its start, that are unlike the rest of it. */
  readonly oddLast: number;
  readonly oddFirst: boolean;
}

/** In standard errors: of a finding, and of a trend that is large enough to be measured. */
const SURE = 4.5;
const MEASURABLE = 7;
/** A scan with fewer rows or columns than this needs a jump at the ends of its rows. */
const LEAST_UNMARKED = 8;
/** Rows for each column. A scan beyond these is rarer than a lattice whose cells, or a series whose scans, pass for rows. */
const TALLNESS = [1 / 8, 4] as const;
/**
 * Frames grow apart down a scan about as quickly as along it. Down the repeats of a lattice they do so at most a quarter
 * as quickly, and down every second row up to four times as quickly.
 */
const GROWTH_RATIO = [0.4, 2.8] as const;
/** A diagonal neighbour may be nearer than the one below by this share of that growth, as in a slanted lattice. */
const MOST_SLANT = 0.1;
/** A wound line has a winding of 1 and a scan at most 0. A question costs less than a wrong shape, so this is under half. */
const MOST_WINDING = 0.3;

/**
 * How much more each frame is like the one below it than like others of that row, in standard errors. It is taken on
 * either side, since a mere trend gains on one.
 */
function alignments(grid: Grid): number[] {
  const reach = Math.floor(grid.cols / 2);
  return [-1, 1].map((side) => {
    const { value, error } = grid.average((row, col) => {
      const across = side * (reach - ((row + 7 * col) % Math.ceil(0.75 * reach)));
      return contrast(grid.distance(row, col, 1, across), grid.distance(row, col, 1, 0));
    });
    return value / error;
  });
}

function isTighter({ spacing }: Grid, than: Grid): boolean {
  return than.spacing.value - spacing.value > LIKELY * Math.hypot(spacing.error, than.spacing.error);
}

/** The frame below is a neighbour like the one alongside: not a copy of it, not further off, and not to one side. */
function isEvenlySpaced(grid: Grid): boolean {
  const rows = grid.bottom - grid.top;
  if (Math.min(rows, grid.cols) < LEAST_UNMARKED) return false;
  // Fine steps at a low dose show their growth only over several of them.
  for (let step = 1; 4 * step <= Math.min(rows, grid.cols); step *= 2) {
    const along = grid.beyond([0, 2 * step], [0, step]);
    if (!grid.isFurther([0, 2 * step], [0, step], MEASURABLE)) continue;
    const down = grid.beyond([2 * step, 0], [step, 0]);
    const [least, most] = GROWTH_RATIO.map((ratio) => ratio * along.value);
    return (
      down.value - down.error > least &&
      down.value < most &&
      grid.beyond([step, 0], [0, step]).value < along.value / 2 &&
      [-step, step].every((across) => grid.beyond([step, across], [step, 0]).value > -MOST_SLANT * along.value)
    );
  }
  return false;
}

/** Each row runs on into the next. A line across a lattice, wound up, does that, and is otherwise like a scan of it. */
function isOneLine(grid: Grid): boolean {
  const gain = grid.average((row, col) =>
    col < grid.cols - 2 ? Number.NaN : contrast(grid.distance(row, col, 0, -col), grid.distance(row, col, 1, -col)),
  );
  return !grid.serpentine && isPositive(gain, LIKELY);
}

/** The same, where the lattice is slanted. On a lattice a line is excluded only by evidence, and never by the lack of it. */
function mayBeWound(grid: Grid, steps: Steps, isSquare: boolean): boolean {
  // A line has many oblong shapes with which to line up by chance. A square is far commoner than a line.
  if (!isSquare && !hasEvenRim(grid) && (isNarrow(grid) || mayBeLattice(grid))) return true;
  if (grid.serpentine || (isSquare && steps.hasJump(grid.length, [0], LIKELY))) return false;
  const { value, error } = winding(grid);
  if (value > MOST_WINDING && (!isSquare || value + 1 > LIKELY * error)) return true;
  return value + SURE * error > 1 && !(isSquare && hasEvenRim(grid)) && mayBeLattice(grid);
}

/** Along a line, a lattice makes larger steps at regular places too. A scan's jump is larger than any within its rows. */
function mayBeLatticeStep(grid: Grid, steps: Steps): boolean {
  return steps.oddPlaces(grid.length).length === 0 && (isOneLine(grid) || mayBeLattice(grid));
}

/** Half of a row lines up with the other half where the scan turns round, or the specimen has a mirror line. */
function mayBeWholeRow(double: Grid, half: Grid): boolean {
  if (double.length !== 2 * half.length || isTighter(half, double)) return false;
  return isTighter(double, half) || isEvenlySpaced(double);
}

/** The likeness of the rival's frames changes wherever a pair of them reaches over the end of one more of these rows. */
function explains(grid: Grid, rival: Grid): boolean {
  const rows = Array.from({ length: grid.bottom + 1 - grid.top }, (): number[][] => [[], []]);
  for (let row = rival.top; row + 1 < rival.bottom; row++) {
    for (let col = 0; col < rival.cols; col++) {
      const [from, to] = [row, row + 1].map((each) => Math.floor(rival.frameAt(each, col) / grid.length));
      const isOver = to - from > Math.floor(rival.length / grid.length);
      rows[from - grid.top]?.[Number(isOver)].push(rival.distance(row, col, 1, 0));
    }
  }
  const changes = rows.map(([within, over]) => contrast(mean(over), mean(within))).filter(Number.isFinite);
  const { value, error } = estimateOf(changes);
  return changes.length >= LEAST_UNMARKED / 2 && Math.abs(value) > ((LIKELY + SURE) / 2) * error;
}

/** The rows come in groups: they are several scans, or the cells of a lattice along one longer row. */
function comesInGroups(grid: Grid, rowCount: number): boolean {
  const { top, bottom, cols } = grid;
  const sizes = Float64Array.from({ length: bottom - top - 1 }, (_, at) =>
    mean(Array.from({ length: cols }, (_, col) => grid.distance(top + at, col, 1, 0))),
  );
  const steps = new Steps(sizes, top);
  const repeats = (group: number): boolean => !grid.isFurther([group, 0], [1, 0], LIKELY);
  for (let group = 2; 2 * group <= bottom - top; group++) {
    if (rowCount % group !== 0) continue;
    if (group >= LEAST_UNMARKED && mayBeScannedAgain(grid, group)) return true;
    if (!steps.hasJump(group, [0], LIKELY)) continue;
    // One edge across the middle of a square scan is likelier to be in the specimen.
    const isLoneEdge = rowCount === cols && 2 * group === rowCount;
    if ((!isLoneEdge && steps.hasJump(group, [0])) || (group > 2 && repeats(group))) return true;
  }
  // Square scans may follow one another without a jump.
  return rowCount > cols && rowCount % cols === 0 && repeats(cols);
}

/** `lengths` are those that the number of frames allows. A length that is not among them shows only by its jumps. */
export function rowsShown(
  frames: Signatures,
  lengths: readonly number[],
  frameCount: number,
  flyback: number,
): ShownRows | undefined {
  const { first, end } = frames;
  const steps = new Steps(
    Float64Array.from({ length: end - first - 1 }, (_, at) => frames.distance(first + at, first + at + 1)),
    first,
  );
  const gridsOf = (length: number): Grid[] =>
    length - flyback >= 3 && 3 * length <= end - first + flyback
      ? [false, true].map((serpentine) => new Grid(frames, { length, serpentine }, flyback))
      : [];
  // An edge down the middle of the scan jumps too, but the halves of a row are unlike each other.
  function isHalfRow(length: number): boolean {
    const [whole] = gridsOf(2 * length);
    const isUnlike = (half: Grid): boolean =>
      half.spacing.value > UNLIKE * whole.spacing.value && Math.min(...alignments(half)) < LIKELY;
    return whole !== undefined && gridsOf(length).every(isUnlike);
  }
  const linesUp = (grid: Grid, errors: number): boolean => alignments(grid).every((gain) => gain > errors);
  const period = steps
    .periods()
    .find((length) =>
      lengths.includes(length) ? !isHalfRow(length) : gridsOf(length).some((grid) => linesUp(grid, SURE)),
    );
  const tried = [...new Set([...lengths, period ?? 0])].sort((a, b) => a - b).flatMap(gridsOf);
  const aligned = tried.filter((grid) => linesUp(grid, grid.length === period && !grid.serpentine ? LIKELY : SURE));
  // A specimen with a mirror line lines up both ways.
  const likely = aligned.filter((grid) => {
    const twin = aligned.find((other) => other !== grid && other.length === grid.length);
    return !twin || (grid.serpentine ? isTighter(grid, twin) : !isTighter(twin, grid));
  });

  /** Whether the other layout has a claim that must be explained away. Every multiple of a true length lines up. */
  function isRival(other: Grid, grid: Grid): boolean {
    if (other.length % grid.length === 0) return false;
    if (grid.length === period && grid.length % other.length !== 0) return false;
    if (other.serpentine) return likely.includes(other) && !isTighter(grid, other);
    // At a low dose the true row may line up less surely than a multiple of it.
    const isFaintPart = grid.length % other.length === 0 && linesUp(other, LIKELY);
    return isFaintPart || likely.includes(other) || other.length === period || isTighter(other, grid);
  }

  function isShown(grid: Grid): boolean {
    const rivals = tried.filter((other) => isRival(other, grid));
    const isMarked = grid.length === period;
    const isSquare = frameCount === grid.length ** 2;
    // Without any rival that lines up, the jumps are enough.
    const needsSpacing = !isMarked || rivals.some((other) => likely.includes(other) && !other.serpentine);
    return (
      (!needsSpacing || isEvenlySpaced(grid)) &&
      !(isMarked
        ? !isSquare && mayBeLatticeStep(grid, steps)
        : isOneLine(grid) || mayBeWound(grid, steps, isSquare) || likely.some((other) => mayBeWholeRow(other, grid))) &&
      rivals.every((other) => explains(grid, other) || (isTighter(grid, other) && isOneLine(other))) &&
      !comesInGroups(grid, Math.round(frameCount / grid.length))
    );
  }

  const shown = likely.find((grid) => isWithinRange(frameCount / grid.length ** 2, TALLNESS) && isShown(grid));
  if (!shown) return undefined;
  const { length, serpentine } = shown;
  const jumps = steps.oddPlaces(length);
  return { length, serpentine, oddLast: Math.max(0, ...jumps.map((place) => -place)), oddFirst: jumps.includes(1) };
}
