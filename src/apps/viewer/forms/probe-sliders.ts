// The sliders of a probe. They write the same flags as their tab's form, and go on from a fit that is on show.
import { givenValues, otherBranch } from "../../../instrument/probe/setting.ts";
import { find, setText, setValue, whenChanged } from "../dom.ts";
import type { AnalysisForm } from "../server/protocol.ts";
import { askFor, changeOptions, fitFlagsOf, type Standing } from "../server/runs.ts";
import { state } from "../store.ts";
import type { Flags } from "./flags.ts";
import { probeValuesOf, setProbeValues } from "./probe-values.ts";

type Numbers = Readonly<Record<string, number | undefined>>;

const SLIDERS = ["C10", "C12", "phi12", "rotation"] as const;

const short = (value: number): number => Number(value.toPrecision(5));
const without = (names: readonly string[]): Partial<Flags> =>
  Object.fromEntries(names.map((name) => [name, undefined]));

/** The result's values, or while that is on its way, those of the flags that are plain numbers. */
function numbersOf({ name }: AnalysisForm, { outcome, isOfOptions }: Standing): Numbers {
  const shown = givenValues(outcome?.results ?? {});
  if (isOfOptions) return shown;
  const written = Object.entries(probeValuesOf(name)).map(([each, text]) => [each, Number(String(text))]);
  return { ...shown, ...Object.fromEntries(written.filter(([, value]) => Number.isFinite(value))) };
}

function textsOf({ depth, tiltRow = 0, tiltCol = 0, ...others }: Numbers): Flags {
  return {
    ...Object.fromEntries(Object.entries(others).map(([name, value = 0]) => [name, String(short(value))])),
    ...(depth ? { depth: String(short(depth)) } : {}),
    ...(tiltRow || tiltCol ? { tilt: `${short(tiltRow)}, ${short(tiltCol)}` } : {}),
  };
}

/** What a fit has found is written down, or it would be lost. A turn leaves a value typed or loose as it was. */
function change(
  form: AnalysisForm,
  { outcome }: Standing,
  changes: Partial<Flags>,
  how: "typed" | "dragged" | "turned",
): void {
  const fitFlags = fitFlagsOf(form);
  const isFit = (flags: Flags = {}): boolean => fitFlags.some((name) => name in flags);
  const results = outcome?.results as { transposed: boolean } | undefined;
  const goesOn = results && isFit(outcome?.flags) && isFit(state.options[form.name]);
  const given = probeValuesOf(form.name);
  const taken = {
    ...(goesOn && textsOf(givenValues(results))),
    ...(results && (goesOn || (changes.rotation && how !== "typed")) && { transpose: results.transposed }),
  };
  const added = Object.keys({ ...taken, ...changes }).filter((name) => !(name in given));
  const loose = [...state.loose, ...added, ...(how === "dragged" ? Object.keys(changes) : [])];
  changeOptions(form.name, without(fitFlags));
  setProbeValues(
    form.name,
    { ...taken, ...given, ...changes },
    loose.filter((name) => how !== "typed" || !(name in changes)),
  );
}

/** Defocus runs from nanometres to micrometres, so its sliders span twice what was last typed or fitted. */
function rangeOf(name: (typeof SLIDERS)[number], value: number): [number, number] {
  const reach = Math.max(20, Number((2 * Math.abs(value)).toPrecision(2)));
  if (name === "C10") return [-reach, reach];
  if (name === "C12") return [Math.min(0, value), reach / 2 + Math.abs(value)];
  return name === "phi12" ? [-1.58, 1.58] : [-180, 180];
}

/** Only what the turn changes. */
function turned(values: Numbers): Flags {
  const [before, after] = [values, otherBranch({ values, transposed: false }).values].map(textsOf);
  return Object.fromEntries(Object.entries(after).filter(([name, text]) => text !== before[name]));
}

export function drawProbeSliders(form: AnalysisForm, standing: Standing): void {
  const numbers = numbersOf(form, standing);
  const typed = Object.keys(probeValuesOf(form.name)).filter((name) => !state.loose.includes(name));
  for (const name of SLIDERS) {
    const field = find<HTMLInputElement>(`#probe-${name}`);
    const slider = field.previousElementSibling as HTMLInputElement;
    const value = short(numbers[name] ?? 0);
    field.onchange = () =>
      field.reportValidity() && change(form, standing, { [name]: field.value || undefined }, "typed");
    slider.oninput = () => change(form, standing, { [name]: slider.value }, "dragged");
    field.classList.toggle("typed", typed.includes(name));
    field.title = typed.includes(name) ? "This was typed, so a fit keeps it. Empty the field to have it fitted" : "";
    setValue(field, value, typed.includes(name));
    whenChanged(slider, [value], () => {
      if (slider.step !== "" && short(slider.valueAsNumber) === value) return;
      const [min, max] = rangeOf(name, value);
      Object.assign(slider, { min, max, step: 10 ** Math.floor(Math.log10((max - min) / 300)), value });
    });
  }
  const fitFlags = fitFlagsOf(form).filter((name) => name in (state.options[form.name] ?? {}));
  const isOnlyTyped = typed.length > 0 && state.loose.length + fitFlags.length === 0;
  find("#fit").onclick = () => {
    setProbeValues(form.name, without(state.loose), []);
    changeOptions(form.name, { fit: true });
    askFor(form.name);
  };
  setText(find("#reset"), isOnlyTyped ? "Clear" : "Reset");
  find("#reset").onclick = () => {
    setProbeValues(form.name, without(isOnlyTyped ? typed : state.loose), []);
    changeOptions(form.name, without(fitFlags));
  };
  Object.assign(find("#turn"), {
    disabled: !standing.outcome?.results,
    onclick: () => change(form, standing, turned(numbers), "turned"),
  });
}
