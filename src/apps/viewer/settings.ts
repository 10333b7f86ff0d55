// An acquisition's settings: their form, and saving them on the server.
import type { Calibration } from "../../core/calibration.ts";
import { formatNumber } from "../../core/text.ts";
import { json, refusedOf } from "./client.ts";
import { find, setText } from "./dom.ts";
import { drawFlagForm } from "./flag-form.ts";
import { changed, type Field, type Flags } from "./flags.ts";
import type { Listed, Refused } from "./protocol.ts";
import { redraw, state, update } from "./store.ts";

const COMMONEST = [
  "voltage",
  "semiangle",
  "step",
  "pixel-size",
  "scan",
  "flyback",
  "dataset",
  "region",
  "bin",
  "scan-bin",
];
const OF_DETECTOR = ["bin", "detector-region", "dataset", "raw-shape"];
const OF_SCAN = ["scan", "scan-bin", "region", "flyback", "complete-rows", "dataset"];

/** By acquisition: settings that the server has not taken yet. */
const unsaved = new Map<string, Flags>();
/** Likewise all that were typed in this page, which the list of acquisitions may not show yet. */
const typedHere = new Map<string, Flags>();
let saving: Promise<void> = Promise.resolve();
let savingFailure: Refused | undefined;

/** The acquisitions, each with its version, that were found to have replaced another. */
const replaced = new Set<string>();

/** Gives the open acquisition its last settings, unless the page has some. Those of a scan that it replaced are dropped. */
export function adoptSettings({ id, version, saved, superseded }: Listed): void {
  const isNews = superseded && !replaced.has(id + version);
  if (isNews) {
    replaced.add(id + version);
    const areOld = (settings?: Flags): boolean =>
      JSON.stringify(changed(settings ?? {})) === JSON.stringify(changed(superseded));
    if (areOld(typedHere.get(id))) typedHere.delete(id);
    if (areOld(state.settings)) update({ settings: undefined, run: [] });
  }
  if (!state.settings) update({ settings: typedHere.get(id) ?? saved?.settings ?? {} });
}

/** One after another, so that the last to be typed is the last to be written. */
export function saveSettings(): void {
  saving = saving.then(async () => {
    for (const [id, settings] of unsaved) {
      const init = { method: "PUT", body: JSON.stringify(settings) };
      const failure = await json(`acquisitions/${id}/settings`, init).then(() => undefined, refusedOf);
      // A fault in a field is shown by that field.
      savingFailure = failure?.code === "invalid-option" ? undefined : failure;
      redraw();
      if (failure?.code === "offline" || failure?.code === "unauthorized") return;
      if (unsaved.get(id) === settings) unsaved.delete(id);
    }
  });
}

/** Points in pixels are forgotten if the pixels are now other ones. */
export function changeSettings(changes: Partial<Flags>): void {
  const settings = changed(state.settings ?? {}, changes);
  const touches = (names: readonly string[]): boolean => names.some((name) => name in changes);
  update({
    settings,
    run: [],
    ...(touches(OF_DETECTOR) && { detectors: [], detector: 0 }),
    ...(touches(OF_SCAN) && { point: undefined, region: undefined }),
  });
  unsaved.set(state.acquisition, settings);
  typedHere.set(state.acquisition, settings);
  saveSettings();
}

function recorded(sourced: Calibration[Exclude<keyof Calibration, "ellipse">]): string | undefined {
  return sourced && [...new Set([sourced.value].flat())].map((value) => formatNumber(value, 5)).join(", ");
}

const ordered = new WeakMap<readonly Field[], Field[]>();

/** Those that most acquisitions need come first. */
function inOrder(fields: readonly Field[]): Field[] {
  const rank = ({ name }: Field): number => (COMMONEST.includes(name) ? COMMONEST.indexOf(name) : COMMONEST.length);
  const sorted = ordered.get(fields) ?? fields.toSorted((a, b) => rank(a) - rank(b));
  ordered.set(fields, sorted);
  return sorted;
}

export function drawSettings(fields: readonly Field[], listed: Listed | undefined, failure?: Refused): void {
  find("#settings-box").hidden = !listed;
  if (!listed) return;
  const { calibration, scanShape, dataset } = listed;
  const defaults = {
    voltage: recorded(calibration.voltageKv),
    semiangle: recorded(calibration.semiangleMrad),
    step: recorded(calibration.stepAngstrom),
    "pixel-size": recorded(calibration.pixelMrad),
    scan: scanShape?.join("x"),
    dataset,
  };
  const filling = { owner: listed.id, fields: inOrder(fields), flags: state.settings ?? {}, failure, defaults };
  drawFlagForm(find("#settings"), filling, changeSettings);
  setText(find("#unsaved"), savingFailure && `These hold in this page, but are not saved. ${savingFailure.message}`);
}
