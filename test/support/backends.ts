// Every build of every back end that this machine can run, for the one table of conformance cases.
import { spawn } from "node:child_process";
import { existsSync, openSync, readFileSync, readSync, writeSync } from "node:fs";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { buildNative } from "../../ffi/build.ts";
import { cacheFolder, libraryName, SYMBOLS } from "../../ffi/native.ts";
import { cpuBackend, openCpu } from "../../src/backend/native/cpu.ts";
import { Device } from "../../src/backend/native/device.ts";
import { bytesOf } from "../../src/base/arrays.ts";
import { needing, once, scratch, succeed } from "./tools.ts";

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
  return Object.fromEntries(
    Object.entries(SYMBOLS).map(([name, [, result]]) => [name, (...values) => call(name, result, values)]),
  );
}

async function remote(label, launcher, options, kernels) {
  const program = join(import.meta.dir, "remote.cpp");
  const built = join(
    cacheFolder(),
    `${libraryName()}.${label}-${crc32(readFileSync(program), crc32(JSON.stringify(options)))}`,
  );
  if (!existsSync(built))
    await buildNative(built, { ...options, program, flags: ["-rdynamic", ...(options.flags ?? [])] });
  return cpuBackend(new Device(connect([...launcher, built]), 3, kernels), 3);
}

const linux = process.platform === "linux";
const sanitizers = { flags: ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-g1", "-O1"] };
const arm = { arch: "arm64", compiler: ["aarch64-linux-gnu-g++"] };
const canEmulateArm = Bun.which("qemu-aarch64") && Bun.which(arm.compiler[0]);

export const BACKENDS = [
  { name: "cpu", test: needing(true), open: () => openCpu(3) },
  { name: "cpu, portable kernels", test: needing(true), open: () => openCpu(2, "portable") },
  {
    name: "cpu under AddressSanitizer",
    test: needing(linux, "Linux"),
    open: once(() => remote("asan", [], sanitizers, "")),
  },
  {
    name: "cpu, NEON under qemu-user",
    test: needing(canEmulateArm, "qemu-user and an Arm compiler"),
    open: once(() => remote("arm", ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"], arm, "neon")),
  },
];
