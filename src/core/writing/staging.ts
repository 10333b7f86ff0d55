// Output is written beside its destination under a hidden name, and renamed once it is whole.
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { crc32 } from "node:zlib";
import { systemCodeOf, writeFailure } from "../errors.ts";
import { sealOf } from "./privacy.ts";
import { rename } from "./rename.ts";

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== "ESRCH";
  }
}

/** The name, inside a staging folder, of what was moved out of the destination's way. */
export const SET_ASIDE = "old";

const checksum = (text: string): string => crc32(text).toString(16);
const prefixOf = (destination: string): string => `.stemkit-partial-${checksum(basename(destination))}-`;

/**
 * Clears what killed writers left beside a destination, and puts back what one had only just moved aside.
 * Only the holder of the destination's lock can know that writers on other machines are gone.
 */
export function clearAbandoned(destination: string, onAnyMachine = false): void {
  const parent = dirname(destination);
  const prefix = prefixOf(destination);
  for (const name of existsSync(parent) ? readdirSync(parent).filter((each) => each.startsWith(prefix)) : []) {
    const [machine, pid] = name.slice(prefix.length).split("-");
    if (machine === checksum(hostname()) ? isRunning(Number(pid)) : !onAnyMachine) continue;
    const aside = join(parent, name, SET_ASIDE);
    if (existsSync(aside) && !existsSync(destination)) rename(aside, destination);
    rmSync(join(parent, name), { recursive: true, force: true });
  }
}

const unfinished = new Set<Staging>();

function clearUnfinished(): void {
  for (const staging of unfinished) staging[Symbol.dispose]();
}

/** A folder that only its owner can enter, and that is removed when it goes out of scope or the process exits. */
export class Staging {
  readonly path: string;

  constructor(destination: string) {
    const whole = resolve(destination);
    mkdirSync(dirname(whole), { recursive: true });
    clearAbandoned(whole);
    this.path = mkdtempSync(join(dirname(whole), `${prefixOf(whole)}${checksum(hostname())}-${process.pid}-`));
    if (unfinished.size === 0) process.on("exit", clearUnfinished);
    unfinished.add(this);
  }

  [Symbol.dispose](): void {
    unfinished.delete(this);
    if (unfinished.size === 0) process.off("exit", clearUnfinished);
    try {
      rmSync(this.path, { recursive: true, force: true });
    } catch (error) {
      // Failing to tidy up must not hide why the writing failed.
      if (!systemCodeOf(error)) throw error;
    }
  }
}

/** If it is new, it is no more readable than `sources`. */
export function makeFolder(path: string, sources: readonly string[]): void {
  try {
    if (mkdirSync(path, { recursive: true }) !== undefined) sealOf(sources, dirname(resolve(path)))(path);
  } catch (error) {
    throw writeFailure(path, error);
  }
}

/** Readers see the old file or the new one, never a part. It is no more readable than its `sources`. */
export function replaceFile(path: string, contents: string | Uint8Array, sources: readonly string[] = []): void {
  try {
    using staging = new Staging(path);
    writeFileSync(join(staging.path, "new"), contents);
    sealOf(sources, dirname(path))(join(staging.path, "new"), path);
    rename(join(staging.path, "new"), path);
  } catch (error) {
    throw writeFailure(path, error);
  }
}
