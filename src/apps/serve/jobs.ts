// Work that outlasts a request. Long analyses take turns; the rest start at once.
import { randomUUID } from "node:crypto";
import { type Progress, takingTurns } from "../../core/control.ts";
import type { Result } from "../../dataset/provenance.ts";
import type { Job as JobView } from "../viewer/server/protocol.ts";
import type { Waiting } from "./memory.ts";
import { notFound, Refusal, refusalOf } from "./refusal.ts";

export const MOST_JOBS = 8;
/** Of each kind, so that a slider's many small jobs cannot push out an hour's work. */
const ENDED_JOBS_KEPT = 64;

export interface Order extends Pick<JobView, "kind" | "acquisition"> {
  readonly takesTurn: boolean;
  /** Equal for orders of the same work. */
  readonly key?: string;
}

interface Job {
  readonly view: JobView;
  readonly key?: string;
  readonly stop: AbortController;
  readonly ended: Promise<void>;
  /** How many pages wait for it. */
  followers: number;
  readonly soFar: { preview?: Progress["preview"]; last?: Result };
}

const isOpen = ({ view }: Job): boolean => view.state === "queued" || view.state === "running";

export class Jobs {
  readonly #jobs = new Map<string, Job>();
  readonly #onForget: (id: string) => void;
  readonly #inTurn = takingTurns();

  constructor(onForget: (id: string) => void) {
    this.#onForget = onForget;
  }

  start(
    { kind, acquisition, takesTurn, key }: Order,
    work: (waiting: Waiting, id: string) => Promise<object>,
  ): JobView {
    const jobs = [...this.#jobs.values()];
    if (jobs.filter(isOpen).length >= MOST_JOBS)
      throw new Refusal(
        429,
        "busy",
        `${MOST_JOBS} jobs are queued or running already. Cancel one, or try again shortly.`,
      );
    for (const { view } of jobs.filter((job) => job.view.kind === kind && !isOpen(job)).slice(0, -ENDED_JOBS_KEPT)) {
      this.#jobs.delete(view.id);
      this.#onForget(view.id);
    }
    const view: JobView = { id: randomUUID(), kind, acquisition, state: "queued" };
    const stop: AbortController = new AbortController();
    const soFar: Job["soFar"] = {};
    function onProgress({ preview, ...progress }: Progress): void {
      view.progress = progress;
      if (!preview) return;
      soFar.preview = preview;
      view.previews = true;
    }
    async function run(): Promise<void> {
      try {
        stop.signal.throwIfAborted();
        view.state = "running";
        const result = await work({ signal: stop.signal, onProgress }, view.id);
        Object.assign(view, { state: "done", result });
      } catch (error) {
        Object.assign(
          view,
          stop.signal.aborted ? { state: "cancelled" } : { state: "failed", error: refusalOf(error).toJSON() },
        );
      }
      Object.assign(view, { progress: undefined, previews: undefined });
      Object.assign(soFar, { preview: undefined, last: undefined });
    }
    const ended = takesTurn ? this.#inTurn(run) : run();
    this.#jobs.set(view.id, { view, key, stop, ended, followers: 1, soFar });
    return view;
  }

  #job(id: string): Job {
    const job = this.#jobs.get(id);
    if (!job) throw notFound("job");
    return job;
  }

  /**
   * Follows one that is on its way to this work's result, or has a result that `isKept`. Work that is only resumed
   * gets the job that was cancelled, if that was its last.
   */
  join(key: string, isKept: (id: string) => boolean, isResumed: boolean): JobView | undefined {
    const job = [...this.#jobs.values()].findLast((each) => each.key === key);
    if (
      !job ||
      !(job.stop.signal.aborted && job.view.state !== "done" ? isResumed : isOpen(job) || isKept(job.view.id))
    )
      return undefined;
    job.followers++;
    return job.view;
  }

  /** It is cancelled if it `isUnwanted` by the last page that followed it. */
  async leave(id: string, isUnwanted: boolean): Promise<JobView> {
    const job = this.#job(id);
    return --job.followers <= 0 && isUnwanted ? await this.cancel(id) : job.view;
  }

  /** Returns once the work's next step or the job has ended; at once if it has no previews. */
  async takePreview(id: string): Promise<void> {
    const job = this.#job(id);
    const preview = await Promise.race([job.soFar.preview?.().catch(() => undefined), job.ended]);
    if (preview && isOpen(job)) job.soFar.last = preview as Result;
  }

  lastPreview(id: string): Result | undefined {
    return this.#job(id).soFar.last;
  }

  list(): JobView[] {
    return [...this.#jobs.values()].map(({ view }) => ({ ...view, result: undefined }));
  }

  /** Once it has ended, or the time is up. */
  async find(id: string, waitSeconds = 0): Promise<JobView> {
    const job = this.#job(id);
    if (!isOpen(job) || waitSeconds === 0) return job.view;
    const { promise, resolve } = Promise.withResolvers();
    const timer = setTimeout(resolve, 1000 * waitSeconds);
    await Promise.race([job.ended, promise]);
    clearTimeout(timer);
    return job.view;
  }

  /** Returns once its work has stopped. A job that has ended stays as it is. */
  async cancel(id: string): Promise<JobView> {
    const { view, stop, ended } = this.#job(id);
    stop.abort();
    if (view.state === "queued") view.state = "cancelled";
    else if (view.state === "running") await ended;
    return view;
  }
}
