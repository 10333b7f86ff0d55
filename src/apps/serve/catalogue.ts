// The acquisitions in the served folder. Requests name them by id, and other files only as folder.ts allows.
import { statSync } from "node:fs";
import { join, posix, relative, resolve, sep } from "node:path";
import { setTimeout } from "node:timers/promises";
import { StemkitError } from "../../core/errors.ts";
import { identify } from "../../core/files.ts";
import { byNumberedName } from "../../core/text.ts";
import { overrideCalibration } from "../../dataset/calibration.ts";
import { type Dataset, type OpenOptions, open } from "../../dataset/dataset.ts";
import { type Found, Search } from "../../dataset/folders/search.ts";
import { inspect, notReady } from "../../dataset/inspect.ts";
import { CALIBRATION } from "../../dataset/options.ts";
import { keyOfValues } from "../../dataset/provenance.ts";
import { RAW_ADVICE } from "../../io/access.ts";
import { changed, type FileKind, type Flags } from "../viewer/forms/flags.ts";
import { BARE_ENDING, CIF_ENDING, filesIn, MANIFEST } from "./folder.ts";
import { notFound, Refusal } from "./refusal.ts";
import { digest, SETTINGS } from "./settings.ts";
import { withOptions } from "./typed.ts";

/** An acquisition under a request's settings. */
export interface Entry extends Found {
  readonly id: string;
  /** Within the served folder. */
  readonly path: string;
  /** A hash of its files' paths, sizes and times. */
  readonly version: string;
  readonly settings: Flags;
  /** Equal for entries whose results are equal. It ends in the version. */
  readonly key: string;
  /** Likewise for their frames, which no calibration changes. */
  readonly framesKey: string;
}

/** How long a listing waits for a fresh look before it gives the last one. */
const PATIENCE_MS = 100;
const MOST_ENTRIES_WITH_SETTINGS = 4096;
/** 4 × 4 frames of 32 × 32 bytes. A smaller file without a header is a log or a table, and would clutter the list. */
const LEAST_BARE_BYTES = 16_384;

function isUnchanged({ inspection }: Entry): boolean {
  return inspection.files.every(({ path, changedNs, bytes }) => {
    const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
    return String(stats?.ctimeNs) === changedNs && Number(stats?.size) === bytes;
  });
}

/** A shard or a sidecar that arrives is among no entry's files, but changes the version of the one in the listing. */
function keyOf(plain: Entry | undefined, settings: Flags): string {
  return JSON.stringify([plain?.id, plain?.version, changed(settings)]);
}

export class Catalogue {
  readonly folder: string;
  readonly #options: OpenOptions;
  #files: readonly string[] = [];
  readonly #search: Search;
  readonly #onGone: (version: string) => void;
  #entries = new Map<string, Entry>();
  readonly #withSettings = new Map<string, Entry>();
  #looking: Promise<void> | undefined;

  /** `onGone` is told of each version whose files have changed or vanished. */
  constructor(folder: string, options: OpenOptions, onGone: (version: string) => void) {
    this.#onGone = onGone;
    this.folder = resolve(folder);
    this.#options = { ...options, confineTo: this.folder };
    this.#search = new Search(this.folder, this.#options);
  }

  #nameOf(file: string): string {
    return relative(this.folder, file).replaceAll(sep, "/");
  }

  #entryOf(found: Found, settings: Flags = {}, given: object = {}): Entry {
    const path = this.#nameOf(found.inspection.path);
    const version = digest(JSON.stringify(found.inspection.files));
    const framing = Object.entries(given).filter(([name]) => !(name in CALIBRATION));
    const key = `${keyOfValues([given], {}, {})} ${version}`;
    return {
      ...found,
      id: digest(path),
      path,
      version,
      settings,
      key,
      framesKey: `${keyOfValues([framing], {}, {})} ${version}`,
    };
  }

  /** Its settings can say how its frames lie. None, if it is too small or has just gone. */
  #undescribed(name: string): Found[] {
    const file = join(this.folder, name);
    if ((statSync(file, { throwIfNoEntry: false })?.size ?? 0) < LEAST_BARE_BYTES) return [];
    const nextStep = `If it is bare frames, ${RAW_ADVICE}, and then --scan`;
    const problem = new StemkitError("ambiguous", "it has no header that says what it holds", { file, nextStep });
    return [{ inspection: { ...notReady(file, problem), files: [identify(file)] }, options: this.#options }];
  }

  /** The names that a field can be given, as they were last seen. */
  get files(): Record<FileKind, string[]> {
    return {
      acquisition: [...this.#entries.values()].map(({ path }) => path),
      frames: this.#files.filter((name) => !CIF_ENDING.test(name) && !name.endsWith(MANIFEST)),
      calibration: this.#files.filter((name) => name.endsWith(MANIFEST)).map((name) => posix.dirname(name)),
      npy: this.#files.filter((name) => /\.npy$/i.test(name) && !this.#entries.has(digest(name))),
      cif: this.#files.filter((name) => CIF_ENDING.test(name)),
    };
  }

  async #look(): Promise<void> {
    const recognised = await this.#search.look();
    const mains = new Set(recognised.map(({ inspection }) => this.#nameOf(inspection.path)));
    const taken = new Set(
      recognised.flatMap(({ inspection }) => inspection.files.map(({ path }) => this.#nameOf(path))),
    );
    const files = filesIn(this.folder);
    const bare = files.filter((name) => BARE_ENDING.test(name) && !mains.has(name) && !taken.has(name));
    const entries = [...recognised, ...bare.flatMap((name) => this.#undescribed(name))].map((found) =>
      this.#entryOf(found),
    );
    this.#files = files.filter((name) => mains.has(name) || !taken.has(name)).sort(byNumberedName);
    const before = this.#entries;
    this.#entries = new Map(entries.map((entry) => [entry.id, entry]));
    for (const { id, version } of before.values())
      if (this.#entries.get(id)?.version !== version) this.#onGone(version);
  }

  refresh(): Promise<void> {
    this.#looking ??= this.#look().finally(() => {
      this.#looking = undefined;
    });
    return this.#looking;
  }

  async list(): Promise<Entry[]> {
    await Promise.race([this.refresh(), setTimeout(PATIENCE_MS)]);
    return [...this.#entries.values()];
  }

  #inspectWith(plain: Entry, settings: Flags): Promise<Entry> {
    const { path } = plain.inspection;
    const place = { folder: this.folder, scan: () => [path, plain.options] as const };
    return withOptions(SETTINGS, settings, place, async (given, chosen) => {
      // A file that cannot be read yet would never get as far as this check.
      overrideCalibration({}, given);
      const options = { ...plain.options, ...given };
      const inspection = await inspect(path, options).catch((error) => {
        if (!(error instanceof StemkitError) || error.code === "invalid-option") throw error;
        return notReady(path, error);
      });
      // A mask and a calibration come as values, so nothing else watches their files.
      const named = chosen.filter((file) => !inspection.files.some(({ path }) => path === file));
      const files = [...inspection.files, ...named.map((file) => identify(file))];
      return this.#entryOf({ inspection: { ...inspection, files }, options }, settings, given);
    });
  }

  #remembered(id: string, settings: Flags): Entry | undefined {
    const isPlain = Object.keys(settings).length === 0;
    const known = isPlain ? this.#entries.get(id) : this.#withSettings.get(keyOf(this.#entries.get(id), settings));
    return known?.inspection.ready && isUnchanged(known) ? known : undefined;
  }

  /** An entry of the listing, under settings. */
  async under(plain: Entry, settings: Flags): Promise<Entry> {
    if (Object.keys(settings).length === 0) return plain;
    const entry = this.#remembered(plain.id, settings) ?? (await this.#inspectWith(plain, settings));
    if (this.#withSettings.size >= MOST_ENTRIES_WITH_SETTINGS) this.#withSettings.clear();
    this.#withSettings.set(keyOf(plain, settings), entry);
    return entry;
  }

  /** As its files are now. */
  async find(id: string, settings: Flags = {}): Promise<Entry> {
    const known = this.#remembered(id, settings);
    if (known) return known;
    await this.#looking;
    await this.refresh();
    const plain = this.#entries.get(id);
    if (!plain) throw notFound("acquisition");
    return this.under(plain, settings);
  }

  /** A job may wait long for its turn, and what it makes is kept and served under the version that was asked for. */
  async open(entry: Entry): Promise<Dataset> {
    const dataset = await open(entry.inspection.path, entry.options).catch((error) => {
      if (isUnchanged(entry)) throw error;
    });
    if (dataset && isUnchanged(entry)) return dataset;
    throw new Refusal(409, "incomplete", `${entry.path} has changed since the request was made. Ask again.`);
  }

  /** Why it is not ready, naming the shard or sidecar at fault. */
  refusalOf({ path, inspection: { problem } }: Entry): Refusal | undefined {
    if (!problem) return undefined;
    const file = problem.file ? this.#nameOf(problem.file) : path;
    const cause = `${file === path ? "" : `${file}: `}${problem.reason}`;
    return new Refusal(
      409,
      problem.code,
      `${path} is not ready: ${cause}.${problem.nextStep ? ` ${problem.nextStep}.` : ""}`,
    );
  }

  async ready(id: string, settings: Flags = {}): Promise<Entry> {
    const entry = await this.find(id, settings);
    const refusal = this.refusalOf(entry);
    if (refusal) throw refusal;
    return entry;
  }
}
