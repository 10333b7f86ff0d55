// What a request may say. Anything else is refused, so that a misspelt parameter cannot pass for a default.

import type { HonoRequest } from "hono";
import * as z from "zod";
import type { Definition } from "../../analyses/definition.ts";
import { checkOptions, isRecord, kindOf, type Option, objectOf } from "../../core/options.ts";
import { type FindArray, resolveArrays } from "../../dataset/named-arrays.ts";
import { CALIBRATION, SELECTION } from "../../dataset/options.ts";
import type { Selection } from "../../dataset/view.ts";
import { parseJson } from "../../io/json.ts";
import { type Flags, isFlags } from "../viewer/forms/flags.ts";
import { parseRegion } from "../viewer/tools/regions.ts";
import { badRequest, Refusal, tooLarge } from "./refusal.ts";
import { nameOfFlag, type Place, refused, withOptions } from "./typed.ts";

export interface JobRequest {
  readonly select?: Selection;
  /** The inputs after the first, each as `acquisitions/ID` or `jobs/ID`. */
  readonly others?: readonly string[];
  readonly options: object;
  /** It came as flags. */
  readonly isTyped: boolean;
}

const number = z
  .string()
  .regex(/^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i, "must be a number")
  .transform(Number)
  .pipe(z.number("must be finite"));
const index = z
  .string()
  .regex(/^\d{1,9}$/, "must be a whole number")
  .transform(Number);
const region = z
  .string()
  .transform(parseRegion)
  .refine((parsed) => parsed !== undefined, "must be R0:R1,C0:C1");

export const IMAGE = z
  .strictObject({ row: number, col: number, inner: number.default(0), outer: number })
  .refine(({ inner, outer }) => inner >= 0 && inner <= outer, "The inner radius must be from 0 to the outer one");
export const NOTHING = z.strictObject({});
export const POINT = z.strictObject({ row: index, col: index });
export const REGION = z.strictObject({
  positions: z.string().optional(),
  region: region.optional(),
  kind: z.enum(["sum", "mean", "max"], "must be sum, mean or max").default("sum"),
});
export const WAIT = z.strictObject({
  wait: number.refine((seconds) => seconds >= 0 && seconds <= 60, "must be from 0 to 60 seconds").default(0),
});

function problemOf(issue: z.core.$ZodRawIssue): string {
  if (issue.code === "unrecognized_keys") return `This route takes no ${issue.keys.join(" or ")}`;
  return issue.input === undefined ? "is needed" : "is not of the right form";
}

export function checked<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  const parsed = schema.safeParse(value, { error: problemOf });
  if (parsed.success) return parsed.data;
  const [{ path, message }] = parsed.error.issues;
  throw badRequest(`${path.length > 0 ? `${path.join(".")} ` : ""}${message}.`);
}

/** Without `token` and `settings`, which any route may be given. */
export function queryOf<Schema extends z.ZodType>(request: HonoRequest, schema: Schema): z.output<Schema> {
  const entries = [...new URL(request.url).searchParams];
  if (new Map(entries).size < entries.length) throw badRequest("A parameter is given twice.");
  const { token: _token, settings: _settings, ...own } = Object.fromEntries(entries);
  return checked(schema, own);
}

/** Of a body that is read only once there is room for it. */
export function contentLength(request: HonoRequest, what: string, mostBytes: number): number {
  const length = Number(request.header("content-length"));
  if (!Number.isInteger(length)) throw new Refusal(411, "invalid-option", `${what} needs a Content-Length.`);
  if (length > mostBytes) throw tooLarge(mostBytes);
  return length;
}

function checkFlags(flags: unknown, what: string): Flags {
  if (isFlags(flags)) return flags;
  throw badRequest(`${what} must be JSON such as {"bin": "2", "serpentine": true}.`);
}

export function flagsIn(text: string, what: string): Flags {
  return checkFlags(parseJson(text), what);
}

export function settingsOf(request: HonoRequest): Flags {
  return flagsIn(request.query("settings") ?? "{}", "settings");
}

const SELECT: Option = {
  kind: objectOf(SELECTION),
  help: "the part of the acquisition to analyse",
};

const WITH: Option = {
  kind: kindOf(
    'a list such as ["acquisitions/ID"] or ["jobs/ID"]',
    (routes) =>
      Array.isArray(routes) &&
      routes.every((route) => typeof route === "string" && /^(acquisitions|jobs)\/[\w-]+$/.test(route)),
  ),
  help: "the other inputs",
};

const BESIDE = { select: SELECT, with: WITH };

/** An analysis's options, with the selection that it is to run on; or its `flags`, with any selection and other inputs. */
export async function jobOf(
  request: HonoRequest,
  definition: Definition,
  find: FindArray,
  place: Place,
): Promise<JobRequest> {
  const body: unknown = await request.json().catch(() => undefined);
  if (!isRecord(body)) throw badRequest("The body must be JSON: an object of options.");
  const { check } = await definition.computation();
  const { flags, ...beside } = body;
  if (flags !== undefined && Object.keys(beside).every((name) => name in BESIDE)) {
    checkOptions(BESIDE, beside, true);
    const typed = checkFlags(flags, "flags");
    const [needed, ...instead] = definition.needsOneOf?.map((name) => definition.options[name]) ?? [];
    if (needed && instead.length === 0 && !(nameOfFlag(needed) in typed))
      throw refused(nameOfFlag(needed), `It is needed: ${needed.help.split(";")[0]}.`);
    const options = await withOptions(definition.options, typed, place, (parsed) => {
      check?.(parsed);
      return resolveArrays(definition.options, parsed, find);
    });
    const { select, with: others } = await resolveArrays(BESIDE, beside, find);
    return { select: select as Selection | undefined, others: others as string[] | undefined, options, isTyped: true };
  }
  const table = { ...definition.options, ...CALIBRATION, ...BESIDE };
  checkOptions(table, body, true);
  check?.(body);
  const { select, with: others, ...options } = await resolveArrays(table, body, find);
  return { select: select as Selection | undefined, others: others as string[] | undefined, options, isTyped: false };
}
