// How one acquisition is to be read: what a request may set, and what is remembered from one start to the next.
import { createHash } from "node:crypto";
import { chmodSync, mkdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { writeFailure } from "../../core/errors.ts";
import type { OptionTable } from "../../core/options.ts";
import { replaceFile } from "../../core/staging.ts";
import type { Inspection } from "../../dataset/inspect.ts";
import { CALIBRATION, READING, SELECTION } from "../../dataset/options.ts";
import { type Flags, isFlags } from "../viewer/flags.ts";

const { positions: _scattered, ...RASTER_SELECTION } = SELECTION;

export const SETTINGS: OptionTable = { ...CALIBRATION, ...READING, ...RASTER_SELECTION };

const FORMAT = "stemkit-settings";
const VERSION = 2;

/** What tells one acquisition from another that was saved under its name. Version 1 has none of it. */
type Frames = Pick<Inspection, "detectorShape" | "dtype" | "framesExpected" | "framesFound">;

/** What is unknown on either side does not count, and a scan that is being recorded grows. */
function areOtherFrames(then: Frames, now: Frames): boolean {
  const differ = (["detectorShape", "dtype", "framesExpected"] as const).some(
    (name) => then[name] !== undefined && now[name] !== undefined && String(then[name]) !== String(now[name]),
  );
  return differ || (now.framesExpected === undefined && Number(now.framesFound) < Number(then.framesFound));
}

export const digest = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 16);

/** Not in the cache, which anyone may clear, and never among the data. */
function settingsFolder(): string {
  const state = process.env.XDG_STATE_HOME || join(homedir(), ".local", "state");
  return process.env.STEMKIT_SETTINGS || join(state, "stemkit", "settings");
}

/** A file for each acquisition, named by the digest of its absolute path. */
const fileOf = (path: string): string => join(settingsFolder(), `${digest(path)}.json`);

/** None, if there is no file, it cannot be read, or it is for other frames. The inspection is without settings. */
export function savedSettings(inspection: Inspection): Flags {
  try {
    const { settings, frames = {} } = JSON.parse(readFileSync(fileOf(inspection.path), "utf8"));
    return isFlags(settings) && !areOtherFrames(frames, inspection) ? settings : {};
  } catch {
    return {};
  }
}

export function saveSettings(
  { path, detectorShape, dtype, framesExpected, framesFound }: Inspection,
  settings: Flags,
): void {
  const frames: Frames = { detectorShape, dtype, framesExpected, framesFound };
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
