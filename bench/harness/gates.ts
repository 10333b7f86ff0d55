// What a benchmark's output is held to. The reference is too slow for a whole large scan, so it judges a sample.
import { type AnyResult, type Dataset, type NdArray, type Pair, type ScreenResult, screen, ssb } from "../../mod.ts";
import { type Arrays, compare, gatedArrays } from "../../src/apps/parity/gates.ts";
import { toFloat64 } from "../../src/core/arrays.ts";
import { correlation, sum } from "../../src/core/maths.ts";
import { type Fixture, PROBE } from "./fixtures.ts";

export interface Gate<Output> {
  readonly description: string;
  check(output: Output): void | Promise<void>;
}

const SAMPLE = 200;
const IMAGES = ["total", "bf", "abf", "adf", "df"] as const;

export function insist(holds: boolean, problem: string): void {
  if (!holds) throw new Error(problem);
}

function expectGates(operation: string, actual: Arrays, expected: Arrays): void {
  const broken = compare(operation, actual, expected).filter(({ holds }) => !holds);
  insist(broken.length === 0, `${broken.map(({ name }) => name).join(", ")} broke the gate`);
}

async function checkSample(dataset: Dataset, { arrays, results }: ScreenResult): Promise<void> {
  const [rows, cols] = dataset.scanShape;
  const sample = dataset.select({ positions: { random: Math.min(SAMPLE, rows * cols), seed: 1 } });
  const expected = (await screen(sample, { backend: "reference", disk: results.disk })).arrays;
  const positions = (sample.positions as readonly Pair[]).map(([row, col]) => row * cols + col);
  const sampled = (array: NdArray): Float64Array =>
    Float64Array.from(positions, (position) => Number(array.data[position]));
  const floats = (data: Float64Array): NdArray => ({ dtype: "float64", shape: [data.length], data });
  const centred = (values: Float64Array): NdArray => floats(values.map((value) => value - sum(values) / values.length));
  for (const name of IMAGES)
    expectGates(
      "screen",
      { [name]: floats(sampled(arrays[name])) },
      { [name]: floats(toFloat64(expected[name].data)) },
    );
  for (const name of ["com_row", "com_col"] as const)
    expectGates("screen", { [name]: centred(sampled(arrays[name])) }, { [name]: centred(expected[name].data) });
  const byFrame = sum(toFloat64(arrays.total.data));
  const byPixel = sum(arrays.mean_dp.data) * rows * cols;
  insist(Math.abs(byFrame - byPixel) <= 1e-11 * byFrame, "the total image and the mean pattern hold different counts");
}

export function screenGate({ dataset }: Fixture): Gate<AnyResult> {
  let first: Arrays | undefined;
  return {
    description: `equal to the reference at ${SAMPLE} seeded positions; image and pattern hold the same counts; every run equal`,
    async check(result) {
      if (!first) await checkSample(dataset, result as ScreenResult);
      first ??= gatedArrays(result);
      expectGates(result.operation, gatedArrays(result), first);
    },
  };
}

/** The reference takes most of a minute, and is the same for every back end. */
const referencePhases = new Map<string, Arrays>();

/** For the known probe. Large scans are judged by the specimen alone. */
export async function ssbGate(fixture: Fixture): Promise<Gate<AnyResult>> {
  if (fixture.labels.payloadBytes > 2 ** 29) return phaseGate(fixture, 0.5);
  const key = JSON.stringify(fixture.labels);
  const expected =
    referencePhases.get(key) ?? gatedArrays(await ssb(fixture.dataset, { ...PROBE, backend: "reference" }));
  referencePhases.set(key, expected);
  return {
    description: "the phase within 2e-4 rad of the reference's",
    check: (result) => expectGates(result.operation, gatedArrays(result), expected),
  };
}

export function likeTheSpecimen(fixture: Fixture, phase: ArrayLike<number>, least: number): void {
  const found = correlation(phase, fixture.phase());
  insist(found > least, `its correlation with the true phase is ${found}`);
}

function phaseGate(fixture: Fixture, least: number): Gate<AnyResult> {
  return {
    description: `the phase correlates with the truth above ${least}`,
    check: (result) => likeTheSpecimen(fixture, result.operation === "ssb" ? result.arrays.phase.data : [], least),
  };
}

export function nearTheProbe(C10: number, rotationDeg: number): void {
  insist(
    Math.abs(C10 / PROBE.aberrations.C10 - 1) < 0.08 && Math.abs(rotationDeg - PROBE.rotationDeg) < 2,
    `it found C10 ${C10} nm at ${rotationDeg}°`,
  );
}

export const fitGate: Gate<AnyResult> = {
  description: "C10 within 8% and the rotation within 2° of the truth",
  check: ({ results }) =>
    "aberrations" in results
      ? nearTheProbe(results.aberrations.C10, results.rotationDeg)
      : insist(false, "it has no probe"),
};
