// Which scans a number of frames could be, and what to say when they are not the one that was meant.
import type { Sourced } from "../../core/calibration.ts";
import { StemkitError } from "../../core/errors.ts";
import { area, formatShape, type Pair } from "../../core/geometry.ts";
import { formatCount, plural } from "../../core/text.ts";
import type { Source } from "../../io/source.ts";

export const GIVEN = "given";
export const SHOWN = "shown by the frames";

/** What the frames show of a shape that is not recorded: all of it, or a sentence for the question. */
export interface Shown {
  readonly shape?: Pair;
  readonly serpentine?: boolean;
  readonly flyback?: number;
  readonly skipFrames?: number;
  readonly warnings?: readonly string[];
  readonly doubt?: string;
}

/** The last row's flyback frames may be absent. */
export function holds(frames: number, [rows, cols]: Pair, flyback: number): boolean {
  return frames === rows * (cols + flyback) || frames === rows * (cols + flyback) - flyback;
}

/** Every scan that these frames make, the squarest first. */
export function shapesOf(frames: number, flyback: number): Pair[] {
  const shapes: Pair[] = [];
  for (const total of new Set([frames, frames + flyback])) {
    for (let side = Math.floor(Math.sqrt(total)); side >= 1; side--) {
      if (total % side !== 0) continue;
      for (const rows of new Set([side, total / side]))
        if (total / rows > flyback) shapes.push([rows, total / rows - flyback]);
    }
  }
  const oblongness = ([rows, cols]: Pair): number => Math.max(rows / cols, cols / rows);
  return shapes.sort((a, b) => oblongness(a) - oblongness(b));
}

function shapesFor(frames: number, flyback: number): string {
  return shapesOf(frames, flyback)
    .slice(0, 7)
    .map((shape) => shape.join("x"))
    .join(", ");
}

/** The warnings may say why the shape is not known: a sidecar or a note that could not be read. */
export function askForShape(
  file: string,
  source: Source,
  found: number,
  flyback: number,
  doubt?: string,
): StemkitError {
  const frames = Math.max(found, source.framesExpected ?? 0);
  const square = flyback === 0 && !doubt && shapesOf(frames, 1).find(([rows, cols]) => rows === cols && rows > 1);
  const likely = square
    ? `; if it is ${formatShape(square)} with one flyback frame a row, give --scan ${square.join("x")} --flyback 1`
    : "";
  const question = `${doubt ? "Otherwise give" : "Give"} --scan ROWSxCOLS, such as ${shapesFor(frames, flyback)}${likely}`;
  const nextStep = [...source.warnings, ...(doubt ? [doubt] : []), question].join(" ");
  const held = found < frames ? `${formatCount(found)} of ${plural(frames, "frame")}` : plural(frames, "frame");
  const reason = `it has ${held} and does not record the scan's shape${doubt ? "" : ", nor do its frames show it"}`;
  return new StemkitError(found < frames ? "incomplete" : "ambiguous", reason, { file, nextStep });
}

function mismatch(frames: number, { value: shape, origin }: Sourced<Pair>, flyback: number): string {
  const needed = formatCount(shape[0] * (shape[1] + flyback));
  const scan = `a ${formatShape(shape)} scan (${origin})${flyback > 0 ? " with its flyback" : ""}`;
  return `it has ${plural(frames, "frame")}, but ${scan} has ${needed}`;
}

function giveTrueShape({ scanShape }: Source, frames: number, flyback: number): string {
  return scanShape && holds(frames, scanShape.value, flyback)
    ? `Leave --scan out: the file records ${formatShape(scanShape.value)}`
    : `Give the true shape with --scan ROWSxCOLS, such as ${shapesFor(frames, flyback)}`;
}

function surplusAdvice(found: number, [rows, cols]: Pair, flyback: number): string {
  const perScan = rows * (cols + flyback);
  if (found % perScan === 0) return `; if it is ${found / perScan} scans, give --scan-index or --sum-scans`;
  return found - perScan < cols ? `; if the extra frames come first, give --skip-frames ${found - perScan}` : "";
}

export function tooManyFrames(
  file: string,
  source: Source,
  found: number,
  shape: Sourced<Pair>,
  flyback: number,
): StemkitError {
  const extra = [1, 2, 3, 4].find((each) => holds(found, shape.value, each));
  const nextStep = extra
    ? `Each row probably ends in ${plural(extra, "flyback frame")}: give --flyback ${extra}`
    : `${giveTrueShape(source, found, flyback)}${surplusAdvice(found, shape.value, flyback)}`;
  return new StemkitError("ambiguous", mismatch(found, shape, flyback), { file, nextStep });
}

/** The number of frames that the file itself says that it should have. */
function framesPromised({ framesExpected, scanShape, repeats = 1 }: Source): number | undefined {
  return framesExpected ?? (scanShape && repeats * area(scanShape.value));
}

/** A given shape that asks for more frames than there are is wrong, unless the file too shows that some are lost. */
export function isWrongShape(source: Source, found: number, shape: Sourced<Pair>, flyback: number): boolean {
  if (shape.origin !== GIVEN || found === 0) return false;
  const promised = framesPromised(source);
  if (promised === undefined || (source.problem && promised <= found)) return !source.problem;
  return !holds(promised, shape.value, flyback) && promised !== area(shape.value);
}

export function wrongShape(
  file: string,
  source: Source,
  found: number,
  shape: Sourced<Pair>,
  flyback: number,
): StemkitError {
  const promised = Math.max(found, framesPromised(source) ?? 0);
  const lost = promised > found ? `; the file itself expects ${formatCount(promised)}` : "";
  const nextStep = giveTrueShape(source, promised, flyback);
  return new StemkitError("incomplete", `${mismatch(found, shape, flyback)}${lost}`, { file, nextStep });
}

export function skipsTooMany(file: string, found: number, shape: Sourced<Pair>, flyback: number): StemkitError {
  const nextStep = "Skip fewer, or take the rows that are whole with --complete-rows";
  return new StemkitError("incomplete", `after --skip-frames ${mismatch(found, shape, flyback)}`, { file, nextStep });
}

export function tooFewFrames(
  file: string,
  { problem }: Source,
  found: number,
  expected: number,
  rows: number,
): StemkitError {
  const tally = `${formatCount(found)} of ${plural(expected, "frame")} were found`;
  const partial = rows > 0 ? `, or take the ${plural(rows, "complete row")} with --complete-rows` : "";
  const growing =
    problem?.code === "corrupt" || problem?.nextStep?.includes("stemkit live")
      ? ""
      : ". A file that is still being written can be followed with stemkit live";
  return new StemkitError(
    problem?.code ?? "incomplete",
    problem ? `${problem.reason}; ${tally}` : `the scan stops early: ${tally}`,
    {
      file: problem?.file ?? file,
      nextStep: `${problem?.nextStep ?? "Wait for the acquisition to finish, check the scan's shape"}${partial}${growing}`,
    },
  );
}
