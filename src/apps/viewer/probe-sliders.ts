// The sliders of a probe. They write the same flags as their tab's form, starting from whatever result is on show.
import { wrapDegrees } from "../../core/geometry.ts";
import { find, setValue, whenChanged } from "./dom.ts";
import type { Flags } from "./flags.ts";
import type { AnalysisForm } from "./protocol.ts";
import { askFor, changeOptions, fitFlagsOf, type Outcome, type Standing } from "./runs.ts";
import { state, update } from "./store.ts";

interface Probe {
  readonly aberrations: Readonly<Record<string, number>>;
  readonly rotationDeg: number;
  readonly transposed: boolean;
  readonly depthNm?: number;
  readonly tiltMrad?: readonly number[];
}

const SLIDERS = ["C10", "C12", "phi12", "rotation"] as const;
const PROBE_FLAGS = ["aberrations", "rotation", "transpose"];

const short = (value: number): number => Number(value.toPrecision(5));
const without = (names: readonly string[]): Partial<Flags> =>
  Object.fromEntries(names.map((name) => [name, undefined]));

/** The result's values, or while that is on its way, those of the flags that are plain numbers. */
function probeOf(form: AnalysisForm, { outcome, isOfOptions }: Standing): Probe {
  const shown: Probe = { aberrations: {}, rotationDeg: 0, transposed: false, ...outcome?.results };
  if (isOfOptions) return shown;
  const { aberrations = "", rotation, transpose } = state.options[form.name] ?? {};
  const entries = [...String(aberrations).matchAll(/(\w+)=([-+.\de]+)(?=,|$)/g)].map(([, name, text]) => [
    name,
    Number(text),
  ]);
  return {
    ...shown,
    aberrations: { ...shown.aberrations, ...Object.fromEntries(entries) },
    rotationDeg: Number.isFinite(Number(rotation)) ? Number(rotation) : shown.rotationDeg,
    transposed: typeof transpose === "boolean" ? transpose : shown.transposed,
  };
}

/** Once an estimate is written into the flags it counts as given, so the page itself must remember any doubt of it. */
function setProbe(form: AnalysisForm, outcome: Outcome | undefined, probe: Probe, turns: boolean): void {
  const { aberrations, rotationDeg, transposed, depthNm, tiltMrad = [] } = probe;
  const wasFit = fitFlagsOf(form).some((name) => name in (state.options[form.name] ?? {}));
  const entries = Object.entries(aberrations).map(([name, value]) => `${name}=${short(value)}`);
  const thickness = { depth: String(short(depthNm ?? 0)), tilt: tiltMrad.map(short).join(", ") };
  changeOptions(form.name, {
    ...without(fitFlagsOf(form)),
    aberrations: entries.join(",") || undefined,
    ...((wasFit || turns) && { rotation: String(short(rotationDeg)), transpose: transposed }),
    ...(wasFit && depthNm ? thickness : {}),
  });
  if ((wasFit || turns) && outcome?.presented.confidence === "low") update({ doubtful: true });
}

/** Defocus runs from nanometres to micrometres, so its sliders span twice what was last typed or fitted. */
function rangeOf(name: (typeof SLIDERS)[number], value: number): [number, number] {
  const reach = Math.max(20, Number((2 * Math.abs(value)).toPrecision(2)));
  if (name === "C10") return [-reach, reach];
  if (name === "C12") return [Math.min(0, value), reach / 2 + Math.abs(value)];
  return name === "phi12" ? [-1.58, 1.58] : [-180, 180];
}

/** The other branch has the opposite aberrations. Those with a direction stay positive by turning. */
function turned(probe: Probe): Probe {
  const entries = Object.entries(probe.aberrations).map(([name, value]) => {
    const [, kind, fold] = /^(C|phi)\d(\d)$/.exec(name) ?? [];
    if (kind === "C") return [name, fold === "0" ? -value : value];
    return [name, value - ((value > 0 ? 1 : -1) * Math.PI) / Number(fold)];
  });
  return { ...probe, aberrations: Object.fromEntries(entries), rotationDeg: wrapDegrees(probe.rotationDeg + 180) };
}

export function drawProbeSliders(form: AnalysisForm, standing: Standing): void {
  const probe = probeOf(form, standing);
  for (const name of SLIDERS) {
    const field = find<HTMLInputElement>(`#probe-${name}`);
    const slider = field.previousElementSibling as HTMLInputElement;
    const value = short(name === "rotation" ? probe.rotationDeg : (probe.aberrations[name] ?? 0));
    function set(to: number): void {
      if (!Number.isFinite(to)) return void field.reportValidity();
      const changes = name === "rotation" ? { rotationDeg: to } : { aberrations: { ...probe.aberrations, [name]: to } };
      setProbe(form, standing.outcome, { ...probe, ...changes }, name === "rotation");
    }
    field.onchange = () => set(field.valueAsNumber);
    slider.oninput = () => set(slider.valueAsNumber);
    setValue(field, value);
    whenChanged(slider, [value], () => {
      if (slider.step !== "" && short(slider.valueAsNumber) === value) return;
      const [min, max] = rangeOf(name, value);
      Object.assign(slider, { min, max, step: 10 ** Math.floor(Math.log10((max - min) / 300)), value });
    });
  }
  function startAgain(fit: true | undefined): void {
    changeOptions(form.name, { ...without([...PROBE_FLAGS, ...(fit ? [] : fitFlagsOf(form))]), fit });
    update({ doubtful: false });
    if (fit) askFor(form.name);
  }
  find("#fit").onclick = () => startAgain(true);
  find("#reset").onclick = () => startAgain(undefined);
  find("#turn").onclick = () => setProbe(form, standing.outcome, turned(probe), true);
}
