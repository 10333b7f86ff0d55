// The server's budget, against many large requests and answers at once.
import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { procNumber } from "../../bench/harness/measure.ts";
import { encodeNpy } from "../../mod.ts";
import { Random } from "../../src/core/random.ts";
import { startServer } from "../support/server.ts";
import { eventually, fixture, root, scratch } from "../support/tools.ts";

const BUDGET_MIB = 400;
const start = () => startServer(fixture(""), ["--memory", `${BUDGET_MIB}MiB`]);
const usedBytes = async (server) => (await server.json("capabilities")).memory.usedBytes;
const PANEL = {
  title: "noise",
  scale: { size: [1, 1], unit: "px" },
  colormap: "gray",
  limits: [0, 1],
  log: false,
  marks: [],
};

function expectWithinBudget({ pid }) {
  if (process.platform === "linux") expect(procNumber(pid, "status", "VmHWM") / 1024).toBeLessThan(BUDGET_MIB);
}

function noise(side) {
  const random = new Random(1);
  const data = new Float32Array(side * side).map(() => random.uniform());
  return {
    panel: JSON.stringify(PANEL),
    array: new Blob([encodeNpy({ dtype: "float32", shape: [side, side], data })]),
  };
}

async function draw(server, format, parts) {
  const body = new FormData();
  for (const [name, part] of Object.entries(parts)) body.set(name, part);
  const response = await server.request(`figures/${format}`, { method: "POST", body });
  await response.arrayBuffer();
  return response.status;
}

test("sixteen large figures at once are all drawn, within the budget", async () => {
  await using server = await start();
  const parts = noise(2048);
  const statuses = await Promise.all(Array.from({ length: 16 }, (_, i) => draw(server, i % 8 ? "svg" : "png", parts)));
  expect(statuses).toEqual(Array(16).fill(200));
  expectWithinBudget(server);
});

test("a figure that could never fit is refused, and leaves the memory as it was", async () => {
  await using server = await start();
  const before = await usedBytes(server);
  const plot = JSON.stringify({
    title: "",
    x: { label: "" },
    y: { label: "" },
    series: [{ y: Array(100_000).fill(1) }],
  });
  expect([await draw(server, "png", noise(3400)), await draw(server, "png", { plot })]).toEqual([507, 507]);
  expect([await usedBytes(server), await draw(server, "png", noise(64))]).toEqual([before, 200]);
  expectWithinBudget(server);
});

test("a large answer counts until its client has read it or gone", async () => {
  const folder = scratch();
  const side = 1536;
  const data = new Uint8Array(4 * side * side).map((_, at) => (at % (side * side)) % 251);
  writeFileSync(join(folder, "wide.npy"), encodeNpy({ dtype: "uint8", shape: [2, 2, side, side], data }));
  await using server = await startServer(folder);
  const route = `${await server.routeOf("wide")}/pattern?kind=mean`;
  const before = await usedBytes(server);
  const mean = (await server.array(route)).data;
  await server.request(route, { method: "HEAD" });
  const isRight = mean.every((value, at) => value === data[at]);
  expect([mean.length, isRight, await usedBytes(server)]).toEqual([side * side, true, before]);

  const stalled = connect(Number(new URL(server.url).port), "127.0.0.1").pause();
  stalled.write(`GET /api/v1/${route}&token=${server.token} HTTP/1.1\r\nHost: localhost\r\n\r\n`);
  // The array, and its header.
  await eventually(async () => (await usedBytes(server)) === before + mean.byteLength + 128);
  stalled.destroy();
  await eventually(async () => (await usedBytes(server)) === before);
});

test("what is made to show a result is counted", async () => {
  await using server = await start();
  const job = await server.ended(server.json(`${await server.routeOf("demo")}/ssb`, "POST", { semiangleMrad: 25 }));
  const before = await usedBytes(server);
  const { panels } = await server.json(`results/${job.id}`);
  const pixels = panels.reduce((total, { shape }) => total + shape[0] * shape[1], 0);
  expect(await usedBytes(server)).toBeGreaterThanOrEqual(before + 4 * pixels);
});

test("a job whose need rises as it learns more is given what it asks for", async () => {
  const module = join(scratch(), "greedy.ts");
  const source = `import { defineAnalysis, StemkitError } from ${JSON.stringify(join(root, "mod.ts"))};
    export default defineAnalysis({ name: "greedy", summary: "ask three times", options: {}, run(_, __, { memoryBytes }) {
      const neededBytes = [260, 270, 280].map((mib) => mib * 2 ** 20).find((bytes) => bytes > memoryBytes);
      if (neededBytes) throw new StemkitError("limit", "it needs more", { neededBytes });
      return { arrays: {}, results: { mib: memoryBytes / 2 ** 20 } };
    } });`;
  writeFileSync(module, source);
  await using server = await startServer(fixture(""), ["--memory", "1GiB", "--analysis", module]);
  const job = await server.ended(server.json(`${await server.routeOf("demo")}/greedy`, "POST", {}));
  expect(job.error ?? job.result.results).toEqual({ mib: 280 });
});
