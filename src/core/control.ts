// Progress, cancellation and stage timing for long work.
import { collectIfTight } from "./garbage.ts";

export interface Progress {
  readonly stage: string;
  /** From 0 to 1 within the stage. */
  readonly fraction: number;
  /** A few words for a person, such as the loss and the time left. */
  readonly note?: string;
  /**
   * The result so far, shaped like the final one, from work that improves it step by step. It resolves when the next
   * step ends, and costs a copy, so ask only as often as you draw.
   */
  readonly preview?: () => Promise<object>;
}

type Details = Pick<Progress, "note" | "preview">;

/** What one stage of work is given. */
export interface Control {
  readonly signal?: AbortSignal;
  readonly advance?: (fraction: number, details?: Details) => void;
}

/** The control of part `index` of `count` equal parts. */
export function partOf(control: Control, index: number, count: number): Control {
  return {
    signal: control.signal,
    advance: (fraction, details) => control.advance?.((index + fraction) / count, details),
  };
}

let lastPause = 0;

/** Lets timers, signals and the collector run, at most every few milliseconds, and throws if the work was cancelled. */
export async function pause(control: Control): Promise<void> {
  if (performance.now() - lastPause > 4) {
    await new Promise((resolve) => setImmediate(resolve));
    collectIfTight();
    lastPause = performance.now();
  }
  control.signal?.throwIfAborted();
}

/** A busy Deno polls only once in some dozens of turns. So many take a fifth of a millisecond. */
const TURNS_TO_HEAR = 128;

/**
 * Before a step that cannot be undone: throws if the work was cancelled, even by a signal that came while the thread
 * was busy. A runtime hears of such a signal only when it polls, which the first turn of its loop may not include.
 */
export async function lastChance(signal: AbortSignal | undefined): Promise<void> {
  if (!signal) return;
  await new Promise((resolve) => setTimeout(resolve, 1));
  for (let turn = 0; turn < TURNS_TO_HEAR; turn++) await new Promise((resolve) => setImmediate(resolve));
  signal.throwIfAborted();
}

export interface Timing {
  readonly wallMs: number;
  readonly stages: Readonly<Record<string, number>>;
}

interface Watching {
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: Progress) => void;
}

/** Times the stages of one operation and reports their progress. */
export class Stages {
  readonly #began = performance.now();
  readonly #spent: Record<string, number> = {};
  readonly #options: Watching;

  constructor(options: Watching) {
    this.#options = options;
  }

  async run<Value>(stage: string, work: (control: Control) => Value | Promise<Value>): Promise<Value> {
    const began = performance.now();
    const value = await work(controlOf(this.#options, stage));
    collectIfTight();
    this.#spent[stage] = (this.#spent[stage] ?? 0) + performance.now() - began;
    return value;
  }

  timing(): Timing {
    return { wallMs: performance.now() - this.#began, stages: { ...this.#spent } };
  }
}

export function controlOf({ signal, onProgress }: Watching, stage: string): Control {
  signal?.throwIfAborted();
  return { signal, advance: (fraction, details) => onProgress?.({ stage, fraction, ...details }) };
}

/** Gives a function that starts each piece of work once those before it have ended, however they did. */
export function takingTurns(): <Value>(work: () => Value | Promise<Value>) => Promise<Value> {
  let last: Promise<unknown> = Promise.resolve();
  return (work) => {
    const answer = last.then(work);
    // It holds no answer, which may be large.
    last = answer.then(() => {}).catch(() => {});
    return answer;
  };
}
