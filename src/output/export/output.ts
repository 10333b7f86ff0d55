// Writes the files of one acquisition so that it appears whole or not at all.
import { existsSync, lstatSync, rmSync } from "node:fs";
import { open } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { ArrayScale } from "../../analyses/presentation/presentation.ts";
import type { ArrayDtype, Dtype, NdArray, TypedArray } from "../../core/arrays.ts";
import type { Calibration } from "../../core/calibration.ts";
import { type Control, lastChance, pause } from "../../core/control.ts";
import { StemkitError, writeFailure } from "../../core/errors.ts";
import { type FileIdentity, isFolder } from "../../core/files.ts";
import type { Pair } from "../../core/geometry.ts";
import { rename } from "../../core/writing/rename.ts";
import { SET_ASIDE, Staging } from "../../core/writing/staging.ts";
import type { Note } from "../../io/note.ts";
import { checkNotInputs, sealFor } from "../inputs.ts";

export interface Frames extends Note {
  readonly dtype: Dtype;
  /** Whole frames, in the order of the scan. A strip stays valid while the next is made, and no longer. */
  strips(): AsyncIterable<TypedArray>;
}

export interface FramesWithAxes extends Frames {
  /** The calibration, with the size of a pixel measured if it was not known. */
  readonly axes: Calibration;
  /** Where the direct beam lies on the detector, in pixels. */
  readonly beam: Pair;
}

/** A result's arrays. */
export interface Arrays {
  readonly arrays: readonly { name: string; array: NdArray<ArrayDtype>; scale: ArrayScale }[];
  readonly calibration: Calibration;
  /** What was asked for and found, as JSON. */
  readonly record: string;
}

/** Files to write into one folder. The last name is the one that readers open. */
export interface Output {
  readonly names: readonly string[];
  /** Names of files that must not stay beside the new ones. */
  superseded?(): readonly string[];
  readonly isFolder?: boolean;
  /** Throws if writing would destroy or corrupt something else than what was named. `taken` are the paths that exist. */
  checkPlace?(taken: readonly string[]): void;
  write(folder: string, control: Control): Promise<void>;
}

/** `write` is given the path at which to make it. */
export function singleFile(path: string, write: (target: string, control: Control) => Promise<void>): Output {
  return { names: [basename(path)], write: (folder, control) => write(join(folder, basename(path)), control) };
}

/** It can be stopped after each of its pieces. */
export function textFile(path: string, pieces: () => Iterable<string>): Output {
  return singleFile(path, async (target, control) => {
    await using file = await open(target, "wx");
    for (const piece of pieces()) {
      await file.appendFile(piece);
      await pause(control);
    }
  });
}

interface Rules {
  readonly overwrite?: boolean;
  /** Asked again once the output is made, since a movie opens its bundles as it goes. */
  inputs(): readonly FileIdentity[];
}

export function refusal(file: string, reason: string, nextStep = "Choose another name"): StemkitError {
  return new StemkitError("output", reason, { file, nextStep });
}

function checkFree(paths: readonly string[], output: Output, { overwrite, inputs }: Rules): void {
  const taken = paths.filter((path) => lstatSync(path, { throwIfNoEntry: false })).reverse();
  checkNotInputs(taken, inputs());
  const folder = taken.find((path) => isFolder(path));
  if (folder && !output.isFolder) throw refusal(folder, "this is a folder", "Give the name of a file");
  output.checkPlace?.(taken);
  if (taken.length > 0 && !overwrite)
    throw refusal(taken[0], "this file is already there", "Choose another name, or give --overwrite");
}

/** Returns the paths that were written. */
export async function writeOutput(path: string, output: Output, rules: Rules, control: Control): Promise<string[]> {
  const paths = output.names.map((name) => join(dirname(path), name));
  const written = new Set(output.names);
  const stale = (): string[] =>
    (output.superseded?.() ?? []).filter((name) => !written.has(name)).map((name) => join(dirname(path), name));
  try {
    checkFree([...stale(), ...paths], output, rules);
    using staging = new Staging(path);
    await output.write(staging.path, control);
    await lastChance(control.signal);
    const old = stale();
    checkFree([...old, ...paths], output, rules);
    const seal = sealFor(rules.inputs(), dirname(path));
    // A part that is new follows the file that was named.
    for (const [i, name] of output.names.entries())
      seal(join(staging.path, name), existsSync(paths[i]) ? paths[i] : paths.at(-1));
    // An old master must never be seen beside new shards.
    if (paths.length > 1) rmSync(paths[paths.length - 1], { force: true });
    for (const file of old) rmSync(file, { force: true });
    // A folder cannot be renamed onto another.
    if (output.isFolder && existsSync(paths[0])) rename(paths[0], join(staging.path, SET_ASIDE));
    for (const [i, name] of output.names.entries()) rename(join(staging.path, name), paths[i]);
    return paths;
  } catch (error) {
    throw writeFailure(path, error);
  }
}
