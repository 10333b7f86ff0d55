// The routes that start analyses, and follow, cancel and read their jobs.
import type { Context, Hono } from "hono";
import { type Definition, withDatasetKeys } from "../../../analyses/definition.ts";
import { checkKinds } from "../../../analyses/inputs.ts";
import { ANALYSES, analysisNamed } from "../../../analyses/registry.ts";
import { invalidOption } from "../../../core/errors.ts";
import { bytesOfArrays, keyOfValues, type Result } from "../../../dataset/provenance.ts";
import type { Scan } from "../../cli/flags.ts";
import type { Entry } from "../catalogue.ts";
import type { Made, Making, Waiting } from "../memory.ts";
import { notFound } from "../refusal.ts";
import { type JobRequest, jobOf, queryOf, settingsOf, WAIT } from "../requests.ts";
import {
  arrayOf,
  type Kept,
  keptResult,
  originOf,
  readyEntry,
  resultOfJob,
  type Service,
  summary,
  waitingOf,
} from "./answers.ts";
import { arraysOf } from "./array-routes.ts";
import { send } from "./sending.ts";

/** Options may hold arrays and datasets. */
function keyOfRequest(options: object, ...others: unknown[]): string {
  return keyOfValues([withDatasetKeys(options), ...others], {}, {});
}

/** The first of two steps, if this analysis is either of them. */
function firstStepOf(definition: Definition): Definition | undefined {
  const isStartedFrom = ANALYSES.some(({ inputs }) => inputs[0].by === definition.name);
  return isStartedFrom ? definition : analysisNamed(definition.inputs[0].by);
}

/** The first step's result is kept, so that the second, with other options, reads no frames. */
async function inSteps(
  { workspace, memory }: Service,
  [first, definition]: readonly [Definition, Definition],
  entry: Entry,
  request: JobRequest,
  waiting: Waiting,
): Promise<Result> {
  const { early = [], late = [] } = Object.groupBy(Object.entries(request.options), ([name]) =>
    name in first.options ? "early" : "late",
  );
  async function make({ signal, onProgress }: Making): Promise<Made<Result>> {
    const firstRequest = { ...request, options: Object.fromEntries(early) };
    const value = await workspace.analyse(first, [entry], firstRequest, { signal, onProgress });
    return { value, bytes: bytesOfArrays(value) };
  }
  const key = `${first.name} ${keyOfRequest(Object.fromEntries(early), request.select)} ${entry.key}`;
  using found = await memory.hold(key, `The result of ${first.name}`, make, waiting);
  if (definition === first) return found.value;
  return await workspace.analyse(definition, [found.value], { ...request, options: Object.fromEntries(late) }, waiting);
}

/** An acquisition, or the id of a job that has a result. Inputs are named by id alone, so all lie in the served folder. */
type Named = Entry | string;

async function inputAt(c: Context, service: Service, [collection, id]: readonly string[]): Promise<Named> {
  if (collection === "acquisitions") return service.catalogue.ready(id, settingsOf(c.req));
  using _kept = await resultOfJob(id, service, waitingOf(c));
  return id;
}

async function analysed(
  service: Service,
  definition: Definition,
  inputs: readonly Named[],
  request: JobRequest,
  waiting: Waiting,
): Promise<Kept> {
  using held = new DisposableStack();
  const given: (Entry | Result)[] = [];
  const origins: object[] = [];
  for (const input of inputs) {
    const kept =
      typeof input === "string"
        ? held.use(await resultOfJob(input, service, waiting)).value
        : { result: input, origin: originOf(input) };
    given.push(kept.result);
    origins.push(kept.origin);
  }
  const first = request.isTyped && firstStepOf(definition);
  const result = await (first && typeof inputs[0] !== "string"
    ? inSteps(service, [first, definition], inputs[0], request, waiting)
    : service.workspace.analyse(definition, given, request, waiting));
  // It travels in a header, which has no room for a long series. The job's result has every input.
  return { result, origin: origins.length > 1 ? { ...origins[0], inputs: origins.length } : origins[0] };
}

export function addJobs(api: Hono, service: Service): void {
  const { memory, jobs } = service;
  async function start(c: Context, collection: string): Promise<Response> {
    const asked = c.req.param("analysis");
    const definition = analysisNamed(asked) ?? service.own?.find(({ name }) => name === asked);
    if (!definition) throw notFound("analysis");
    async function scan(): Promise<Scan> {
      const { inspection, options } = await readyEntry(c, service.catalogue);
      return [inspection.path, options];
    }
    const place = { folder: service.catalogue.folder, scan };
    const request = await jobOf(c.req, definition, arraysOf(service, waitingOf(c)), place);
    const inputs: Named[] = [];
    for (const route of [
      [collection, c.req.param("id") ?? ""],
      ...(request.others ?? []).map((other) => other.split("/")),
    ])
      inputs.push(await inputAt(c, service, route));
    const kinds = inputs.map((input) => (typeof input === "string" ? "result" : "dataset"));
    checkKinds(definition, kinds);
    if (request.select && !kinds.includes("dataset"))
      throw invalidOption("the selection of a job's result is already made");
    const [own] = inputs;
    const { name } = definition;
    // A page that is reloaded asks again, and must find its long job, not start another.
    const sources = inputs.map((input) => (typeof input === "string" ? input : [input.id, input.key]));
    const key = request.isTyped ? keyOfRequest(request.options, name, sources, request.select) : undefined;
    const earlier =
      key && jobs.join(key, (id) => memory.state(id)?.ready === true, c.req.header("Stemkit-Resume") !== undefined);
    if (earlier) return c.json(earlier, 202);
    const live = definition.tab?.live;
    const isQuick = live && !(live.unlessOption && live.unlessOption in request.options);
    const acquisition = typeof own === "string" ? (await jobs.find(own)).acquisition : own.id;
    const order = { kind: name, acquisition, key, takesTurn: !(request.isTyped && isQuick) };
    const job = jobs.start(order, async (waiting, id) => {
      const value = await analysed(service, definition, inputs, request, waiting);
      const { result } = value;
      using _kept = await memory.hold(
        id,
        "This result",
        async () => ({ value, bytes: bytesOfArrays(result) }),
        waiting,
      );
      return summary(result);
    });
    return c.json(job, 202);
  }
  for (const collection of ["acquisitions", "jobs"])
    api.post(`/${collection}/:id/:analysis`, (c) => start(c, collection));
  api.get("/jobs", (c) => c.json(jobs.list()));
  api.get("/jobs/:id", async (c) => c.json(await jobs.find(c.req.param("id"), queryOf(c.req, WAIT).wait)));
  api.delete("/jobs/:id", async (c) => c.json(await jobs.cancel(c.req.param("id"))));
  for (const [path, isUnwanted] of [
    ["wish", true],
    ["page", false],
  ] as const)
    api.delete(`/jobs/:id/${path}`, async (c) => c.json(await jobs.leave(c.req.param("id"), isUnwanted)));
  api.get("/jobs/:id/:array", async (c) => {
    using kept = await keptResult(c, service);
    return send(c, memory, arrayOf(kept.value, c.req.param("array")));
  });
}
