// An analysis's result: the choice among its panels and plots, the one that is chosen, and its facts.
import type { Plot } from "../../analyses/presentation/presentation.ts";
import { type Pair, sameShape } from "../../core/geometry.ts";
import { find, setChoices } from "./dom.ts";
import { wordsOf } from "./forms/flags.ts";
import { tabTitleOf, titleOf } from "./forms/names.ts";
import { origin, type Picture, type Raster, type Showing } from "./panes/picture.ts";
import { Answer } from "./server/answer.ts";
import { fetchArray } from "./server/client.ts";
import type { Opened } from "./server/opened.ts";
import type { AnalysisForm, Presented, PresentedPanel } from "./server/protocol.ts";
import type { Outcome, Standing } from "./server/runs.ts";
import { state, update } from "./store.ts";

type Item = PresentedPanel | Plot;

/** Panels such as `slice_1` and `slice_2` make one stack, with a slider. */
const STACKED = /^(\w+)_\d+$/;

const chosenPicture = new Answer<Picture>();

function itemsOf({ panels, plots }: Presented): Item[] {
  const all = [...panels, ...plots];
  return [...all.filter(({ evidence }) => !evidence), ...all.filter(({ evidence }) => evidence)];
}

/** What is drawn over patterns is looked at by pointing on an image of the scan. */
function chosenOf(presented: Presented, form: AnalysisForm, scanShape: Pair): Item | undefined {
  const items = itemsOf(presented);
  const named = (wanted?: string): Item | undefined => items.find(({ name }) => name === wanted);
  const ofScan = presented.hasOverlay ? presented.panels.find(({ shape }) => sameShape(shape, scanShape)) : undefined;
  const plot = form.startsOnPlot ? presented.plots[0] : undefined;
  return named(state.panels[form.name]) ?? ofScan ?? plot ?? named(presented.mainPanel) ?? items[0];
}

export function choose(analysis: string, item: string): void {
  update({ panels: { ...state.panels, [analysis]: item } });
}

function stackOf(item: Item, items: readonly Item[]): Item[] {
  const stem = STACKED.exec(item.name)?.[1];
  return stem ? items.filter(({ name }) => STACKED.exec(name)?.[1] === stem) : [item];
}

function stackTitleOf({ name }: Item): string {
  const stem = titleOf(name.replace(STACKED, "$1"));
  return stem.endsWith("s") ? `${stem}, one by one` : `${stem}s`;
}

export function drawPanelChoice(
  form: AnalysisForm | undefined,
  presented: Presented | undefined,
  opened?: Opened,
): void {
  const select = find<HTMLSelectElement>("#panel");
  const slider = find<HTMLInputElement>("#slice");
  const chosen = form && presented && opened && chosenOf(presented, form, opened.scanShape);
  select.hidden = slider.hidden = !chosen;
  if (!chosen) return;
  const items = itemsOf(presented);
  const stack = stackOf(chosen, items);
  const choices = items.flatMap((item) => {
    const [first, ...others] = stackOf(item, items);
    const title = others.length > 0 ? stackTitleOf(item) : (item.title ?? titleOf(item.name));
    const isShared = item.note && items.filter((other) => other.title === title).length > 1;
    return first === item
      ? [[item.name, `${item.evidence ? "Evidence: " : ""}${title}${isShared ? `, ${item.note}` : ""}`]]
      : [];
  });
  setChoices(select, choices, stack[0].name);
  select.onchange = () => choose(form.name, select.value);
  Object.assign(slider, { hidden: stack.length === 1, max: stack.length, value: stack.indexOf(chosen) + 1 });
  slider.oninput = () => choose(form.name, stack[slider.valueAsNumber - 1].name);
}

async function rasterOf(
  analysis: string,
  { job }: Outcome,
  panel: PresentedPanel,
  signal: AbortSignal,
): Promise<Raster> {
  const route = `results/${job}/panels/${encodeURIComponent(panel.name)}`;
  const [values, across] = await Promise.all([
    fetchArray(route, signal),
    panel.isField ? fetchArray(`${route}/across`, signal) : undefined,
  ]);
  return { ...panel, array: values, across, kind: `${analysis} ${panel.name.replace(STACKED, "$1")}` };
}

async function pictureOf(
  opened: Opened,
  { name: analysis, fields }: AnalysisForm,
  outcome: Outcome,
  item: Item,
  signal: AbortSignal,
): Promise<Picture> {
  const { presented, flags, among, command, preview, job } = outcome;
  const inputs = fields.filter(({ isInput }) => isInput).map(({ name }) => `--${name}`);
  const words = wordsOf(flags)
    .map((word) => (inputs.includes(word) ? "with" : word))
    .join(" ");
  const title = item.title ?? titleOf(item.name);
  const isPlot = "series" in item;
  const tab = tabTitleOf(state.tab);
  const rasterFor = (panel: PresentedPanel): Promise<Raster> =>
    rasterOf(analysis, outcome, panel, signal).catch(outcome.onLost);
  const keys = presented.panels
    .filter(({ isKeyTo }) => isKeyTo?.includes(item.name))
    .map(async (key) => ({
      name: key.name,
      title: [key.title, key.note].filter(Boolean).join(" "),
      raster: await rasterFor(key),
    }));
  return {
    ...origin(opened, `${analysis}_${item.name}${words && `_${words.replaceAll("--", "")}`}`, command),
    title: title.startsWith(tab) ? title : `${tab}: ${title}`,
    note: [item.note, among && `of ${among.title}`, ...(preview ? ["so far", preview.note] : [words])]
      .filter(Boolean)
      .join(" · "),
    keys: await Promise.all(keys),
    raster: isPlot ? undefined : await rasterFor(item),
    plot: isPlot ? item : undefined,
    isPreview: preview !== undefined,
    confidence: preview ? undefined : presented.confidence,
    warnings: presented.warnings,
    panel: item.name,
    job: async () => job,
    onLost: outcome.onLost,
  };
}

function noticeOf({ outcome, isAsked, isPending, wasCancelled }: Standing): string | undefined {
  if (wasCancelled) return "It was cancelled. Press Run to start it again.";
  if (isAsked) return isPending ? "Computing…" : undefined;
  return outcome ? "This is of other options. Press Run." : "Press Run.";
}

export function showResult(opened: Opened, form: AnalysisForm, standing: Standing): Showing {
  const { outcome, isOfOptions } = standing;
  const item = outcome && chosenOf(outcome.presented, form, opened.scanShape);
  const { current, last, failure, isPending } = chosenPicture.want({
    subject: `${opened.subject} ${state.tab}`,
    request: item && JSON.stringify([outcome.job, outcome.preview?.count, item.name, outcome.flags]),
    fetch: item && ((signal) => pictureOf(opened, form, outcome, item, signal)),
  });
  return {
    picture: last,
    isCurrent: current !== undefined && isOfOptions && !outcome?.preview,
    isPreview: isOfOptions && outcome?.preview !== undefined && last?.isPreview,
    isBusy: isPending || (standing.isAsked && standing.isPending),
    failure: standing.failure ?? failure,
    notice: isOfOptions ? undefined : noticeOf(standing),
  };
}
