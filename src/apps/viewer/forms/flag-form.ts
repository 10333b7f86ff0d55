// A form with a field for each flag. It holds no values of its own: they come from the state at each drawing.
import { element, find, setText, setValue, whenChanged } from "../dom.ts";
import type { Refused } from "../server/protocol.ts";
import { drawFileChoice, fileChoice } from "./file-choice.ts";
import type { Field, Flags } from "./flags.ts";
import { titleOf, unitOf } from "./names.ts";

type Input = HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement;

export interface Filling {
  /** Whose values these are. When it changes, what was half typed goes. */
  readonly owner: string;
  readonly fields: readonly Field[];
  readonly flags: Flags;
  readonly failure?: Refused;
  /** What holds where nothing is typed, by flag. */
  readonly defaults?: Readonly<Record<string, string | undefined>>;
}

function inputOf({ form, choices, negated, repeats, file }: Field): Input {
  const listed = choices ?? (negated ? ["yes", "no"] : undefined);
  if (listed) {
    const options = ["", ...listed].map((value) => element("option", { value }, value || "default"));
    return element("select", {}, ...options);
  }
  if (repeats) return element("textarea", { rows: file ? 2 : 3, spellcheck: false });
  return element("input", { type: form ? "text" : "checkbox", spellcheck: false, autocomplete: "off" });
}

function valueIn(input: Input, { negated, repeats }: Field): Flags[string] | undefined {
  if (input.type === "checkbox") return (input as HTMLInputElement).checked || undefined;
  const text = input.value.trim();
  if (text === "") return undefined;
  if (negated) return text === "yes";
  return repeats ? text.split(/\s*\n\s*/) : text;
}

function textOf(value: Flags[string] | undefined = ""): string {
  if (typeof value === "boolean") return value ? "yes" : "no";
  return [value].flat().join("\n");
}

function rowOf(field: Field, id: string, onChange: (changes: Partial<Flags>) => void): HTMLElement {
  const { name, form, help } = field;
  const input = Object.assign(inputOf(field), { id, name });
  const report = (): void => onChange({ [name]: valueIn(input, field) });
  input.onchange = report;
  const controls = field.file ? [input, fileChoice(field, input, report)] : [input];
  input.setAttribute("aria-describedby", `${id}-fault`);
  const label = element("label", { htmlFor: id }, [titleOf(name), unitOf(form)].filter(Boolean).join(", "));
  const fault = element("small", { id: `${id}-fault`, className: "fault", role: "alert" });
  return element(
    "div",
    { className: "field", title: help },
    label,
    ...(field.repeats ? controls.reverse() : controls),
    fault,
  );
}

function fill(
  input: HTMLInputElement,
  { name, form = "", file }: Field,
  { owner, flags, failure, defaults }: Filling,
): void {
  const fault = failure?.flag === name ? sentence(failure.message) : "";
  if (input.type === "checkbox") input.checked = flags[name] === true;
  else setValue(input, textOf(flags[name]), owner);
  input.placeholder = defaults?.[name] ?? (unitOf(form) || file || form === "N" ? "" : form);
  input.ariaInvalid = String(fault !== "");
  setText(find(".fault", input.parentElement as HTMLElement), fault);
}

export function drawFlagForm(form: HTMLElement, filling: Filling, onChange: (changes: Partial<Flags>) => void): void {
  const { owner, fields, flags, failure, defaults } = filling;
  whenChanged(form, fields, () => {
    const rows = fields.map((field) => rowOf(field, `${form.id}-${field.name}`, onChange));
    // The help has a place of its own, so that fields do not move when one is entered.
    const help = element("p", { className: "help faint" });
    form.replaceChildren(...rows, help);
    form.onsubmit = (event) => event.preventDefault();
    for (const row of rows) row.addEventListener("focusin", () => setText(help, row.title));
  });
  whenChanged(find(".help", form), [JSON.stringify([owner, flags, failure, defaults])], () => {
    for (const field of fields) fill(find(`[name="${field.name}"]`, form), field, filling);
  });
  for (const field of fields)
    if (field.file) drawFileChoice(find(`#${form.id}-${field.name}-choice`), field, flags[field.name]);
}

/** The library's messages begin in lower case, and some with the flag that the field stands for. */
export function sentence(message: string): string {
  return message
    .replace(/^--[a-z-]+ /, "It ")
    .replace(/^[a-z](?=[a-z]* )(?![a-z]* is not ready)/, (first) => first.toUpperCase());
}
