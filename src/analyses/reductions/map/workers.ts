// Threads that each hold a copy of a user's function, and answer their tasks in order.
import { Worker } from "node:worker_threads";
import { loadNative } from "../../../../ffi/native.ts";
import { cpuDevice } from "../../../compute/cpu/cpu.ts";
import { dtypeCode } from "../../../compute/cpu/device.ts";
import type { Dtype } from "../../../core/arrays.ts";
import { messageOf, StemkitError } from "../../../core/errors.ts";
import { type Message, type Reply, type Setup, serveTasks, type Task } from "./worker.ts";

/** The text of a native function that converts frames of this dtype to float64. */
export async function nativeWidening(threads: number, dtype: Dtype): Promise<string> {
  const { handle } = await cpuDevice(threads);
  return `${(await loadNative()).textOf("sk_widen")}.bind(null, ${handle}n, ${dtypeCode(dtype)})`;
}

interface Thread {
  readonly worker: Worker;
  readonly waiting: PromiseWithResolvers<Reply>[];
  readonly memories: ArrayBufferLike[];
}

export class Workers {
  readonly #program: string;
  readonly #setup: Setup;
  readonly #signal: AbortSignal | undefined;
  readonly #threads: Thread[] = [];
  #ended: { readonly reason: unknown } | undefined;
  readonly #onAbort = (): void => this.#end(this.#signal?.reason);

  constructor(setup: Setup, widening: string | undefined, signal: AbortSignal | undefined) {
    this.#program = `const { parentPort, workerData } = require("node:worker_threads");
      (${serveTasks})(parentPort, workerData, ${widening});`;
    this.#setup = setup;
    this.#signal = signal;
    signal?.addEventListener("abort", this.#onAbort);
  }

  /** Starts threads, or ends idle ones, until there are so many. */
  resize(count: number): void {
    for (const { worker } of this.#threads.splice(count)) void worker.removeAllListeners("exit").terminate();
    while (this.#threads.length < count) {
      const worker = new Worker(this.#program, { eval: true, workerData: this.#setup });
      const thread: Thread = { worker, waiting: [], memories: [] };
      const lost = (cause: unknown): void =>
        this.#end(
          new StemkitError("own-code", `a thread that ran your function ended: ${messageOf(cause)}`, { cause }),
        );
      worker.on("message", (reply: Reply) => thread.waiting.shift()?.resolve(reply));
      worker.on("error", lost).on("exit", (status) => lost(`its status was ${status}`));
      this.#threads.push(thread);
    }
  }

  /** The task goes to the thread that has least to do. */
  ask(task: Task): Promise<Reply> {
    if (this.#ended) throw this.#ended.reason;
    const { worker, waiting, memories } = this.#threads.reduce((a, b) => (b.waiting.length < a.waiting.length ? b : a));
    const reply = Promise.withResolvers<Reply>();
    // Only the first of several that fail together is awaited.
    reply.promise.catch(() => {});
    waiting.push(reply);
    const known = memories.indexOf(task.memory);
    if (known < 0) memories.push(task.memory);
    worker.postMessage({ ...task, memory: known < 0 ? task.memory : known } satisfies Message);
    return reply.promise;
  }

  #end(reason: unknown): void {
    this.#ended ??= { reason };
    for (const reply of this.#threads.flatMap(({ waiting }) => waiting.splice(0))) reply.reject(reason);
  }

  /** It also stops a function that never returns. */
  [Symbol.dispose](): void {
    this.#signal?.removeEventListener("abort", this.#onAbort);
    this.resize(0);
  }
}
