// Every combination of some choices, for the command and for scripts.
import type { BackendName, Pair, Simulation } from "../../mod.ts";
import { type Case, stemkitBenchmark } from "./cases.ts";
import { fixtureOf } from "./fixtures.ts";
import { measure } from "./measure.ts";
import type { BenchRecord, Boundary, CacheState } from "./record.ts";

export interface Sweep {
  readonly operation?: readonly Case["operation"][];
  readonly backend?: readonly BackendName[];
  /** Names of fixtures, or files. Default: `bench` for screening, else `ptycho`. */
  readonly fixture?: readonly string[];
  /** These two change a simulated fixture. */
  readonly shape?: readonly Pair[];
  readonly dtype?: readonly Simulation["dtype"][];
  readonly bin?: readonly number[];
  readonly threads?: readonly number[];
  /** Defaults: a prepared call on resident data for `ssb`, else from the file in a warm process. */
  readonly cacheState?: CacheState;
  readonly boundary?: Boundary;
  readonly samples?: number;
}

type One = {
  -readonly [Name in keyof Sweep]: Sweep[Name] extends readonly (infer Each)[] | undefined ? Each : Sweep[Name];
};

function combinations(sweep: Sweep): One[] {
  return Object.entries(sweep).reduce<One[]>(
    (made, [name, values]) =>
      made.flatMap((one) => (Array.isArray(values) ? values : [values]).map((value) => ({ ...one, [name]: value }))),
    [{}],
  );
}

export async function* sweep(choices: Sweep): AsyncGenerator<BenchRecord> {
  for (const { operation = "screen", shape, dtype, bin, backend, threads, samples, ...one } of combinations(choices)) {
    using held = new DisposableStack();
    const changes = { ...(shape && { scanShape: shape }), ...(dtype && { dtype }) };
    const fixture = await fixtureOf(one.fixture ?? (operation === "screen" ? "bench" : "ptycho"), bin, changes);
    const boundary = one.boundary ?? (operation === "ssb" ? "prepared call" : "file to first product");
    const cacheState =
      one.cacheState ??
      (boundary === "prepared call" ? "resident" : boundary === "whole process" ? "warm source" : "warm process");
    yield await measure(
      await stemkitBenchmark({ operation, backend, threads, cacheState, boundary }, fixture, held),
      samples,
    );
  }
}
