// Other tools as benchmarks. Each runs in a process that is started and set up before the timing, which favours it.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { run } from "../../ffi/build.ts";
import { screen } from "../../mod.ts";
import { defaultThreads } from "../../src/compute/choose.ts";
import { reference } from "../../src/compute/reference/reference.ts";
import { decodeNpy } from "../../src/core/npy.ts";
import { viewOf } from "../../src/dataset/dataset.ts";
import { streamOf } from "../../src/dataset/stream.ts";
import { ransPeer } from "../reading/resident.ts";
import { CALIBRATION, type Fixture, PROBE } from "./fixtures.ts";
import { insist, likeTheSpecimen } from "./gates.ts";
import type { Benchmark } from "./measure.ts";
import { converse, type Peer, scratchFolder } from "./processes.ts";
import { pythonOf } from "./python.ts";
import type { Boundary, CacheState } from "./record.ts";

export interface PeerCase {
  readonly tool: "numpy" | "libertem" | "py4dstem" | "quantem" | "floor" | "baseline" | "rans";
  readonly operation: string;
  readonly cacheState: CacheState;
  readonly boundary: Boundary;
}

async function floor(fixture: Fixture, scratch: string): Promise<Peer> {
  const program = join(scratch, "floor");
  await run([
    process.env.CXX ?? "c++",
    "-O2",
    "-pthread",
    join(import.meta.dirname, "..", "peers", "floor.cpp"),
    "-l:liblz4.so.1",
    "-o",
    program,
  ]);
  let greeting = "";
  for await (const { file, offsets, sizes } of streamOf(viewOf(fixture.dataset), reference).blocks())
    greeting += `${offsets.length} ${file}\n${Array.from(offsets, (offset, i) => `${offset} ${sizes[i]}\n`).join("")}`;
  const check = (answer: string): void =>
    insist(Number(answer) === fixture.labels.payloadBytes, `it decoded ${answer} bytes`);
  return {
    command: [program, String(defaultThreads())],
    greeting: `${greeting}0\n`,
    gate: "every byte was decoded",
    check,
  };
}

async function pythonPeer({ tool, operation }: PeerCase, fixture: Fixture, scratch: string): Promise<Peer> {
  const { arrays, results } = await screen(fixture.dataset, { backend: "cpu" });
  const out = join(scratch, "out.npy");
  const job = {
    operation,
    out,
    path: fixture.path,
    scanShape: fixture.dataset.scanShape,
    disk: results.disk,
    threads: defaultThreads(),
    calibration: CALIBRATION,
    probe: PROBE,
  };
  const command = [
    await pythonOf(tool === "quantem" ? tool : "screening"),
    join(import.meta.dirname, "..", "peers", `with_${tool}.py`),
    JSON.stringify(job),
  ];
  const image = tool === "baseline" ? "total" : "bf";
  const gates: Record<string, [string, (values: Float64Array) => void]> = {
    screen: [
      `${image} within 1e-4 of ours, for it sums in float32`,
      (values) =>
        insist(
          arrays[image].data.every((ours, i) => Math.abs(values[i] / Number(ours) - 1) < 1e-4),
          `its ${image} differs`,
        ),
    ],
    ssb: ["the phase correlates with the truth above 0.7", (values) => likeTheSpecimen(fixture, values, 0.7)],
  };
  const [gate, judge] = gates[operation];
  return { command, greeting: "", gate, check: () => judge(decodeNpy(readFileSync(out), out).data as Float64Array) };
}

export async function peerBenchmark(wanted: PeerCase, fixture: Fixture, held: DisposableStack): Promise<Benchmark> {
  const scratch = scratchFolder(held);
  const { command, greeting, gate, check } = await (wanted.tool === "floor"
    ? floor(fixture, scratch)
    : wanted.tool === "rans"
      ? ransPeer(fixture, held)
      : pythonPeer(wanted, fixture, scratch));
  const { ask, total } = converse(command, held);
  const device = await ask(greeting);
  let readBefore = total("io", "rchar");
  const { tool, operation, cacheState, boundary } = wanted;
  return {
    labels: {
      tool,
      operation,
      cacheState,
      boundary,
      backend: "cpu",
      device,
      threads: defaultThreads(),
      ...fixture.labels,
      gate,
    },
    files: fixture.files,
    async run() {
      const answer = await ask("\n");
      // These are looked at after the timing.
      return {
        check: () => check(answer),
        get peakMemoryBytes() {
          return 1024 * total("status", "VmHWM");
        },
        get bytesRead() {
          const before = readBefore;
          readBefore = total("io", "rchar");
          return readBefore - before;
        },
      };
    },
  };
}
