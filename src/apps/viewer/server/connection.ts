// What the server says of itself and of its folder. It is asked again and again, which is how the page recovers.

import { type Files, noteFiles } from "../forms/file-choice.ts";
import { noteForms } from "../forms/names.ts";
import { beforeListing, saveSettings } from "../forms/settings.ts";
import { redraw } from "../store.ts";
import { retry } from "./answer.ts";
import { json, refusedOf, sleep } from "./client.ts";
import { noteJobs } from "./jobs.ts";
import type { Capabilities, Forms, Job, Listed, Refused } from "./protocol.ts";
import { forgetRuns } from "./runs.ts";

export interface Server {
  readonly capabilities: Capabilities;
  readonly forms: Forms;
  readonly acquisitions: readonly Listed[];
}

const ASK_EVERY_MS = 2000;
/** A tunnel that has stalled gives no error of its own. */
const PATIENCE_MS = 20_000;
const ASK_AGAIN_AFTER_MS = 700;

/** As it last answered. */
export let server: Server | undefined;
export let trouble: Refused | undefined;

async function ask(): Promise<void> {
  const capabilities = await json<Capabilities>("capabilities", { signal: AbortSignal.timeout(PATIENCE_MS) });
  const isNew = capabilities.instance !== server?.capabilities.instance;
  const forms = isNew || !server ? await json<Forms>("forms") : server.forms;
  const forgetListedEdits = beforeListing();
  const acquisitions = await json<Listed[]>("acquisitions");
  noteJobs(await json<Job[]>("jobs"));
  noteFiles(await json<Files>("files"), acquisitions);
  noteForms(forms);
  server = { capabilities, forms, acquisitions };
  forgetListedEdits();
  if (isNew) forgetRuns();
  retry(({ code }) => isNew || code === "offline" || code === "unauthorized");
  saveSettings();
}

export async function keepAsking(): Promise<never> {
  for (;;) {
    trouble = await ask().then(() => undefined, refusedOf);
    redraw();
    await sleep(trouble ? ASK_AGAIN_AFTER_MS : ASK_EVERY_MS);
  }
}
