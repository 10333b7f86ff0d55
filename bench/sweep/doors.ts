// One feature's work on one input, timed: as a command, as a script in each language, over HTTP, or by its peer.
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { packageRoot } from "../../ffi/package.ts";
import { STEMKIT, type Took, timed, WEIGHED_STEMKIT } from "../harness/contest.ts";
import { insist } from "../harness/gates.ts";
import { procNumber } from "../harness/measure.ts";
import { linesOf, scratchFolder } from "../harness/processes.ts";
import { pythonOf } from "../harness/python.ts";
import type { Feature } from "./features.ts";
import type { Input } from "./inputs.ts";

/** Undefined if the feature is not offered there. */
type Door = (feature: Feature, input: Input, out: string, held: DisposableStack) => Promise<Took | undefined>;

/** Short runs are repeated, and the quickest counts. */
const MOST_TRIES = 3;
const AMPLE_SECONDS = 0.4;
const TICKS_PER_SECOND = 100;

function cpuSecondsOf(pid: number): number {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").slice(11, 13);
  return (Number(user) + Number(system)) / TICKS_PER_SECOND;
}

/** The server has started and listed its folder, but has read no frame. */
const overHttp: Door = async ({ http }, { folder }, out, held) => {
  if (!http) return undefined;
  const server = Bun.spawn([...STEMKIT, "serve", folder, "--port=0"], {
    env: { ...process.env, STEMKIT_SETTINGS: out },
  });
  held.defer(() => server.kill());
  const { origin, searchParams } = new URL(String(/http:\S+/.exec(await linesOf(server.stdout)())));
  async function ask(route: string, body?: object): Promise<Response> {
    const headers = { authorization: `Bearer ${searchParams.get("token")}`, "content-type": "application/json" };
    const posted = body && { method: "POST", body: JSON.stringify(body) };
    const answer = await fetch(`${origin}/api/v1/${route}`, { headers, ...posted });
    return answer.ok ? answer : Promise.reject(new Error(await answer.text()));
  }
  async function finished(route: string, body: object): Promise<string> {
    let job = await (await ask(route, body)).json();
    while (["queued", "running"].includes(job.state)) job = await (await ask(`jobs/${job.id}?wait=60`)).json();
    insist(job.state === "done", JSON.stringify(job.error));
    return `jobs/${job.id}`;
  }
  const listed: { id: string; name: string }[] = await (await ask("acquisitions")).json();
  const [scan, turned] = ["scan", "turned"].map(
    (name) => `acquisitions/${listed.find((each) => each.name === name)?.id}`,
  );
  const route = join(http.after ? await finished(`${scan}/${http.after}`, {}) : scan, http.route);
  const [began, cpuBefore] = [performance.now(), cpuSecondsOf(server.pid)];
  if (http.body) await finished(route, { ...http.body, ...(http.isPair && { with: [turned] }) });
  else await (await ask(route)).arrayBuffer();
  const cpuSeconds = cpuSecondsOf(server.pid) - cpuBefore;
  const peakMemory = 1024 * procNumber(server.pid, "status", "VmHWM");
  return { wallSeconds: (performance.now() - began) / 1e3, cpuSeconds, peakMemory };
};

export const DOORS = {
  command: async ({ words }, ...given) => words && timed([...WEIGHED_STEMKIT, ...(await words(...given))]),
  async TypeScript({ typescript }, input, out) {
    const names = Object.entries({ ...input, out }).map(([name, value]) => `${name} = ${JSON.stringify(value)}`);
    const code = `import * as stemkit from ${JSON.stringify(join(packageRoot, "mod.ts"))}; const ${names}; ${typescript}`;
    return typescript ? timed([process.execPath, "-e", code]) : undefined;
  },
  async Python({ python }, input, out) {
    const code = `import stemkit; globals().update(${JSON.stringify({ ...input, out })}); ${python}`;
    const PATH = `${dirname(process.execPath)}:${process.env.PATH}`;
    const env = { PATH, PYTHONPATH: join(packageRoot, "python"), STEMKIT_COMMAND: STEMKIT[1] };
    return python ? timed([await pythonOf("screening"), "-c", code], env) : undefined;
  },
  HTTP: overHttp,
  peer: async ({ peer }, input, out) => peer && timed(peer.words(await pythonOf(peer.environment), input, out)),
} satisfies Record<string, Door>;

export async function timeThrough(door: keyof typeof DOORS, feature: Feature, input: Input): Promise<Took | undefined> {
  const tries: Took[] = [];
  for (let spent = 0; tries.length < MOST_TRIES && spent < AMPLE_SECONDS; spent += tries[0].wallSeconds) {
    using held = new DisposableStack();
    const took = await DOORS[door](feature, input, join(scratchFolder(held), "out"), held);
    if (!took) return undefined;
    tries.unshift(took);
  }
  return tries.reduce((a, b) => (b.wallSeconds < a.wallSeconds ? b : a));
}
