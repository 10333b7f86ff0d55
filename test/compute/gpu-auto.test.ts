// `auto` takes a GPU only for work that was measured to be faster there.
import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { loadNative } from "../../ffi/native.ts";
import { open } from "../../mod.ts";
import { winsFor } from "../../src/compute/measured.ts";
import { workloadOf } from "../../src/dataset/automatic.ts";
import { viewOf } from "../../src/dataset/dataset.ts";
import { emulated } from "../support/backends.ts";
import { cli, demo, needing, readJson, scratch } from "../support/tools.ts";

const onLinux = needing(process.platform === "linux", "Linux");

test("a win counts for its kind of work, its threads, and its size or larger", () => {
  const work = { kind: "screen", threads: 4, payloadBytes: 1000 };
  const win = { ...work, backend: "cuda", device: "A", cpuMs: 100, gpuMs: 50, agrees: true };
  const wins = (...changes) =>
    winsFor(
      work,
      changes.map((change) => ({ ...win, ...change })),
    );
  const losing = [{ kind: "ssb" }, { threads: 2 }, { payloadBytes: 1001 }, { gpuMs: 95 }, { agrees: false }];
  expect(losing.flatMap((change) => wins(change))).toEqual([]);
  expect(wins({ payloadBytes: 900, gpuMs: 200 }, { payloadBytes: 10 })).toEqual([]);
  expect(wins({ payloadBytes: 900 }, { payloadBytes: 10, gpuMs: 200 }).length).toBe(1);
  expect(wins({}, { backend: "webgpu", gpuMs: 20 }).map(({ backend }) => backend)).toEqual(["webgpu", "cuda"]);
});

test("a kind of work names the analysis, whether it fits, and how the frames are stored", async () => {
  const view = viewOf(await open(demo, { region: { rows: [0, 4], cols: [0, 5] } }));
  const [rows, cols] = view.detectorShape;
  const given = await workloadOf("ssb", view, { aberrations: {}, threads: 3 });
  expect(given).toEqual({
    kind: expect.stringMatching(/^ssb with a given probe of .* uint16 frames \(bitshuffle-lz4\)$/),
    payloadBytes: 20 * rows * cols * 2,
    threads: 3,
  });
  expect((await workloadOf("ssb", view, { aberrations: {}, fit: true })).kind).toBe(
    given.kind.replace(" with a given probe", ""),
  );
});

onLinux("measure keeps what it finds, auto follows it while that GPU is there, and doctor shows it", async () => {
  const cache = scratch();
  const kept = join(cache, "gpu-measurements.json");
  const env = {
    STEMKIT_CACHE: cache,
    STEMKIT_NATIVE: (await loadNative()).path,
    STEMKIT_CUDA: await emulated("cuda"),
    STEMKIT_WGPU: join(cache, "none"),
    EMULATE_DEVICE_NAME: "Pretend A",
  };
  const region = ["--region", "0:6,0:7"];
  function taken(changes = {}, flags = region) {
    const out = scratch();
    expect(cli(["screen", demo, ...flags, "--out", out], { env: { ...env, ...changes } }).status).toBe(0);
    return readJson(join(out, "manifest.json")).backend.name;
  }
  expect(taken()).toBe("cpu");
  expect(cli(["measure", demo, ...region], { env })).toMatchObject({ status: 0 });
  const [measured] = readJson(kept);
  expect(measured).toMatchObject({ kind: expect.stringMatching(/^screen of/), device: "Pretend A", agrees: true });

  writeFileSync(kept, JSON.stringify([{ ...measured, cpuMs: 2000, gpuMs: 1000 }]));
  expect(taken()).toBe("cuda");
  expect(cli(["doctor"], { env }).stdout).toContain("cpu 2 s, cuda (Pretend A) 1 s; favours cuda");
  const otherGpu = taken({ EMULATE_DEVICE_NAME: "Pretend B" });
  const noGpu = taken({ STEMKIT_CUDA: join(cache, "none") });
  expect([otherGpu, noGpu, taken({}, ["--region", "0:5,0:7"])]).toEqual(["cpu", "cpu", "cpu"]);
  writeFileSync(kept, "[nul");
  expect(taken()).toBe("cpu");
});
