import { afterAll, expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { arrayOptions, readSbatchOptions } from "../../src/apps/batch/sbatch-options.ts";
import { AWKWARD, copies, day, manifestOf, parseCsv } from "../support/day.ts";
import { cli, cliCommand, eventually, needing, once, root, scratch, succeed } from "../support/tools.ts";

const script = join(root, "scripts/one-node-slurm.sh");
const installed = ["slurmctld", "slurmd", "sbatch", "munged"].every((name) =>
  Bun.which(name, { PATH: `${process.env.PATH}:/usr/sbin` }),
);
const cluster = scratch();
const env = { SLURM_CONF: join(cluster, "slurm.conf"), SLURM_MAX_ARRAY: "4" };
const startCluster = once(() =>
  succeed(["sh", script, "start", cluster, String(20_000 + 2 * (process.pid % 5000))], { env }),
);
afterAll(() => installed && succeed(["sh", script, "stop", cluster]));

needing(installed, "Slurm")(
  "a batch runs on a real Slurm, and the next run redoes a task that was killed",
  async () => {
    startCluster();
    const [folder, cwd] = [await day(AWKWARD), scratch()];
    const out = join(cwd, "my $(results) 100%a");
    const step = `export default { steps: [{ name: "job", async run({ dataset }) {
    if (dataset.name === process.env.KILL) process.kill(process.pid, "SIGKILL");
    return { name: process.env.SLURM_JOB_NAME };
  } }, { run: "./counted.ts" }] };`;
    const analysis = `import { defineAnalysis, map } from "stemkit";
  export default defineAnalysis({ name: "counted", run: async (scan, _, running) =>
    ({ results: { frames: (await map(scan, () => 1, { ...running, merge: "sum" })).data[0] } }) });`;
    writeFileSync(join(cwd, "counted.ts"), analysis);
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
    await eventually(() => succeed(["squeue", "--noheader"], { env }) === "", { everyMs: 200 });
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
    expect(rows().map(({ counted_frames }) => counted_frames)).toEqual(Array(6).fill(String(24 * 32)));
    expect(submit({}).jobs).toEqual([]);
    for (const name of AWKWARD)
      expect(manifestOf(out, name)).toMatchObject({ source: { name }, backend: { threads: 1 } });
    expect(
      readdirSync(join(out, ".batch/slurm"), { recursive: true }).filter((name) => name.endsWith(".log")).length,
    ).toBe(9);
    expect([cwd, folder, out].some((place) => existsSync(join(place, "pwned")))).toBe(false);
  },
);

needing(installed, "Slurm")(
  "submitted from inside a job, tasks take their own allocation, and a limit holds over all the arrays",
  async () => {
    startCluster();
    const cwd = scratch();
    // Each task counts the batch's running tasks, itself included.
    const step = `import { execSync } from "node:child_process";
      export default { steps: [{ name: "job", run: () => ({
        running: execSync("squeue --noheader --array --name=stemkit --states=running", { encoding: "utf8" }).trim().split("\\n").length,
        inherited: \`\${process.env.SLURM_CPUS_PER_TASK} \${process.env.SLURM_MEM_PER_NODE}\`,
        mine: process.env.MINE,
      }) }] };`;
    writeFileSync(join(cwd, "pipeline.ts"), step);
    writeFileSync(join(cwd, "parent.sh"), '#!/bin/sh\nexec "$@"\n');
    const submit = ["batch", await copies(5), "--out", "out", "--pipeline", "pipeline.ts", "--slurm", "--"];
    const parent = ["sbatch", "--cpus-per-task=2", "--mem=1500", "parent.sh"];
    succeed([...parent, ...cliCommand, ...submit, "--mem-per-cpu=600", "-a", "%1"], {
      cwd,
      env: { ...env, MINE: "kept" },
    });
    await eventually(() => succeed(["squeue", "--noheader"], { env }) === "", { everyMs: 200 });
    const rows = parseCsv(readFileSync(join(cwd, "out/summary.csv"), "utf8"));
    expect(rows).toMatchObject(
      Array(5).fill({ status: "done", job_running: "1", job_inherited: "undefined undefined", job_mine: "kept" }),
    );
    expect(rows.map(({ name }) => manifestOf(cwd, "out", name).backend.threads)).toEqual(Array(5).fill(1));
  },
);

test("arrays take turns only under a limit, and still wait for what the user named", () => {
  const second = (...words) => arrayOptions(readSbatchOptions(words), 3, "8").join(" ");
  expect(second()).toBe("--array=0-2");
  expect(second("-d", "afterok:5")).toBe("--array=0-2 --dependency=afterok:5");
  expect(second("--array=%2", "--dependency=afterok:5")).toBe("--array=0-2%2 --dependency=afterok:5,afterany:8");
  expect(second("-a%2", "-dafterok:5?afterok:6")).toBe("--array=0-2%2 --dependency=afterany:8");
  for (const words of [["--array=0-9"], ["-a", "1"], ["--array"]])
    expect(() => second(...words)).toThrow("its own array");
});
