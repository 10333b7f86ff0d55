// The names that a bundle is made of. docs/bundles.md describes the format.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { readFailure, systemCodeOf } from "../../core/errors.ts";

export const BUNDLE_FORMAT = "stemkit-bundle";
export const BUNDLE_VERSION = 1;

/** Ends the name of a batch's step that is from an earlier state of its acquisition. */
export const OUTDATED = ".outdated";

export type Json = Record<string, unknown>;

/** Any other file in a bundle's folder is the user's. */
export function ownFilesOf(manifest: Json | undefined): string[] {
  const records = ["manifest.json", "metrics.json", "timing.json", "environment.json", "report.html"];
  return [...records, ...Object.keys(manifest?.files ?? {})];
}

/** Undefined if the file is not there or holds no JSON object. A failure to read it is an error. */
export function readRecord(folder: string, name: string): Json | undefined {
  const path = join(folder, name);
  try {
    const value = JSON.parse(readFileSync(path, "utf8"));
    return typeof value === "object" && value !== null ? value : undefined;
  } catch (error) {
    const code = systemCodeOf(error);
    if (code === undefined || ["ENOENT", "ENOTDIR", "EISDIR"].includes(code)) return undefined;
    throw readFailure(path, error);
  }
}

/** For a record that can be made again: one that cannot be read counts as absent. */
export function readJson(folder: string, name: string): Json | undefined {
  try {
    return readRecord(folder, name);
  } catch {
    return undefined;
  }
}

export function toJson(value: unknown): string {
  // Short lists of numbers read better on one line. A string's line breaks are escaped, so none matches.
  const text = JSON.stringify(value, null, 2);
  return `${text.replace(/\[\n[\s\d.,e+-]+\]/g, (list) => list.replace(/\s+/g, "").replaceAll(",", ", "))}\n`;
}
