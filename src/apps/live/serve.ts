// `stemkit live --serve`: the page, behind the same guards as the viewer.
import { Hono } from "hono";
import { invalidOption } from "../../core/errors.ts";
import { startServer } from "../serve/server.ts";
import { newToken } from "../serve/token.ts";
import { Monitor } from "./monitor.ts";
import { packed, type Ring } from "./page/protocol.ts";

const MOST_DETECTORS = 4;

function isRing(given: unknown): given is Ring {
  const { name, row, col, inner, outer } = Object(given);
  const isSound = [row, col, inner, outer].every((value) => Number.isFinite(value) && Math.abs(value) < 1e6);
  return typeof name === "string" && /^[a-z][\w ]{0,23}$/i.test(name) && isSound && inner >= 0 && outer >= inner;
}

export function serveLive(source: string, port: number, needsToken: boolean): { link: string; monitor: Monitor } {
  const monitor = new Monitor(source);
  const api = new Hono();
  api.get("/live", async ({ req }) => {
    await monitor.changeFrom(Number(req.query("after")));
    return new Response(packed(monitor.state(), monitor.pictures(req.query("focus"))));
  });
  api.put("/live/detectors", async ({ req }) => {
    const rings: unknown = await req.json().catch(() => undefined);
    if (rings !== null && !(Array.isArray(rings) && rings.length <= MOST_DETECTORS && rings.every(isRing)))
      throw invalidOption(`the detectors must be null, or up to ${MOST_DETECTORS} of name, row, col, inner and outer`);
    monitor.setRings(rings ?? undefined);
    return new Response(null, { status: 204 });
  });
  return { link: startServer(api, "apps/live/page/index.html", needsToken && newToken(), port), monitor };
}
