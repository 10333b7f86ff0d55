// What replacing a Zarr folder would destroy, beyond the one thing that its name stands for.
import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { NOTE_NAME, RESULT_NAME } from "../../io/note.ts";
import { type Json, readJson } from "../bundle/format.ts";

/** Zarr's own records, and what file browsers leave behind. */
const RECORD = /^(\.z(array|group|attrs|metadata)|zarr\.json|\.DS_Store|Thumbs\.db)$/;
const CHUNK = /^(c|\d+)(\.\d+)*$/;

const attributesOf = (node: string): Json => readJson(node, ".zattrs") ?? {};

function isArray(node: string): boolean {
  return existsSync(join(node, ".zarray")) || readJson(node, "zarr.json")?.node_type === "array";
}

/** By the marks that zarr.ts and hyperspy.ts leave. */
function isOurArray(root: string, node: string): boolean {
  if (NOTE_NAME in attributesOf(root)) return node === join(root, "Experiments", "frames", "data");
  if (!(RESULT_NAME in attributesOf(root))) return false;
  const name = basename(node);
  // The axes are named for their array, which tells it from a copy and from another export in the same group.
  if (node === join(root, name)) return Object(attributesOf(node)._ARRAY_DIMENSIONS)[0] === `${name}_axis_0`;
  const signal = join(root, "Experiments", basename(dirname(node)));
  return node === join(signal, "data") && RESULT_NAME in attributesOf(join(signal, "original_metadata"));
}

/** The first thing in it that is neither the folder's one array nor a part of an earlier export. */
export function foreignPartOf(root: string, node: string = root): string | undefined {
  const holdsChunks = isArray(node);
  if (holdsChunks && node !== root && !isOurArray(root, node)) return relative(root, node);
  for (const entry of readdirSync(node, { withFileTypes: true })) {
    if (RECORD.test(entry.name) || (holdsChunks && CHUNK.test(entry.name))) continue;
    const path = join(node, entry.name);
    const found = entry.isDirectory() ? foreignPartOf(root, path) : relative(root, path);
    if (found) return found;
  }
  return undefined;
}
