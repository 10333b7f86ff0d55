// `stemkit serve`: the API and the viewer, on loopback.
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { secureHeaders } from "hono/secure-headers";
import { LOOPBACK, listen } from "../../../ffi/web.ts";
import type { Definition } from "../../analyses/definition.ts";
import type { RunOptions } from "../../compute/choose.ts";
import { StemkitError } from "../../core/errors.ts";
import { alwaysCollectWithin } from "../../core/garbage.ts";
import type { OpenOptions } from "../../dataset/dataset.ts";
import type { Flags } from "../viewer/forms/flags.ts";
import { type Asset, viewerAssets } from "./assets.ts";
import { Catalogue } from "./catalogue.ts";
import { fewAtOnce, sameSiteOnly } from "./guard.ts";
import { Jobs } from "./jobs.ts";
import { Memory, MIB, RUNTIME_BYTES } from "./memory.ts";
import { notFound, refusalOf, tooLarge } from "./refusal.ts";
import { apiOf, MOST_BODY_BYTES } from "./routes/api.ts";
import { ARRAYS_PATH } from "./routes/array-routes.ts";
import { FIGURE_PATH } from "./routes/figure-route.ts";
import { keepOutputPrivate, tokenOnly } from "./token.ts";
import { Workspace } from "./workspace.ts";

export interface ServeOptions extends Required<Pick<RunOptions, "backend" | "threads" | "memoryBytes">> {
  readonly port: number;
  readonly open?: OpenOptions;
  /** As they were typed, for the commands that the viewer offers. */
  readonly flags?: Flags;
  /** Analyses of the user's own. */
  readonly own?: readonly Definition[];
  /** With `false`, whoever can connect is served. */
  readonly token: string | false;
}

const API = "/api/v1";

const smallBodies = bodyLimit({
  maxSize: MOST_BODY_BYTES,
  onError() {
    throw tooLarge(MOST_BODY_BYTES);
  },
});

function appOf(api: Hono, assets: ReadonlyMap<string, Asset>, token: string | false): Hono {
  const app = new Hono();
  const contentSecurityPolicy = {
    defaultSrc: ["'self'"],
    imgSrc: ["'self'", "data:"],
    frameAncestors: ["'none'"],
    baseUri: ["'none'"],
  };
  app.use(secureHeaders({ contentSecurityPolicy, strictTransportSecurity: false }), sameSiteOnly);
  app.use(async (c, next) => {
    await next();
    c.res.headers.set("Cache-Control", "no-store");
  });
  if (token !== false) app.use(tokenOnly(token, (path) => assets.has(path)));
  // A figure's body is left unread until its turn, and an array's until there is room for it.
  app.use(fewAtOnce(), (c, next) =>
    [FIGURE_PATH, ARRAYS_PATH].some((path) => c.req.path.startsWith(API + path)) ? next() : smallBodies(c, next),
  );
  app.route(API, api);
  app.all("*", ({ req }) => {
    const asset = ["GET", "HEAD"].includes(req.method) && assets.get(req.path);
    if (!asset) throw notFound("route");
    return new Response(asset.text, { headers: { "Content-Type": `${asset.type}; charset=utf-8` } });
  });
  app.onError((error, { req, text }) => {
    const refusal = refusalOf(error);
    const isForPerson = req.header("accept")?.startsWith("text/html");
    if (isForPerson) return text(refusal.message, refusal.status as 400);
    return Response.json(
      { error: refusal },
      { status: refusal.status, headers: refusal.code === "busy" ? { "Retry-After": "1" } : {} },
    );
  });
  return app;
}

/** A page and its API, behind the guards. Returns the link, which is about to be printed. */
export function startServer(api: Hono, pagePath: string, token: string | false, port: number): string {
  const app = appOf(api, viewerAssets(pagePath), token);
  let url: string;
  try {
    url = `http://${LOOPBACK}:${listen(port, (request) => app.fetch(request))}`;
  } catch (cause) {
    const nextStep = "Choose another with --port";
    throw new StemkitError("output", `port ${port} is in use, or not allowed`, { nextStep, cause });
  }
  if (token) keepOutputPrivate();
  return token ? `${url}/?token=${token}` : url;
}

/** Serves until the process ends. Returns its link. */
export async function serve(
  folder: string,
  { port, open = {}, flags = {}, own, token, memoryBytes, backend, threads }: ServeOptions,
): Promise<string> {
  if (memoryBytes <= RUNTIME_BYTES)
    throw new StemkitError("limit", `the server itself needs ${RUNTIME_BYTES / MIB} MiB`, {
      nextStep: "Raise --memory",
    });
  const memory = new Memory(Math.floor(memoryBytes));
  alwaysCollectWithin(memoryBytes);
  const run = { backend, threads };
  const catalogue = new Catalogue(folder, open, (version) => memory.evictIdle(version));
  await catalogue.refresh();
  const jobs = new Jobs((id) => memory.evictIdle(id));
  const workspace = new Workspace(catalogue, memory, run);
  const api = apiOf({ catalogue, memory, workspace, jobs, run, flags, own });
  return startServer(api, "apps/viewer/index.html", token, port);
}
