// Folders, processes and optional tools for tests.
import { expect, test } from "bun:test";
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { decodeNpy } from "../../src/core/npy.ts";

export const root = join(import.meta.dirname, "..", "..");
export const fixture = (name) => join(root, "fixtures", name);
export const demo = fixture("demo_master.h5");
export const deno = join(root, "node_modules", ".bin", "deno");

const ownPython = existsSync(join(root, ".tools/python/requirements.txt")) && join(root, ".tools/python/bin/python");
export const python = process.env.STEMKIT_PYTHON || ownPython;
export const publicData = process.env.STEMKIT_PUBLIC_DATA;
/** The path of a script in bench/simulators. */
export const simulator = (name) => join(root, "bench", "simulators", `${name}.py`);

const scratchRoot = mkdtempSync(join(tmpdir(), "stemkit-test-"));
export function removeScratch() {
  try {
    rmSync(scratchRoot, { recursive: true, force: true });
  } catch (error) {
    // There a folder stays while any file in it is open.
    if (process.platform !== "win32") throw error;
  }
}
export const scratch = () => mkdtempSync(join(scratchRoot, "t"));

/** A test that is skipped without its tool, unless skipping is forbidden. */
export function needing(tool, what) {
  if (tool) return test;
  if (process.env.STEMKIT_NO_SKIPS) return (name) => test(name, () => expect(tool, `${what} is missing`).toBeTruthy());
  return (name, body) => test.skip(`${name} (needs ${what})`, body);
}

export const withPython = needing(python, "Python");
export const withPublicData = publicData
  ? test
  : (name, body) => test.skip(`${name} (needs STEMKIT_PUBLIC_DATA)`, body);

export function run(command, { env, ...options } = {}) {
  const { status, stdout, stderr } = spawnSync(command[0], command.slice(1), {
    encoding: "utf8",
    env: { ...process.env, ...env },
    ...options,
  });
  return { status, stdout, stderr };
}

export function succeed(command, options) {
  const outcome = run(command, options);
  if (outcome.status !== 0) throw new Error(`${command.join(" ")} failed:\n${outcome.stdout}${outcome.stderr}`);
  return outcome.stdout;
}

export const cliCommand = [process.execPath, join(root, "src/apps/cli/main.ts")];
export const cli = (words, options) => run([...cliCommand, ...words], { cwd: scratch(), ...options });
export const runPython = (script, ...words) => succeed([python, join(root, "test/python", script), ...words]);
export const readNpy = (path) => decodeNpy(readFileSync(path), path);
export const readJson = (path) => JSON.parse(readFileSync(path, "utf8"));

/** An acquisition from the independent simulator, with its truth. */
export async function simulated(flags) {
  const prefix = join(scratch(), "scan");
  const child = Bun.spawn([python, simulator("simulate"), prefix, ...flags.split(" ")], { stderr: "pipe" });
  if ((await child.exited) !== 0) throw new Error(await child.stderr.text());
  return {
    master: `${prefix}_master.h5`,
    truth: readJson(`${prefix}_truth.json`),
    phase: readNpy(`${prefix}_phase.npy`).data,
  };
}

export function once(make) {
  let made = null;
  return () => {
    made ??= make();
    return made;
  };
}

/** The error that some work ends in. */
export async function failureOf(work) {
  try {
    await (typeof work === "function" ? work() : work);
  } catch (error) {
    return error;
  }
  throw new Error("the work did not fail");
}

export function largestDifference(a, b) {
  expect(a.length).toBe(b.length);
  let largest = 0;
  for (let i = 0; i < a.length; i++) largest = Math.max(largest, Math.abs(Number(a[i]) - Number(b[i])));
  return largest;
}

export const degreesApart = (a, b) => Math.abs(((((a - b) % 360) + 540) % 360) - 180);

/** Far longer than any wait takes on a loaded machine: it only ends a wait in vain, and says which. */
const PATIENCE_MS = 300_000;

/** Waits for something that another process brings about, and gives what `holds` then returned. */
export async function eventually(holds, { everyMs = 10, patienceMs = PATIENCE_MS } = {}) {
  const deadline = performance.now() + patienceMs;
  for (;;) {
    const value = await holds();
    if (value) return value;
    if (performance.now() > deadline) throw new Error(`this never came true: ${holds}`);
    await Bun.sleep(everyMs);
  }
}

/** File times advance in ticks. Waits for the next, so that a change after it gets a later time than any before. */
export async function nextFileTime() {
  const path = join(scratch(), "clock");
  const now = () => {
    writeFileSync(path, "tick");
    return statSync(path, { bigint: true }).ctimeNs;
  };
  const before = now();
  await eventually(() => now() > before, { everyMs: 1 });
}
