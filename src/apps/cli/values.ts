// From the text of a flag to its value. Ranges are checked by the library, which scripts share.

import { join, resolve } from "node:path";
import { InvalidArgumentError } from "commander";
import type { NdArray } from "../../core/arrays.ts";
import { MATERIAL_NAMES, materialNamed } from "../../core/crystal/materials.ts";
import { type Cif, readCif } from "../../core/crystal/source.ts";
import { invalidOption } from "../../core/errors.ts";
import { isListed } from "../../core/files.ts";
import type { Pair, Region } from "../../core/geometry.ts";
import { commaAdvice } from "../../core/options.ts";
import { NUMERAL } from "../../core/text.ts";
import type { Dataset, OpenOptions } from "../../dataset/dataset.ts";
import { ARRAY_NAME } from "../../dataset/named-arrays.ts";
import type { Disk } from "../../instrument/beam/bands.ts";
import { ANGSTROMS, KILOVOLTS, MRADS, PIXELS, SECONDS, scaled, scaleOf, type Units } from "../../io/units.ts";
import { npyAt } from "../../output/bundle/array-at.ts";
import { readRecord } from "../../output/bundle/format.ts";
import { addCommandInput } from "../../output/inputs.ts";

const NUMBER = /^\s*([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*(.*?)\s*$/i;

/** What a bare number is in, and what else may be typed after it. */
interface Measure {
  readonly unit: string;
  readonly units: Units;
  readonly example: string;
}

const NO_UNIT: Measure = { unit: "", units: new Map(), example: "" };
const KV: Measure = { unit: "kV", units: KILOVOLTS, example: "300kV" };
const MRAD: Measure = { unit: "mrad", units: MRADS, example: "25mrad or 1.5deg" };
const DEGREE: Measure = { unit: "degrees", units: MRADS, example: "30deg or 0.5rad" };
const RADIAN: Measure = { unit: "rad", units: MRADS, example: "0.5rad or 30deg" };
const ANGSTROM: Measure = { unit: "Å", units: ANGSTROMS, example: "0.02nm or 20pm" };
const NM: Measure = { unit: "nm", units: ANGSTROMS, example: "40A or 1.2um" };
const SECOND: Measure = { unit: "seconds", units: SECONDS, example: "30s or 2min" };
const PIXEL: Measure = { unit: "pixels", units: PIXELS, example: "12px" };

function expected(form: string, text = ""): never {
  throw new InvalidArgumentError(`Expected ${form}${commaAdvice(text)}.`);
}

/** A number without a unit takes the next one's: 1,2nm is both in nm. NaN stands for what cannot be read. */
function valuesIn(parts: readonly string[], { unit, units }: Measure): number[] {
  const matches = parts.map((part) => NUMBER.exec(part.replace(/[−–]/g, "-")));
  return matches.map((match, at) => {
    const typed = matches.slice(at).find((later) => later?.[2])?.[2];
    const scale = typed ? (scaleOf(typed, units) ?? Number.NaN) / (scaleOf(unit, units) ?? Number.NaN) : 1;
    return scaled(Number(match?.[1]), scale);
  });
}

function numbersIn(
  text: string,
  separator: RegExp,
  counts: readonly number[],
  form: string,
  measure = NO_UNIT,
): number[] {
  const values = valuesIn(text.split(separator), measure);
  if (counts.includes(values.length) && values.every(Number.isFinite)) return values;
  return expected(measure.unit ? `${form} in ${measure.unit}, or with a unit such as ${measure.example}` : form, text);
}

function numberIn(measure: Measure): (text: string) => number {
  return (text) => numbersIn(text, /,/, [1], "a number", measure)[0];
}

/**
 * Much of the world writes 1,5 for one and a half. That is ambiguous where one number would do as well as two, and
 * where the second begins as only a fraction does, as in 1,05.
 */
function pairIn(measure: Measure, counts: readonly number[], form: string): (text: string) => Pair {
  return (text) => {
    const [row, col = row] = numbersIn(text, /,/, counts, form, measure);
    const [, whole, fraction, rest] = /^\s*([+−–-]?\d+),(\d+)(?![\d.])(.*)/.exec(text) ?? [];
    if (whole && counts.includes(1)) {
      throw new InvalidArgumentError(
        `Its comma may be a decimal one, or may part two numbers. For one number write ${whole}.${fraction}${rest}, and for ROW,COL write ${whole}.0,${fraction}.0${rest}.`,
      );
    }
    return /^0\d/.test(fraction) ? expected(form, text) : [row, col];
  };
}

export const number = numberIn(NO_UNIT);
export const kilovolts = numberIn(KV);
export const mrad = numberIn(MRAD);
export const degrees = numberIn(DEGREE);
export const radians = numberIn(RADIAN);
export const angstrom = numberIn(ANGSTROM);
export const nm = numberIn(NM);
export const seconds = numberIn(SECOND);
export const pixels = numberIn(PIXEL);
export const step = pairIn(ANGSTROM, [1, 2], "a number, or ROW,COL,");
export const mradPair = pairIn(MRAD, [2], "ROW,COL");
export const pixelPair = pairIn(PIXEL, [2], "ROW,COL");

export function pair(text: string): Pair {
  const [row, col] = numbersIn(text, /,/, [2], "ROW,COL");
  return [row, col];
}

export function shape(text: string): Pair {
  const [rows, cols] = numbersIn(text, /[x×]/i, [2], "ROWSxCOLS, such as 256x256");
  return [rows, cols];
}

function rangeIn(text: string, measure: Measure): [number, number] {
  const [low, high] = numbersIn(text, /:/, [2], "LOW:HIGH", measure);
  return [low, high];
}

export function range(text: string): [number, number] {
  // In a list of ranges, a decimal comma leaves a bare number.
  return /^[+-]?\d+$/.test(text) ? expected("LOW:HIGH, with a point in any decimal") : rangeIn(text, NO_UNIT);
}

export function region(text: string): Region {
  const form = "R0:R1,C0:C1, such as 0:64,32:96";
  const [top, bottom, left, right] = /^[^:,]+:[^:,]+,[^:,]+:[^:,]+$/.test(text)
    ? numbersIn(text, /[:,]/, [4], form)
    : expected(form);
  return { rows: [top, bottom], cols: [left, right] };
}

export function disk(text: string): Disk {
  const [row, col, radiusPx] = numbersIn(text, /,/, [3], "ROW,COL,RADIUS", PIXEL);
  return { row, col, radiusPx };
}

/** A list, or the name of an array. */
export function positions(text: string): Pair[] | string {
  if (ARRAY_NAME.test(text)) return text;
  return text
    .trim()
    .split(/\s*[;\s]\s*/)
    .map(pair);
}

export function bytes(text: string): number {
  const [, size, prefix, binary] =
    /^(\d+\.?\d*)\s*([KMGT])(i?)B?$/i.exec(text) ?? expected("a size with its unit, such as 4GiB", text);
  return Math.round(
    Number(size) * (binary || !/B$/i.test(text) ? 1024 : 1000) ** (1 + "KMGT".indexOf(prefix.toUpperCase())),
  );
}

/** NAME=VALUE,NAME=VALUE */
export function named<Value>(value: (text: string, name: string) => Value): (text: string) => Record<string, Value> {
  return (text) => {
    const entries = text.split(",").map((part) => {
      const [, name, rest] = /^\s*(\w+)\s*=(.*)$/.exec(part) ?? expected("NAME=VALUE pairs, separated by commas", text);
      return [name, value(rest, name)] as const;
    });
    return new Set(entries.map(([name]) => name)).size === entries.length
      ? Object.fromEntries(entries)
      : expected("each name once");
  };
}

function measureOf(parameter: string): Measure {
  if (parameter === "rotation") return DEGREE;
  if (parameter.startsWith("phi")) return RADIAN;
  return parameter.startsWith("tilt") ? MRAD : NM;
}

export const aberrations = named((text, name) => numberIn(measureOf(name))(text));
export const bounds = named((text, name) => rangeIn(text, measureOf(name)));

/** In full, so that a record or a cluster's job finds it from any folder. */
export function file(text: string): string {
  return text && resolve(text);
}

export function fileOrNumber(text: string): string | number {
  return NUMERAL.test(text.trim()) ? number(text) : file(text);
}

/** A material's name stands for the material, whatever files there are. */
export function addCrystal(text: string, earlier: readonly (string | Cif)[] = []): (string | Cif)[] {
  const material = materialNamed(text);
  if (material) return [...earlier, material];
  if (!/[./\\]/.test(text) && !isListed(text)) expected(`a CIF, or one of ${MATERIAL_NAMES.join(", ")}`);
  addCommandInput(text);
  return [...earlier, readCif(text)];
}

/** What was measured of a standard, from its bundle. */
export function calibrationBundle(folder: string): unknown {
  const manifest = readRecord(folder, "manifest.json");
  const calibration = Object(manifest?.results).calibration;
  if (!calibration)
    throw invalidOption(`${folder} holds no calibration. Give the folder that was written with --standard or --ring`);
  if (Object(manifest?.results).confidence === "low")
    throw invalidOption(
      `the calibration in ${folder} has low confidence, and its report says why. Settle that first, or give --pixel-size`,
    );
  addCommandInput(join(folder, "manifest.json"));
  return calibration;
}

export function npyFile(path: string): NdArray {
  const mask = npyAt(path);
  if (mask.dtype === "complex64") throw invalidOption(`the mask ${path} is complex`);
  return mask;
}

/** One pattern, or the mean of any acquisition. Parsers cannot wait, so the command reads it later. */
export function patternFile(path: string): (scanPath: string, options: OpenOptions) => Promise<NdArray> {
  return async (scanPath, options) => {
    const { companionFrame } = await import("../../dataset/references/companion.ts");
    const { frame, files } = await companionFrame(path, scanPath, options);
    for (const input of files) addCommandInput(input.path);
    return frame;
  };
}

/** A second acquisition, which is read and selected as the first is. */
export function scanFile(path: string): (scanPath: string, options: OpenOptions) => Promise<Dataset> {
  return async (_, options) => {
    const { open, viewOf } = await import("../../dataset/dataset.ts");
    const scan = await open(path, options);
    for (const input of viewOf(scan).acquisition.files) addCommandInput(input.path);
    return scan;
  };
}
