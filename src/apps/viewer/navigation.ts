// The list of acquisitions, and the keys that move among them and the tabs.
import { byNumberedName, formatBytes } from "../../core/text.ts";
import { element, find, setChildren, setText } from "./dom.ts";
import type { Server } from "./server/connection.ts";
import type { Listed, Standing } from "./server/protocol.ts";
import { openAcquisition, state } from "./store.ts";

function standingInWords({ ready, problem, scanShape, memory }: Standing): string {
  if (!ready)
    return { incomplete: "incomplete", ambiguous: "needs settings" }[String(problem?.code)] ?? "cannot be read";
  const where = memory.state === "resident" ? `${formatBytes(memory.bytes ?? 0)} in memory` : memory.state;
  return `${scanShape?.join(" × ")} · ${where}`;
}

/** The buttons stay while their names do, so that they keep the focus. */
function drawAcquisitions(acquisitions: readonly Listed[]): void {
  const list = find("#acquisitions");
  const sorted = acquisitions.toSorted((a, b) => byNumberedName(a.path, b.path));
  const named = sorted.map(({ path, name }) => path.replace(/[^/]*$/, "") + name);
  // Files that differ only in their endings go by their whole names.
  const isShared = (label: string): boolean => named.indexOf(label) !== named.lastIndexOf(label);
  setChildren(list, named, () =>
    sorted.map(({ id, path }, index) =>
      element(
        "button",
        { type: "button", title: path, value: id, onclick: () => openAcquisition(id) },
        isShared(named[index]) ? path : named[index],
        element("small", {}),
      ),
    ),
  );
  for (const [index, each] of sorted.entries()) {
    list.children[index].ariaPressed = String(each.id === state.acquisition);
    setText(find("small", list.children[index]), standingInWords(each.saved ?? each));
  }
}

let drawnFor: readonly unknown[] = [];

export function drawNavigation({ acquisitions, capabilities: { memory } }: Server): void {
  if (drawnFor[0] !== acquisitions || drawnFor[1] !== state.acquisition) drawAcquisitions(acquisitions);
  drawnFor = [acquisitions, state.acquisition];
  setText(find("#memory"), `${formatBytes(memory.usedBytes)} of ${formatBytes(memory.budgetBytes)} in use`);
}

/** Keys that work anywhere but in a field. */
export function listenToKeys(): void {
  const help = find<HTMLDialogElement>("#keys");
  find("#show-keys").onclick = () => help.showModal();
  document.addEventListener("keydown", ({ key, target, ctrlKey, metaKey, altKey }) => {
    if (ctrlKey || metaKey || altKey || (target as Element).closest("input, textarea, select, dialog")) return;
    const acquisitions = [...find("#acquisitions").children] as HTMLElement[];
    const open = acquisitions.findIndex(({ ariaPressed }) => ariaPressed === "true");
    if (/^[1-9]$/.test(key)) document.querySelectorAll<HTMLElement>("#tabs :not([hidden])")[Number(key) - 1]?.click();
    if (key === "g") (find("#groups [aria-pressed=true] + *") ?? find("#groups button"))?.click();
    if (key === "j" || key === "k") acquisitions[open + (key === "j" ? 1 : -1)]?.click();
    if (key === "p" || key === "i") find(key === "p" ? "#pattern .stage" : "#image .stage").focus();
    if (key === "r" && find("#run").checkVisibility()) find("#run").click();
    if (key === "?") help.showModal();
  });
}
