// One scan while it is recorded: which of its frames have come, and where they were put.
import type { Pair } from "../../../core/geometry.ts";
import type { Extent, Recording, RecordingPlan } from "./recording.ts";

/** Beyond so many, holes are counted and not listed. Their frames are still all zeros. */
const MOST_RUNS = 10_000;

/** Frames that can now be read, in the order of their coming. */
export interface Arrivals {
  readonly numbers: Int32Array;
  readonly offsets: Float64Array;
  readonly sizes: Uint32Array;
}

/** The first and last of each run of frames below `end` that have not come. */
export function missingRuns(hasCome: Uint8Array, end: number): Pair[] {
  const within = hasCome.subarray(0, end);
  const runs: Pair[] = [];
  for (let first = within.indexOf(0); first >= 0 && runs.length < MOST_RUNS; ) {
    const next = within.indexOf(1, first);
    runs.push([first, (next < 0 ? end : next) - 1]);
    first = next < 0 ? next : within.indexOf(0, next);
  }
  return runs;
}

export class OpenScan {
  readonly plan: RecordingPlan;
  readonly recording: Recording;
  /** Which of its series's scans it is. */
  readonly index: number;
  readonly hasCome: Uint8Array;
  readonly beganAt: number;
  frames = 0;
  bytes = 0;
  reach = 0;
  gaps = 0;
  /** What has come since the last `arrivals`: a number, an offset and a size for each frame. */
  #fresh = new Float64Array(3 * 256);
  #freshLength = 0;

  constructor(plan: RecordingPlan, recording: Recording, index: number, now: number) {
    this.plan = plan;
    this.recording = recording;
    this.index = index;
    this.hasCome = new Uint8Array(plan.frameCount);
    this.beganAt = now;
  }

  put(number: number, bytes: Buffer, spans: Int32Array): void {
    const address = this.recording.put(number, bytes, spans);
    const { headerBytes } = this.plan.kind;
    if (this.#freshLength === this.#fresh.length)
      this.#fresh = new Float64Array(this.#fresh.buffer.transfer(2 * this.#fresh.byteLength));
    this.#fresh[this.#freshLength++] = number;
    this.#fresh[this.#freshLength++] = address + headerBytes;
    this.#fresh[this.#freshLength++] = spans[1] - spans[0] - headerBytes;
    this.hasCome[number] = 1;
    this.frames++;
    this.reach = Math.max(this.reach, number + 1);
  }

  arrivals(): Arrivals {
    this.recording.flush();
    const count = this.#freshLength / 3;
    const fresh = { numbers: new Int32Array(count), offsets: new Float64Array(count), sizes: new Uint32Array(count) };
    for (let i = 0; i < count; i++) {
      fresh.numbers[i] = this.#fresh[3 * i];
      fresh.offsets[i] = this.#fresh[3 * i + 1];
      fresh.sizes[i] = this.#fresh[3 * i + 2];
    }
    this.#freshLength = 0;
    return fresh;
  }

  #extentTo(reach: number): Extent {
    return { reach, missing: reach - this.frames, missingRuns: missingRuns(this.hasCome, reach) };
  }

  commit(): void {
    this.recording.commit(this.#extentTo(this.reach));
  }

  /** A scan that reached its last row has lost some frames, and was not stopped. */
  get isInLastRow(): boolean {
    const { scanShape } = this.plan;
    return scanShape !== undefined && this.reach > (scanShape[0] - 1) * scanShape[1];
  }

  finish(): void {
    try {
      this.recording.commit(this.#extentTo(this.isInLastRow ? this.plan.frameCount : this.reach));
    } finally {
      this.recording.close();
    }
  }
}
