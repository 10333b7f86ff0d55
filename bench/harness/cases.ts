// stemkit's own operations as benchmarks.
import { readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { packageRoot } from "../../ffi/package.ts";
import {
  type AnyResult,
  type BackendName,
  open,
  openBundle,
  parallax,
  prepareSsb,
  type RunOptions,
  saveBundle,
  screen,
  ssb,
} from "../../mod.ts";
import { definitionOf } from "../../src/analyses/definition.ts";
import { chooseBackend, defaultThreads } from "../../src/compute/choose.ts";
import { findCurrent } from "../../src/output/bundle/reuse.ts";
import { CALIBRATION, type Fixture, PROBE } from "./fixtures.ts";
import { fitGate, type Gate, screenGate, ssbGate } from "./gates.ts";
import type { Benchmark, Outcome } from "./measure.ts";
import { scratchFolder } from "./processes.ts";
import type { Boundary, CacheState } from "./record.ts";

export const OPERATIONS = ["screen", "ssb", "ssb-fit", "parallax"] as const;

export interface Case {
  readonly operation: (typeof OPERATIONS)[number];
  readonly cacheState: CacheState;
  readonly boundary: Boundary;
  readonly backend?: BackendName;
  readonly threads?: number;
  readonly memoryGiB?: number;
  /** The checkout whose command is run, or a release's executable. Default: this checkout. */
  readonly build?: string;
}

export function commandOf(build: string = packageRoot): string {
  return join(build, JSON.parse(readFileSync(join(build, "package.json"), "utf8")).imports["#cli"].bun);
}

function wholeProcess(wanted: Case, fixture: Fixture, gate: Gate<AnyResult>, out: string): Benchmark["run"] {
  const { operation, cacheState, backend = "cpu", threads = defaultThreads(), memoryGiB, build = packageRoot } = wanted;
  const { voltageKv, semiangleMrad, stepAngstrom } = CALIBRATION;
  const probe = Object.entries(PROBE.aberrations).map((entry) => entry.join("="));
  const own = {
    screen: "screen",
    ssb: fixture.labels.fixture.match(/^(small|ptycho)/)
      ? `ssb --aberrations ${probe} --rotation ${PROBE.rotationDeg}`
      : "ssb --aberrations C10=0 --rotation 0",
    "ssb-fit": "ssb --fit",
    parallax: "parallax",
  }[operation];
  const shared = `--voltage ${voltageKv} --semiangle ${semiangleMrad} --step ${stepAngstrom} --bin ${fixture.labels.bin} --backend ${backend} --threads ${threads}`;
  const flags = `${own} ${shared} --json${memoryGiB ? ` --memory ${memoryGiB}GiB` : ""}`.split(" ");
  const preload = `--preload=${join(import.meta.dirname, "report-peak.ts")}`;
  const program = statSync(build).isFile() ? [build] : [process.execPath, preload, commandOf(build)];
  const command = [...program, ...flags, "--out", out, fixture.path];
  const reopening = cacheState === "saved-result reopen";
  if (reopening) Bun.spawnSync(command);
  return async (env): Promise<Outcome> => {
    const { stdout, stderr, exitCode } = Bun.spawnSync(command, { env: { ...process.env, ...env } });
    if (exitCode !== 0) throw new Error(stderr.toString());
    const { stages } = JSON.parse(readFileSync(join(out, "timing.json"), "utf8"));
    async function check(): Promise<void> {
      await gate.check(await openBundle(out));
      if (!reopening) rmSync(out, { recursive: true });
    }
    const reused = stdout.includes('"reused": true');
    return {
      check,
      ownProcess: true,
      reused,
      peakMemoryBytes: 1024 * Number(/^VmHWM:\s*(\d+)/m.exec(stderr.toString())?.[1]) || undefined,
      stagesMs: reopening ? undefined : () => stages,
    };
  };
}

async function inProcess(
  wanted: Case,
  fixture: Fixture,
  gate: Gate<AnyResult>,
  out: string,
  held: DisposableStack,
): Promise<Benchmark["run"]> {
  const { operation, cacheState, boundary, backend = "cpu", threads, memoryGiB } = wanted;
  const options: RunOptions = { backend, threads, memoryBytes: memoryGiB && memoryGiB * 2 ** 30 };
  const fresh = (): ReturnType<typeof open> => open(fixture.path, { ...CALIBRATION, bin: fixture.labels.bin });
  const request = operation === "ssb" ? PROBE : { fit: true };
  const outcomeOf = (result: AnyResult, reused = false): Outcome => ({
    check: () => gate.check(result),
    reused,
    stagesMs: reused ? undefined : () => ({ ...result.timing.stages }),
  });

  if (boundary === "prepared call" && operation.startsWith("ssb")) {
    const session = held.use(await prepareSsb(fixture.dataset, options));
    return async () => outcomeOf(await session.reconstruct(request));
  }
  if (boundary !== "file to first product")
    throw new Error(`${operation} has no benchmark with the boundary "${boundary}"`);
  if (cacheState === "saved-result reopen" && operation === "screen") {
    await saveBundle(await screen(fixture.dataset, options), out);
    return async () => {
      const saved = await findCurrent(out, definitionOf(screen), await fresh(), { backend });
      return outcomeOf(saved as AnyResult, saved !== undefined);
    };
  }
  const run = operation === "screen" ? screen : operation === "parallax" ? parallax : ssb;
  return async () =>
    outcomeOf(await run(await fresh(), operation.startsWith("ssb") ? { ...options, ...request } : options));
}

export async function stemkitBenchmark(wanted: Case, fixture: Fixture, held: DisposableStack): Promise<Benchmark> {
  const { operation, cacheState, boundary } = wanted;
  const { name: backend, device } = await chooseBackend({ backend: wanted.backend ?? "cpu", threads: wanted.threads });
  const gate = operation === "screen" ? screenGate(fixture) : operation === "ssb" ? await ssbGate(fixture) : fitGate;
  const out = join(scratchFolder(held), "bundle");
  const threads = wanted.threads ?? defaultThreads();
  return {
    labels: {
      tool: "stemkit",
      operation,
      cacheState,
      boundary,
      backend,
      device,
      threads,
      ...fixture.labels,
      gate: gate.description,
    },
    files: fixture.files,
    run:
      boundary === "whole process"
        ? wholeProcess(wanted, fixture, gate, out)
        : await inProcess(wanted, fixture, gate, out, held),
  };
}
