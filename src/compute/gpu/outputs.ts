// What a pass takes from its prepared frames. Each output queues its work on a batch, and returns the promise
// of having stored whatever comes back.
import {
  bytesOf,
  type Dtype,
  fromFloat64,
  isFloat,
  rangeOf,
  type SumDtype,
  sizeOf,
  sumDtypeOf,
  type TypedArray,
  toFloat64,
  viewAs,
  zeros,
} from "../../core/arrays.ts";
import { area } from "../../core/geometry.ts";
import { countLimit, type FrameStream, preparedShape, type Reduced, type Reduction } from "../backend.ts";
import { GROUP } from "../kernels/kernel.ts";
import { type Queue, strideOf, typeOf } from "./gpu.ts";
import { MASKS_AT_ONCE, PACK, PATTERN, PLACE_BITS, SUMS, SUMS_AT_ONCE, WEIGHTED } from "./pass-kernels.ts";
import type { Prepared } from "./prepare.ts";
import { ReusedBuffer } from "./reused-buffer.ts";

export interface Output {
  add(batch: Prepared): Promise<void> | undefined;
  finish(): Promise<Partial<Reduced>>;
}

interface SumPlan {
  /** `column` is where the launch's first result goes in a frame's row. */
  readonly launches: { kernel: "sums" | "weighted"; table: ArrayBufferView; column: number; skipZeros: boolean }[];
  readonly width: number;
  /** The masks' results, then the moments'. */
  readonly results: { column: number; dtype: SumDtype }[];
}

function planSums(stream: FrameStream, { masks = [], moments }: Reduction): SumPlan {
  const shape = preparedShape(stream);
  const pixels = area(shape);
  const cols = shape[1];
  const dtype = sumDtypeOf(stream.dtype);
  const launches: SumPlan["launches"] = [];
  const results: SumPlan["results"] = [];
  let width = 0;
  const weighted = (weights: ArrayLike<number>, skipZeros: boolean): SumPlan["results"][number] => {
    launches.push({ kernel: "weighted", table: new Float64Array(weights), column: width, skipZeros });
    return { column: width++, dtype: "float64" };
  };
  let counting: { table: Uint32Array; column: number; masks: number } | undefined;
  const countingLaunch = (): NonNullable<typeof counting> => {
    const table = new Uint32Array(pixels).map(
      (_, pixel) => (Math.floor(pixel / cols) | ((pixel % cols) << PLACE_BITS)) << MASKS_AT_ONCE,
    );
    launches.push({ kernel: "sums", table, column: width, skipZeros: false });
    width += SUMS_AT_ONCE;
    return { table, column: width - SUMS_AT_ONCE, masks: 0 };
  };

  for (const mask of masks) {
    if (mask.length !== pixels) throw new RangeError("a mask must have the prepared frame's size");
    if (mask instanceof Float64Array || isFloat(dtype)) {
      results.push(weighted(mask instanceof Float64Array ? mask : mask.map(Math.sign), true));
      continue;
    }
    if (!counting || counting.masks === MASKS_AT_ONCE) counting = countingLaunch();
    for (let pixel = 0; pixel < pixels; pixel++) if (mask[pixel]) counting.table[pixel] |= 1 << counting.masks;
    results.push({ column: counting.column + counting.masks++, dtype });
  }
  if (moments) {
    const first = isFloat(dtype) ? undefined : (counting ?? countingLaunch()).column + MASKS_AT_ONCE;
    const byPixel = (weight: (pixel: number) => number): SumPlan["results"][number] =>
      weighted(
        Array.from({ length: pixels }, (_, pixel) => weight(pixel)),
        false,
      );
    const largest =
      Math.min(rangeOf(stream.dtype)[1], countLimit(stream)) * area(stream.detectorShape) * Math.max(...shape);
    results.push(first === undefined ? byPixel(() => 1) : { column: first, dtype });
    if (first !== undefined && largest < 2 ** 62)
      results.push({ column: first + 1, dtype }, { column: first + 2, dtype });
    else
      results.push(
        byPixel((pixel) => Math.floor(pixel / cols)),
        byPixel((pixel) => pixel % cols),
      );
  }
  return { launches, width, results };
}

/** One column of 64-bit results, as pairs of words, to each frame's target. */
function scatter(rows: Uint32Array, width: number, column: number, targets: readonly number[], out: Uint32Array): void {
  for (let frame = 0; frame < targets.length; frame++) {
    out[2 * targets[frame]] = rows[2 * (frame * width + column)];
    out[2 * targets[frame] + 1] = rows[2 * (frame * width + column) + 1];
  }
}

export function frameSums(
  queue: Queue,
  stream: FrameStream,
  reduction: Reduction,
  held: DisposableStack,
): Output & { rowBytes: number } {
  const { launches, width, results } = planSums(stream, reduction);
  const tables = launches.map(({ table }) => held.use(queue.upload(table)));
  const sums = results.map(({ dtype }) => zeros(dtype, stream.positions));
  const reusedRows = held.use(new ReusedBuffer(queue, { alternating: true }));
  async function add({ frames, layout, targets }: Prepared): Promise<void> {
    if (width === 0 || targets.length === 0) return;
    const rows = reusedRows.next(8 * width * targets.length);
    for (const [i, { kernel, column, skipZeros }] of launches.entries()) {
      const threads = targets.length * GROUP;
      const parameters = { frames: layout, width, column, skipZeros };
      if (kernel === "sums")
        queue.launch(SUMS, threads, parameters, { bytes: frames, entries: tables[i], results: rows });
      else queue.launch(WEIGHTED, threads, parameters, { bytes: frames, weights: tables[i], results: rows });
    }
    const words = viewAs("uint32", await rows.read(8 * width * targets.length));
    for (const [i, { column }] of results.entries())
      scatter(words, width, column, targets, viewAs("uint32", bytesOf(sums[i])));
  }
  async function finish(): Promise<Partial<Reduced>> {
    const [total, row, col] = sums.splice(reduction.masks?.length ?? 0);
    return { sums, moments: total && { total, row: toFloat64(row), col: toFloat64(col) } };
  }
  return { add, finish, rowBytes: 8 * width };
}

export function pixelSums(queue: Queue, stream: FrameStream, reduction: Reduction, held: DisposableStack): Output {
  const pixels = area(preparedShape(stream));
  const dtype = sumDtypeOf(stream.dtype);
  const far = isFloat(dtype) ? Number.POSITIVE_INFINITY : 2 ** 62;
  const start = new Float64Array(3 * pixels).fill(far, pixels).fill(-far, 2 * pixels);
  const state = held.use(queue.upload(fromFloat64(isFloat(dtype) ? dtype : "int64", start)));
  async function finish(): Promise<Partial<Reduced>> {
    const bytes = await state.read(24 * pixels);
    const [sum, least, greatest] = [0, 1, 2].map((part) =>
      viewAs(dtype, bytes.slice(8 * pixels * part, 8 * pixels * (part + 1))),
    );
    return {
      pattern: reduction.pattern ? sum : undefined,
      extremes: reduction.extremes ? { least: toFloat64(least), greatest: toFloat64(greatest) } : undefined,
    };
  }
  return {
    add: ({ frames, layout }) => void queue.launch(PATTERN, pixels, { frames: layout }, { bytes: frames, state }),
    finish,
  };
}

export function wholeFrames(queue: Queue, stream: FrameStream, dtype: Dtype, held: DisposableStack): Output {
  const pixels = area(preparedShape(stream));
  const stride = strideOf(dtype, pixels);
  const out = zeros(dtype, stream.positions * pixels);
  const begun = new Uint8Array(stream.positions);
  const unlisted = held.use(queue.create(4));
  const reusedRows = held.use(new ReusedBuffer(queue, { alternating: true }));
  let earlier: Promise<void> | undefined;
  async function store(
    bytes: Promise<Uint8Array>,
    bunches: readonly number[],
    before: Promise<void> | undefined,
  ): Promise<void> {
    const [arrived] = await Promise.all([bytes, before]);
    for (const [bunch, target] of bunches.entries()) {
      const row = arrived.subarray(bunch * stride, bunch * stride + pixels * sizeOf(dtype));
      const frame: TypedArray = out.subarray(target * pixels, (target + 1) * pixels);
      // A scan bin may straddle two batches.
      if (begun[target])
        for (const [i, value] of viewAs(dtype, row).entries()) (frame as Float64Array)[i] += value as number;
      else bytesOf(frame).set(row);
      begun[target] = 1;
    }
  }
  function add({ frames, layout, slots, faults, bunches }: Prepared): Promise<void> | undefined {
    if (bunches.length === 0) return undefined;
    const rows = reusedRows.next(bunches.length * stride);
    queue.launch(
      PACK,
      (bunches.length * stride) / 8,
      { frames: layout, bunches: bunches.length, ...typeOf(dtype), length: pixels, gathering: false, firstListed: 0 },
      { bytes: frames, slots, listed: unlisted, rows, faults },
    );
    earlier = store(rows.read(bunches.length * stride), bunches, earlier);
    return earlier;
  }
  return { add, finish: async () => ({ frames: out }) };
}
