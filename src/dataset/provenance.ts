// What every result records of where it came from.
import { createHash } from "node:crypto";
import { codeRevision } from "../../ffi/revision.ts";
import type { Backend, BadPixelPolicy } from "../compute/backend.ts";
import { type ArrayDtype, bytesOf, type Dtype, type NdArray } from "../core/arrays.ts";
import type { Calibration } from "../core/calibration.ts";
import type { Timing } from "../core/control.ts";
import type { FileIdentity } from "../core/files.ts";
import type { Pair, Region } from "../core/geometry.ts";
import { isRecord, type OptionTable } from "../core/options.ts";
import type { Narrowing } from "../io/source.ts";
import type { ScanLayout } from "./layout/scan-layout.ts";
import { READING, SELECTION } from "./options.ts";
import type { DetectorRecord } from "./references/flat-field.ts";
import { checkFirstFiles, checkUnchanged } from "./unchanged.ts";
import type { View } from "./view.ts";

export interface SourceRecord {
  readonly name: string;
  readonly path?: string;
  readonly format: string;
  readonly dataset?: string;
  /** The options for reading the file that were given, if any were. */
  readonly reading?: Readonly<Record<string, unknown>>;
  /** These three are after the selection. */
  readonly scanShape: Pair;
  readonly detectorShape: Pair;
  readonly dtype: Dtype;
  readonly stored: {
    readonly scanShape: Pair;
    readonly scanShapeOrigin: string;
    readonly detectorShape: Pair;
    readonly dtype: Dtype;
    readonly serpentine: boolean;
    readonly flyback: number;
    readonly skipped?: number;
    readonly scans?: ScanLayout["scans"];
  };
  readonly region: Region;
  readonly detectorRegion: Region;
  readonly bin: number;
  readonly scanBin: number;
  readonly positions?: readonly Pair[];
  readonly badPixels: { readonly policy: BadPixelPolicy; readonly count: number; readonly sha256: string };
  /** The references and values that were given for the detector, if any were. */
  readonly detector?: DetectorRecord;
  readonly narrowing?: Narrowing;
  /** How the frames were centred or counted, if they were. */
  readonly remade?: object;
  /** The record of the dataset that these frames were made from. */
  readonly derivedFrom?: object;
  readonly files: readonly FileIdentity[];
}

/** Where a result or one of its inputs came from. Only what came from the frames of one acquisition has all of their record. */
export interface Origin extends Partial<SourceRecord> {
  readonly name: string;
  readonly files: readonly FileIdentity[];
  /** Of a result of several inputs: each of them, in their order. */
  readonly inputs?: readonly Origin[];
  /** Of an input that was a result. The rest of the record is that result's source. */
  readonly result?: { readonly operation: string; readonly key?: string };
  /** Of an input that was an image. */
  readonly image?: { readonly shape: readonly number[]; readonly dtype: Dtype; readonly sha256: string };
}

/** The one that a result is named after and kept with. */
export function firstInputOf(source: Origin): Origin {
  return source.inputs?.[0] ? firstInputOf(source.inputs[0]) : source;
}

/** What an operation returns and a bundle stores. */
export interface Result<
  Operation extends string = string,
  Results extends object = object,
  Arrays extends object = Readonly<Record<string, NdArray<ArrayDtype> | undefined>>,
  Source extends Origin = string extends Operation ? Origin : SourceRecord,
> {
  readonly operation: Operation;
  /** A fingerprint of the code that made it. Absent from a session's results, and from the oldest bundles. */
  readonly revision?: number;
  /** A hash of all that decided it. Absent if it was not computed in one call. */
  readonly key?: string;
  readonly source: Source;
  /** What was asked for. */
  readonly parameters: { readonly calibration: Calibration; readonly [name: string]: unknown };
  readonly backend: { readonly name: string; readonly device: string; readonly threads: number };
  /** What was found. */
  readonly results: Results;
  readonly arrays: Arrays;
  readonly warnings: readonly string[];
  readonly metrics: Readonly<Record<string, number>>;
  readonly timing: Timing;
}

export function sha256(...parts: (string | ArrayBufferView)[]): string {
  const hash = createHash("sha256");
  for (const part of parts) hash.update(typeof part === "string" ? part : bytesOf(part));
  return hash.digest("hex");
}

/** An option's value as JSON that is the same however the value was written. An array of numbers becomes its hash. */
function plain(value: unknown): unknown {
  if (ArrayBuffer.isView(value)) return sha256(value.constructor.name, value);
  if (Array.isArray(value)) return value.map(plain);
  if (!isRecord(value)) return value;
  const names = Object.keys(value).sort();
  return Object.fromEntries(names.map((name) => [name, plain(value[name])]));
}

/** The given options that bear on a result, found by their table so that none can be forgotten. */
function deciding(table: OptionTable, options: object | undefined): Record<string, unknown> {
  const entries = Object.entries(table).flatMap(([name, { kind, incidental }]) => {
    const value = Object(options)[name];
    if (incidental || value === undefined) return [];
    return [[name, kind.members && value ? deciding(kind.members, value) : plain(value)]];
  });
  return Object.fromEntries(entries);
}

function countOf(marks: Uint8Array): number {
  let count = 0;
  for (let at = 0; at < marks.length; at++) count += marks[at];
  return count;
}

/** Throws if the files have changed since they were opened: the record would not be true of them. */
export function recordSource(view: View): SourceRecord {
  checkFirstFiles(view.acquisition);
  return sourceAsOpened(view);
}

/** For what makes a key afterwards, or no claim about the frames. */
export function sourceAsOpened(view: View): SourceRecord {
  const { name, path, source, store, layout, files, openedWith, derivedFrom } = view.acquisition;
  const reading = deciding(READING, openedWith);
  const { scanShape, detectorShape, dtype, region, bin, scanBin, positions } = view;
  return {
    name,
    path,
    format: source.format,
    dataset: source.dataset,
    ...(Object.keys(reading).length > 0 && { reading }),
    scanShape,
    detectorShape,
    dtype,
    stored: {
      scanShape: layout.shape,
      scanShapeOrigin: layout.origin,
      detectorShape: store.detectorShape,
      dtype: store.dtype,
      serpentine: layout.serpentine,
      flyback: layout.flyback,
      skipped: layout.skipped,
      scans: layout.scans,
    },
    region,
    detectorRegion: view.window,
    bin,
    scanBin,
    positions,
    badPixels: { policy: view.policy, count: countOf(view.bad), sha256: sha256(view.bad) },
    ...(view.given && { detector: view.given }),
    narrowing: source.narrowing,
    ...(source.remade && { remade: source.remade }),
    derivedFrom,
    files,
  };
}

/** Equal keys mean equal results: the code, the files, how they are read and selected, and the options of `table`. */
export function keyOf(view: View, table: OptionTable, options: object, ...others: unknown[]): string {
  checkUnchanged(view.acquisition);
  return keyAfterReading(view, table, options, ...others);
}

/** Only for a result that has just been computed: one that is saved may be of files that have changed since. */
export function keyAfterReading(view: View, table: OptionTable, options: object, ...others: unknown[]): string {
  const chosen = [deciding(SELECTION, view.selection), deciding(table, options), view.calibration(options)];
  return sha256(JSON.stringify([codeRevision(), recordSource(view), chosen, others]));
}

/** Likewise for work on values that are at hand, such as results and the keys of datasets. */
export function keyOfValues(values: readonly unknown[], table: OptionTable, options: object): string {
  return sha256(JSON.stringify([codeRevision(), plain(values), deciding(table, options)]));
}

export function recordBackend({ name, device, threads }: Backend): Result["backend"] {
  return { name, device, threads };
}

/** What holding a result takes. */
export function bytesOfArrays({ arrays }: { readonly arrays: object }): number {
  return Object.values(arrays).reduce((total, array) => total + (array?.data.byteLength ?? 0), 0);
}
