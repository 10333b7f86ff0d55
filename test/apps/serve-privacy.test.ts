// What another account on the computer can learn from a server: nothing, unless it was told `--no-token`.
import { expect, test } from "bun:test";
import { chmodSync, openSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { apiOf } from "../../src/apps/serve/routes/api.ts";
import { startServer } from "../support/server.ts";
import { cliCommand, eventually, fixture, scratch } from "../support/tools.ts";

const folder = fixture("crystals");
const modeOf = (path) => statSync(path).mode & 0o777;

test.each([[[]], [["--token"]]])(
  "with the flags %j, every route refuses a request without the token",
  async (flags) => {
    await using server = await startServer(folder, flags);
    const { url, link, token } = server;
    const routes = [
      ...apiOf({}).routes.map(({ method, path }) => [method, `/api/v1${path.replace(/:[^/]+/g, "1")}`]),
      ["GET", "/nothing"],
    ].filter(([method]) => method !== "ALL");
    expect(routes.length).toBeGreaterThan(20);
    const wrong = token.replace(/^./, "z");
    const Cookie = `stemkit-${new URL(url).port}=${token}`;
    for (const [method, path] of routes)
      for (const [query, headers] of [
        ["", {}],
        [`?token=${wrong}`, { Authorization: `Bearer ${wrong}`, Cookie }],
      ])
        expect([path, (await fetch(url + path + query, { method, headers })).status]).toEqual([path, 401]);

    expect((await fetch(`${url}/api/v1/acquisitions?token=${token}`)).status).toBe(200);
    expect((await server.request("acquisitions")).status).toBe(200);
    expect((await fetch(link.replace(token, wrong))).status).toBe(401);
    const { status, headers } = await fetch(link, { redirect: "manual" });
    expect([status, ...["Set-Cookie", "Referrer-Policy", "Cache-Control"].map((name) => headers.get(name))]).toEqual([
      200,
      null,
      "no-referrer",
      "no-store",
    ]);
  },
);

test("--no-token serves whoever connects", async () => {
  await using server = await startServer(folder, ["--no-token"]);
  expect([server.link, (await fetch(`${server.url}/api/v1/acquisitions`)).status]).toEqual([server.url, 200]);
});

test("a log that gets the link is closed to others", async () => {
  const log = join(scratch(), "serve.log");
  const stdout = openSync(log, "w");
  chmodSync(log, 0o664);
  await using _server = Bun.spawn([...cliCommand, "serve", folder, "--port", "0"], { stdout });
  await eventually(() => readFileSync(log, "utf8").includes("?token="));
  expect(modeOf(log)).toBe(0o600);
});

test("settings are closed to others, even in a folder that is open", async () => {
  const STEMKIT_SETTINGS = scratch();
  chmodSync(STEMKIT_SETTINGS, 0o755);
  await using server = await startServer(folder, [], cliCommand, { STEMKIT_SETTINGS });
  await server.json(`${await server.routeOf("mos2")}/settings`, "PATCH", { bin: "2" });
  expect(readdirSync(STEMKIT_SETTINGS).map((name) => modeOf(join(STEMKIT_SETTINGS, name)))).toEqual([0o600]);
});
