// The class of positions that a click selects, and on which the other tabs then run.
import type { Mark } from "../../../analyses/presentation/presentation.ts";
import type { Pair } from "../../../core/geometry.ts";
import { find, setText } from "../dom.ts";
import { quoted } from "../forms/flags.ts";
import type { Controls } from "../panes/pane.ts";
import { origin } from "../panes/picture.ts";
import type { Tool } from "../panes/stage.ts";
import { Answer } from "../server/answer.ts";
import { fetchArray, type ImageArray } from "../server/client.ts";
import { server } from "../server/connection.ts";
import type { Among, Opened } from "../server/opened.ts";
import type { AnalysisForm } from "../server/protocol.ts";
import { type Outcome, type Standing, standingOf } from "../server/runs.ts";
import type { State } from "../state.ts";
import { state, update } from "../store.ts";
import type { ScanImage } from "./scan-tools.ts";

/** A longer outline, of a class that is scattered like noise, would hide the image and slow the page. */
const MOST_EDGES = 4000;

const labels = new Answer<ImageArray>();
let outline: { readonly key: readonly unknown[]; readonly marks: readonly Mark[] } | undefined;

/** It changes with the files, the settings and the options, after which the numbers mean other classes. */
const folderOf = (opened: Opened, { command }: Outcome): string => origin(opened, "classes", command).fileName;

/** What ran on other positions is no longer asked for. */
function select(selected: State["selected"]): void {
  const takesClass = (name: string): unknown => server?.forms.analyses.find((form) => form.name === name)?.takesClass;
  update({ selected, run: state.run.filter((name) => !takesClass(name)), ...(selected && { where: "all" }) });
}

export function selectedClass(opened: Opened, forms: readonly AnalysisForm[]): Among | undefined {
  const { selected } = state;
  if (!selected) return undefined;
  const form = forms.find(({ name, classesIn }) => classesIn && name === selected.analysis);
  const { outcome, isOfOptions, isPending }: Partial<Standing> = form ? standingOf(opened, form) : {};
  const title = `class ${selected.label}`;
  if (!isOfOptions && isPending) return { title };
  if (!outcome || !isOfOptions || folderOf(opened, outcome) !== selected.of) return void select(undefined);
  const array = `${form?.classesIn}=${selected.label}`;
  const folder = `./${selected.of}`;
  return {
    title,
    positions: `jobs/${outcome.job}/${array}`,
    flags: { positions: `${folder}/${array}` },
    firstCommand: `${outcome.command} --out ${quoted(folder)} && `,
  };
}

/** The edges between the class and the rest, joined into straight runs. */
function outlineOf({ values, shape }: ImageArray, label: number, upsample: number): Mark[] {
  const isIn = ([row, col]: Pair): boolean =>
    row >= 0 && col >= 0 && row < shape[0] && col < shape[1] && values[row * shape[1] + col] === label;
  const marks: Mark[] = [];
  for (const axis of [0, 1]) {
    const point = (line: number, along: number): Pair => (axis === 0 ? [line, along] : [along, line]);
    for (let line = 0; line <= shape[axis]; line++) {
      for (let along = 0, start = -1; along <= shape[1 - axis]; along++) {
        const isEdge = isIn(point(line - 1, along)) !== isIn(point(line, along));
        if (isEdge && start < 0) start = along;
        if (isEdge || start < 0) continue;
        const points = [start, along].map((end) => point(line * upsample - 0.5, end * upsample - 0.5));
        if (marks.push({ kind: "line", points, colour: "white" }) > MOST_EDGES) return [];
        start = -1;
      }
    }
  }
  return marks;
}

/** The selected class's outline on any image of the scan, and on the classes' own tab the tool that selects one. */
export function classControls(opened: Opened, form: AnalysisForm | undefined, { upsample }: ScanImage): Controls {
  const { selected } = state;
  const sorter = form?.classesIn ? form : server?.forms.analyses.find(({ name }) => name === selected?.analysis);
  const { outcome, isOfOptions }: Partial<Standing> = sorter ? standingOf(opened, sorter) : {};
  if (!sorter || !outcome || !isOfOptions) return {};
  const route = `jobs/${outcome.job}/${sorter.classesIn}`;
  const { current } = labels.want({
    subject: opened.subject,
    request: route,
    fetch: (signal) => fetchArray(route, signal).catch(outcome.onLost),
  });
  if (!current) return {};
  const key = [current, selected?.label, upsample];
  if (!outline?.key.every((part, index) => part === key[index]))
    outline = { key, marks: selected ? outlineOf(current, selected.label, upsample) : [] };

  const selectLabel = (label: number): void =>
    select(
      label >= 0 && label !== selected?.label
        ? { analysis: sorter.name, label, of: folderOf(opened, outcome) }
        : undefined,
    );
  const tool: Tool = {
    name: "class",
    title: "Select a class",
    grab(point) {
      const [row, col] = point.map((at) => Math.floor((at + 0.5) / upsample));
      const [rows, cols] = current.shape;
      if (row >= 0 && row < rows && col >= 0 && col < cols) selectLabel(current.values[row * cols + col]);
      return { move() {} };
    },
    nudge([down, across]) {
      const label = (selected?.label ?? -1) + Math.sign(down + across);
      if (current.values.includes(label)) selectLabel(label);
    },
  };
  return { tools: sorter === form ? [tool] : [], marks: outline.marks };
}

export function drawSelectedClass(among: Among | undefined, form: AnalysisForm | undefined): void {
  const box = find("#selected");
  box.hidden = !among;
  const isUsed = !form || form.takesClass || form.classesIn;
  setText(find("span", box), among && (isUsed ? `Only ${among.title}` : `Ignores ${among.title}`));
  find("button", box).onclick = () => select(undefined);
}
