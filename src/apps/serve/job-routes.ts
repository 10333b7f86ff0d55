// The routes that start analyses, and follow, cancel and read their jobs.
import type { Hono } from "hono";
import { type Definition, runAnalysis } from "../../analyses/definition.ts";
import { ANALYSES, analysisNamed } from "../../analyses/registry.ts";
import type { Result } from "../../dataset/provenance.ts";
import { arrayOf, type Kept, keptResult, originOf, readyEntry, type Service, summary } from "./answers.ts";
import type { Entry } from "./catalogue.ts";
import type { Made, Making, Waiting } from "./memory.ts";
import { notFound } from "./refusal.ts";
import { type JobRequest, jobOf, queryOf, WAIT } from "./requests.ts";
import { send } from "./sending.ts";
import { bytesIn } from "./workspace.ts";

/** The first of two steps, if this analysis is either of them. */
function firstStepOf(definition: Definition): Definition | undefined {
  const isStartedFrom = ANALYSES.some(({ startsFrom }) => startsFrom === definition.name);
  return isStartedFrom ? definition : analysisNamed(definition.startsFrom);
}

/** The first step's result is kept, so that the second, with other options, reads no frames. */
async function inSteps(
  { workspace, memory, run }: Service,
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
    const value = await workspace.analyse(first, entry, firstRequest, { signal, onProgress });
    return { value, bytes: bytesIn(value) };
  }
  const key = `${first.name} ${JSON.stringify(early)} ${entry.key}`;
  using found = await memory.hold(key, `The result of ${first.name}`, make, waiting);
  if (definition === first) return found.value;
  using _room = memory.reserve(2 * bytesIn(found.value), `This ${definition.name}`);
  return await runAnalysis(definition, found.value as never, { ...Object.fromEntries(late), ...run, ...waiting });
}

export function addJobs(api: Hono, service: Service): void {
  const { catalogue, workspace, memory, jobs } = service;
  api.post("/acquisitions/:id/:analysis", async (c) => {
    const definition = analysisNamed(c.req.param("analysis"));
    if (!definition) throw notFound("analysis");
    const request = await jobOf(c.req, definition);
    const entry = await readyEntry(c, catalogue);
    const { name } = definition;
    // A page that is reloaded asks again, and must find its long job, not start another.
    const key = request.isTyped ? JSON.stringify([name, request.options, entry.id, entry.key]) : undefined;
    const earlier = key && jobs.withKey(key, (id) => memory.state(id)?.ready === true);
    if (earlier) return c.json(earlier, 202);
    const live = definition.tab?.live;
    const isQuick = live && !(live.unlessOption && live.unlessOption in request.options);
    const first = request.isTyped && firstStepOf(definition);
    const order = { kind: name, acquisition: entry.id, key, takesTurn: !(request.isTyped && isQuick) };
    const job = jobs.start(order, async (waiting, id) => {
      const result = await (first
        ? inSteps(service, [first, definition], entry, request, waiting)
        : workspace.analyse(definition, entry, request, waiting));
      const value: Kept = { result, origin: originOf(entry) };
      using _kept = await memory.hold(id, "This result", async () => ({ value, bytes: bytesIn(result) }), waiting);
      return summary(result);
    });
    return c.json(job, 202);
  });
  api.get("/jobs", (c) => c.json(jobs.list()));
  api.get("/jobs/:id", async (c) => c.json(await jobs.find(c.req.param("id"), queryOf(c.req, WAIT).wait)));
  api.delete("/jobs/:id", async (c) => c.json(await jobs.cancel(c.req.param("id"))));
  api.get("/jobs/:id/:array", async (c) => {
    using kept = await keptResult(c, service);
    return send(c, memory, arrayOf(kept.value, c.req.param("array")));
  });
}
