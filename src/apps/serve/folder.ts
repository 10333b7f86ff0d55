// The files of the served folder that a page may choose, such as references and CIFs. They go by their names within it.
import { type Dirent, existsSync, readdirSync, statSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { invalidOption } from "../../core/errors.ts";
import { isWithin } from "../../io/access.ts";
import { numberedFilesAmong } from "../../io/formats/frame-names.ts";
import { formatOfEnding, formatOfFolder } from "../../io/open-source.ts";
import { readJson } from "../../output/bundle/format.ts";

export const MANIFEST = "manifest.json";
/** The endings under which cameras save frames without a header. */
export const BARE_ENDING: RegExp = /\.(raw|bin|dat)$/i;
export const CIF_ENDING: RegExp = /\.cif$/i;

/** More numbered images than this are a scan's frames, among which nobody chooses. */
const MOST_NUMBERED = 64;

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true }).filter(({ name }) => !name.startsWith("."));
  } catch {
    // The list of acquisitions tells of a folder that cannot be read.
    return [];
  }
}

const isInside = (folder: string, path: string): boolean => existsSync(path) && isWithin(folder, path);

/** By the manifest's path. The folder is listed every few seconds, and may hold a batch's thousand bundles. */
const calibrations = new Map<string, { readonly changedMs: number; readonly isOne: boolean }>();

function holdsCalibration(folder: string, bundle: string): boolean {
  const path = join(folder, bundle, MANIFEST);
  const changedMs = isInside(folder, path) ? statSync(path).ctimeMs : undefined;
  if (changedMs !== undefined && calibrations.get(path)?.changedMs !== changedMs)
    calibrations.set(path, {
      changedMs,
      isOne: Boolean(Object(readJson(join(folder, bundle), MANIFEST)?.results).calibration),
    });
  return changedMs !== undefined && calibrations.get(path)?.isOne === true;
}

/** Of bundles, only the manifests that hold a calibration. A link to a folder is not followed, since what is inside is listed under its own name. */
export function filesIn(folder: string, prefix = ""): string[] {
  const entries = entriesOf(join(folder, prefix));
  const names = new Set(entries.map(({ name }) => name));
  if (prefix && names.has(MANIFEST) && names.has("arrays"))
    return holdsCalibration(folder, prefix) ? [prefix + MANIFEST] : [];
  const frames = new Set(numberedFilesAmong(names).flatMap(({ names }) => (names.length > MOST_NUMBERED ? names : [])));
  return entries.flatMap((entry) => {
    const name = prefix + entry.name;
    const path = join(folder, name);
    if (entry.isDirectory()) return formatOfFolder(path) ? [name] : filesIn(folder, `${name}/`);
    const isFile = entry.isSymbolicLink() ? isInside(folder, path) && statSync(path).isFile() : entry.isFile();
    const isOfUse = formatOfEnding(name) || BARE_ENDING.test(name) || CIF_ENDING.test(name);
    return isFile && isOfUse && !frames.has(entry.name) ? [name] : [];
  });
}

/** What lies outside is refused in the words for what is not there, so that a request learns nothing of it. */
export function pathIn(folder: string, name: string): string {
  const path = join(folder, name);
  const isPlain = !isAbsolute(name) && name.split(/[/\\]/).every((part) => part !== ".." && !/^\.\w/.test(part));
  if (isPlain && isInside(folder, path)) return path;
  throw invalidOption(`the served folder has no file named ${name}`);
}
