// What a prime side costs: whole processes, which take turns with those on the nearest power of two.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { type AnyResult, openBundle, type SimulateOptions } from "../../mod.ts";
import { correlation, median } from "../../src/core/maths.ts";
import { commandOf } from "../harness/cases.ts";
import { type Fixture, fixtureOf, PROBE } from "../harness/fixtures.ts";
import { fitGate, insist, screenGate } from "../harness/gates.ts";
import { scratchFolder } from "../harness/processes.ts";
import { printTable } from "../tables.ts";

interface Trial {
  readonly words: string;
  readonly side: number;
  /** The most that the prime may cost, in times the power of two. */
  readonly target: number;
  readonly simulation: SimulateOptions;
  check(fixture: Fixture, result: AnyResult): void | Promise<void>;
}

function checkPhase(fixture: Fixture, result: AnyResult): void {
  insist(result.operation === "ssb", "it is no result of ssb");
  if (result.operation !== "ssb") return;
  const { upsample } = result.results;
  const [, cols] = fixture.dataset.scanShape;
  const truth = fixture.phase();
  const atPositions = Float64Array.from(
    truth,
    (_, at) => result.arrays.phase.data[(Math.floor(at / cols) * upsample * cols + (at % cols)) * upsample],
  );
  const found = correlation(atPositions, truth);
  insist(found > 0.5, `its correlation with the true phase is ${found}`);
}

function trialsOf(screeningSide: number, phaseSide: number): Trial[] {
  const probe = Object.entries(PROBE.aberrations).map((entry) => entry.join("="));
  const ssb = `ssb --aberrations ${probe} --rotation ${PROBE.rotationDeg}`;
  // Small frames leave the most to the transforms.
  const phase = { side: phaseSide, target: 2, simulation: { detectorShape: [32, 32], radiusPx: 10 } } as const;
  return [
    {
      words: "screen",
      side: screeningSide,
      target: 1.3,
      simulation: { detectorShape: [8, 8], radiusPx: 2, deadPixels: 0, framesPerShard: 2 ** 21 },
      check: (fixture, result) => screenGate(fixture).check(result),
    },
    ...["", " --upsample 4"].flatMap((upsample): Trial[] => [
      { ...phase, words: `${ssb}${upsample}`, check: checkPhase },
      { ...phase, words: `parallax${upsample}`, check: (_, result) => fitGate.check(result) },
    ]),
  ];
}

async function runOnce(trial: Trial, fixture: Fixture, out: string): Promise<{ wallMs: number; cpuMs: number }> {
  const command = [process.execPath, commandOf(), ...trial.words.split(" "), "--backend", "cpu", "--out", out];
  const began = performance.now();
  const { exitCode, stderr, resourceUsage } = Bun.spawnSync([...command, fixture.path]);
  const wallMs = performance.now() - began;
  insist(exitCode === 0, stderr.toString());
  await trial.check(fixture, await openBundle(out));
  rmSync(out, { recursive: true });
  return { wallMs, cpuMs: Number(resourceUsage.cpuTime.total) / 1e3 };
}

/** Prints a table of medians, and says whether every target was met. */
export async function comparePrimes(screeningSide: number, phaseSide: number, rounds: number): Promise<boolean> {
  using held = new DisposableStack();
  const out = join(scratchFolder(held), "bundle");
  let met = true;
  const rows: string[][] = [];
  for (const trial of trialsOf(screeningSide, phaseSide)) {
    const sides = [trial.side, 2 ** Math.round(Math.log2(trial.side))];
    const fixtures: Fixture[] = [];
    for (const side of sides)
      fixtures.push(await fixtureOf("small", 1, { scanShape: [side, side], ...trial.simulation }));
    const times = sides.map(() => ({ wallMs: new Float64Array(rounds), cpuMs: new Float64Array(rounds) }));
    for (let round = 0; round < rounds; round++) {
      for (const which of round % 2 === 0 ? [0, 1] : [1, 0]) {
        const { wallMs, cpuMs } = await runOnce(trial, fixtures[which], out);
        times[which].wallMs[round] = wallMs;
        times[which].cpuMs[round] = cpuMs;
      }
    }
    const wall = times.map(({ wallMs }) => median(wallMs));
    const cpu = times.map(({ cpuMs }) => median(cpuMs));
    const cells = [
      `\`${trial.words.replace(/ --aberrations \S+ --rotation \S+/, "")}\``,
      sides.join(", "),
      wall.map((ms) => `${ms.toFixed(0)} ms`).join(", "),
      (wall[0] / wall[1]).toFixed(2),
      (cpu[0] / cpu[1]).toFixed(2),
      `${trial.target}`,
    ];
    rows.push(cells);
    met &&= wall[0] <= trial.target * wall[1];
  }
  printTable(["Command", "Sides", "Times", "Ratio", "Ratio of CPU times", "Target"], rows);
  return met;
}
