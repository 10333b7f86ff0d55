// Two builds against each other: fresh processes, in an order that favours neither.
import { mean } from "../../src/core/maths.ts";
import { type Case, stemkitBenchmark } from "./cases.ts";
import type { Fixture } from "./fixtures.ts";
import { measure } from "./measure.ts";

const BUDGET = 1.05;

export interface Comparison {
  readonly verdict: "faster" | "slower" | "within budget" | "inconclusive";
  /** B's time over A's, with its 95% interval. */
  readonly ratio: number;
  readonly low: number;
  readonly high: number;
}

/** From the ratio of B's time to A's in each round. A verdict needs the whole interval on one side of the budget. */
export function judge(ratios: readonly number[]): Comparison {
  const logs = ratios.map(Math.log);
  const freedom = logs.length - 1;
  const error = Math.sqrt(mean(logs.map((log) => (log - mean(logs)) ** 2)) / freedom);
  // Student's t for 95%, to within 2% from 3 degrees of freedom on.
  const t = 1.96 + 2.37 / freedom + 3.8 / freedom ** 2;
  const [low, ratio, high] = [-1, 0, 1].map((side) => Math.exp(mean(logs) + side * t * error));
  const within = low >= 1 / BUDGET && high <= BUDGET;
  return {
    verdict: high < 1 / BUDGET ? "faster" : low > BUDGET ? "slower" : within ? "within budget" : "inconclusive",
    ratio,
    low,
    high,
  };
}

/** Each build is a checkout that has been set up, or an executable. Rounds alternate between AB and BA. */
export async function compareBuilds(
  builds: readonly [string, string],
  operation: Case["operation"],
  fixture: Fixture,
  rounds: number,
): Promise<Comparison> {
  if (rounds < 4 || rounds % 2 !== 0) throw new Error("the number of rounds must be even, and at least 4");
  using held = new DisposableStack();
  const wanted = { operation, cacheState: "warm source", boundary: "whole process" } as const;
  const benchmarks = [
    await stemkitBenchmark({ ...wanted, build: builds[0] }, fixture, held),
    await stemkitBenchmark({ ...wanted, build: builds[1] }, fixture, held),
  ];
  const ratios: number[] = [];
  for (let round = 0; round < rounds; round++) {
    const times = [0, 0];
    for (const side of round % 2 === 0 ? [0, 1] : [1, 0]) times[side] = (await measure(benchmarks[side], 3)).p50Ms;
    ratios.push(times[1] / times[0]);
  }
  return judge(ratios);
}
