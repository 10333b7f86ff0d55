// Python's scan: one frame, a step of an SSB session beside TypeScript's, and a whole scan beside h5py.
import { dirname, join } from "node:path";
import { packageRoot } from "../../ffi/package.ts";
import { prepareSsb } from "../../mod.ts";
import { median } from "../../src/core/maths.ts";
import { peerScript, STEMKIT } from "../harness/contest.ts";
import { CALIBRATION, fixtureOf, PROBE } from "../harness/fixtures.ts";
import { insist } from "../harness/gates.ts";
import { pythonOf } from "../harness/python.ts";
import { printTable } from "../tables.ts";

const FRAMES = 2000;
const DEFOCI = Array.from({ length: 100 }, (_, step) => PROBE.aberrations.C10 + (step - 50) / 100);

async function inPython(...words: (string | number)[]): Promise<{ ours: number; theirs: number }> {
  const command = [...peerScript(await pythonOf("screening"), "python_scans.py"), ...words.map(String)];
  const PATH = `${dirname(process.execPath)}:${process.env.PATH}`;
  const env = { ...process.env, PATH, PYTHONPATH: join(packageRoot, "python"), STEMKIT_COMMAND: STEMKIT[1] };
  const { exitCode, stdout, stderr } = Bun.spawnSync(command, { env });
  insist(exitCode === 0, stderr.toString());
  return JSON.parse(stdout.toString());
}

async function steps(): Promise<{ ours: number; theirs: number }> {
  const { path, dataset } = await fixtureOf("ptycho");
  const { rotationDeg } = PROBE;
  using session = await prepareSsb(dataset);
  const samples: number[] = [];
  for (const C10 of DEFOCI) {
    const began = performance.now();
    await session.reconstruct({ aberrations: { C10 }, rotationDeg });
    samples.push(performance.now() - began);
  }
  const { voltageKv: voltage, semiangleMrad: semiangle, stepAngstrom: step } = CALIBRATION;
  const options = { calibration: { voltage, semiangle, step }, rotation: rotationDeg, defoci: DEFOCI };
  return { ...(await inPython("steps", path, JSON.stringify(options))), theirs: median(samples) };
}

export async function comparePython(fixture: string, rounds: number): Promise<boolean> {
  const { path } = await fixtureOf(fixture);
  const frame = await inPython("frames", path, FRAMES);
  const step = await steps();
  const whole = await inPython("whole", path, rounds);
  const gates = [
    ["A random frame", frame.ours, "", 2],
    ["An SSB step", step.ours, `TypeScript: ${step.theirs.toFixed(2)}`, 2 * step.theirs],
    ["The whole scan", whole.ours, `h5py: ${whole.theirs.toFixed(2)}`, whole.theirs / 3],
  ] as const;
  printTable(
    ["In Python", "Median, ms", "Beside it, ms", "Target, ms"],
    gates.map(([what, ms, peer, most]) => [
      what,
      ms.toFixed(2),
      peer,
      `${most.toFixed(2)}${ms > most ? ", **missed**" : ""}`,
    ]),
  );
  return gates.every(([, ms, , most]) => ms <= most);
}
