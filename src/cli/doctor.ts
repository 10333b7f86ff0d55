// What this machine can run, and how to get the rest.
import { cpus, totalmem } from "node:os";
import { loadNative } from "../../ffi/native.ts";
import { packageVersion } from "../../ffi/package.ts";
import { runtime } from "../../ffi/runtime.ts";
import { BACKEND_NAMES, chooseBackend, defaultThreads } from "../backend/choose.ts";
import { indices } from "../base/arrays.ts";
import { rawBlock } from "../base/blocks.ts";
import { messageOf } from "../base/errors.ts";
import { wholeRegion } from "../base/geometry.ts";
import { formatBytes, plural } from "../base/text.ts";
import { toJson } from "../bundle/format.ts";
import { hdf5Engine } from "../io/hdf5/engine.ts";
import { print, table } from "./terminal.ts";

interface Check {
  readonly name: string;
  readonly ok: boolean;
  readonly detail: string;
}

async function check(name: string, probe: () => Promise<string>): Promise<Check> {
  try {
    return { name, ok: true, detail: await probe() };
  } catch (error) {
    return { name, ok: false, detail: messageOf(error) };
  }
}

/** A back end counts as usable only once it has summed something correctly. */
async function probeBackend(name: (typeof BACKEND_NAMES)[number]): Promise<string> {
  const backend = await chooseBackend({ backend: name });
  const block = rawBlock("probe", "uint8", Uint8Array.of(1, 2, 3, 4, 5, 255), indices(1), indices(1));
  const frame = {
    dtype: "uint8",
    detectorShape: [2, 3],
    bad: new Uint8Array(6),
    policy: "zero",
    window: wholeRegion([2, 3]),
    bin: 1,
  } as const;
  const { moments } = await backend.reduce(
    { ...frame, positions: 1, frameCount: 1, blocks: () => [block] },
    { moments: true },
    {},
  );
  if (moments?.total[0] !== 270n) throw new Error("it runs, but gives a wrong sum");
  return `${backend.device}, ${plural(backend.threads, "thread")}${name === "cpu" ? ` (${(await loadNative()).path})` : ""}`;
}

async function probeHdf5(): Promise<string> {
  const { description, warnings } = await hdf5Engine();
  return [description, ...warnings].join(". ");
}

export async function doctor({ json }: { json?: boolean }): Promise<void> {
  const checks = [await check("hdf5", probeHdf5)];
  for (const name of BACKEND_NAMES.filter((each) => each !== "auto"))
    checks.push(await check(name, () => probeBackend(name)));
  if (json) return print(toJson({ stemkit: packageVersion, runtime, checks }).trimEnd());
  print(`stemkit ${packageVersion} on ${runtime.name} ${runtime.version}, ${process.platform} ${process.arch}`);
  print(`${cpus()[0]?.model ?? "unknown processor"}, ${plural(defaultThreads(), "core")}, ${formatBytes(totalmem())}`);
  print(table(checks.map(({ name, ok, detail }) => [name, `${ok ? "yes" : "no "}  ${detail}`])));
}
