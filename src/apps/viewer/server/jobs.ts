// Runs jobs on the server, and shows all that are open, whoever began them, each with its own Cancel.

import { button, element, find, setChildren, setText } from "../dom.ts";
import type { Flags } from "../forms/flags.ts";
import { tabTitleOf } from "../forms/names.ts";
import { redraw, state } from "../store.ts";
import { Failure, json, OFFLINE, sleep } from "./client.ts";
import type { Job, Listed, Refused } from "./protocol.ts";

export const CANCELLED: Refused = { code: "cancelled", message: "It was cancelled." };

const POLL_SECONDS = 0.25;

/** Those that this page follows are fresher than the server's list. */
const followed = new Map<string, Job>();
let listed: readonly Job[] = [];

const isOpen = ({ state }: Job): boolean => state === "queued" || state === "running";

/** `part` is what ends, if not the job itself. If this fails, the job stays in the list with its button. */
function end(id: string, part = ""): void {
  json<Job>(`jobs/${id}${part}`, { method: "DELETE", keepalive: true }).then(
    (job) => isOpen(job) || noteJobs(listed.filter((each) => each.id !== id)),
    () => {},
  );
}

/** They go on, but no longer for this page's sake. */
export function leaveJobsOnClosing(): void {
  addEventListener("pagehide", () => {
    for (const id of followed.keys()) end(id, "/page");
  });
}

export function noteJobs(jobs: readonly Job[]): void {
  listed = jobs.filter(isOpen);
  redraw();
}

/** A browser has few connections to a server, so a job that waits its turn does not hold one. */
async function look<Outcome>({ id, state }: Job, signal: AbortSignal): Promise<Job<Outcome>> {
  if (state === "queued" && followed.has(id)) await sleep(1000 * POLL_SECONDS);
  const wait = state === "queued" && followed.has(id) ? 0 : POLL_SECONDS;
  return json<Job<Outcome>>(`jobs/${id}?wait=${wait}`, { signal }).catch((error) => {
    // The server has been started again.
    throw error.refused?.code === "not-found" ? new Failure(OFFLINE) : error;
  });
}

/** The signal cancels it, unless another page waits for it too. One that `isResumed` stays cancelled, if it was. */
export async function runJob<Outcome extends object>(
  path: string,
  body: object,
  signal: AbortSignal,
  { onProgress, isResumed }: { onProgress?(job: Job): void; isResumed?: boolean } = {},
): Promise<Job<Outcome>> {
  const headers = isResumed ? { "Stemkit-Resume": "1" } : undefined;
  // Without the signal: a job that the server has begun must be known here, to be cancelled.
  let job = await json<Job<Outcome>>(path, { method: "POST", body: JSON.stringify(body), headers });
  const { id } = job;
  try {
    while (isOpen(job)) {
      job = await look(job, signal);
      followed.set(id, job);
      if (isOpen(job)) onProgress?.(job);
      redraw();
    }
  } finally {
    if (signal.aborted) end(id, "/wish");
    followed.delete(id);
    noteJobs(listed.filter((each) => each.id !== id));
  }
  if (job.state !== "done") throw new Failure(job.error ?? CANCELLED);
  return job;
}

/** The id of a job that has run to its end. */
export async function jobFor(path: string, flags: Flags, positions?: string): Promise<string> {
  return (await runJob(path, { flags, select: positions && { positions } }, new AbortController().signal)).id;
}

function wordsOf({ kind, state: standing, progress, acquisition }: Job, acquisitions: readonly Listed[]): string {
  const other = acquisition === state.acquisition ? undefined : acquisitions.find(({ id }) => id === acquisition);
  const doing = standing === "queued" ? ["waiting"] : [progress?.stage === kind ? "" : progress?.stage, progress?.note];
  return [`${tabTitleOf(kind)}${other ? ` of ${other.name}` : ""}`, doing.filter(Boolean).join(", ")]
    .filter(Boolean)
    .join(": ");
}

export function drawJobs(acquisitions: readonly Listed[]): void {
  const byId = new Map([...listed, ...followed.values()].map((job) => [job.id, job]));
  const jobs = [...byId.values()].filter(isOpen);
  const list = find("#jobs");
  setChildren(
    list,
    jobs.map(({ id }) => id),
    () =>
      jobs.map(({ id }) =>
        element(
          "li",
          {},
          element("span", {}),
          element("progress", {}),
          button("Cancel", () => end(id)),
        ),
      ),
  );
  for (const [index, job] of jobs.entries()) {
    const words = find("span", list.children[index]);
    words.title = wordsOf(job, acquisitions);
    setText(words, words.title);
    find<HTMLProgressElement>("progress", list.children[index]).value = job.progress?.fraction || 0;
  }
}
