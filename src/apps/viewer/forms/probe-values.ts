// A probe's values within an analysis's flags: which were typed, and which are loose, so that a fit may find them again.

import { changeOptions } from "../server/runs.ts";
import { state, update } from "../store.ts";
import { changed, type Flags } from "./flags.ts";

/** These have flags of their own. Any other value is an entry of `--aberrations`. */
const OWN_FLAGS = ["rotation", "transpose", "depth", "tilt"];
/** Either of these, if it is typed, is the user's word on the 180° choice. */
const DECIDING = ["rotation", "C10"];

/** As they are written, by name. */
export function probeValuesOf(analysis: string): Flags {
  const flags = state.options[analysis] ?? {};
  const entries = [...String(flags.aberrations ?? "").matchAll(/(\w+)\s*=([^,]*)/g)].map(([, name, text]) => [
    name,
    text,
  ]);
  return changed(Object.fromEntries([...entries, ...OWN_FLAGS.map((name) => [name, flags[name]])]));
}

/** The analysis is told when all that could settle the 180° choice is loose, and judges the result by that. */
function setLoose(analysis: string, names: readonly string[]): void {
  const values = probeValuesOf(analysis);
  const loose = [...new Set(names)].filter((name) => name in values);
  const isDecided = DECIDING.some((name) => name in values && !loose.includes(name));
  update({ loose });
  changeOptions(analysis, { estimated: (loose.length > 0 && !isDecided) || undefined });
}

/** `loose` names all that are so afterwards. */
export function setProbeValues(analysis: string, changes: Partial<Flags>, loose: readonly string[]): void {
  const values = changed(probeValuesOf(analysis), changes);
  const aberrations = Object.entries(values).flatMap(([name, text]) =>
    OWN_FLAGS.includes(name) ? [] : `${name}=${text}`,
  );
  const own = Object.fromEntries(OWN_FLAGS.map((name) => [name, values[name]]));
  changeOptions(analysis, { ...own, aberrations: aberrations.join(",") || undefined });
  setLoose(analysis, loose);
}

/** For changes in the form of options. */
export function typeOptions(analysis: string, changes: Partial<Flags>): void {
  const before = probeValuesOf(analysis);
  changeOptions(analysis, changes);
  const after = probeValuesOf(analysis);
  if (JSON.stringify(before) !== JSON.stringify(after))
    setLoose(
      analysis,
      state.loose.filter((name) => before[name] === after[name]),
    );
}
