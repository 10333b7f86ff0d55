// What the page calls analyses and flags. A name that is not listed serves as it is.
import type { AnalysisForm } from "./protocol.ts";

const TITLES: Readonly<Record<string, string>> = {
  load: "Loading",
  scan: "Scan shape",
  step: "Scan step",
  region: "Scan region",
  bin: "Detector bin",
  frc: "Ring correlation",
};

const UNITS: Readonly<Record<string, string>> = { KV: "kV", MRAD: "mrad", ANGSTROM: "Å", NM: "nm", DEG: "°", PX: "px" };

let analyses: readonly AnalysisForm[] = [];

export function noteAnalyses(forms: readonly AnalysisForm[]): void {
  analyses = forms;
}

/** The analysis whose command repeats what is made by hand. */
export function detectorsCommand(): string {
  return analyses.find(({ role }) => role === "detectors")?.name ?? "";
}

/** Of a tab, or of a kind of job. */
export function tabTitleOf(name: string): string {
  return analyses.find((form) => form.name === name)?.title ?? titleOf(name);
}

export function titleOf(name: string): string {
  return TITLES[name] ?? name[0].toUpperCase() + name.slice(1).replace(/[-_]/g, " ");
}

/** Of a flag whose value has this form. */
export function unitOf(form = ""): string | undefined {
  return UNITS[form];
}
