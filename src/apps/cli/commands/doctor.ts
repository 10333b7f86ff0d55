// What this machine can run, and how to get the rest.
import { cpus, totalmem } from "node:os";
import { buildGpuLibrary } from "../../../../ffi/build-gpu.ts";
import { loadNative } from "../../../../ffi/native.ts";
import { packageVersion } from "../../../../ffi/package.ts";
import { runtime } from "../../../../ffi/runtime.ts";
import { BACKEND_NAMES, chooseBackend, defaultThreads } from "../../../compute/choose.ts";
import { cpuDevice } from "../../../compute/cpu/cpu.ts";
import { quickCheck } from "../../../compute/gpu/quick-check.ts";
import { favoursGpu, readMeasurements } from "../../../compute/measured.ts";
import { FILTER_KINDS } from "../../../core/blocks.ts";
import { messageOf, StemkitError } from "../../../core/errors.ts";
import { formatBytes, plural } from "../../../core/text.ts";
import { libHdf5 } from "../../../io/hdf5/libhdf5.ts";
import { toJson } from "../../../output/bundle/format.ts";
import { print, table } from "../terminal.ts";
import { describeMeasurement } from "./measure.ts";

interface Check {
  readonly name: string;
  readonly ok: boolean;
  readonly detail: string;
}

async function check(name: string, probe: () => Promise<string>): Promise<Check> {
  try {
    return { name, ok: true, detail: await probe() };
  } catch (error) {
    return {
      name,
      ok: false,
      detail: error instanceof StemkitError && name !== "cpu" ? error.reason : messageOf(error),
    };
  }
}

/** A back end counts as usable only once it has agreed with the reference. */
async function probeBackend(name: (typeof BACKEND_NAMES)[number]): Promise<string> {
  const backend = await chooseBackend({ backend: name });
  if (name === "auto")
    return readMeasurements().some(favoursGpu)
      ? "takes cpu, but a GPU for the work that favours one below"
      : "takes cpu: no GPU has been measured to be faster here (stemkit measure FILE)";
  await quickCheck(backend);
  if (name !== "cpu") return backend.device;
  return `${backend.device}, ${plural(backend.threads, "thread")} (${(await loadNative()).path})`;
}

async function probeHdf5(): Promise<string> {
  const found = libHdf5();
  return `reads and writes${found ? `, and has libhdf5 ${found.version} for rare filters (${found.path})` : ""}`;
}

/** A release has both linked in. A library that was compiled here takes the system's. */
async function probeCodecs(): Promise<string> {
  const { native, handle } = await cpuDevice(1);
  const packages = { gzip: "libdeflate", zstd: "libzstd" } as const;
  for (const kind of ["gzip", "zstd"] as const)
    if (!native.sk_device_decodes(handle, FILTER_KINDS.indexOf(kind), 0))
      throw new Error(`without ${packages[kind]}, its files are read slowly. Install it`);
  return "gzip and zstd are decoded by native code";
}

export async function doctor({ json, build }: { json?: boolean; build?: "cuda" | "metal" }): Promise<void> {
  if (build) {
    await buildGpuLibrary(build).catch((cause) => {
      const details = { nextStep: "See docs/backends.md", cause };
      throw new StemkitError(
        "backend-unavailable",
        `the ${build} library cannot be built: ${messageOf(cause)}`,
        details,
      );
    });
  }
  const checks = [await check("hdf5", probeHdf5), await check("codecs", probeCodecs)];
  for (const name of BACKEND_NAMES) checks.push(await check(name, () => probeBackend(name)));
  const measurements = readMeasurements();
  if (json) return print(toJson({ stemkit: packageVersion, runtime, checks, measurements }).trimEnd());
  print(`stemkit ${packageVersion} on ${runtime.name} ${runtime.version}, ${process.platform} ${process.arch}`);
  print(`${cpus()[0]?.model ?? "unknown processor"}, ${plural(defaultThreads(), "core")}, ${formatBytes(totalmem())}`);
  print(table(checks.map(({ name, ok, detail }) => [name, `${ok ? "yes" : "no "}  ${detail}`])));
  for (const measurement of measurements) print(describeMeasurement(measurement));
}
