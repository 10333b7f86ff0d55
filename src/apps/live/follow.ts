// The scans in a file or a folder that another program is writing. Those files are their own recording.
import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { setTimeout } from "node:timers/promises";
import { indices } from "../../core/arrays.ts";
import { readFailure, StemkitError } from "../../core/errors.ts";
import { isFolder } from "../../core/files.ts";
import { acquisitionName, type OpenOptions } from "../../dataset/dataset.ts";
import { mainFileOf } from "../../dataset/folders/discover.ts";
import { intendedShape } from "../../dataset/layout/scan-layout.ts";
import { MASTER_SUFFIX } from "../../io/formats/arina/arina.ts";
import { formatOfEnding, openSource } from "../../io/open-source.ts";
import type { FrameStore, Source } from "../../io/source.ts";
import { joinStores } from "../../io/stores.ts";
import { DATA, shardName } from "../../output/export/arina.ts";
import { Arriving, type Watcher } from "./arriving.ts";

const LOOK_MS = 40;
/** A whole scan is analysed once its files have lain still so long, since a header may be written last. */
const SETTLE_MS = 300;
/** One that is not whole was stopped, if it lies still so long, or for so many times its longest pause. */
export const PATIENCE_MS = 10_000;
const PATIENCE_PAUSES = 5;
/** What is wrong with a file only because it is not finished. */
const PASSING = ["incomplete", "corrupt", "not-found"];

class Followed {
  readonly scan: Arriving;
  readonly #planned: number | undefined;
  readonly #flyback: number;
  #source: Source;
  changedAt: number;
  #longestPause = 0;

  constructor(file: string, source: Source, reading: OpenOptions, now: number) {
    this.#source = source;
    this.changedAt = now;
    const shape = intendedShape(source, reading)?.value;
    this.#flyback = reading.flyback ?? source.flyback ?? 0;
    const frameCount = shape && shape[0] * (shape[1] + this.#flyback);
    this.#planned = frameCount ?? source.framesExpected;
    const blocks: FrameStore["blocks"] = (request) => (this.#source.store as FrameStore).blocks(request);
    const whole = shape && {
      ...source,
      store: { ...(source.store as FrameStore), frameCount: frameCount as number, blocks },
      scanShape: { value: shape, origin: "the file" },
      flyback: this.#flyback,
      serpentine: reading.serpentine ?? source.serpentine,
      ...{ problem: undefined, framesExpected: undefined, repeats: undefined },
    };
    const facts = { name: acquisitionName(file), file, source: whole };
    this.scan = new Arriving({ ...facts, reading: { ...reading, completeRows: true } });
  }

  update(source: Source | undefined, now: number): void {
    this.#longestPause = Math.max(this.#longestPause, now - this.changedAt);
    this.changedAt = now;
    const fresh = (source?.store?.frameCount ?? 0) - this.scan.count;
    if (!source || fresh <= 0) return;
    this.#source = source;
    this.scan.add(indices(fresh, this.scan.count));
  }

  get #isWhole(): boolean {
    return this.#planned !== undefined && this.scan.count >= this.#planned - this.#flyback;
  }

  isOver(now: number, patienceMs: number): boolean {
    const still = now - this.changedAt;
    return (
      still >
      (this.#isWhole && existsSync(this.scan.facts.file)
        ? SETTLE_MS
        : Math.max(patienceMs, PATIENCE_PAUSES * this.#longestPause))
    );
  }

  end(cause: string): void {
    const frames = this.scan.count;
    const missing = this.#isWhole ? 0 : (this.#planned ?? frames) - frames;
    const missingRuns = missing > 0 ? [[frames, frames + missing - 1] as const] : [];
    this.scan.end({ frames, missing, missingRuns, stopped: missing > 0 ? cause : undefined });
  }
}

/** The size and times of each file that may be part of an acquisition. */
function statesIn(folder: string, isWanted: (name: string) => boolean): Map<string, string> {
  try {
    const names = readdirSync(folder).filter(isWanted);
    return new Map(
      names.flatMap((name) => {
        const stats = statSync(join(folder, name), { throwIfNoEntry: false });
        return stats?.isFile() ? [[name, `${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`]] : [];
      }),
    );
  } catch (error) {
    throw readFailure(folder, error);
  }
}

/** Some programs write the master last. Until then there is no mask, and the frames end at the first unfinished shard. */
async function shardsAlone(master: string): Promise<Source | undefined> {
  const stores: FrameStore[] = [];
  for (let shard: Source | undefined; !shard?.problem; ) {
    const path = shardName(master.replace(MASTER_SUFFIX, ""), stores.length);
    shard = (await openSource(path, { dataset: DATA }).catch(() => undefined))?.source;
    if (!shard?.store) break;
    stores.push(shard.store);
  }
  return stores.length > 0 ? { format: "arina", store: joinStores(stores), calibration: {}, warnings: [] } : undefined;
}

class Follower {
  readonly #reading: OpenOptions;
  readonly #watcher: Watcher;
  readonly #followed = new Map<string, Followed>();
  /** The frames of each scan that has ended, and when it did. */
  readonly #ended = new Map<string, { readonly frames: number; readonly at: number }>();
  #lastWait = "";
  scansBegun = 0;

  constructor(reading: OpenOptions, watcher: Watcher) {
    this.#reading = reading;
    this.#watcher = watcher;
  }

  get isIdle(): boolean {
    return this.#followed.size === 0;
  }

  async #sourceOf(file: string, wasNamed: boolean): Promise<Source | undefined> {
    try {
      const shards = MASTER_SUFFIX.test(file) && !existsSync(file) ? await shardsAlone(file) : undefined;
      return shards ?? (await openSource(file, { ...this.#reading, completeRows: true } as OpenOptions)).source;
    } catch (error) {
      if (!(error instanceof StemkitError) || (wasNamed && !PASSING.includes(error.code))) throw error;
      const wait = `Waiting for ${error.file ?? file}: ${error.reason}.`;
      if ((wasNamed || !PASSING.includes(error.code)) && !this.#followed.has(file) && wait !== this.#lastWait)
        this.#watcher.notice(wasNamed ? wait : `${file} is passed over: ${error.reason}.`, false);
      this.#lastWait = wait;
      return undefined;
    }
  }

  async changed(file: string, wasNamed: boolean, mayBegin: boolean): Promise<void> {
    const source = await this.#sourceOf(file, wasNamed);
    const now = performance.now();
    const frames = source?.store?.frameCount ?? 0;
    if (frames > 0 && frames < (this.#followed.get(file)?.scan.count ?? 0)) this.#end(file, "its file was begun again");
    const before = this.#ended.get(file);
    const isAfterthought = before?.frames === frames && now - before.at < PATIENCE_MS;
    // One frame alone may be a picture that lies beside the scans.
    if (source && frames > (wasNamed ? 0 : 1) && mayBegin && !isAfterthought && !this.#followed.has(file)) {
      const followed = new Followed(file, source, this.#reading, now);
      this.#followed.set(file, followed);
      this.scansBegun++;
      this.#watcher.begin(followed.scan);
    }
    this.#followed.get(file)?.update(source, now);
  }

  #end(file: string, cause: string): void {
    const followed = this.#followed.get(file) as Followed;
    this.#followed.delete(file);
    this.#ended.set(file, { frames: followed.scan.count, at: performance.now() });
    followed.end(cause);
  }

  endThoseOver(lookedAt: number, patienceMs: number): void {
    for (const [file, followed] of this.#followed)
      if (followed.isOver(lookedAt, patienceMs)) this.#end(file, "its file stopped growing");
  }

  endAll(): void {
    for (const file of this.#followed.keys()) this.#end(file, "stemkit was stopped");
  }
}

/** A file is one scan, from its first frame. In a folder, what is already there counts only if it then changes. */
export async function follow(
  given: string,
  reading: OpenOptions,
  scans: number | undefined,
  watcher: Watcher,
  patienceMs: number = PATIENCE_MS,
): Promise<void> {
  const path = resolve(given);

  const isWanted = (name: string): boolean =>
    name === basename(path) || (!name.startsWith(".") && formatOfEnding(name) !== undefined);
  const follower = new Follower(reading, watcher);
  let states = isFolder(path) ? statesIn(path, isWanted) : new Map<string, string>();
  watcher.notice(`Watching ${given} for ${isFolder(path) ? "new scans" : "frames"}.`, false);
  try {
    while (!watcher.signal.aborted) {
      const lookedAt = performance.now();
      const inFolder = isFolder(path);
      const folder = inFolder ? path : dirname(path);
      const most = inFolder ? (scans ?? Number.POSITIVE_INFINITY) : 1;
      const earlier = states;
      states = statesIn(folder, isWanted);
      const siblings = new Set(states.keys());
      const changed = [...states].filter(([name, state]) => earlier.get(name) !== state);
      const files = new Set(await Promise.all(changed.map(([name]) => mainFileOf(join(folder, name), siblings))));
      const named = inFolder ? undefined : await mainFileOf(path, siblings);
      for (const file of files)
        if (inFolder || file === named) await follower.changed(file, !inFolder, follower.scansBegun < most);
      follower.endThoseOver(lookedAt, patienceMs);
      if (follower.isIdle && follower.scansBegun >= most) return;
      // Looking at a large folder must leave time for the rest.
      await setTimeout(Math.max(LOOK_MS, Math.min(1000, 2 * (performance.now() - lookedAt))));
    }
  } finally {
    follower.endAll();
  }
}
