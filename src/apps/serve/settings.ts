import { chmodSync, mkdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { writeFailure } from "../../core/errors.ts";
import type { OptionTable } from "../../core/options.ts";
import { replaceFile } from "../../core/writing/staging.ts";
import type { Found } from "../../dataset/folders/search.ts";
import type { Inspection } from "../../dataset/inspect.ts";
import { CALIBRATION, READING, SELECTION } from "../../dataset/options.ts";
import { sha256 } from "../../dataset/provenance.ts";
import { type Flags, isFlags } from "../viewer/forms/flags.ts";
import { type Fingerprint, fingerprintOf } from "./fingerprint.ts";

const { positions: _scattered, ...RASTER_SELECTION } = SELECTION;

export const SETTINGS: OptionTable = { ...CALIBRATION, ...READING, ...RASTER_SELECTION };

const FORMAT = "stemkit-settings";
const VERSION = 3;

/** What tells one acquisition from another that was saved under its name. Version 1 has none of it, and 2 no fingerprint. */
interface Frames extends Pick<Inspection, "detectorShape" | "dtype" | "framesExpected" | "framesFound"> {
  readonly fingerprint?: Fingerprint;
}

/** What is unknown on either side does not count, and a scan that is being recorded grows. */
function areOtherFrames(then: Frames, now: Frames): boolean {
  const differ = (name: keyof Frames): boolean =>
    then[name] !== undefined && now[name] !== undefined && String(then[name]) !== String(now[name]);
  if (differ("detectorShape") || differ("dtype")) return true;
  const checksums = Object.entries(now.fingerprint ?? {});
  if (checksums.length > 0)
    return checksums.some(([frame, checksum]) => then.fingerprint?.[Number(frame)] !== checksum);
  return (
    differ("framesExpected") || (now.framesExpected === undefined && Number(now.framesFound) < Number(then.framesFound))
  );
}

export const digest = (text: string): string => sha256(text).slice(0, 16);

/** Not in the cache, which anyone may clear, and never among the data. */
function settingsFolder(): string {
  const state = process.env.XDG_STATE_HOME || join(homedir(), ".local", "state");
  return process.env.STEMKIT_SETTINGS || join(state, "stemkit", "settings");
}

/** A file for each acquisition, named by the digest of its absolute path. */
const fileOf = (path: string): string => join(settingsFolder(), `${digest(path)}.json`);

type Versioned = Found & { readonly version: string };

interface Stored {
  readonly settings: Flags;
  readonly frames: Frames;
}

/** None, if there is no file or it cannot be read. */
function storedFor(path: string): Stored | undefined {
  try {
    const { settings, frames } = JSON.parse(readFileSync(fileOf(path), "utf8"));
    return isFlags(settings) ? { settings, frames: Object(frames) } : undefined;
  } catch {
    return undefined;
  }
}

function store(
  { path, detectorShape, dtype, framesExpected, framesFound }: Inspection,
  settings: Flags,
  fingerprint: Fingerprint,
): void {
  const frames: Frames = { detectorShape, dtype, framesExpected, framesFound, fingerprint };
  try {
    mkdirSync(settingsFolder(), { recursive: true, mode: 0o700 });
  } catch (error) {
    throw writeFailure(settingsFolder(), error);
  }
  replaceFile(
    fileOf(path),
    `${JSON.stringify({ format: FORMAT, version: VERSION, path, frames, settings }, null, 2)}\n`,
  );
  // A folder that the user chose may be open to others.
  chmodSync(fileOf(path), 0o600);
}

/** `entry` is `plain` under its settings, without which its frames may not be found. */
export async function saveSettings(plain: Found, entry: Found, settings: Flags): Promise<void> {
  store(plain.inspection, settings, await fingerprintOf(entry));
}

/** By path. A listing is asked for every few seconds, and frames are read only when something has changed. */
const verdicts = new Map<string, { readonly key: string; readonly areOwn: Promise<boolean> }>();

async function areSettingsOf(plain: Found, entry: Found, stored: Stored): Promise<boolean> {
  const { inspection } = plain;
  const seen = Object.keys(stored.frames.fingerprint ?? {}).map(Number);
  if (seen.length > 0)
    return !areOtherFrames(stored.frames, { ...inspection, fingerprint: await fingerprintOf(entry, seen) });
  if (areOtherFrames(stored.frames, inspection)) return false;
  // Settings that are older than fingerprints, or than the first frame, belong to the frames that they first meet.
  const fingerprint = await fingerprintOf(entry);
  try {
    if (Object.keys(fingerprint).length > 0 && isDeepStrictEqual(stored, storedFor(inspection.path)))
      store(inspection, stored.settings, fingerprint);
  } catch {
    // They still hold if their folder is read-only.
  }
  return true;
}

/** The settings that are saved under an acquisition's name, if they were typed for these frames. */
export async function savedSettings<Entry extends Versioned>(
  plain: Entry,
  under: (settings: Flags) => Promise<Entry>,
): Promise<{ settings: Flags; entry: Entry } | undefined> {
  const { path } = plain.inspection;
  const stored = storedFor(path);
  if (!stored || Object.keys(stored.settings).length === 0) return undefined;
  const entry = await under(stored.settings);
  const key = JSON.stringify([plain.version, entry.version, stored]);
  const known = verdicts.get(path);
  const verdict = known?.key === key ? known : { key, areOwn: areSettingsOf(plain, entry, stored) };
  verdicts.set(path, verdict);
  return (await verdict.areOwn) ? { settings: stored.settings, entry } : undefined;
}
