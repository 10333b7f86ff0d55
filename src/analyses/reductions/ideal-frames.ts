// Frames for another program that assumes an ideal instrument: the beam in the middle, and whole electrons.
import type { Backend } from "../../compute/backend.ts";
import { chooseBackend, type RunOptions } from "../../compute/choose.ts";
import { bytesOf, type Dtype, toFloat64 } from "../../core/arrays.ts";
import { type FrameBlock, rawBlock } from "../../core/blocks.ts";
import { Stages } from "../../core/control.ts";
import { invalidOption, StemkitError } from "../../core/errors.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { clamp } from "../../core/maths.ts";
import { formatNumber } from "../../core/text.ts";
import { type Dataset, viewOf } from "../../dataset/dataset.ts";
import { deriveDataset } from "../../dataset/derive.ts";
import { stripWork } from "../../dataset/read.ts";
import { leastReading, planReading, positionsPerSpan } from "../../dataset/reading.ts";
import { bandLength, readStrips } from "../../dataset/stream.ts";
import { View } from "../../dataset/view.ts";
import type { Disk } from "../../instrument/beam/bands.ts";
import { measureDetector } from "../../instrument/detector/measure.ts";
import { type DetectorModel, isKnown } from "../../instrument/detector/model.ts";
import { type Descan, descanAt, STILL } from "../../instrument/geometry/descan.ts";
import { measureGeometry } from "../../instrument/geometry/geometry.ts";
import { spareMemory, surveyBytes } from "../../instrument/survey/budget.ts";
import { checkDisk, survey } from "../../instrument/survey/survey.ts";
import { beamWarnings } from "../../instrument/survey/warnings.ts";
import type { FrameRequest } from "../../io/source.ts";
import { BLOCK_BYTES, chunkingOf, framesPerBlock } from "../../io/stores.ts";
import { resultBytes } from "./reductions.ts";
import { electronCounter, windowNoise } from "./whole-electrons.ts";

export interface IdealOptions extends RunOptions {
  readonly center?: boolean;
  /** Where the beam is, if it is not to be found. */
  readonly disk?: Disk;
  readonly electrons?: boolean;
}

interface Centring {
  /** The beam's mean place, and where it is put. */
  readonly from: Pair;
  readonly to: Pair;
  readonly descan: Descan;
}

interface Counting {
  readonly pedestal: number;
  readonly unitsPerElectron: number;
  readonly blurPx: number;
}

/** Frames are moved in any case, so any descan that stands clear of the noise is removed. */
const LEAST_DESCAN_PX = 0;
/** With more noise than this in a window, in electrons, half an electron is under three standard deviations. */
const MOST_WINDOW_NOISE = 1 / 6;
/** The most by which moving a frame spreads an electron, and what is allowed for where the blur is unknown. */
const SLIGHT_BLUR_PX = 0.5;

async function planCentring(
  view: View,
  backend: Backend,
  options: IdealOptions,
  warnings: string[],
): Promise<Centring> {
  const given = checkDisk(options.disk);
  const found = await survey(view, backend, given, new Stages(options), spareMemory(view, backend, options));
  if (!given && !found.search.disk) {
    const details = { file: view.acquisition.path, nextStep: "Give --disk ROW,COL,RADIUS" };
    throw new StemkitError("no-signal", "no direct beam was found to put in the middle", details);
  }
  if (!given) warnings.push(...beamWarnings(found.search));
  const { disk, descan = STILL } = measureGeometry(view, found, { disk: given }, LEAST_DESCAN_PX);
  const [rows, cols] = view.detectorShape;
  return { from: [disk.row, disk.col], to: [rows >> 1, cols >> 1], descan };
}

function planCounting(view: View, detector: DetectorModel, isMoved: boolean, warnings: string[]): Counting {
  const { pedestal, unitsPerElectron, readNoise, blurPx } = detector;
  const refusal = (reason: string, nextStep: string): Error =>
    new StemkitError("no-signal", `its electrons cannot be counted: ${reason}`, {
      file: view.acquisition.path,
      nextStep,
    });
  const inElectrons = view.given?.unitsPerElectron !== undefined;
  if (!inElectrons && !isKnown(unitsPerElectron))
    throw refusal("the frames do not show what one electron adds", "Give --units-per-electron");
  if (view.given?.dark === undefined && !isKnown(pedestal))
    throw refusal("the frames do not show their dark level", "Give --dark, which may be 0");
  const units = inElectrons ? 1 : unitsPerElectron.value;
  const spreadPx = Math.hypot(blurPx.value, isMoved || !isKnown(blurPx) ? SLIGHT_BLUR_PX : 0);
  if ((windowNoise(spreadPx) * readNoise.value) / units > MOST_WINDOW_NOISE)
    throw refusal(
      `read noise of ${formatNumber(readNoise.value / units, 2)} electrons a pixel hides single ones`,
      `To write fractions of electrons, leave out --electrons and give --dark and --units-per-electron${inElectrons ? "" : ` ${formatNumber(units, 3)}`}`,
    );
  if (!inElectrons && detector.kind !== "counting")
    warnings.push(
      `The counts rest on ${formatNumber(units, 3)} units for each electron, as measured from the noise, which can be 20% off. If you know your camera's value, give --units-per-electron.`,
    );
  return { pedestal: pedestal.value, unitsPerElectron: units, blurPx: spreadPx };
}

/** Shares each pixel among the four that it lands on. What would leave the detector stays at its edge. */
function moveConserving(frame: Float64Array, [rows, cols]: Pair, [down, across]: Pair, moved: Float64Array): void {
  const [wholeRows, wholeCols] = [Math.floor(down), Math.floor(across)];
  const [lowerShare, rightShare] = [down - wholeRows, across - wholeCols];
  const lefts = Int32Array.from({ length: cols + 1 }, (_, col) => clamp(col + wholeCols, 0, cols - 1));
  moved.fill(0);
  for (let row = 0, pixel = 0; row < rows; row++) {
    const upper = clamp(row + wholeRows, 0, rows - 1) * cols;
    const lower = clamp(row + wholeRows + 1, 0, rows - 1) * cols;
    for (let col = 0; col < cols; col++, pixel++) {
      const right = frame[pixel] * rightShare;
      const left = frame[pixel] - right;
      moved[upper + lefts[col]] += left * (1 - lowerShare);
      moved[upper + lefts[col + 1]] += right * (1 - lowerShare);
      moved[lower + lefts[col]] += left * lowerShare;
      moved[lower + lefts[col + 1]] += right * lowerShare;
    }
  }
}

function frameMaker(
  { scanShape, detectorShape }: View,
  detector: DetectorModel,
  centring: Centring | undefined,
  counting: Counting | undefined,
): (frame: Float64Array, position: number, out: Uint32Array | Float32Array) => void {
  const pixels = area(detectorShape);
  const dark = detector.dark ?? new Float64Array(pixels).fill(detector.pedestal.value);
  const units = counting?.unitsPerElectron ?? 1;
  const signal = new Float64Array(pixels);
  const moved = centring ? new Float64Array(pixels) : signal;
  const count = counting && electronCounter(detectorShape, counting.blurPx);
  return (frame, position, out) => {
    // The dark level belongs to the detector, and does not move with the beam.
    for (let pixel = 0; pixel < pixels; pixel++) signal[pixel] = (frame[pixel] - dark[pixel]) / units;
    if (centring) {
      const { from, to, descan } = centring;
      const wander = descanAt(descan, scanShape, [Math.floor(position / scanShape[1]), position % scanShape[1]]);
      moveConserving(signal, detectorShape, [to[0] - from[0] - wander[0], to[1] - from[1] - wander[1]], moved);
    }
    if (count) count(moved, out as Uint32Array);
    else for (let pixel = 0; pixel < pixels; pixel++) out[pixel] = moved[pixel] + dark[pixel];
  };
}

/** The dataset itself, if nothing is asked or it needs nothing. The frames are made as they are read. */
export async function idealFrames(dataset: Dataset, options: IdealOptions): Promise<Dataset> {
  if (options.disk && !options.center) throw invalidOption("--disk needs --center");
  if (!options.center && !options.electrons) return dataset;
  const selected = viewOf(dataset);
  // A bad pixel would wander with the descan, where no mask can follow it.
  const view = options.center
    ? new View(selected.acquisition, { ...selected.selection, badPixels: selected.selection.badPixels ?? "median" })
    : selected;
  const chosen = await chooseBackend(options);
  const pixels = area(view.detectorShape);
  const dtype: Dtype = options.electrons ? "uint32" : "float32";
  const plain = { frameCount: area(view.scanShape), detectorShape: view.detectorShape, dtype };
  const made = viewOf(deriveDataset(view, { ...plain, blocks: () => [] }));
  // Whatever reads the result needs room too, so this takes a share, and is refused with a figure that does for both.
  const ownBytes = stripWork(view).bytes + BLOCK_BYTES + surveyBytes(view);
  const readerBytes = Math.max(stripWork(made).bytes + 600 * plain.frameCount, resultBytes(made, 0));
  const work = { bytes: ownBytes + readerBytes + leastReading(made, 1).bytes, framesInOrder: 1, share: 0.5 };
  const { backend, reading } = planReading(view, chosen, options, work);

  const warnings: string[] = [];
  const detector = await measureDetector(view, backend, { signal: options.signal });
  const counted = options.electrons ? planCounting(view, detector, options.center ?? false, warnings) : undefined;
  const centred = options.center ? await planCentring(view, chosen, options, warnings) : undefined;
  const make = frameMaker(view, detector, centred, counted);
  const name = view.acquisition.path ?? view.acquisition.name;

  async function* blocks({ frames, targets }: FrameRequest): AsyncGenerator<FrameBlock> {
    const perBlock = Math.min(frames.length, framesPerBlock(4 * pixels));
    const out = counted ? new Uint32Array(perBlock * pixels) : new Float32Array(perBlock * pixels);
    for await (const { first, count, data } of readStrips(view, backend, frames, { signal: options.signal })) {
      for (let done = 0; done < count; done += perBlock) {
        const range = [first + done, first + Math.min(count, done + perBlock)] as const;
        const positions = frames.subarray(...range);
        for (const [i, position] of positions.entries()) {
          const frame = toFloat64(data.subarray((done + i) * pixels, (done + i + 1) * pixels));
          make(frame, position, out.subarray(i * pixels, (i + 1) * pixels));
        }
        yield rawBlock(
          name,
          dtype,
          bytesOf(out.subarray(0, positions.length * pixels)),
          positions,
          targets.subarray(...range),
        );
      }
    }
  }
  const spanFrames = Math.min(positionsPerSpan(view), bandLength(view, reading));
  const chunking = { ...chunkingOf(plain), spanFrames, heldBytes: reading.bytes + ownBytes };
  const changes = { warnings, remade: { centered: centred, counted }, ...(centred && { pixelMask: undefined }) };
  return deriveDataset(view, { ...plain, chunking: () => chunking, blocks }, changes);
}
