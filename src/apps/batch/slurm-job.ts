// What Slurm runs. Its arguments are a plan, and either "index" or the number of its array's first task.
import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import { deserialize } from "node:v8";
import { messageOf } from "../../core/errors.ts";
import { printable } from "../../core/text.ts";
import { tally, writeIndex } from "./contact-sheet.ts";
import { type BatchItem, hasProblem, unfinished } from "./item.ts";
import { Ledger } from "./ledger.ts";
import { Runner, workOf } from "./runner.ts";
import type { Plan } from "./slurm.ts";

async function runTask({ options, tasks, acquisitions }: Plan, index: number): Promise<BatchItem[]> {
  try {
    const runner = new Runner({ ...(await workOf(options)), acquisitions });
    await runner.take([tasks[index]]);
    return [...runner.items.values()];
  } catch (error) {
    const item = unfinished(tasks[index], { message: messageOf(error) });
    new Ledger(options.out).write(item);
    return [item];
  }
}

async function finish({ options, tasks }: Plan, logs: string): Promise<BatchItem[]> {
  const ledger = new Ledger(options.out);
  const message = `Its Slurm task was stopped before it ended. Run the batch again; the logs are in ${logs}.`;
  for (const task of tasks)
    if (ledger.read(task.name)?.status === "queued") ledger.write(unfinished(task, { message }));
  await writeIndex(ledger);
  return tasks.flatMap(({ name }) => ledger.read(name) ?? []);
}

const [planPath, role] = process.argv.slice(-2);
const plan: Plan = deserialize(readFileSync(planPath));
const items = await (role === "index"
  ? finish(plan, dirname(planPath))
  : runTask(plan, Number(role) + Number(process.env.SLURM_ARRAY_TASK_ID)));
for (const { name, status, problem } of items) console.log(printable(`${name}: ${status}. ${problem?.message ?? ""}`));
if (role === "index") console.log(tally(items));
process.exit(items.some(hasProblem) ? 1 : 0);
