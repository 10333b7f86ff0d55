// A job that was submitted by another sees some of that one's variables beside its own.
import { expect, test } from "bun:test";
import { join } from "node:path";
import { root, succeed } from "../support/tools.ts";

const SCRIPT = `import { memoryBudget, threadsOf } from ${JSON.stringify(join(root, "src/compute/choose.ts"))};
  console.log(JSON.stringify([threadsOf({}), Math.round(memoryBudget({}) / 2 ** 20)]));`;

test.each([
  [{ CPUS_PER_TASK: 3, CPUS_ON_NODE: 6, MEM_PER_NODE: 1000 }, [3, 900]],
  [{ CPUS_PER_TASK: 16, CPUS_ON_NODE: 2, MEM_PER_NODE: 64000, MEM_PER_CPU: 500 }, [2, 900]],
  [{ CPUS_ON_NODE: 4, MEM_PER_NODE: 600, MEM_PER_CPU: 8000 }, [4, 540]],
])("the allocation %j gives the threads and MiB %j", (variables, expected) => {
  const all = { CPUS_PER_TASK: "", MEM_PER_CPU: "", ...variables };
  const env = Object.fromEntries(Object.entries(all).map(([name, value]) => [`SLURM_${name}`, String(value)]));
  expect(JSON.parse(succeed([process.execPath, "-e", SCRIPT], { env }))).toEqual(expected);
});
