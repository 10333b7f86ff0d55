// Finds the acquisitions in a folder and below it.
import { type Dirent, existsSync, readdirSync, realpathSync, type Stats, statSync } from "node:fs";
import { basename, join, resolve, sep } from "node:path";
import { pause } from "../../core/control.ts";
import { HELD_OPEN, isMangled, readFailure, StemkitError } from "../../core/errors.ts";
import { isWithin, NotAnAcquisition } from "../../io/access.ts";
import { numberedFilesAmong } from "../../io/formats/frame-names.ts";
import { formatOfEnding, formatOfFolder, hasPartEnding } from "../../io/open-source.ts";
import type { OpenOptions } from "../dataset.ts";
import { type Inspection, inspect, notReady } from "../inspect.ts";

/** Fewer numbered images than this, for a folder and for each acquisition in it, are pictures and not a scan's frames. */
const LEAST_FRAMES = 8;

/** The file by which its acquisition is opened. */
export async function mainFileOf(path: string, siblings: ReadonlySet<string>): Promise<string> {
  const reader = await formatOfEnding(path)?.load();
  return reader?.mainFileOf?.(path, siblings) ?? path;
}

function isBundle(folder: string): boolean {
  return ["manifest.json", "environment.json", "arrays"].every((name) => existsSync(join(folder, name)));
}

/** An acquisition's main file, and the files that go with it by their names. */
type Candidates = Map<string, string[] | StemkitError>;

interface Gathered {
  readonly candidates: Candidates;
  /** The numbered files of each folder that may be a scan's frames. A folder comes after those inside it. */
  readonly numbered: Map<string, string[]>;
}

/** Why an entry of a folder cannot be reached. Undefined if it has just gone, or would have been passed over anyway. */
function obstacleAt(path: string, entry: Dirent, cause: unknown, confined: boolean): StemkitError | undefined {
  const failure = readFailure(path, cause);
  const mayBeFolder = entry.isDirectory() || (isMangled(entry.name) && !entry.isFile());
  if (!mayBeFolder && !formatOfEnding(entry.name)) return undefined;
  if (isMangled(entry.name)) return failure;
  // What lies at the end of a link is no business of someone who is confined to the folder.
  if (entry.isSymbolicLink() && confined) return undefined;
  if (failure.code !== "not-found") return failure;
  if (!entry.isSymbolicLink()) return undefined;
  const nextStep = "Check that the disk that it points to is mounted";
  return new StemkitError("not-found", "it is a link to a file that is not there", { file: path, nextStep });
}

/** A main file speaks for the files that go with it. */
async function hasMainFileAmong(siblings: ReadonlySet<string>, path: string): Promise<boolean> {
  const main = await mainFileOf(path, siblings);
  return main !== path && siblings.has(basename(main));
}

async function gather(
  folder: string,
  confineTo: string | undefined,
  seen: Set<string>,
  gathered: Gathered,
): Promise<void> {
  const found = gathered.candidates;
  try {
    if (seen.has(realpathSync(folder)) || isBundle(folder)) return;
    seen.add(realpathSync(folder));
    if (formatOfFolder(folder)) return void found.set(folder, [folder]);
    const entries = readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
    const names = new Set(entries.map(({ name }) => name));
    for (const entry of entries.filter(({ name }) => !name.startsWith("."))) {
      const path = join(folder, entry.name);
      let kind: Stats;
      try {
        kind = statSync(path);
      } catch (error) {
        const obstacle = obstacleAt(path, entry, error, confineTo !== undefined);
        if (obstacle && !(await hasMainFileAmong(names, path))) found.set(path, obstacle);
        continue;
      }
      if (!isWithin(confineTo, path)) continue;
      if (kind.isDirectory()) await gather(path, confineTo, seen, gathered);
      if (!kind.isFile() || !formatOfEnding(entry.name)) continue;
      const main = await mainFileOf(path, names);
      const named = found.get(main) ?? [];
      if (Array.isArray(named)) named.push(path);
      found.set(main, named);
    }
    const [frames] = numberedFilesAmong(names);
    if (frames)
      gathered.numbered.set(
        folder,
        frames.names.map((name) => join(folder, name)),
      );
  } catch (error) {
    found.set(folder, error instanceof StemkitError ? error : readFailure(folder, error));
  }
}

async function candidatesIn(folder: string, confineTo: string | undefined): Promise<Gathered> {
  const gathered: Gathered = { candidates: new Map(), numbered: new Map() };
  const root: string = resolve(folder);
  await gather(root, confineTo, new Set(), gathered);
  if (gathered.candidates.get(root) instanceof StemkitError) throw gathered.candidates.get(root);
  return gathered;
}

async function inspectFound(path: string, options: OpenOptions): Promise<Inspection | undefined> {
  if (!existsSync(path)) {
    const details = { file: path, nextStep: "Wait until it has been written, or copy it beside its shards" };
    return notReady(
      path,
      new StemkitError("incomplete", `its shards are there, but ${basename(path)} is not`, details),
    );
  }
  try {
    const inspection = await inspect(path, options);
    // Masks, dark frames and survey images lie beside scans, and nothing tells them from a pattern.
    return inspection.singlePattern ? undefined : inspection;
  } catch (error) {
    if (!(error instanceof StemkitError)) throw error;
    return error instanceof NotAnAcquisition ? undefined : notReady(path, error);
  }
}

function stateOf(paths: readonly string[]): string {
  const states = [...new Set(paths)].map((path) => {
    const stats = existsSync(path) ? statSync(path, { throwIfNoEntry: false }) : undefined;
    return [path, stats?.size, stats?.mtimeMs, stats?.ctimeMs];
  });
  return JSON.stringify(states);
}

/** For each list that was returned: what each candidate was found to be, and the state of its files by then. */
const remembered = new WeakMap<readonly Inspection[], Map<string, { state: string; inspection?: Inspection }>>();

/** A file that another links to is a part of that one. */
function withoutParts(inspections: Iterable<Inspection | undefined>): Inspection[] {
  const found = [...inspections].filter((inspection) => inspection !== undefined);
  const owners = found.filter(({ path }) => !hasPartEnding(path));
  const parts = new Set(
    owners.flatMap(({ path, files }) => files.map((file) => file.path).filter((each) => each !== path)),
  );
  return found.filter(({ path }) => !parts.has(path));
}

/** What a folder holds comes before a longer name that begins with the folder's. */
const sortKeyOf = ({ path }: Inspection): string => path.replaceAll(sep, "\0");

export interface DiscoverOptions extends OpenOptions {
  /** An earlier answer, for the same options. Entries whose files have not changed come back as the same objects, unread. */
  readonly previous?: readonly Inspection[];
}

/**
 * One entry for each acquisition, ready or not, in the order of their paths. Shards, sidecars, bundles,
 * hidden files, single images and files that hold no frames are passed over. What cannot be reached, such as a name that is not
 * UTF-8, is listed as not ready.
 */
export async function discover(folder: string, options: DiscoverOptions = {}): Promise<Inspection[]> {
  const { candidates, numbered } = await candidatesIn(folder, options.confineTo);
  const before = options.previous && remembered.get(options.previous);
  const now: NonNullable<typeof before> = new Map();
  async function look(path: string, named: string[] | StemkitError): Promise<Inspection | undefined> {
    const state = (inspection?: Inspection): string =>
      named instanceof StemkitError
        ? named.reason
        : stateOf([...named, ...(inspection?.files ?? []).map((file) => file.path), inspection?.problem?.file ?? path]);
    let entry = before?.get(path);
    if (entry?.state !== state(entry?.inspection)) {
      const stateBefore = state();
      const inspection = named instanceof StemkitError ? notReady(path, named) : await inspectFound(path, options);
      // What changed while it was being read is read again the next time. So is what was held: closing leaves no mark.
      const still = stateBefore === state() && !inspection?.problem?.reason.startsWith(HELD_OPEN);
      entry = { state: still ? state(inspection) : "changing", inspection };
    }
    now.set(path, entry);
    await pause({});
    return entry.inspection;
  }
  const found = new Map<string, Inspection | undefined>();
  const mayBeFrames = new Set([...numbered.values()].flat());
  for (const [path, named] of candidates) if (!mayBeFrames.has(path)) found.set(path, await look(path, named));
  for (const [parent, files] of numbered) {
    const inside = join(parent, sep);
    const isEnough = parent === resolve(folder) || files.length >= LEAST_FRAMES;
    const beside = isEnough ? withoutParts(found.values().filter((each) => each?.path.startsWith(inside))) : [];
    const mayBeScan = isEnough && (beside.length === 0 || files.length >= LEAST_FRAMES * (1 + beside.length));
    const scan = mayBeScan ? await look(parent, files) : undefined;
    if (scan?.format || scan?.problem?.code === "ambiguous") found.set(parent, scan);
    for (const path of scan?.format ? [] : files) {
      const named = candidates.get(path);
      if (named) found.set(path, await look(path, named));
    }
  }
  const whole = withoutParts(found.values()).sort((a, b) => (sortKeyOf(a) < sortKeyOf(b) ? -1 : 1));
  remembered.set(whole, now);
  return whole;
}

async function isNamedAsAcquisition(path: string): Promise<boolean> {
  const reader = await formatOfEnding(path)?.load();
  return Boolean(reader?.isNamedAsAcquisition?.(path)) && existsSync(path);
}

/** For a caller that will open each anyway. Where names alone tell the acquisitions apart, none is read. */
export async function findAcquisitions(
  folder: string,
  options: OpenOptions = {},
): Promise<Pick<Inspection, "path" | "problem">[]> {
  const paths = [...(await candidatesIn(folder, options.confineTo)).candidates.keys()];
  const named = await Promise.all(paths.map(isNamedAsAcquisition));
  return named.every(Boolean) ? paths.map((path) => ({ path })) : discover(folder, options);
}
