// From the text of a flag to its value. Ranges are checked by the library, which scripts share.
import { InvalidArgumentError } from "commander";
import type { Pair, Region } from "../base/geometry.ts";
import type { Disk } from "../detector/bands.ts";

function expected(form: string): never {
  throw new InvalidArgumentError(`Expected ${form}.`);
}

function numbersIn(text: string, separator: RegExp, counts: readonly number[], form: string): number[] {
  const values = text
    .split(separator)
    .map((part) => (/^\s*[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?\s*$/i.test(part) ? Number(part) : Number.NaN));
  return counts.includes(values.length) && values.every(Number.isFinite) ? values : expected(form);
}

export function number(text: string): number {
  return numbersIn(text, /,/, [1], "a number")[0];
}

export function pair(text: string): Pair {
  const [row, col] = numbersIn(text, /,/, [2], "ROW,COL");
  return [row, col];
}

export function numberOrPair(text: string): Pair {
  const [row, col = row] = numbersIn(text, /,/, [1, 2], "a number, or ROW,COL");
  return [row, col];
}

export function shape(text: string): Pair {
  const [rows, cols] = numbersIn(text, /[x×]/i, [2], "ROWSxCOLS, such as 256x256");
  return [rows, cols];
}

export function range(text: string): [number, number] {
  const [low, high] = numbersIn(text, /:/, [2], "LOW:HIGH");
  return [low, high];
}

export function region(text: string): Region {
  const form = "R0:R1,C0:C1, such as 0:64,32:96";
  const [top, bottom, left, right] = /^[^:,]+:[^:,]+,[^:,]+:[^:,]+$/.test(text)
    ? numbersIn(text, /[:,]/, [4], form)
    : expected(form);
  return { rows: [top, bottom], cols: [left, right] };
}

export function disk(text: string): Disk {
  const [row, col, radiusPx] = numbersIn(text, /,/, [3], "ROW,COL,RADIUS in pixels");
  return { row, col, radiusPx };
}

export function positions(text: string): Pair[] {
  return text
    .trim()
    .split(/\s*[;\s]\s*/)
    .map(pair);
}

export function bytes(text: string): number {
  const [, size, prefix, binary] =
    /^(\d+\.?\d*)\s*([KMGT])(i?)B?$/i.exec(text) ?? expected("a size with its unit, such as 4GiB");
  return Math.round(
    Number(size) * (binary || !/B$/i.test(text) ? 1024 : 1000) ** (1 + "KMGT".indexOf(prefix.toUpperCase())),
  );
}

/** NAME=VALUE,NAME=VALUE */
export function named<Value>(value: (text: string) => Value): (text: string) => Record<string, Value> {
  return (text) => {
    const entries = text.split(",").map((part) => {
      const [, name, rest] = /^\s*(\w+)\s*=(.*)$/.exec(part) ?? expected("NAME=VALUE pairs, separated by commas");
      return [name, value(rest)] as const;
    });
    return new Set(entries.map(([name]) => name)).size === entries.length
      ? Object.fromEntries(entries)
      : expected("each name once");
  };
}
