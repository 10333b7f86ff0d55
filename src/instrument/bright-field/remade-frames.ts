// Frames as a linear camera with even pixels would have given them. They are made as they are read.
import type { Backend } from "../../compute/backend.ts";
import { bytesOf } from "../../core/arrays.ts";
import { type FrameBlock, rawBlock } from "../../core/blocks.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { Random } from "../../core/random.ts";
import { formatNumber } from "../../core/text.ts";
import { viewOf } from "../../dataset/dataset.ts";
import { deriveDataset, lastingMask } from "../../dataset/derive.ts";
import { View } from "../../dataset/view.ts";
import type { FrameRequest } from "../../io/source.ts";
import { framesPerBlock, inPieces } from "../../io/stores.ts";
import type { Gap } from "../beam/faults/gaps.ts";
import { linesOf } from "../beam/faults/lines.ts";
import { seamsAmong } from "../beam/faults/seams.ts";
import { offsetOf } from "../detector/dark/drift.ts";
import { type Frame, MOST_VALUES, readFrames, sampleFrames } from "../detector/frame-sample.ts";
import { type Response, straightened, UNKNOWN, unknown } from "../detector/model.ts";
import type { Survey } from "../survey/survey.ts";

/** With more counts than this, a binomial draw is as good as a normal one. */
const MANY_COUNTS = 24;

function remadeView(
  view: View,
  backend: Backend,
  detectorShape: Pair,
  pixelMask: Uint8Array | undefined,
  make: (frame: Frame, out: Float32Array, position: number) => void,
): View {
  const { name, path = name } = view.acquisition;
  const pixels = area(detectorShape);
  async function* blocks(request: FrameRequest): AsyncGenerator<FrameBlock> {
    for (const { frames, targets } of inPieces(request, framesPerBlock(4 * pixels))) {
      const values = new Float32Array(frames.length * pixels);
      for (const [at, frame] of (await readFrames(view, backend, frames, {})).entries())
        make(frame, values.subarray(at * pixels, (at + 1) * pixels), frames[at]);
      yield rawBlock(path, "float32", bytesOf(values), frames, targets);
    }
  }
  const store = { frameCount: area(view.scanShape), detectorShape, dtype: "float32" as const, blocks };
  const { acquisition, selection } = viewOf(deriveDataset(view, store, { pixelMask }));
  // What was given of the detector is of the values as they were.
  return new View({ ...acquisition, detector: undefined }, selection);
}

/** For each line of the detector, and for its end, the line at which it begins once wide ones have their true width. */
function startsOf(seams: readonly Gap[], axis: Gap["axis"], lines: number): number[] {
  const starts = [0];
  for (let line = 0; line < lines; line++) {
    const seam = seams.find((own) => own.axis === axis && own.first <= line && line <= own.last);
    starts.push(starts[line] + 1 + (seam?.lackingPx ?? 0) / 2);
  }
  return starts;
}

/** The counts that fall to the first of so many pixels. Equal shares would lack the noise by which a counter is known. */
function dealt(counts: number, pixels: number, random: Random): number {
  if (!Number.isInteger(counts) || counts < 0 || pixels === 1) return counts / pixels;
  if (counts > MANY_COUNTS) {
    const drawn = (counts + Math.sqrt(counts * (pixels - 1)) * random.normal()) / pixels;
    return Math.max(0, Math.round(drawn));
  }
  let share = 0;
  for (let count = 0; count < counts; count++) share += Number(random.below(pixels) === 0);
  return share;
}

function withGapInserted(view: View, backend: Backend, seams: readonly Gap[]): View {
  const [rows, cols] = view.detectorShape;
  const [tops, lefts] = [startsOf(seams, "rows", rows), startsOf(seams, "columns", cols)];
  const shape: Pair = [tops[rows], lefts[cols]];
  const [rowOf, colOf] = [tops, lefts].map((starts) =>
    starts.slice(1).flatMap((end, line) => new Array<number>(end - starts[line]).fill(line)),
  );
  const sources = Int32Array.from(
    { length: area(shape) },
    (_, at) => rowOf[Math.floor(at / shape[1])] * cols + colOf[at % shape[1]],
  );
  const sizes = new Uint8Array(rows * cols);
  for (const source of sources) sizes[source]++;
  const bad = lastingMask(view);
  return remadeView(
    view,
    backend,
    shape,
    bad && Uint8Array.from(sources, (source) => bad[source]),
    (frame, out, position) => {
      const random = new Random(position);
      const [left, parts] = [Float64Array.from(frame), sizes.slice()];
      for (let pixel = 0; pixel < out.length; pixel++) {
        const source = sources[pixel];
        out[pixel] = dealt(left[source], parts[source]--, random);
        left[source] -= out[pixel];
      }
    },
  );
}

async function sampledSeams(view: View, backend: Backend): Promise<Gap[]> {
  const { frames, shape } = await sampleFrames(view, backend, MOST_VALUES / 4, {});
  const pattern = new Float64Array(area(shape));
  for (const frame of frames) for (let pixel = 0; pixel < pattern.length; pixel++) pattern[pixel] += frame[pixel] || 0;
  return linesOf(pattern, shape).flatMap((lines) => seamsAmong(pattern, lines));
}

/** Undefined if the frames serve as they are. A disk that was given lies in the stored pixels, which must then stay. */
export async function remadeFrames(
  view: View,
  backend: Backend,
  { detector: { gamma, darkDrift, saturation }, search: { gaps = [] } }: Survey,
  isDiskGiven: boolean,
): Promise<{ view: View; warning: string; response?: Partial<Response> } | undefined> {
  if (gamma) {
    const { black, height, power, knee, noiseUnits, readNoise } = gamma;
    return {
      view: remadeView(view, backend, view.detectorShape, lastingMask(view), (frame, out) => {
        for (let pixel = 0; pixel < out.length; pixel++)
          out[pixel] = straightened((frame[pixel] - black) / height, gamma);
      }),
      // The read noise now differs with the level, so no fit to it holds. The rim gives the blur.
      response: {
        ...UNKNOWN,
        kind: "integrating",
        noiseUnits,
        readNoise: unknown(readNoise),
        glow: undefined,
        isNonlinear: false,
      },
      warning: knee
        ? "The camera begins to saturate in the disk, which was undone. That leaves the phase's scale uncertain by a tenth or so. Record with less current."
        : `The camera has a gamma of about ${formatNumber(power, 2)}, which was undone. That leaves the phase's scale uncertain by a tenth or so. Set the gamma to 1.`,
    };
  }
  if (darkDrift)
    return {
      view: remadeView(view, backend, view.detectorShape, lastingMask(view), (frame, out) => {
        // A lost frame holds zeros, and not even the dark level.
        const offset = frame.some(Boolean) ? offsetOf(frame, darkDrift) : 0;
        for (let pixel = 0; pixel < out.length; pixel++)
          out[pixel] = frame[pixel] >= saturation.value ? saturation.value : frame[pixel] - offset;
      }),
      warning: "The dark level changes from frame to frame. That was taken out.",
    };
  if (isDiskGiven) return undefined;
  // A bin hides the wide pixels.
  const unbinned = new View(view.acquisition, { ...view.selection, bin: 1 });
  const seams = (view.bin > 1 ? await sampledSeams(unbinned, backend) : gaps).filter(({ lackingPx }) => lackingPx);
  if (seams.length === 0) return undefined;
  const { acquisition, selection } = withGapInserted(unbinned, backend, seams);
  return {
    view: new View(acquisition, { ...selection, bin: view.bin }),
    warning: `The frames lack ${seams[0].lackingPx} pixels between the chips. Those were inserted, and the wide pixels' counts were shared among them.`,
  };
}
