// Admission. Whatever is large is reserved before it is made; what is idle makes way, and what is in use never does.
import { collectGarbage } from "../../../ffi/web.ts";
import type { Progress } from "../../core/control.ts";
import { Refusal } from "./refusal.ts";

export const MIB: number = 2 ** 20;
/** The runtime, its libraries, and arrays that await the collector. */
export const RUNTIME_BYTES: number = 224 * MIB;
/** Of released reservations, after which their arrays are collected. */
const GARBAGE_BYTES = 48 * MIB;

export interface Making {
  readonly signal: AbortSignal;
  readonly onProgress: (progress: Progress) => void;
  /** Replaces this thing's reservation, or throws a refusal. */
  reserve(bytes: number): void;
}

export type Room = Pick<Making, "reserve"> & Disposable;

export interface Made<Value> {
  readonly value: Value;
  readonly bytes: number;
  readonly free?: () => void;
}

export interface Lease<Value> extends Disposable {
  readonly value: Value;
}

export interface Waiting {
  readonly signal: AbortSignal;
  readonly onProgress?: (progress: Progress) => void;
}

interface Holding {
  bytes: number;
  readonly users: Set<Waiting>;
  readonly stop: AbortController;
  made?: Made<unknown>;
  making?: Promise<void>;
}

const inMiB = (bytes: number): string => `${Math.ceil(bytes / MIB).toLocaleString("en")} MiB`;

function until(work: Promise<void> | undefined, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    signal.addEventListener("abort", abort);
    Promise.resolve(work)
      .then(resolve, reject)
      .finally(() => signal.removeEventListener("abort", abort));
  });
}

export class Memory {
  readonly budgetBytes: number;
  usedBytes: number = RUNTIME_BYTES;
  /** The least recently used comes first. */
  readonly #held = new Map<string, Holding>();
  #garbageBytes = 0;
  #ownBytes = RUNTIME_BYTES;

  constructor(budgetBytes: number) {
    this.budgetBytes = budgetBytes;
  }

  #idle(): [string, Holding][] {
    return [...this.#held].filter(([, { made, users }]) => made && users.size === 0);
  }

  get freeBytes(): number {
    return this.budgetBytes - this.usedBytes;
  }

  /** What could be had by evicting all that is idle. */
  get availableBytes(): number {
    return this.#idle().reduce((free, [, { bytes }]) => free + bytes, this.freeBytes);
  }

  #take(bytes: number, own: number, what: string): void {
    const budgetBytes = this.budgetBytes;
    const availableBytes = this.availableBytes + own;
    const neededBytes = bytes + own;
    const numbers = { neededBytes, availableBytes, budgetBytes };
    if (neededBytes > budgetBytes - this.#ownBytes) {
      const room = `${inMiB(this.#ownBytes)} of the budget of ${inMiB(budgetBytes)} go to the server itself`;
      const nextStep = "Select less with a region or bins, or start the server with more --memory";
      throw new Refusal(507, "limit", `${what} needs ${inMiB(neededBytes)}, and ${room}. ${nextStep}.`, numbers);
    }
    if (neededBytes > availableBytes) {
      const room = `only ${inMiB(availableBytes)} of ${inMiB(budgetBytes)} are not in use`;
      throw new Refusal(503, "busy", `${what} needs ${inMiB(neededBytes)}, and ${room}. Try again shortly.`, numbers);
    }
    for (const [key] of this.#idle()) if (this.usedBytes + bytes > budgetBytes) this.evict(key);
    if (this.#garbageBytes > GARBAGE_BYTES + this.freeBytes - bytes) {
      this.#garbageBytes = 0;
      collectGarbage();
    }
    this.usedBytes += bytes;
  }

  #resize(from: number, to: number, what: string): void {
    if (to > from) this.#take(to - from, from, what);
    else this.#give(from - to);
  }

  #give(bytes: number): void {
    this.usedBytes -= bytes;
    this.#garbageBytes += bytes;
  }

  /** For the length of one piece of work. */
  reserve(bytes: number, what: string): Room {
    let reserved = 0;
    const reserve = (whole: number): void => {
      this.#resize(reserved, whole, what);
      reserved = whole;
    };
    reserve(bytes);
    return { reserve, [Symbol.dispose]: () => reserve(0) };
  }

  /** For what the process can never give back. */
  setAside(bytes: number, what: string): void {
    this.#take(bytes, 0, what);
    this.#ownBytes += bytes;
  }

  state(key: string): { bytes: number; ready: boolean } | undefined {
    const holding = this.#held.get(key);
    return holding && { bytes: holding.bytes, ready: holding.made !== undefined };
  }

  /** False, with nothing changed, if it is in use. */
  evict(key: string): boolean {
    const holding = this.#held.get(key);
    if (!holding?.made || holding.users.size > 0) return !holding;
    this.#held.delete(key);
    holding.made.free?.();
    this.#give(holding.bytes);
    return true;
  }

  #start(key: string, what: string, make: (making: Making) => Promise<Made<unknown>>): Holding {
    const holding: Holding = { bytes: 0, users: new Set(), stop: new AbortController() };
    const resize = (bytes: number): void => {
      this.#resize(holding.bytes, bytes, what);
      holding.bytes = bytes;
    };
    function onProgress(progress: Progress): void {
      for (const user of holding.users) user.onProgress?.(progress);
    }
    const run = async (): Promise<void> => {
      let made: Made<unknown> | undefined;
      try {
        made = await make({ signal: holding.stop.signal, onProgress, reserve: resize });
        holding.stop.signal.throwIfAborted();
        resize(made.bytes);
        holding.made = made;
      } catch (error) {
        made?.free?.();
        resize(0);
        if (this.#held.get(key) === holding) this.#held.delete(key);
        throw error;
      }
    };
    holding.making = Promise.resolve().then(run);
    return holding;
  }

  /** Makes the thing unless it is there or being made. The making stops when no one waits for it any longer. */
  async hold<Value>(
    key: string,
    what: string,
    make: (making: Making) => Promise<Made<Value>>,
    waiting: Waiting,
  ): Promise<Lease<Value>> {
    waiting.signal.throwIfAborted();
    const holding = this.#held.get(key) ?? this.#start(key, what, make);
    const user = { ...waiting };
    this.#held.delete(key);
    this.#held.set(key, holding);
    holding.users.add(user);
    const release = (): void => {
      holding.users.delete(user);
      if (holding.made || holding.users.size > 0 || this.#held.get(key) !== holding) return;
      holding.stop.abort();
      this.#held.delete(key);
    };
    try {
      await until(holding.making, waiting.signal);
      return { value: holding.made?.value as Value, [Symbol.dispose]: release };
    } catch (error) {
      release();
      throw error;
    }
  }

  /** Undefined unless it is there, whole. */
  async holdIfReady<Value>(key: string, waiting: Waiting): Promise<Lease<Value> | undefined> {
    return this.state(key)?.ready ? this.hold<Value>(key, "", () => Promise.reject(), waiting) : undefined;
  }

  evictIdle(keyEnding: string): void {
    for (const [key] of this.#idle()) if (key.endsWith(keyEnding)) this.evict(key);
  }
}
