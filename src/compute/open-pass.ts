// Opens a back end's pass to any work for each frame. What the back end has no tuned version of is done here by
// the plain one: the back end prepares a step of frames, they are worked on, and they go back to it for the sums
// and the tuned work.
import { bytesOf, sizeOf, type TypedArray, toFloat64, widen } from "../core/arrays.ts";
import { type FrameBlock, rawBlock } from "../core/blocks.ts";
import { type Control, pause } from "../core/control.ts";
import { area } from "../core/geometry.ts";
import { clamp } from "../core/maths.ts";
import {
  type Backend,
  type FrameStream,
  preparedShape,
  preparedStream,
  type Reduced,
  type Reduction,
} from "./backend.ts";
import { copyAs, type FrameResults, type FrameWork, ResultsCollector, resultsAt } from "./frame-work.ts";
import { guardedPass } from "./guard.ts";
import { type Step, stepsOf } from "./steps.ts";

type Pass = Backend["reduce"];
type IsTuned = (work: FrameWork, isCorrection: boolean) => boolean;

const LEAST_STEP_BYTES = 4 * 2 ** 20;
const MOST_STEP_BYTES = 256 * 2 ** 20;
/** A step with a tuned correction goes over a list of all positions, which its frames must outweigh. */
const STEP_BYTES_PER_POSITION = 64;

/** A step's frames, in the order of their coming. */
interface PreparedStep {
  frameAt(index: number): TypedArray;
  readonly nonFinite: number;
}

/** `most` is the greatest number of frames that the step may hold. */
async function prepareStep(
  pass: Pass,
  stream: FrameStream,
  step: Step,
  most: number,
  control: Control,
): Promise<PreparedStep> {
  async function* blocks(): AsyncGenerator<FrameBlock> {
    let count = 0;
    for await (const block of step.blocks())
      yield { ...block, targets: block.targets.map((target) => (target < 0 ? target : count++)) };
  }
  const pixels = area(preparedShape(stream));
  const reduction = { frames: widen(stream.dtype, stream.bin ** 2) };
  const { frames, nonFinite } = await pass(
    { ...stream, positions: most, frameCount: most, blocks },
    reduction,
    control,
  );
  return { frameAt: (index) => (frames as TypedArray).subarray(index * pixels, (index + 1) * pixels), nonFinite };
}

/** A correction needs each frame's true position, so its frames are taken as the results of work. */
async function correctStep(
  pass: Pass,
  stream: FrameStream,
  step: Step,
  correction: FrameWork,
  control: Control,
): Promise<PreparedStep> {
  const { work, nonFinite } = await pass({ ...stream, blocks: step.blocks }, { work: [correction] }, control);
  const [frames] = work as FrameResults[];
  return { frameAt: (index) => resultsAt(frames, step.targets[index]), nonFinite };
}

async function reduceWithPlainWork(
  pass: Pass,
  isTuned: IsTuned,
  stream: FrameStream,
  reduction: Reduction,
  control: Control,
): Promise<Reduced> {
  const { work = [], correction, ...sums } = reduction;
  const { positions, frameCount, reading } = stream;
  const shape = preparedShape(stream);
  const pixels = area(shape);
  const preparedDtype = widen(stream.dtype, stream.bin ** 2);
  const dtype = correction?.dtype ?? preparedDtype;
  const frameBytes = pixels * sizeOf(dtype);
  const tunedCorrection = correction && isTuned(correction, true) ? correction : undefined;
  const leastBytes = Math.max(LEAST_STEP_BYTES, tunedCorrection ? STEP_BYTES_PER_POSITION * positions : 0);
  const stepBytes = Math.min(Math.max(reading?.bandBytes ?? 0, leastBytes), MOST_STEP_BYTES);
  const stepFrameBytes = tunedCorrection ? 2 * frameBytes : pixels * sizeOf(preparedDtype);
  const framesPerStep = clamp(Math.floor(stepBytes / stepFrameBytes), 1, frameCount);
  const framesPerBlock = clamp(Math.floor(LEAST_STEP_BYTES / frameBytes), 1, framesPerStep);
  const correct = tunedCorrection ? undefined : correction?.plain(shape);
  const tuned = work.filter((each) => isTuned(each, false));
  const plain = work.filter((each) => !tuned.includes(each));
  const workers = plain.map((each) => each.plain(shape));
  const collectors = plain.map((each) => new ResultsCollector(each, positions));
  let nonFinite = 0;

  /** Gives the bytes of the frame that the sums are taken from. */
  function workOn(prepared: TypedArray, position: number): Uint8Array {
    const frame = correction && correct ? copyAs(correction.dtype, correct(toFloat64(prepared), position)) : prepared;
    if (frame.length !== pixels) throw new RangeError("a correction must give a whole frame");
    for (const [i, worker] of workers.entries()) collectors[i].add(worker(toFloat64(frame), position), position);
    return bytesOf(frame);
  }

  async function* blocks(): AsyncGenerator<FrameBlock> {
    const bytes = new Uint8Array(framesPerBlock * frameBytes);
    const unwatched = { signal: control.signal };
    for await (const step of stepsOf(stream, framesPerStep)) {
      const prepared = await (tunedCorrection
        ? correctStep(pass, stream, step, tunedCorrection, unwatched)
        : prepareStep(pass, stream, step, framesPerStep, unwatched));
      nonFinite += prepared.nonFinite;
      for (let first = 0; first < step.targets.length; first += framesPerBlock) {
        const targets = Int32Array.from(step.targets.slice(first, first + framesPerBlock));
        for (const [i, position] of targets.entries()) {
          bytes.set(workOn(prepared.frameAt(first + i), position), i * frameBytes);
          await pause(control);
        }
        yield rawBlock("the prepared frames", dtype, bytes.subarray(0, targets.length * frameBytes), targets, targets);
      }
    }
  }

  const reduced = await pass(
    { ...preparedStream(dtype, shape), positions, frameCount, reading, blocks },
    { ...sums, work: tuned.length > 0 ? tuned : undefined },
    control,
  );
  const resultsOf = (each: FrameWork): FrameResults =>
    reduced.work?.[tuned.indexOf(each)] ?? collectors[plain.indexOf(each)].results();
  return { ...reduced, nonFinite, work: reduction.work?.map(resultsOf) };
}

/** A back end's `reduce`. Its own pass is given just the work for which `isTuned` holds. */
export function openPass(pass: Pass, isTuned: IsTuned = () => false): Pass {
  return (stream, reduction, control) =>
    guardedPass(stream, async () => {
      const { work = [], correction } = reduction;
      if (work.length > 0 && stream.frameCount > stream.positions)
        throw new RangeError("work for each frame needs a position for each frame");
      const tuned = work.every((each) => isTuned(each, false)) && (!correction || isTuned(correction, true));
      return tuned ? pass(stream, reduction, control) : reduceWithPlainWork(pass, isTuned, stream, reduction, control);
    });
}
