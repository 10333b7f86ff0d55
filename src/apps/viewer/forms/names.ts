// What the page calls analyses and flags. A name that is not listed serves as it is.
import type { AnalysisForm, Forms } from "../server/protocol.ts";

const TITLES: Readonly<Record<string, string>> = {
  load: "Loading",
  scan: "Scan shape",
  step: "Scan step",
  region: "Scan region",
  bin: "Detector bin",
  second: "Second scan",
  dark: "Dark reference",
  gain: "Gain reference",
  mask: "Pixel mask",
  frc: "Ring correlation",
};

const UNITS: Readonly<Record<string, string>> = { KV: "kV", MRAD: "mrad", ANGSTROM: "Å", NM: "nm", DEG: "°", PX: "px" };

let forms: Forms | undefined;

export function noteForms(known: Forms): void {
  forms = known;
}

export function analysisFor(role: NonNullable<AnalysisForm["role"]>): string {
  return forms?.roles[role] ?? "";
}

/** Of a tab, or of a kind of job. */
export function tabTitleOf(name: string): string {
  return forms?.analyses.find((form) => form.name === name)?.title ?? titleOf(name);
}

export function titleOf(name: string): string {
  return TITLES[name] ?? name[0].toUpperCase() + name.slice(1).replace(/[-_]/g, " ");
}

/** Of a flag whose value has this form. */
export function unitOf(form = ""): string | undefined {
  return UNITS[form];
}
