// The GPU hosts where devices differ or fail: memory, hidden cards, missing features, and a lost device.
import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { totalmem } from "node:os";
import { join } from "node:path";
import { findWgpu, openAdapter } from "../../ffi/wgpu.ts";
import { chooseAdapter, firstCudaUuid, parseAdapters } from "../../ffi/wgpu-adapters.ts";
import { gpuBackend } from "../../src/compute/gpu/open.ts";
import { webGpu } from "../../src/compute/gpu/webgpu.ts";
import { emulated } from "../support/backends.ts";
import { cli, demo, needing, root, run, scratch, succeed } from "../support/tools.ts";

const onLinux = needing(process.platform === "linux", "Linux");
const withVulkan = needing(process.platform === "linux" && findWgpu(), "wgpu-native on Linux");

const listed = (...lines) => parseAdapters(lines.map((fields) => `${fields.join("\t")}\n`).join(""));
const card = (uuid) => [1, 0x10de, 2 ** 31, 8 * 2 ** 30, uuid, "NVIDIA A", "580"];
const software = (driver) => [3, 0x10005, 2 ** 27, 0, "", "llvmpipe", driver];

test("CUDA_VISIBLE_DEVICES leaves WebGPU only the NVIDIA card that CUDA would take", () => {
  const adapters = listed(software("Mesa 9.1"), card("aa"), card("bb"), software("Mesa 25.0"));
  const chosen = (...values) => adapters.indexOf(chooseAdapter(adapters, ...values));
  if (process.env.CUDA_VISIBLE_DEVICES === undefined) expect(chosen(undefined, () => "bb")).toBe(1);
  expect([chosen("1", () => "bb"), chosen("", () => undefined)]).toEqual([2, 3]);
  expect(() => chooseAdapter(listed(card("aa")), "-1", () => undefined)).toThrow('CUDA_VISIBLE_DEVICES="-1"');
});

onLinux("the card that CUDA would take is asked of its driver", () => {
  const source = join(scratch(), "driver.cpp");
  writeFileSync(
    source,
    `extern "C" int cuInit(unsigned) { return 0; }
     extern "C" int cuDeviceGet(int *device, int ordinal) { return *device = 0xa0 + ordinal, 0; }
     extern "C" int cuDeviceGetUuid(char *uuid, int device) { for (int i = 0; i < 16; i++) uuid[i] = device + i; return 0; }`,
  );
  succeed([process.env.CXX ?? "c++", "-shared", "-fPIC", source, "-o", `${source}.so`]);
  expect([firstCudaUuid(`${source}.so`), firstCudaUuid(`${source}.none`)]).toEqual([
    "a0a1a2a3a4a5a6a7a8a9aaabacadaeaf",
    undefined,
  ]);
});

withVulkan("WebGPU plans with the memory that Vulkan gives for the adapter, and not with the host's", async () => {
  const adapter = await openAdapter();
  expect(adapter.uuid).toMatch(/^(?!0+$)[0-9a-f]{32}$/);
  expect(adapter.freeBytes).toBeGreaterThan(2 ** 27);
  if (adapter.type === "software") expect(adapter.freeBytes).toBeLessThanOrEqual(totalmem());
  const plannedWith = (freeBytes) =>
    gpuBackend("webgpu", webGpu({ ...adapter, type: "discrete", freeBytes }), 2 ** 40).deviceBytes;
  expect([plannedWith(1e9), plannedWith(undefined)]).toEqual([0.8e9, 0.8 * adapter.mostBindingBytes]);
});

const FATAL = {
  "submitting to a lost device": `const commands = device.createCommandEncoder().finish();
    device.destroy();
    device.queue.submit([commands]);`,
  "reading a buffer that is not mapped": "device.createBuffer({ size: 16, usage: 9 }).getMappedRange();",
};

for (const [fault, steps] of Object.entries(FATAL)) {
  withVulkan(`${fault} is an error, and the process goes on`, () => {
    const script = `import { openAdapter } from "./ffi/wgpu.ts";
      import { webGpu } from "./src/compute/gpu/webgpu.ts";
      const adapter = await openAdapter();
      const { device } = adapter;
      const held = webGpu(adapter).create(16, true);
      try { ${steps} } catch (error) { console.log(error.message); }
      await held.read(16).catch((error) => console.log(error.code));
      held[Symbol.dispose]();`;
    const { status, stdout } = run([process.execPath, "-e", script], { cwd: root });
    expect([status, stdout]).toEqual([0, expect.stringMatching(/was lost.*\nbackend-unavailable\n$/)]);
  });
}

needing(process.platform === "linux" && Bun.which("c++"), "a compiler on Linux")(
  "a CUDA device with no memory pools and no pinning passes parity",
  async () => {
    const env = { STEMKIT_CUDA: await emulated("cuda"), EMULATE_PLAIN_DEVICE: "1" };
    const { status, stdout } = cli(
      ["parity", demo, "--semiangle", "25", "--region", "0:16,0:18", "--backend", "cuda"],
      { env },
    );
    expect([status, stdout]).toEqual([0, expect.stringContaining("screen on cuda (emulated on the CPU): passes")]);
  },
);
