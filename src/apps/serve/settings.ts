// How one acquisition is to be read: what a request may set, and what is remembered from one start to the next.
import { createHash } from "node:crypto";
import { chmodSync, mkdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { writeFailure } from "../../core/errors.ts";
import type { OptionTable } from "../../core/options.ts";
import { replaceFile } from "../../core/staging.ts";
import { CALIBRATION, READING, SELECTION } from "../../dataset/options.ts";
import { type Flags, isFlags } from "../viewer/flags.ts";

const { positions: _scattered, ...RASTER_SELECTION } = SELECTION;

export const SETTINGS: OptionTable = { ...CALIBRATION, ...READING, ...RASTER_SELECTION };

const FORMAT = "stemkit-settings";
const VERSION = 1;

export const digest = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 16);

/** Not in the cache, which anyone may clear, and never among the data. */
function settingsFolder(): string {
  const state = process.env.XDG_STATE_HOME || join(homedir(), ".local", "state");
  return process.env.STEMKIT_SETTINGS || join(state, "stemkit", "settings");
}

/** A file for each acquisition, named by the digest of its absolute path. */
const fileOf = (path: string): string => join(settingsFolder(), `${digest(path)}.json`);

/** None, if there is no file or it cannot be read. */
export function savedSettings(path: string): Flags {
  try {
    const { settings } = JSON.parse(readFileSync(fileOf(path), "utf8"));
    return isFlags(settings) ? settings : {};
  } catch {
    return {};
  }
}

export function saveSettings(path: string, settings: Flags): void {
  try {
    mkdirSync(settingsFolder(), { recursive: true, mode: 0o700 });
  } catch (error) {
    throw writeFailure(settingsFolder(), error);
  }
  replaceFile(fileOf(path), `${JSON.stringify({ format: FORMAT, version: VERSION, path, settings }, null, 2)}\n`);
  // A folder that the user chose may be open to others.
  chmodSync(fileOf(path), 0o600);
}
