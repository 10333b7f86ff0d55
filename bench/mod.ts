// Benchmarks from a script of your own, in a checkout.
export { fixtureOf } from "./harness/fixtures.ts";
export { type Benchmark, measure, Refused } from "./harness/measure.ts";
export { type BenchRecord, ranked } from "./harness/record.ts";
export { type Sweep, sweep } from "./harness/sweep.ts";
