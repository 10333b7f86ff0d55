// What Python can ask for.
import { existsSync } from "node:fs";
import type { Command } from "commander";
import { collectGarbage } from "../../../ffi/web.ts";
import { ANALYSES } from "../../analyses/registry.ts";
import type { RunOptions } from "../../compute/choose.ts";
import { bytesOf } from "../../core/arrays.ts";
import { takingTurns } from "../../core/control.ts";
import { invalidOption } from "../../core/errors.ts";
import type { Pair } from "../../core/geometry.ts";
import { type Dataset, viewOf } from "../../dataset/dataset.ts";
import type { Result } from "../../dataset/provenance.ts";
import { readJson } from "../../output/bundle/format.ts";
import type { SaveBundleOptions } from "../../output/bundle/save.ts";
import { commandInputs } from "../../output/inputs.ts";
import { openOptions, optionsFrom, runOptions } from "../cli/flags.ts";
import { lentScans, openInput } from "../cli/lent.ts";
import { hostCommands } from "../cli/terminal.ts";
import type { Call } from "./call.ts";
import { commandIn, commandLine, loadCommand, openCommand, sessionCommands } from "./commands.ts";
import { describe } from "./describe.ts";
import { HeldScan, type ReadRequest } from "./scans.ts";
import { type Extent, flagsOf, type Keywords, SELECTING_REGIONS } from "./spelling.ts";

interface Invocation {
  readonly name: string;
  /** Paths, and the numbers of scans. */
  readonly arguments: readonly (string | number)[];
  readonly keywords: Keywords;
  readonly cwd: string;
}

interface HeldSession {
  step(keywords: Keywords, watching: RunOptions): Promise<Result>;
  close(): void;
}

type HeldResult = { readonly result: Result; close?: undefined };

const held = new Map<number, HeldScan | HeldSession | HeldResult>();

function heldAs<Thing>(number: number): Thing {
  if (!held.has(number)) throw invalidOption("it has been closed");
  return held.get(number) as Thing;
}

export function release(number: number): void {
  held.get(number)?.close?.();
  held.delete(number);
}

/** Its hooks read the arrays that the flags name, and run only before an action. */
async function flagsIn(command: Command, words: readonly string[]): Promise<object> {
  return (await command.action(() => {}).parseAsync(words, { from: "user" })).opts();
}

/** Of the first input, or of the scan that it was made from if it is a bundle. */
function extentOf([word]: readonly string[]): Extent {
  return async (keyword, settled) => {
    const isSelecting = SELECTING_REGIONS.includes(keyword);
    const recorded = Object(readJson(word, "manifest.json")?.source).scanShape;
    if (recorded) return recorded as Pair;
    const command = openCommand().allowUnknownOption().allowExcessArguments();
    const options = openOptions(await flagsIn(command, [word, ...settled]));
    const whole = {
      ...options,
      region: undefined,
      detectorRegion: undefined,
      positions: undefined,
      bin: 1,
      scanBin: 1,
    };
    using dataset = await openInput(word, isSelecting ? whole : options);
    return keyword === "detector_region" ? dataset.detectorShape : dataset.scanShape;
  };
}

const takeTurn = takingTurns();

/** A command has the process's folder, terminal and inputs to itself, so they take turns. Reading frames does not wait. */
function inTurn<Answer>(
  command: Command,
  { arguments: given, keywords, cwd }: Invocation,
  call: Call,
  work: (flags: string[], words: string[], printed: string[]) => Promise<Answer>,
): Promise<Answer> {
  return takeTurn(async () => {
    call.signal.throwIfAborted();
    // A pickled scan may come from a computer with other folders.
    if (existsSync(cwd)) process.chdir(cwd);
    const printed: string[] = [];
    const printError = (text: string): void => call.warn(text.replace(/^Warning: /, ""));
    hostCommands({ ...call, print: (text) => printed.push(text), printError });
    try {
      const words = given.map((each, at) => (typeof each === "string" ? each : `<scan ${at + 1}>`));
      for (const [at, each] of given.entries()) if (typeof each === "number") lentScans.set(words[at], heldAs(each));
      return await work(await flagsOf(command, keywords, extentOf(words)), words, printed);
    } finally {
      process.chdir("/");
      hostCommands(undefined);
      lentScans.clear();
      commandInputs.length = 0;
    }
  });
}

async function run(invocation: Invocation & { module?: string }, call: Call): Promise<unknown> {
  const { name, module } = invocation;
  const command = module ? await commandIn(module) : (commandLine().find((each) => each.name() === name) as Command);
  const hasJson = command.options.some(({ long }) => long === "--json");
  return inTurn(command, invocation, call, async (flags, words, printed) => {
    // What an analysis leaves behind would otherwise stay for as long as Python idles.
    using _ = { [Symbol.dispose]: () => void setTimeout(collectGarbage) };
    await command.parseAsync([...flags, ...(hasJson ? ["--json"] : []), "--", ...words], { from: "user" });
    return hasJson ? JSON.parse(printed.join("\n")) : undefined;
  });
}

/** For the commands that take one scan, and leave something open. */
function withDataset<Answer>(
  command: Command,
  invocation: Invocation,
  call: Call,
  work: (dataset: Dataset, flags: object, running: RunOptions) => Promise<Answer>,
): Promise<Answer> {
  return inTurn(command, invocation, call, async (given, words) => {
    const flags = await flagsIn(command, [...given, "--", ...words]);
    return await work(await openInput(words[0], openOptions(flags)), flags, runOptions(flags));
  });
}

function scan(invocation: Invocation, call: Call): Promise<object> {
  const loads = invocation.name === "load";
  return withDataset(loads ? loadCommand() : openCommand(), invocation, call, async (opened, _, running) => {
    const watched = { ...running, onProgress: call.onProgress };
    const dataset = loads ? await (await import("../../dataset/resident/load.ts")).load(opened, watched) : opened;
    const made = new HeldScan(dataset, running);
    held.set(call.id, made);
    return made.describe();
  });
}

function read(request: ReadRequest & { scan: number }, call: Call): Promise<void> {
  return heldAs<HeldScan>(request.scan).read(request, call);
}

async function session(invocation: Invocation, call: Call): Promise<object> {
  const definition = ANALYSES.find(({ name }) => `prepare_${name}` === invocation.name);
  const [commands, sessions] = definition ? [await sessionCommands(definition), await definition.sessions?.()] : [];
  if (!commands || !sessions) throw invalidOption(`there is no ${invocation.name}`);
  return await withDataset(commands.prepare(), invocation, call, async (dataset, flags, running) => {
    const options = { ...optionsFrom(commands.fixed, flags), ...running, onProgress: call.onProgress };
    const prepared = await sessions.prepare(dataset, options);
    const { scanShape } = viewOf(dataset);
    const step = async (keywords: Keywords, watching: RunOptions): Promise<Result> => {
      const command = commands.step();
      const chosen = await flagsIn(command, await flagsOf(command, keywords, async () => scanShape));
      return await prepared.reconstruct({ ...optionsFrom(commands.adjustable, chosen), ...watching });
    };
    held.set(call.id, { step, close: () => prepared.close() });
    return {};
  });
}

/** The result is held, so that its report is drawn only if someone asks for it. */
async function step(request: { session: number; keywords: Keywords }, call: Call): Promise<object> {
  const { signal, onProgress } = call;
  const result = await heldAs<HeldSession>(request.session).step(request.keywords, { signal, onProgress });
  held.set(call.id, { result });
  const arrays = Object.entries(result.arrays).flatMap(([name, array]) => (array ? [{ name, ...array }] : []));
  for (const { data } of arrays) call.send(bytesOf(data));
  const { operation, source, parameters, results, warnings } = result;
  const record = { operation, source: { name: source.name }, parameters, results, warnings };
  return { record, arrays: arrays.map(({ name, dtype, shape }) => ({ name, dtype, shape })) };
}

async function save(request: { result: number; folder: string } & SaveBundleOptions, call: Call): Promise<void> {
  const { saveBundle } = await import("../../output/bundle/save.ts");
  const { result, folder, tiff, overwrite } = request;
  await saveBundle(heldAs<HeldResult>(result).result, folder, { tiff, overwrite, signal: call.signal });
}

export const REQUESTS: Readonly<Record<string, (request: never, call: Call) => Promise<unknown>>> = {
  describe,
  run,
  scan,
  read,
  session,
  step,
  save,
};
