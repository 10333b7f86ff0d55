// The list beside a field that takes a file of the served folder, or a material's name.
import { element, setChildren } from "../dom.ts";
import type { Listed } from "../server/protocol.ts";
import type { Field, FileKind, Flags } from "./flags.ts";

export type Files = Readonly<Record<FileKind, readonly string[]>>;

const NONE = "/";

let files: Files | undefined;
let acquisitions: readonly Listed[] = [];

export function noteFiles(known: Files, listed: readonly Listed[]): void {
  files = known;
  acquisitions = listed;
}

export const acquisitionAt = (name: unknown): Listed | undefined => acquisitions.find(({ path }) => path === name);

/** A choice takes the place of what the field holds, or is added to that if the flag repeats. */
export function fileChoice(
  { name, repeats }: Field,
  input: { readonly id: string; value: string },
  onChange: () => void,
): HTMLSelectElement {
  const choice = element("select", {
    id: `${input.id}-choice`,
    className: "file-choice",
    ariaLabel: `Choose the ${name}`,
  });
  choice.onchange = () => {
    const kept = repeats ? input.value.split("\n").filter((line) => line.trim() && line !== choice.value) : [];
    input.value = choice.value === NONE ? "" : [...kept, choice.value].join("\n");
    choice.selectedIndex = 0;
    onChange();
  };
  return choice;
}

export function drawFileChoice(choice: Element, { file, names = [] }: Field, chosen: Flags[string] | undefined): void {
  const inFolder = (file && files?.[file]) ?? [];
  const optionsOf = (values: readonly string[]): HTMLElement[] =>
    values.map((value) => element("option", { value }, value));
  setChildren(choice, [inFolder, chosen !== undefined], () => [
    element("option", { value: "", hidden: true }, "Choose…"),
    ...(chosen === undefined ? [] : [element("option", { value: NONE }, "None")]),
    element(
      "optgroup",
      { label: inFolder.length > 0 ? "In the served folder" : "The served folder has no such file" },
      ...optionsOf(inFolder),
    ),
    ...(names.length > 0 ? [element("optgroup", { label: "Materials" }, ...optionsOf(names))] : []),
  ]);
}
