// What a recording is, whatever its format: files that take frames as they came, and can be opened at any moment.
import { closeSync, openSync, writeSync } from "node:fs";
import type { Calibration } from "../../../core/calibration.ts";
import type { Pair } from "../../../core/geometry.ts";
import { noteText, type Recorded } from "../../../io/note.ts";
import type { FrameKind, Series } from "../../../io/streams/protocol.ts";

export interface RecordingPlan extends Pick<Recorded, "from" | "flyback" | "serpentine"> {
  /** The path of its files, without their endings. */
  readonly stem: string;
  readonly kind: FrameKind;
  readonly series: Series;
  readonly frameCount: number;
  /** With flyback frames as columns. Absent if the detector's count of frames does not fit the shape that was given. */
  readonly scanShape?: Pair;
  readonly calibration: Calibration;
}

/** How far a scan has come. */
export interface Extent extends Pick<Recorded, "missing" | "missingRuns"> {
  /** Frames below this number are in the recording, if only as zeros. */
  readonly reach: number;
}

/** Making one throws EEXIST if its name is taken. */
export interface Recording {
  /** The one to open. */
  readonly file: string;
  /** Those that hold the frames of the first channel, so many each. */
  readonly frameFiles: readonly string[];
  readonly framesPerFile: number;
  /** Returns where the first channel's frame begins in its file. */
  put(number: number, bytes: Buffer, spans: Int32Array): number;
  /** Afterwards other threads can read every frame that was put. */
  flush(): void;
  /** Afterwards the recording opens with every frame that was put, even if this process is killed. */
  commit(extent: Extent): void;
  close(): void;
}

export function noteOf(plan: RecordingPlan, { missing, missingRuns }: Extent): string {
  const { from, flyback, serpentine, scanShape, calibration, kind } = plan;
  const recorded = { from, flyback, serpentine, missing, missingRuns };
  return noteText({ scanShape, detectorShape: kind.detectorShape, calibration, badPixels: [], recorded });
}

const BUFFER_BYTES = 2 ** 19;

/** Writes to any place in files that exist. Pieces that follow one another go in one call of the system. */
export class PlacedWriter {
  readonly #buffer = Buffer.allocUnsafe(BUFFER_BYTES);
  #path: string | undefined;
  #descriptor = 0;
  #position = 0;
  #buffered = 0;

  put(path: string, position: number, bytes: Buffer, start = 0, end: number = bytes.length): void {
    const follows = path === this.#path && position === this.#position + this.#buffered;
    if (!follows || this.#buffered + end - start > BUFFER_BYTES) {
      this.flush();
      this.#position = position;
    }
    if (path !== this.#path) {
      this.close();
      this.#descriptor = openSync(path, "r+");
      this.#path = path;
    }
    if (end - start > BUFFER_BYTES) this.#write(bytes, start, end);
    else this.#buffered += bytes.copy(this.#buffer, this.#buffered, start, end);
  }

  #write(bytes: Buffer, start: number, end: number): void {
    for (let at = start; at < end; )
      at += writeSync(this.#descriptor, bytes, at, end - at, this.#position + at - start);
    this.#position += end - start;
  }

  flush(): void {
    this.#write(this.#buffer, 0, this.#buffered);
    this.#buffered = 0;
  }

  /** What was not flushed is dropped. */
  close(): void {
    if (this.#path !== undefined) closeSync(this.#descriptor);
    this.#path = undefined;
    this.#buffered = 0;
  }
}
