// Numbers and names as people read them.

export function formatCount(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

export function plural(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatNumber(value: number, digits = 3): string {
  const size = Math.abs(value);
  if (size >= 10 ** digits && size < 1e9) return formatCount(Math.round(value));
  const rounded = Number(value.toPrecision(digits));
  return size >= 1e9 || (size > 0 && size < 1e-4) ? rounded.toExponential() : String(rounded);
}

export function formatPercent(share: number, digits = 2): string {
  return `${formatNumber(100 * share, digits)}%`;
}

/** A value of the calibration. A step that is the same along both axes is given once. */
export function formatValues(value: number | readonly number[], between = ", "): string {
  return [...new Set([value].flat().map((each) => formatNumber(each, 5)))].join(between);
}

export function formatBytes(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${formatNumber(bytes / 1024 ** power)} ${["bytes", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

export function formatLength(angstrom: number, smallestUnit: "Å" | "nm" = "Å"): string {
  const size = Math.abs(angstrom);
  if (size >= 1e4) return `${formatNumber(angstrom / 1e4)} µm`;
  return size >= 10 || smallestUnit === "nm" ? `${formatNumber(angstrom / 10)} nm` : `${formatNumber(angstrom)} Å`;
}

/** Text from a file must not steer the terminal that it is printed on. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n]/gu, "\ufffd");
}

export function asciiJson(value: unknown): string {
  const text = JSON.stringify(value, (_, part) => (typeof part === "bigint" ? Number(part) : part));
  return text.replace(/[^ -~]/g, (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Orders scan_2 before scan_10. */
export function byNumberedName(a: string, b: string): number {
  const padded = (name: string): string => name.replace(/\d+/g, (digits) => digits.padStart(24, "0"));
  const [first, second] = padded(a) === padded(b) ? [a, b] : [padded(a), padded(b)];
  return first < second ? -1 : Number(first > second);
}

/** What is meant as a number, where a flag takes a number or a file. */
export const NUMERAL: RegExp = /^[-+\u2212]?[\d.,]+(e[-+]?\d+)?$/i;
