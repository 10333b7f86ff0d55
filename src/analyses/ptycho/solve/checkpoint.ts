// The state of a long run, kept in the cache folder under a name made of all that decides the result. The same
// command therefore finds it, and no other does.
import { chmodSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { crc32 } from "node:zlib";
import { cacheFolder } from "../../../../ffi/cache.ts";
import { bytesOf, type Dtype, dtypeOf, viewAs } from "../../../core/arrays.ts";
import { messageOf } from "../../../core/errors.ts";
import { replaceFile } from "../../../core/writing/staging.ts";

const USUAL_SECONDS = 5;
/** Saving takes at most one part in this many of a run, unless a time is given. */
const WORK_PER_SAVE = 30;
const KEPT_MS = 30 * 24 * 3600 * 1000;
const HEADER_BYTES = 8;

interface ArrayEntry {
  readonly dtype: Dtype;
  readonly at: number;
  readonly bytes: number;
}

/** A checksum, the length of some JSON, that JSON, and then the typed arrays that it points to. */
function encode(state: object): Buffer {
  const arrays: Uint8Array[] = [];
  let at = 0;
  const json = Buffer.from(
    JSON.stringify(state, (_, value) => {
      if (!ArrayBuffer.isView(value)) return value;
      arrays.push(bytesOf(value));
      at += value.byteLength;
      return { dtype: dtypeOf(value), at: at - value.byteLength, bytes: value.byteLength };
    }),
  );
  const file = Buffer.concat([Buffer.alloc(HEADER_BYTES), json, ...arrays]);
  file.writeUInt32LE(json.length, 4);
  file.writeUInt32LE(crc32(file.subarray(4)), 0);
  return file;
}

function decode(file: Buffer): unknown {
  if (file.readUInt32LE(0) !== crc32(file.subarray(4))) return undefined;
  const end = HEADER_BYTES + file.readUInt32LE(4);
  const arrayOf = ({ dtype, at, bytes }: ArrayEntry): unknown =>
    viewAs(dtype, new Uint8Array(file.subarray(end + at, end + at + bytes)));
  return JSON.parse(file.toString("utf8", HEADER_BYTES, end), (_, value) => (value?.dtype ? arrayOf(value) : value));
}

function clearStale(folder: string): void {
  for (const name of readdirSync(folder)) {
    const changed = statSync(join(folder, name), { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Date.now() - changed > KEPT_MS) rmSync(join(folder, name), { recursive: true, force: true });
  }
}

export class Checkpoint<State extends object> {
  /** Set if one could not be saved. The run goes on without. */
  warning: string | undefined;
  readonly #path: string | undefined;
  readonly #givenSeconds: number | undefined;
  #dueMs: number;

  /** Without a `key`, as for frames that are only in memory, nothing is kept. */
  constructor(key: string | undefined, seconds: number | undefined) {
    this.#path = key && join(cacheFolder(), "checkpoints", key);
    this.#givenSeconds = seconds;
    this.#dueMs = performance.now() + 1000 * (seconds ?? USUAL_SECONDS);
  }

  /** Undefined if there is none, or it is damaged. */
  load(): State | undefined {
    try {
      return this.#path ? (decode(readFileSync(this.#path)) as State | undefined) : undefined;
    } catch {
      return undefined;
    }
  }

  async saveIfDue(state: () => Promise<State>): Promise<void> {
    const began = performance.now();
    if (!this.#path || this.warning || began < this.#dueMs) return;
    const file = encode(await state());
    try {
      const folder = dirname(this.#path);
      mkdirSync(folder, { recursive: true });
      chmodSync(folder, 0o700);
      clearStale(folder);
      replaceFile(this.#path, file, [folder]);
    } catch (error) {
      this.warning = `No checkpoint could be kept (${messageOf(error)}). Set STEMKIT_CACHE to a folder with room.`;
    }
    const now = performance.now();
    const usualMs = Math.max(1000 * USUAL_SECONDS, WORK_PER_SAVE * (now - began));
    this.#dueMs = now + (this.#givenSeconds === undefined ? usualMs : 1000 * this.#givenSeconds);
  }

  remove(): void {
    try {
      if (this.#path) rmSync(this.#path, { force: true });
    } catch {
      // It is still true of this run, and is cleared when it is old.
    }
  }
}
