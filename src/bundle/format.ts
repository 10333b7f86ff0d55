// The names that a bundle is made of. docs/bundles.md describes the format.
import { readFileSync } from "node:fs";
import { join } from "node:path";

export const BUNDLE_FORMAT = "stemkit-bundle";
export const BUNDLE_VERSION = 1;

export type Json = Record<string, unknown>;

/** Undefined unless the file holds a JSON object. */
export function readJson(folder: string, name: string): Json | undefined {
  try {
    const value = JSON.parse(readFileSync(join(folder, name), "utf8"));
    return typeof value === "object" && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}

export function toJson(value: unknown): string {
  // Short lists of numbers read better on one line. A string's line breaks are escaped, so none matches.
  const text = JSON.stringify(value, null, 2);
  return `${text.replace(/\[\n[\s\d.,e+-]+\]/g, (list) => list.replace(/\s+/g, "").replaceAll(",", ", "))}\n`;
}
