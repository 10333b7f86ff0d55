// The GPU back ends end to end, `parity`, `auto`, and the evidence in the docs.
import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { buildGpuLibrary } from "../../ffi/build-gpu.ts";
import { findWgpu } from "../../ffi/wgpu.ts";
import { open, parallax, read, screen, ssb, wrap } from "../../mod.ts";
import { readMatrix, sourceHash, tableInDocs, tableOf } from "../../scripts/support-matrix.ts";
import { compare, gatedArrays } from "../../src/apps/parity/gates.ts";
import { firstTrustedGpu } from "../../src/compute/choose.ts";
import { openGpu } from "../../src/compute/gpu/open.ts";
import { emulated, emulatedGpu } from "../support/backends.ts";
import {
  cli,
  cliCommand,
  demo,
  deno,
  fixture,
  needing,
  readJson,
  root,
  run,
  scratch,
  succeed,
} from "../support/tools.ts";

const withWebGpu = needing(findWgpu(), "wgpu-native");
const onLinux = needing(process.platform === "linux", "Linux");
const nvcc =
  Bun.which("nvcc") ||
  [process.env.CUDA_HOME, join(root, ".tools/cuda")].some((prefix) => existsSync(`${prefix}/bin/nvcc`));
const GOLDEN = ["parity", demo, "--semiangle", "25", "--region", "0:24,0:30", "--goldens", fixture("goldens")];
const broken = (actual, expected) =>
  compare(expected.operation, gatedArrays(actual), gatedArrays(expected)).filter(({ holds }) => !holds);

function limited(gpu, mostBufferBytes) {
  const before = gpu.mostBufferBytes;
  gpu.mostBufferBytes = mostBufferBytes;
  return { [Symbol.dispose]: () => Object.assign(gpu, { mostBufferBytes: before }) };
}

test("cpu meets the goldens, and goldens for other options are refused", () => {
  const out = scratch();
  const { status, stdout } = cli([...GOLDEN, "--backend", "cpu", "--out", out, "--json"]);
  expect([status, JSON.parse(stdout).map(({ operation }) => operation)]).toEqual([0, ["screen", "ssb", "parallax"]]);
  expect(readJson(join(out, "cpu/screen/metrics.json"))).toMatchObject({
    "bf.maxError": 0,
    "idpc.p99Error": expect.closeTo(0, 12),
    gatesBroken: 0,
  });
  expect(cli([...GOLDEN, "--bin", "2"])).toMatchObject({ status: 1, stderr: expect.stringContaining("--recapture") });
});

for (const [runtime, command] of Object.entries({ Bun: cliCommand, Deno: [deno, "run", "-A", cliCommand[1]] })) {
  withWebGpu(`webgpu passes parity under ${runtime}`, () => {
    expect(run([...command, ...GOLDEN, "--backend", "webgpu", "--out", scratch()])).toMatchObject({
      status: 0,
      stderr: "",
    });
  });
}

withWebGpu("the conformance table passes on webgpu under Deno too", () => {
  const flags = [
    "-A",
    "--no-check",
    "--import-map=test/support/deno/imports.json",
    "--preload=./test/support/preload.ts",
  ];
  const files = ["frames", "spectra", "arrays"].map((part) => `test/compute/conformance-${part}.test.ts`);
  const printed = succeed([deno, "test", ...flags, "--filter=webgpu", ...files], {
    cwd: root,
    env: { STEMKIT_TEST_BACKENDS: "webgpu", NO_COLOR: "1" },
  });
  expect(Number(/(\d+) passed \| 0 failed/.exec(printed)[1])).toBeGreaterThan(20);
});

withWebGpu("a blind fit on webgpu finds what the CPU's does", async () => {
  const dataset = await open(demo, { semiangleMrad: 25, region: { rows: [0, 30], cols: [0, 35] } });
  const [gpu, cpu] = [
    await ssb(dataset, { fit: true, backend: "webgpu" }),
    await ssb(dataset, { fit: true, backend: "cpu" }),
  ];
  expect(gpu.results.aberrations.C10).toBeCloseTo(cpu.results.aberrations.C10, 2);
  const { aberrations, rotationDeg, transposed, disk } = gpu.results;
  const same = await ssb(dataset, { aberrations, rotationDeg, transposed, disk, backend: "cpu" });
  expect([gpu.backend.name, broken(gpu, same)]).toEqual(["webgpu", []]);
});

withWebGpu(
  "webgpu meets the gates where the frames, and the bright-field pixel images, outgrow one storage binding",
  async () => {
    const small = await read(await open(demo));
    // The demo's frames as float32, repeated over a larger scan: 200 pixel images of 210 × 212 take 34 MiB.
    const [rows, cols, window] = [210, 212, { rows: [7, 26], cols: [8, 28] }];
    const data = new Float32Array(rows * cols * 19 * 20);
    for (let at = 0; at < rows * cols; at++) {
      const frame = small.frame(Math.floor(at / cols) % 40, (at % cols) % 56);
      for (let row = 0; row < 19; row++)
        data.set(
          frame.subarray((row + window.rows[0]) * 36 + window.cols[0], (row + window.rows[0]) * 36 + window.cols[1]),
          (at * 19 + row) * 20,
        );
    }
    const dataset = wrap(
      { data, shape: [rows, cols, 19, 20] },
      { voltageKv: 300, semiangleMrad: 25, stepAngstrom: 0.22 },
    );
    const geometry = { rotationDeg: 25, disk: { row: 9, col: 10, radiusPx: 8.3 } };
    const mostBufferBytes = 2 ** 25;
    // A quarter of WebGPU's default limit, whatever this adapter allows.
    using _limit = limited(await openGpu("webgpu"), mostBufferBytes);
    expect(data.byteLength).toBeGreaterThan(mostBufferBytes);
    for (const operation of [screen, ssb, parallax]) {
      const options = operation === ssb ? { ...geometry, aberrations: { C10: -1.5 } } : geometry;
      const result = await operation(dataset, { ...options, backend: "webgpu" });
      if (operation !== screen)
        expect(4 * rows * cols * result.metrics.brightFieldPixels).toBeGreaterThan(mostBufferBytes);
      expect(broken(result, await operation(dataset, { ...options, backend: "cpu" }))).toEqual([]);
    }
  },
);

needing(nvcc, "nvcc")(
  "the CUDA library compiles without spills and loads; with no GPU it says so, and nothing falls back",
  async () => {
    await buildGpuLibrary("cuda");
    const out = join(scratch(), "out");
    const { status, stderr } = cli(["screen", demo, "--backend", "cuda", "--out", out]);
    if (existsSync("/dev/nvidiactl")) expect(readJson(join(out, "manifest.json")).backend.name).toBe("cuda");
    else expect([status, stderr, existsSync(out)]).toEqual([1, expect.stringContaining("no NVIDIA GPU"), false]);
  },
);

onLinux("metal says that it needs macOS", () => {
  expect(cli(["screen", demo, "--backend", "metal"])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("Metal needs macOS"),
  });
});

const FAULTS = {
  "a wrong sign in the overlap": ["native/gpu/overlap.h", "gamma = gamma -", "gamma = gamma +"],
  "a missing barrier": ["native/gpu/sums.h", "syncGroup();", ""],
};

for (const [fault, change] of Object.entries(FAULTS)) {
  onLinux(`${fault} fails parity, and keeps auto from choosing that back end`, async () => {
    const asHardware = (made) => async () => ({ ...(await made), kind: "hardware" });
    expect(await firstTrustedGpu(["cuda"], asHardware(emulatedGpu("cuda")))).toBe("cuda");
    expect(await firstTrustedGpu(["cuda"], asHardware(emulatedGpu("cuda", change)))).toBeUndefined();
    const outcome = cli([...GOLDEN, "--backend", "cuda"], { env: { STEMKIT_CUDA: await emulated("cuda", change) } });
    expect(outcome).toMatchObject({ status: 1, stdout: expect.stringContaining("BROKEN") });
  });
}

onLinux("sound emulated kernels pass parity, but auto takes neither them nor a software adapter", async () => {
  expect(cli([...GOLDEN, "--backend", "cuda"], { env: { STEMKIT_CUDA: await emulated("cuda") } }).status).toBe(0);
  for (const kind of ["emulated", "software"])
    expect(await firstTrustedGpu(["cuda"], async () => ({ ...(await emulatedGpu("cuda")), kind }))).toBeUndefined();
});

test("the support table is that of the current sources (bun run evidence), and evidence for others has lapsed", () => {
  expect(tableInDocs()).toBe(tableOf(readMatrix()));
  const cell = (hash) => tableOf({ "Fine grids": { cuda: { hardware: { sourceHash: hash } } } });
  expect([
    cell(sourceHash("cuda")).includes("hardware"),
    cell("other").includes("hardware"),
    cell("other").includes("lapsed"),
  ]).toEqual([true, false, true]);
});
