// `map` of a function in JavaScript: the native threads prepare frames in shared memory, and a worker on each core takes them.
import { serialize } from "node:v8";
import type { Backend } from "../../../compute/backend.ts";
import { memoryBudget, type RunOptions, threadsOf } from "../../../compute/choose.ts";
import { indices, type TypedArray, viewAs, zeros } from "../../../core/arrays.ts";
import { controlOf } from "../../../core/control.ts";
import { invalidOption, messageOf, StemkitError } from "../../../core/errors.ts";
import { area } from "../../../core/geometry.ts";
import { clamp, sum } from "../../../core/maths.ts";
import { frameBytesOf, leastReading, neededBytes, planReading, type Work } from "../../../dataset/reading.ts";
import { readPositions, readStrips } from "../../../dataset/stream.ts";
import type { View } from "../../../dataset/view.ts";
import { type Field, type Forms, failureAt, fieldsOf, Results, resultBytes } from "./results.ts";
import type { Failure, Reply, Setup, Task } from "./worker.ts";
import { nativeWidening, Workers } from "./workers.ts";

const MIB = 2 ** 20;
/** A runtime's thread, its compiled code, and the garbage that it lets pile up. */
const WORKER_BYTES = 48 * MIB;
/** Long enough to outweigh its messages, and short enough for the frames to stay in cache. */
const TASK_BYTES = MIB;
/** A small scan with a slow function still has work for many cores. */
const LEAST_TASKS = 256;
/** Frames are read in strips of so many tasks for each worker. They work on one strip while the next is read. */
const TASKS_PER_STRIP = 2;
const STRIPS = 2;

type AnyFunction = (...given: never[]) => unknown;
type Options = RunOptions & Forms & { readonly parameters?: unknown; readonly helpers?: object };

function textOf(own: AnyFunction): string {
  if (!/\{\s*\[native code\]\s*\}\s*$/.test(String(own))) return String(own);
  throw invalidOption(
    "a bound or built-in function has no text to send to other threads. Call it from one of your own",
  );
}

function codeOf(own: AnyFunction | URL, helpers: object = {}): Setup["code"] {
  if (own instanceof URL) return own.href;
  const texts = Object.entries(helpers).map(([name, helper]) => [name, textOf(helper)]);
  return { text: textOf(own), helpers: Object.fromEntries(texts) };
}

function bytesOfParameters(parameters: unknown): number {
  try {
    return serialize(parameters).length;
  } catch (error) {
    throw new StemkitError("invalid-option", `the parameters cannot be copied to other threads (${messageOf(error)})`, {
      nextStep: "Give only data as parameters, and functions as helpers",
    });
  }
}

function errorOf({ scanShape, acquisition }: View, { position, kind, text, stack }: Failure): StemkitError {
  if (kind === "captured")
    return new StemkitError("invalid-option", `your function uses ${text}, a variable that cannot reach the workers`, {
      nextStep: `It runs on other threads, so give it { parameters: { ${text} } } and read its second argument, or { helpers: { ${text} } } if that is a function`,
    });
  const cause = stack && Object.assign(new Error(text), { stack });
  return failureAt(scanShape, position, kind === "threw" ? `threw ${text.replace(/\.$/, "")}` : text, {
    file: acquisition.path,
    cause,
  });
}

/** It must not depend on the threads or the memory, since sums are rounded task by task. */
function framesPerTask(view: View, fields: readonly Field[]): number {
  const keptBytes = 8 * sum(fields.map(({ merge, length }) => (merge ? 0 : length)));
  const fitting = Math.floor(TASK_BYTES / Math.max(frameBytesOf(view), keptBytes));
  return clamp(fitting, 1, Math.ceil(area(view.scanShape) / LEAST_TASKS));
}

/** As many workers as the budget has room for, and all that the work then holds. */
function planOf(view: View, fields: readonly Field[], parameterBytes: number, options: Options): [number, Work] {
  const perTask = framesPerTask(view, fields);
  const valueBytes = 8 * sum(fields.map(({ merge, length }) => (merge ? 1 : perTask) * length));
  const taskBytes = perTask * frameBytesOf(view) + 2 * valueBytes;
  const each = WORKER_BYTES + 2 * parameterBytes + 8 * area(view.detectorShape) + STRIPS * TASKS_PER_STRIP * taskBytes;
  const workOf = (workers: number): Work => ({
    bytes: resultBytes(fields, view.scanShape) + workers * each,
    framesInOrder: 1,
    nextStep: "Raise --memory, select less, or return fewer values",
  });
  const fitting = Math.floor((memoryBudget(options) - neededBytes(view, workOf(0))) / each);
  const workers = clamp(fitting, 1, Math.min(threadsOf(options), area(view.scanShape)));
  return [workers, workOf(workers)];
}

export async function mapScripted(
  view: View,
  backend: Backend,
  own: AnyFunction | URL,
  options: Options,
): Promise<Results> {
  const { parameters = {}, helpers, signal } = options;
  const { scanShape, detectorShape, dtype } = view;
  const control = controlOf(options, "map");
  const parameterBytes = bytesOfParameters(parameters);
  const setup = {
    code: codeOf(own, helpers),
    parameters,
    detectorShape,
    scanCols: scanShape[1],
    arrayType: zeros(dtype, 0).constructor.name,
  };
  async function answered<Answer>(asked: Promise<Reply>): Promise<Extract<Reply, Answer>> {
    const reply = await asked;
    if ("failure" in reply) throw errorOf(view, reply.failure);
    return reply as Extract<Reply, Answer>;
  }

  // The first frame's value shows how much memory the results will take, so only then can a budget be refused with a
  // figure that suffices. The threads start while it is read.
  const [mostWorkers] = planOf(view, [], parameterBytes, options);
  const reader = { ...backend, reading: leastReading(view) };
  const widening = backend.name === "cpu" ? await nativeWidening(backend.threads, dtype) : undefined;
  using workers = new Workers(setup, widening, signal);
  workers.resize(mostWorkers);
  const frames = await readPositions(view, reader, Int32Array.of(0), { signal });
  const { returned } = await answered<{ returned: unknown }>(
    workers.ask({ first: 0, count: 1, memory: frames.buffer, offset: 0 }),
  );
  const fields = fieldsOf(returned, options);
  const [workerCount, work] = planOf(view, fields, parameterBytes, options);
  const planned = planReading(view, backend, options, work).backend;
  workers.resize(workerCount);

  const results = new Results(fields, scanShape);
  const perTask = framesPerTask(view, fields);
  const length = perTask * TASKS_PER_STRIP * workerCount;
  const pending: { memory: ArrayBufferLike; tasks: (Task & { reply: Promise<Reply> })[] }[] = [];
  async function collectOldest(): Promise<ArrayBufferLike> {
    const [{ memory, tasks }] = pending.splice(0, 1);
    for (const { first, count, reply } of tasks) {
      const { values } = await answered<{ values: unknown }>(reply);
      for (const [index, each] of values.entries()) results.add(index, first, new Float64Array(each));
      control.advance?.((first + count) / area(scanShape));
    }
    return memory;
  }
  async function next(): Promise<TypedArray> {
    const memory =
      pending.length >= STRIPS ? await collectOldest() : new SharedArrayBuffer(length * frameBytesOf(view));
    return viewAs(dtype, new Uint8Array(memory));
  }
  const strips = readStrips(view, planned, indices(area(scanShape)), { signal }, { length, isLong: true, next });
  for await (const { first, count, data } of strips) {
    const tasks = Array.from({ length: Math.ceil(count / perTask) }, (_, index) => {
      const offset = index * perTask;
      const task = {
        first: first + offset,
        count: Math.min(perTask, count - offset),
        memory: data.buffer,
        offset,
        fields,
      };
      return { ...task, reply: workers.ask(task) };
    });
    pending.push({ memory: data.buffer, tasks });
  }
  while (pending.length > 0) await collectOldest();
  return results;
}
