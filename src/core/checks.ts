// Checks on the options that scripts and the command pass in.
import { invalidOption } from "./errors.ts";

export function checkFinite(name: string, value: number): number {
  if (!Number.isFinite(value)) throw invalidOption(`${name} must be a finite number, not ${value}`);
  return value;
}

export function checkPositive(name: string, value: number): number {
  if (!Number.isFinite(value) || value <= 0) throw invalidOption(`${name} must be a number above 0, not ${value}`);
  return value;
}

export function checkBetween(name: string, value: number, least: number, most: number): number {
  if (value >= least && value <= most) return value;
  throw invalidOption(`${name} must be from ${least} to ${most}, not ${value}`);
}

export function checkWhole(name: string, value: number, least: number, most = Number.MAX_SAFE_INTEGER): number {
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
  throw invalidOption(`${name} must be a whole number ${range}, not ${value}`);
}

export function checkChoice<Choice extends string | number>(
  name: string,
  value: unknown,
  choices: readonly Choice[],
): Choice {
  if (choices.includes(value as Choice)) return value as Choice;
  throw invalidOption(`${name} must be one of ${choices.join(", ")}, not ${value}`);
}
