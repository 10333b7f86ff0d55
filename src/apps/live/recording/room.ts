// Watches the room that is left on the recording's disk.
import { statfsSync } from "node:fs";
import { StemkitError } from "../../../core/errors.ts";
import { formatBytes, formatNumber } from "../../../core/text.ts";

/** Enough for the operator to notice, and to make room or stop. */
const WARNING_SECONDS = 120;
const WARNING_SCANS = 5;
/** For a last commit: the index of a shard, and a master. */
const RESERVE_BYTES = 2 * 2 ** 20;

export function freeBytesAt(folder: string): number {
  const { bavail, bsize, blocks } = statfsSync(folder);
  // Some network disks do not say.
  return blocks > 0 ? bavail * bsize : Number.POSITIVE_INFINITY;
}

export class Room {
  readonly #folder: string;
  readonly #freeBytesAt: typeof freeBytesAt;
  #free = 0;
  #freeWhenWarned = Number.POSITIVE_INFINITY;

  constructor(folder: string, measure: typeof freeBytesAt = freeBytesAt) {
    this.#folder = folder;
    this.#freeBytesAt = measure;
  }

  /** Throws while there is still room to end the recording well. */
  take(bytes: number): void {
    if (this.#free - bytes < RESERVE_BYTES) this.#free = this.#freeBytesAt(this.#folder);
    this.#free -= bytes;
    if (this.#free >= RESERVE_BYTES) return;
    const details = { file: this.#folder, nextStep: "Make room there, or give another --out" };
    throw new StemkitError("output", "the disk is full, so recording has stopped", details);
  }

  /** A warning if room is short, and again each time that it has halved. */
  warning(scanBytes: number, bytesPerSecond: number): string | undefined {
    const free = this.#freeBytesAt(this.#folder);
    this.#free = free;
    const isShort = free - RESERVE_BYTES < Math.max(WARNING_SCANS * scanBytes, WARNING_SECONDS * bytesPerSecond);
    if (free > 2 * this.#freeWhenWarned) this.#freeWhenWarned = Number.POSITIVE_INFINITY;
    if (!isShort || free > this.#freeWhenWarned / 2) return undefined;
    this.#freeWhenWarned = free;
    const scans = formatNumber(Math.max(0, free - RESERVE_BYTES) / scanBytes, 2);
    return `The disk will soon be full: ${this.#folder} has ${formatBytes(free)} left, which is ${scans} times this scan. Make room now.`;
  }
}
