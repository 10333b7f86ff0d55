// One scan while it is recorded: which of its frames have come, and where they were put.
import type { Pair } from "../../../core/geometry.ts";
import type { Recording, RecordingPlan } from "./recording.ts";

/** Beyond so many, holes are counted and not listed. Their frames are still all zeros. */
const MOST_RUNS = 10_000;

/** Frames that can now be read, in the order of their coming. */
export interface Arrivals {
  readonly numbers: Int32Array;
  readonly offsets: Float64Array;
  readonly sizes: Uint32Array;
}

export interface Tally {
  /** How many came, with those of the flyback. */
  readonly frames: number;
  /** How many more the scan should have had, and the first and last of each run of them, counting from 0. */
  readonly missing: number;
  readonly missingRuns: readonly Pair[];
  /** Why it ended before its last row, if it did. */
  readonly stopped?: string;
}

/** The first and last of each run of frames below `end` that have not come. */
function missingRuns(hasCome: Uint8Array, end: number): Pair[] {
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
  #committed = { reach: 0, frames: 0 };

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

  commit(reach: number = this.reach): void {
    this.recording.commit({ reach, missing: reach - this.frames, missingRuns: missingRuns(this.hasCome, reach) });
    this.#committed = { reach, frames: this.frames };
  }

  /** A scan that reached its last row has lost some frames, and was not stopped. */
  finish(): void {
    const { scanShape, frameCount } = this.plan;
    this.commit(scanShape && this.reach > (scanShape[0] - 1) * scanShape[1] ? frameCount : this.reach);
  }

  /** It counts only what the last commit holds, which is less than what came if writing failed. */
  close(cause: string): Tally {
    this.recording.close();
    const { frameCount } = this.plan;
    const { reach, frames } = this.#committed;
    const runs = missingRuns(this.hasCome.fill(0, reach), frameCount);
    const stopped = reach < frameCount ? cause || "recording failed" : undefined;
    return { frames, missing: frameCount - frames, missingRuns: runs, stopped };
  }
}
