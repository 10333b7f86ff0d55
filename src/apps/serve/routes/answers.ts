// What the routes share: the service behind them, and the forms of their answers.
import type { Context } from "hono";
import type { Definition } from "../../../analyses/definition.ts";
import type { Presentation } from "../../../analyses/presentation/presentation.ts";
import type { RunOptions } from "../../../compute/choose.ts";
import type { Result } from "../../../dataset/provenance.ts";
import type { Flags } from "../../viewer/forms/flags.ts";
import type { PatternGeometry } from "../../viewer/server/protocol.ts";
import type { Catalogue, Entry } from "../catalogue.ts";
import type { Jobs } from "../jobs.ts";
import type { Lease, Memory, Waiting } from "../memory.ts";
import { notFound, Refusal } from "../refusal.ts";
import { settingsOf } from "../requests.ts";
import type { Workspace } from "../workspace.ts";
import { type Content, npy } from "./sending.ts";

export interface Service {
  readonly catalogue: Catalogue;
  readonly memory: Memory;
  readonly workspace: Workspace;
  readonly jobs: Jobs;
  readonly run: Pick<RunOptions, "backend" | "threads">;
  /** Those of the server's own command. */
  readonly flags: Flags;
  /** The analyses of the user's own that the server was started with. No request adds to them. */
  readonly own?: readonly Definition[];
}

/** A job's result, as the memory holds it. */
export interface Kept {
  readonly result: Result;
  readonly origin: object;
}

export const waitingOf = ({ req }: Context): Waiting => ({ signal: req.raw.signal });

export function readyEntry({ req }: Context, catalogue: Catalogue): Promise<Entry> {
  return catalogue.ready(req.param("id") ?? "", settingsOf(req));
}

export async function keptResult(c: Context, service: Service): Promise<Lease<Kept>> {
  return await resultOfJob(c.req.param("id") ?? "", service, waitingOf(c));
}

export async function resultOfJob(id: string, { jobs, memory }: Service, waiting: Waiting): Promise<Lease<Kept>> {
  const { kind, state } = await jobs.find(id);
  if (kind === "load") throw notFound("array");
  if (state !== "done") throw new Refusal(409, "not-done", `The job is ${state}.`);
  const kept = await memory.holdIfReady<Kept>(id, waiting);
  if (!kept) throw new Refusal(410, "evicted", "The result has made way for other work. Run the job again.");
  return kept;
}

export function originOf({ id, path, version, inspection, options, settings }: Entry): object {
  const { scanShape, detectorShape, dtype, calibration } = inspection;
  const badPixels = { policy: options.badPixels ?? "zero", userMask: options.mask !== undefined };
  return { source: { id, path, version, scanShape, detectorShape, dtype, calibration, badPixels, settings } };
}

/** Its arrays are fetched by name. */
export function summary({ arrays, ...rest }: Result): object {
  return {
    ...rest,
    arrays: Object.fromEntries(
      Object.entries(arrays).map(([name, array]) => [name, array && { dtype: array.dtype, shape: array.shape }]),
    ),
  };
}

export function patternOf({ panels }: Presentation): PatternGeometry | undefined {
  const panel = panels.find(({ centre }) => centre?.isBeam);
  return panel && { scale: panel.scale, centre: panel.centre };
}

export function arrayOf({ result, origin }: Kept, name: string): Content {
  const { operation, arrays, parameters, backend, results } = result;
  if (!Object.hasOwn(arrays, name)) throw notFound("array");
  return npy(Object(arrays)[name], {
    ...origin,
    operation,
    array: name,
    parameters,
    backend,
    results: { ...results, fit: undefined, hotPixels: undefined },
  });
}
