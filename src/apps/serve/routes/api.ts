// The routes under /api/v1. docs/serve.md describes them.
import { randomUUID } from "node:crypto";
import { Hono } from "hono";
import { packageVersion } from "../../../../ffi/package.ts";
import { runtime } from "../../../../ffi/runtime.ts";
import type { Slot } from "../../../analyses/inputs.ts";
import { present } from "../../../analyses/presentation/present.ts";
import { ANALYSES, ANALYSES_WITH_TABS } from "../../../analyses/registry.ts";
import * as display from "../../../core/display/display.ts";
import { nanColour } from "../../../core/display/palettes.ts";
import { resolveArrays } from "../../../dataset/named-arrays.ts";
import { SELECTION } from "../../../dataset/options.ts";
import type { Field } from "../../viewer/forms/flags.ts";
import type { Forms } from "../../viewer/server/protocol.ts";
import { MOST_REQUESTS } from "../guard.ts";
import { MOST_JOBS } from "../jobs.ts";
import { IMAGE, NOTHING, POINT, queryOf, REGION } from "../requests.ts";
import { SETTINGS } from "../settings.ts";
import { fieldsOf } from "../typed.ts";
import { addAcquisitions } from "./acquisition-routes.ts";
import { arrayOf, originOf, patternOf, readyEntry, type Service, summary, waitingOf } from "./answers.ts";
import { addUploads, arraysOf } from "./array-routes.ts";
import { addFigures } from "./figure-route.ts";
import { addJobs } from "./job-routes.ts";
import { addResults } from "./result-routes.ts";
import { npy, send } from "./sending.ts";

export const MOST_BODY_BYTES: number = 64 * 1024;

function addArrays(api: Hono, service: Service): void {
  const { catalogue, memory, workspace } = service;
  api.get("/acquisitions/:id/image", async (c) => {
    const band = queryOf(c.req, IMAGE);
    const entry = await readyEntry(c, catalogue);
    const mask = { kind: "annulus", center: [band.row, band.col], innerPx: band.inner, outerPx: band.outer } as const;
    return send(
      c,
      memory,
      npy(await workspace.image(entry, mask, waitingOf(c)), {
        ...originOf(entry),
        operation: "image",
        parameters: band,
      }),
    );
  });
  api.get("/acquisitions/:id/pattern", async (c) => {
    const parameters = c.req.query("row") === undefined ? queryOf(c.req, REGION) : queryOf(c.req, POINT);
    const entry = await readyEntry(c, catalogue);
    const array = await ("row" in parameters
      ? workspace.frame(entry, [parameters.row, parameters.col], waitingOf(c))
      : workspace.pattern(
          entry,
          await resolveArrays(SELECTION, parameters, arraysOf(service, waitingOf(c))),
          waitingOf(c),
        ));
    return send(c, memory, npy(array, { ...originOf(entry), operation: "pattern", parameters }));
  });
  api.get("/acquisitions/:id/screening/:array?", async (c) => {
    const entry = await readyEntry(c, catalogue);
    const name = c.req.param("array");
    using screening = await workspace.screening(entry, waitingOf(c));
    const result = screening.value;
    if (name) return send(c, memory, arrayOf({ result, origin: originOf(entry) }, name));
    return c.json({ ...summary(result), pattern: patternOf(await present(result)) });
  });
}

function fieldOfInput({ name, help = "" }: Slot): Field {
  return { name: name.toLowerCase(), form: "FILE", help, repeats: false, file: "acquisition", isInput: true };
}

function forms({ own: owns = [] }: Service): Forms {
  return {
    settings: fieldsOf(SETTINGS),
    roles: Object.fromEntries(ANALYSES.flatMap(({ name, tab }) => (tab?.role ? [[tab.role, name]] : []))),
    analyses: [...ANALYSES_WITH_TABS, ...owns].map(({ name, summary, inputs, options, tab, own }) => ({
      ...tab,
      module: own?.module,
      name,
      summary,
      fields: [...inputs.slice(1).map(fieldOfInput), ...fieldsOf(options)],
    })),
  };
}

export function apiOf(service: Service): Hono {
  const api = new Hono();
  const { memory, run } = service;
  const instance = randomUUID();
  api.use(async ({ req }, next) => {
    if (req.method === "POST" || !/\/(image|pattern|jobs\/[^/]+)$/.test(req.path)) queryOf(req, NOTHING);
    await next();
  });
  api.get("/capabilities", (c) =>
    c.json({
      api: 1,
      stemkit: packageVersion,
      instance,
      runtime,
      ...run,
      memory: { budgetBytes: memory.budgetBytes, usedBytes: memory.usedBytes, availableBytes: memory.availableBytes },
      limits: { bodyBytes: MOST_BODY_BYTES, openRequests: MOST_REQUESTS, openJobs: MOST_JOBS },
      colormaps: display.colormaps,
      analyses: [...ANALYSES, ...(service.own ?? [])].map(({ name }) => name),
    }),
  );
  api.get("/forms", (c) => c.json(forms(service)));
  api.get("/colormaps/:name", (c) => {
    const name = c.req.param("name") as display.Colormap;
    const data = display.colormap(name);
    return send(
      c,
      memory,
      npy({ dtype: "uint8", shape: [256, 3], data }, { colormap: name, nanColour: nanColour(name) }),
    );
  });
  for (const add of [addAcquisitions, addArrays, addUploads, addJobs, addResults, addFigures]) add(api, service);
  return api;
}
