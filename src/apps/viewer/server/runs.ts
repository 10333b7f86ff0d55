// Analyses as jobs: which are asked for, their results, and their results so far.
import type { Result } from "../../../dataset/provenance.ts";
import { changed, type Flags } from "../forms/flags.ts";
import { redraw, state, update } from "../store.ts";
import { aspectOf, isOnShow } from "../tabs.ts";
import { Answer } from "./answer.ts";
import { json, sleep } from "./client.ts";
import { CANCELLED, runJob } from "./jobs.ts";
import type { Among, Opened } from "./opened.ts";
import { orderOf } from "./orders.ts";
import type { AnalysisForm, Job, Presented, Refused } from "./protocol.ts";

/** A result, with the request that made it. */
export interface Outcome {
  readonly job: string;
  readonly flags: Flags;
  /** The class that it is of, if not the whole scan. */
  readonly among?: Among;
  readonly command: string;
  readonly presented: Presented;
  /** These two are absent from a preview. The aspect is the same result, as its second tab shows it. */
  readonly results?: object;
  readonly aspect?: Outcome;
  /** Which of its job's previews it is, and the job's words at that time. */
  readonly preview?: { readonly count: number; readonly note?: string };
  /** For a request of one of its parts that fails: if the server has let it go, it counts as a result no longer. */
  onLost(error: { refused?: Refused }): never;
}

export interface Standing {
  /** The best there is to show. */
  readonly outcome?: Outcome;
  /** Whether that is of the options as they stand. */
  readonly isOfOptions: boolean;
  readonly isAsked: boolean;
  readonly isPending: boolean;
  readonly wasCancelled?: boolean;
  readonly failure?: Refused;
}

interface Run {
  readonly answer: Answer<Outcome>;
  preview?: Outcome;
  /** The user has just asked for it. Otherwise the wish comes from the address, which may be an old one. */
  isPressed?: boolean;
}

const PREVIEW_EVERY_MS = 400;

/** By acquisition and analysis, so that a long job goes on while something else is looked at. */
const runs = new Map<string, Run>();

/** Those with which an analysis that is otherwise live takes long. */
export function fitFlagsOf({ fields, live }: AnalysisForm): string[] {
  const slow = live?.unlessOption;
  return slow ? fields.filter(({ name, group }) => name === slow || group === slow).map(({ name }) => name) : [];
}

/** It is quick enough to follow its options without being asked. */
export function isLive(form: AnalysisForm): boolean {
  const flags = state.options[form.name] ?? {};
  return form.live !== undefined && !fitFlagsOf(form).some((name) => name in flags);
}

function flagsOf(form: AnalysisForm): Flags {
  return changed((isLive(form) && form.live?.flags) || {}, state.options[form.name]);
}

export function changeOptions(analysis: string, changes: Partial<Flags>): void {
  const options = { ...state.options, [analysis]: changed(state.options[analysis] ?? {}, changes) };
  update({ options, run: state.run.filter((name) => name !== analysis) });
}

function runOf(analysis: string): Run {
  const key = `${state.acquisition} ${analysis}`;
  const run = runs.get(key) ?? { answer: new Answer<Outcome>() };
  runs.set(key, run);
  return run;
}

export function askFor(analysis: string): void {
  const run = runOf(analysis);
  run.isPressed = true;
  run.answer.forgetFailure();
  update({ run: [...new Set([...state.run, analysis])] });
}

/** A server that has been started again has none of the jobs. */
export function forgetRuns(): void {
  for (const { answer } of runs.values()) answer.withdraw();
}

async function compute(
  run: Run,
  opened: Opened,
  form: AnalysisForm,
  { flags, among }: Pick<Outcome, "flags" | "among">,
  signal: AbortSignal,
): Promise<Outcome> {
  const { name } = form;
  const { body, command } = orderOf(opened, form, flags, among);
  const isResumed = !isLive(form) && !run.isPressed;
  const { id: acquisition } = opened.described;
  function onLost(error: { refused?: Refused }): never {
    if (error.refused?.code === "evicted" || error.refused?.code === "not-found")
      run.answer.withdraw({ code: "evicted", message: "The server no longer has this result." });
    throw error;
  }

  let previews = 0;
  let isPreviewDue = true;
  let hasEnded = false;
  async function takePreview({ id, previews: hasPreviews, progress }: Job): Promise<void> {
    if (!hasPreviews || !isPreviewDue || state.acquisition !== acquisition || state.tab !== name) return;
    isPreviewDue = false;
    // A preview that fails is only missed: the job itself tells of any trouble.
    const presented = await json<Presented>(`results/${id}`, { signal }).catch(() => undefined);
    if (hasEnded) return;
    if (presented)
      run.preview = {
        job: id,
        flags,
        among,
        command,
        presented,
        preview: { count: ++previews, note: progress?.note },
        onLost,
      };
    redraw();
    await sleep(PREVIEW_EVERY_MS);
    isPreviewDue = true;
  }

  try {
    const { id, result } = await runJob<Result>(opened.route(name), body, signal, {
      onProgress: takePreview,
      isResumed,
    });
    const presented = await json<Presented>(`results/${id}`, { signal });
    const outcome = { job: id, flags, among, command, presented, results: result?.results, onLost };
    const aspect = aspectOf(presented);
    return { ...outcome, aspect: aspect && { ...outcome, presented: aspect } };
  } finally {
    hasEnded = true;
    if (run.preview?.flags === flags) run.preview = undefined;
  }
}

const requestOf = ({ flags, among }: Pick<Outcome, "flags" | "among">): string => JSON.stringify([flags, among]);

export function standingOf(opened: Opened, form: AnalysisForm, selected?: Among): Standing {
  const { name } = form;
  const run = runOf(name);
  const flags = flagsOf(form);
  const among = form.takesClass ? selected : undefined;
  const request = requestOf({ flags, among });
  // The other tabs start from what is given to screening.
  const isRelied = form.role === "opening" && Object.keys(flags).length > 0;
  const isAsked = isLive(form) ? isOnShow(form) || isRelied : state.run.includes(name);
  const { current, last, isPending, failure } = run.answer.want({
    subject: opened.subject,
    request,
    fetch:
      isAsked && (!among || among.positions)
        ? (signal) => compute(run, opened, form, { flags, among }, signal)
        : undefined,
    isLong: !isLive(form),
  });
  run.isPressed = false;
  const wasCancelled = failure === CANCELLED && !isLive(form);
  if (wasCancelled && isAsked) update({ run: state.run.filter((each) => each !== name) });
  const whole = current ?? (isPending ? run.preview : undefined) ?? last;
  const outcome = (state.tab === form.aspect?.name && whole?.aspect) || whole;
  const isOfOptions = outcome !== undefined && requestOf(outcome) === request;
  return { outcome, isOfOptions, isAsked, isPending, wasCancelled, failure: wasCancelled ? undefined : failure };
}
