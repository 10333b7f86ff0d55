import { afterAll, expect } from "bun:test";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { AWKWARD, day, manifestOf, parseCsv } from "./support/day.ts";
import { cli, eventually, needing, root, run, scratch, succeed } from "./support/tools.ts";

const script = join(root, "scripts/one-node-slurm.sh");
const installed = ["slurmctld", "slurmd", "sbatch", "munged"].every((name) =>
  Bun.which(name, { PATH: `${process.env.PATH}:/usr/sbin` }),
);
const cluster = scratch();
const env = { SLURM_CONF: join(cluster, "slurm.conf"), SLURM_MAX_ARRAY: "4" };
afterAll(() => installed && succeed(["sh", script, "stop", cluster]));

needing(installed, "Slurm")(
  "a batch runs on a real Slurm, and the next run redoes a task that was killed",
  async () => {
    succeed(["sh", script, "start", cluster, String(20_000 + 2 * (process.pid % 5000))], { env });
    const [folder, cwd] = [await day(AWKWARD), scratch()];
    const out = join(cwd, "my $(results) 100%a");
    const step = `export default { steps: [{ name: "job", async run({ dataset }) {
    if (dataset.name === process.env.KILL) process.kill(process.pid, "SIGKILL");
    return { name: process.env.SLURM_JOB_NAME };
  } }] };`;
    writeFileSync(join(cwd, "my pipeline.ts"), step);
    const rows = () => parseCsv(readFileSync(join(out, "summary.csv"), "utf8"));
    function submit(more, ...sbatch) {
      const words = [
        "batch",
        folder,
        "--out",
        out,
        "--pipeline",
        "my pipeline.ts",
        "--slurm",
        "--json",
        "--",
        "--cpus-per-task=1",
        ...sbatch,
      ];
      const { status, stdout, stderr } = cli(words, { cwd, env: { ...env, ...more } });
      return { status, stderr, ...JSON.parse(stdout || "{}") };
    }

    expect(submit({}, "--partition=none")).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("invalid partition"),
    });
    const first = submit({ KILL: "two words" }, "--job-name=my day's $(job)");
    expect([first.status, first.jobs.length]).toEqual([0, 3]);
    await eventually(async () => (await Bun.sleep(200)) ?? run(["squeue", "--noheader"], { env }).stdout === "");
    expect(rows().filter(({ status }) => status !== "done")).toMatchObject([
      { name: "two words", error: expect.stringContaining("stopped before it ended") },
    ]);
    expect(rows().filter(({ job_name }) => job_name === "my day's $(job)").length).toBe(5);

    const second = submit({}, "--wait");
    expect([
      second.status,
      second.items.filter(({ reused }) => !reused).length,
      rows().map(({ status }) => status),
    ]).toEqual([0, 1, Array(6).fill("done")]);
    expect(submit({}).jobs).toEqual([]);
    for (const name of AWKWARD)
      expect(manifestOf(out, name)).toMatchObject({ source: { name }, backend: { threads: 1 } });
    expect(
      readdirSync(join(out, ".batch/slurm"), { recursive: true }).filter((name) => name.endsWith(".log")).length,
    ).toBe(9);
    expect([cwd, folder, out].some((place) => existsSync(join(place, "pwned")))).toBe(false);
  },
);
