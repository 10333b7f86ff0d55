// Each analysis on the CPU and on every GPU of this machine, and a pass of ptychography beside PtyRAD's on the same GPU.
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  type AnyResult,
  type BackendName,
  open,
  parallax,
  prepareSsb,
  ptycho,
  save,
  screen,
  simulate,
  ssb,
} from "../../mod.ts";
import { compare, gatedArrays } from "../../src/apps/parity/gates.ts";
import { openGpus } from "../../src/apps/parity/measure.ts";
import { decodeNpy } from "../../src/core/npy.ts";
import { wavelengthAngstrom } from "../../src/core/optics/wavelength.ts";
import { runPtyrad } from "../analyses/ptycho.ts";
import { phaseAtPositions, scorePhase } from "../analyses/ptycho-score.ts";
import { fixtureOf } from "../harness/fixtures.ts";
import { fitGate, insist } from "../harness/gates.ts";
import { scratchFolder } from "../harness/processes.ts";
import { formatTime } from "../page.ts";
import { printTable } from "../tables.ts";

type Call = () => Promise<AnyResult>;

const CALLS = 3;
const PASSES = 3;
const IN_FOCUS = { aberrations: { C10: 0 }, rotationDeg: 0 };
const OPTICS = { voltageKv: 300, semiangleMrad: 25, stepAngstrom: 0.4 };
const CRYSTAL_PROBE = { aberrations: { C10: -10, C12: 0 }, rotationDeg: 20 };
const DETECTOR = { detectorShape: [128, 128], radiusPx: 26, offsetPx: [0, 0], deadPixels: 0 } as const;
const CRYSTALS = [
  { crystal: "mos2", depthNm: 0.6, slices: 1, modes: 1 },
  { crystal: "srtio3", depthNm: 6, slices: 6, modes: 6 },
] as const;
const SCAN = [128, 128] as const;

/** The median of some calls after a first. Without `check`, a GPU's result is held to the gates against the CPU's. */
async function timeCalls(
  backends: readonly BackendName[],
  prepare: (backend: BackendName, held: DisposableStack) => Call | Promise<Call>,
  check?: (result: AnyResult) => unknown,
): Promise<string[]> {
  const cells: string[] = [];
  let onCpu: AnyResult | undefined;
  for (const backend of backends) {
    using held = new DisposableStack();
    const call = await prepare(backend, held);
    const result = await call();
    onCpu ??= result;
    const agrees = (): boolean =>
      compare(result.operation, gatedArrays(result), gatedArrays(onCpu as AnyResult)).every(({ holds }) => holds);
    if (check) await check(result);
    else insist(agrees(), `${result.operation} on ${backend} is not what the CPU gives`);
    const times: number[] = [];
    while (times.length < CALLS) {
      const began = performance.now();
      await call();
      times.push(performance.now() - began);
    }
    cells.push(formatTime(times.sort((a, b) => a - b)[CALLS >> 1]));
  }
  return cells;
}

async function timePasses(
  backends: readonly BackendName[],
  { crystal, depthNm, slices, modes }: (typeof CRYSTALS)[number],
  withPeer: boolean,
): Promise<string[]> {
  using held = new DisposableStack();
  const stem = join(scratchFolder(held), crystal);
  await simulate(stem, { ...OPTICS, ...CRYSTAL_PROBE, ...DETECTOR, scanShape: SCAN, crystal, depthNm, cellSteps: 39 });
  using dataset = await open(`${stem}_master.h5`, OPTICS);
  const truth = decodeNpy(readFileSync(`${stem}_phase.npy`), stem).data as Float32Array;
  const cell = (ms: number, correlation: number): string => `${formatTime(ms)} (${correlation.toFixed(2)})`;
  const cells = [`A pass of \`ptycho\`, 128² × 128²; slices and modes: ${slices}`];
  for (const backend of backends) {
    const model = { slices, modes, thicknessNm: slices > 1 ? depthNm : undefined, iterations: PASSES };
    const result = await ptycho(dataset, { ...CRYSTAL_PROBE, ...model, backend });
    cells.push(cell(result.timing.stages.iterate / PASSES, scorePhase(phaseAtPositions(result), truth).correlation));
  }
  if (!withPeer) return cells;

  const prefix = `${stem}-peer`;
  await save(dataset, `${prefix}.npy`);
  copyFileSync(`${stem}_phase.npy`, `${prefix}_phase.npy`);
  const optics = { voltage: OPTICS.voltageKv, semiangle: OPTICS.semiangleMrad, step: OPTICS.stepAngstrom };
  const box = (1000 * DETECTOR.radiusPx * wavelengthAngstrom(OPTICS.voltageKv)) / OPTICS.semiangleMrad;
  const probe = { aberrations: CRYSTAL_PROBE.aberrations, rotation: CRYSTAL_PROBE.rotationDeg };
  const told = { ...optics, ...probe, box, scan: SCAN, detector: DETECTOR.detectorShape, thickness: depthNm };
  writeFileSync(`${prefix}_truth.json`, JSON.stringify(told));
  const { passes } = await runPtyrad(prefix, { slices, modes, target: 1 }, PASSES, "cuda");
  return [...cells, cell(1000 * Math.min(...passes.map(({ wall }) => wall)), passes[PASSES - 1].correlation)];
}

export async function compareGpus(withPeer: boolean): Promise<void> {
  const { gpus, refusals } = await openGpus();
  insist(gpus.length > 0, `there is no GPU: ${refusals.join("; ")}`);
  const backends = ["cpu" as const, ...gpus.map(({ backend }) => backend)];
  const [{ dataset: full }, { dataset: small }] = [await fixtureOf("full"), await fixtureOf("ptycho")];
  const prepared = async (backend: BackendName, held: DisposableStack): Promise<Call> => {
    const session = held.use(await prepareSsb(full, { backend }));
    return () => session.reconstruct(IN_FOCUS);
  };
  const rows = [
    ["Opening the back end", "", ...gpus.map(({ openMs }) => formatTime(openMs))],
    ["`screen`, 18 GiB", ...(await timeCalls(backends, (backend) => () => screen(full, { backend })))],
    ["`ssb`, 18 GiB", ...(await timeCalls(backends, (backend) => () => ssb(full, { ...IN_FOCUS, backend })))],
    ["The same, once prepared", ...(await timeCalls(backends, prepared))],
    [
      "`ssb --fit`, 288 MiB",
      ...(await timeCalls(backends, (backend) => () => ssb(small, { fit: true, backend }), fitGate.check)),
    ],
    [
      "`parallax`, 288 MiB",
      ...(await timeCalls(backends, (backend) => () => parallax(small, { backend }), fitGate.check)),
    ],
  ];
  for (const crystal of CRYSTALS) rows.push(await timePasses(backends, crystal, withPeer));
  const columns = [gpus[0].device, ...backends.map((name) => `\`${name}\``), ...(withPeer ? ["PtyRAD"] : [])];
  printTable(
    columns,
    rows.map((cells) => columns.map((_, column) => cells[column] ?? "")),
  );
}
