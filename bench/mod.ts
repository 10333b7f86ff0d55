// Benchmarks from a script of your own, in a checkout.
export { fixtureOf } from "./fixtures.ts";
export { type Benchmark, measure, Refused } from "./measure.ts";
export { type BenchRecord, ranked } from "./record.ts";
export { type Sweep, sweep } from "./sweep.ts";
