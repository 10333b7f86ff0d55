// Every build of every back end that this machine can run, for the one table of conformance cases.
import { expect } from "bun:test";
import { spawn } from "node:child_process";
import {
  cpSync,
  existsSync,
  openSync,
  readFileSync,
  readSync,
  rmSync,
  statSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { crc32 } from "node:zlib";
import { buildInto, buildNative, run } from "../../ffi/build.ts";
import { cacheFolder } from "../../ffi/cache.ts";
import { loadGpuLibrary } from "../../ffi/gpu.ts";
import { libraryName, SYMBOLS, sourceFiles } from "../../ffi/native.ts";
import { cpuBackend, cpuDevice, openCpu } from "../../src/compute/cpu/cpu.ts";
import { Device } from "../../src/compute/cpu/device.ts";
import { nativeGpu } from "../../src/compute/gpu/native-gpu.ts";
import { gpuBackend, openGpu } from "../../src/compute/gpu/open.ts";
import { bytesOf } from "../../src/core/arrays.ts";
import { needing, once, root, scratch, succeed } from "./tools.ts";

const word = (value) => bytesOf(BigUint64Array.of(BigInt.asUintN(64, BigInt(value))));

/** The native functions, served by remote.cpp. If that dies, its report is on stderr and the call throws. */
function connect(command) {
  const pipes = ["calls", "replies"].map((name) => join(scratch(), name));
  succeed(["mkfifo", ...pipes]);
  spawn(command[0], [...command.slice(1), ...pipes], { stdio: "inherit" }).unref();
  const [calls, replies] = [openSync(pipes[0], "w"), openSync(pipes[1], "r")];
  const receive = (bytes) => {
    for (let at = 0, step = 0; at < bytes.length; at += step) {
      step = readSync(replies, bytes, at, bytes.length - at, null);
      if (step === 0) throw new Error("the native program died");
    }
    return bytes;
  };
  const call = (name, result, values) => {
    const lent = values.map((value) => (typeof value === "string" ? Buffer.from(`${value}\0`) : value));
    const parts = [`${name}\0`, ...lent].flatMap((value, i) => {
      if (i === 0) return [word(value.length), Buffer.from(value), word(lent.length)];
      return ArrayBuffer.isView(value) ? [word(value.byteLength), bytesOf(value)] : [word(-1), word(value ?? 0)];
    });
    const message = Buffer.concat([...parts, word(result === "text")]);
    for (let at = 0; at < message.length; ) at += writeSync(calls, message, at);
    const returned = receive(Buffer.alloc(8));
    const text = result === "text" && receive(Buffer.alloc(returned.readUInt32LE())).toString();
    for (const value of lent) if (ArrayBuffer.isView(value)) receive(bytesOf(value));
    return result === "text" ? text : result === "i32" ? returned.readInt32LE() : returned.readBigUInt64LE();
  };
  return withCopiesLent(
    Object.fromEntries(
      Object.entries(SYMBOLS).map(([name, [, result]]) => [name, (...values) => call(name, result, values)]),
    ),
  );
}

/** Another process cannot borrow an array, so it gets a copy, which comes back when its buffer is freed. */
function withCopiesLent(native) {
  const lent = new Map();
  return {
    ...native,
    sk_buffer_borrow(device, bytes, memory) {
      const buffer = native.sk_buffer_create(device, bytes);
      if (memory) native.sk_buffer_write(buffer, 0, bytes, memory);
      lent.set(buffer, memory);
      return buffer;
    },
    sk_buffer_free(buffer) {
      const memory = lent.get(buffer);
      if (memory) native.sk_buffer_read(buffer, 0, memory.byteLength, memory);
      lent.delete(buffer);
      native.sk_buffer_free(buffer);
    },
  };
}

/** A claim that is older than any build was left by a run that was killed. */
const LONGEST_BUILD_MS = 300_000;

/** Test files run side by side, and each would spend minutes on the same build. */
async function unlessBuilt(built, build) {
  const claim = `${built}.claim`;
  const isClaimed = () => Date.now() - statSync(claim, { throwIfNoEntry: false })?.mtimeMs < LONGEST_BUILD_MS;
  while (!existsSync(built) && isClaimed()) await sleep(200);
  if (existsSync(built)) return;
  writeFileSync(claim, "");
  await build().finally(() => rmSync(claim, { force: true }));
}

async function remote(label, launcher, options, kernels) {
  const program = join(import.meta.dirname, "remote.cpp");
  const sources = [program, join(import.meta.dirname, "work_peaks.cpp")];
  const checksum = sources.reduce((sum, file) => crc32(readFileSync(file), sum), crc32(JSON.stringify(options)));
  const built = join(cacheFolder(), `${libraryName()}.${label}-${checksum}`);
  await unlessBuilt(built, () =>
    buildNative(built, { ...options, program, flags: ["-rdynamic", ...(options.flags ?? [])] }),
  );
  return new Device(connect([...launcher, built]), 3, kernels);
}

const linux = process.platform === "linux";
const kernelsHere = (await openCpu(1)).device;
const hasAvx512 = kernelsHere.includes("avx512");
// Kernels that will not run are compiled the quickest way.
const UNUSED = ["-O0", "-fno-sanitize=all"];
const sanitizing = (checks, ...flags) => ({
  flags: [`-fsanitize=${checks}`, "-fno-sanitize-recover=all", "-g1", "-O1", ...flags],
  portableFlags: kernelsHere.includes("portable") ? [] : UNUSED,
});
const forRaces = {
  ...sanitizing("thread", "-Wl,--wrap=pthread_mutex_unlock"),
  programFlags: ["-DSK_OVERLAP_THREADS"],
};
/** The cases that dwell on what one thread does with one chunk. */
const ONE_THREADS_WORK = /damaged chunk|LZ4 blocks|long matches|at its maximum/;
const arm = { arch: "arm64", compiler: ["aarch64-linux-gnu-g++"], flags: ["-O1"], portableFlags: UNUSED };
const canEmulateArm = ["qemu-aarch64", arm.compiler[0]].every((name) => globalThis.Bun?.which(name));

/** The real CUDA or Metal sources, built for the CPU. `change` may damage a copy of them first. */
export async function emulated(name, change) {
  const sources = sourceFiles("test/support/emulator");
  const checksum = sources.reduce(
    (sum, file) => crc32(readFileSync(file), sum),
    crc32(`${libraryName("cuda")}${change}`),
  );
  const built = join(cacheFolder(), `${libraryName(name)}.emulated-${checksum}.so`);
  if (existsSync(built)) return built;
  const copy = scratch();
  for (const folder of ["native", "test/support/emulator"])
    cpSync(join(root, folder), join(copy, folder), { recursive: true });
  if (change) {
    const [file, before, after] = change;
    const text = readFileSync(join(copy, file), "utf8");
    expect(text).toContain(before);
    writeFileSync(join(copy, file), text.replace(before, after));
  }
  const flags =
    "-std=c++17 -O2 -shared -fPIC -fvisibility=hidden -fno-strict-aliasing -U_FORTIFY_SOURCE -D_XOPEN_SOURCE=700 -w".split(
      " ",
    );
  const source = name === "cuda" ? "native/cuda/library.cu" : "test/support/emulator/metal.cpp";
  await buildInto(built, (path) =>
    run([
      process.env.CXX ?? "c++",
      ...flags,
      `-I${copy}/test/support/emulator`,
      "-x",
      "c++",
      join(copy, source),
      "-o",
      path,
    ]),
  );
  return built;
}

export const emulatedGpu = async (name, change) => nativeGpu(loadGpuLibrary(name, await emulated(name, change)));

/** With buffers this small, even the tests' data needs many batches and tiles. */
function cramped(name, open) {
  const gpu = once(open);
  return async (mostBufferBytes = 2 ** 17) => gpuBackend(name, { ...(await gpu()), mostBufferBytes }, 0);
}

const works = (name) =>
  openGpu(name).then(
    ({ kind }) => kind,
    () => undefined,
  );
const [webgpu, cuda, metal] = [await works("webgpu"), await works("cuda"), await works("metal")];
const onHardware = Object.entries({ cuda, metal }).filter(([, kind]) => kind === "hardware");

const CPUS = [
  { name: "cpu", test: needing(true), device: () => cpuDevice(3) },
  ...(hasAvx512 ? [{ name: "cpu, AVX2 kernels", test: needing(true), device: () => cpuDevice(2, "avx2") }] : []),
  { name: "cpu, portable kernels", test: needing(true), device: () => cpuDevice(2, "portable") },
  {
    name: "cpu under AddressSanitizer",
    test: needing(linux, "Linux"),
    device: once(() => remote("asan", [], sanitizing("address,undefined"), "")),
  },
  {
    name: "cpu under ThreadSanitizer",
    test: (name, body) => ONE_THREADS_WORK.test(name) || needing(linux, "Linux")(name, body),
    device: once(() => remote("tsan", ["env", "TSAN_OPTIONS=halt_on_error=1"], forRaces, "")),
  },
  {
    name: "cpu, NEON under qemu-user",
    test: needing(canEmulateArm, "qemu-user and an Arm compiler"),
    device: once(() => remote("arm", ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"], arm, "neon")),
  },
];

/** scripts/evidence.ts knows these by name. */
const ALL = [
  ...CPUS.map((build) => ({ ...build, open: async () => cpuBackend(await build.device(), 3) })),
  {
    name: `webgpu on ${webgpu === "software" ? "a software adapter" : "hardware"}`,
    test: needing(webgpu, "wgpu-native and an adapter"),
    open: cramped("webgpu", () => openGpu("webgpu")),
  },
  ...["cuda", "metal"].map((name) => ({
    name: `${name}, emulated`,
    test: needing(linux, "Linux"),
    open: cramped(name, () => emulatedGpu(name)),
  })),
  ...onHardware.map(([name]) => ({
    name: `${name} on hardware`,
    test: needing(true),
    open: cramped(name, () => openGpu(name)),
  })),
];

export const BACKENDS = ALL.filter(({ name }) => new RegExp(process.env.STEMKIT_TEST_BACKENDS ?? "").test(name));
