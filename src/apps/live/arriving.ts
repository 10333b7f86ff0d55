// A scan whose frames are still coming, from a stream or into a file. They are always read from the disk, so whatever
// follows a scan may fall behind, and loses nothing by it.
import type { OpenOptions } from "../../dataset/dataset.ts";
import type { Source } from "../../io/source.ts";
import type { Tally } from "./recording/scan.ts";

export interface ArrivingFacts {
  readonly name: string;
  readonly file: string;
  /** Its store has room for every frame, and reads those that have come. Absent if the scan's shape is not known. */
  readonly source?: Source;
  /** What `file` does not record, and must be told when it is opened. */
  readonly reading: OpenOptions;
  readonly saturation?: number;
}

/** Resolves `next` at each `tell`, for any number of waiters. */
export class News {
  #pending = Promise.withResolvers<void>();

  get next(): Promise<void> {
    return this.#pending.promise;
  }

  tell(): void {
    this.#pending.resolve();
    this.#pending = Promise.withResolvers();
  }
}

export class Arriving {
  readonly facts: ArrivingFacts;
  readonly news = new News();
  /** The first `count` are the numbers of the frames that have come, in the order of their coming. */
  readonly order: Int32Array;
  count = 0;
  lost = 0;
  hasEnded = false;
  readonly #end = Promise.withResolvers<Tally>();
  readonly tally: Promise<Tally> = this.#end.promise;

  constructor(facts: ArrivingFacts) {
    this.facts = facts;
    this.order = new Int32Array(facts.source?.store?.frameCount ?? 0);
  }

  add(numbers: Int32Array, lost = 0): void {
    const room = this.order.length - this.count;
    if (room > 0) this.order.set(numbers.subarray(0, room), this.count);
    this.count += numbers.length;
    this.lost = lost;
    this.news.tell();
  }

  end(tally: Tally): void {
    this.hasEnded = true;
    this.#end.resolve(tally);
    this.news.tell();
  }
}

/** Whom a stream or a folder tells of its scans. */
export interface Watcher {
  readonly signal: AbortSignal;
  begin(scan: Arriving): void;
  notice(text: string, isWarning: boolean): void;
}
