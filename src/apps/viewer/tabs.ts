// The tabs, in their groups. Only the tabs of one group are on show.
import { button, find, setChildren } from "./dom.ts";
import { tabTitleOf } from "./forms/names.ts";
import type { AnalysisForm, Presented } from "./server/protocol.ts";
import { DETECTORS_TAB } from "./state.ts";
import { state, update } from "./store.ts";

/** By group: the tab that was open last. */
const lastOpen = new Map<string, string>();

export const isOnShow = ({ name, aspect }: AnalysisForm): boolean => state.tab === name || state.tab === aspect?.name;

/** An analysis's second tab shows only a part of its result, with facts of its own. */
export function aspectOf({ aspect, panels, plots, ...rest }: Presented): Presented | undefined {
  if (!aspect) return undefined;
  const { title, facts, shows } = aspect;
  const shown = <Item extends { name: string }>(items: readonly Item[]): Item[] =>
    shows.flatMap((name) => items.filter((item) => item.name === name));
  return { ...rest, title, facts, evidence: [], mainPanel: undefined, panels: shown(panels), plots: shown(plots) };
}

function groupsOf(forms: readonly AnalysisForm[]): Map<string, string[]> {
  const placeOf = ({ place }: AnalysisForm): number => place ?? Number.MAX_SAFE_INTEGER;
  const sorted = forms.toSorted((a, b) => placeOf(a) - placeOf(b));
  const groups = [...Map.groupBy(sorted, ({ group }) => group ?? "Other")];
  return new Map(
    groups.map(([group, members], index) => [
      group,
      [
        ...(index === 0 ? [DETECTORS_TAB] : []),
        ...members.flatMap(({ name, aspect }) => (aspect ? [name, aspect.name] : name)),
      ],
    ]),
  );
}

export function drawTabs(forms: readonly AnalysisForm[]): void {
  const groups = groupsOf(forms);
  const names = [...groups.keys()];
  const tabs = [...groups.values()].flat();
  const tab = tabs.includes(state.tab) ? state.tab : DETECTORS_TAB;
  const [group, members] = [...groups].find(([, members]) => members.includes(tab)) ?? ["", tabs];
  lastOpen.set(group, tab);

  setChildren(find("#groups"), [...groups], () =>
    [...groups].map(([value, members]) =>
      Object.assign(
        button(value, () => update({ tab: lastOpen.get(value) ?? members[0] })),
        { value, title: members.map(tabTitleOf).join(", ") },
      ),
    ),
  );
  setChildren(find("#tabs"), tabs, () =>
    tabs.map((value) =>
      Object.assign(
        button(tabTitleOf(value), () => update({ tab: value })),
        { value },
      ),
    ),
  );
  for (const [index, name] of names.entries()) find("#groups").children[index].ariaPressed = String(name === group);
  for (const each of find("#tabs").querySelectorAll("button")) {
    each.ariaPressed = String(each.value === tab);
    if (each.hidden === members.includes(each.value)) each.hidden = !each.hidden;
  }
}
