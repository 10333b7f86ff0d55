// An acquisition's settings and their form. The server alone keeps them and is sent only changes, so that no old address
// or second window can put back what it once knew.
import type { Calibration } from "../../../core/calibration.ts";
import { formatValues } from "../../../core/text.ts";
import { find, setText } from "../dom.ts";
import { json, refusedOf } from "../server/client.ts";
import type { Listed, Refused } from "../server/protocol.ts";
import { redraw, state, update } from "../store.ts";
import { drawFlagForm } from "./flag-form.ts";
import { changed, type Field, type Flags, patched } from "./flags.ts";

const COMMONEST = [
  "voltage",
  "semiangle",
  "step",
  "pixel-size",
  "calibration",
  "scan",
  "flyback",
  "dataset",
  "region",
  "bin",
  "scan-bin",
];
const OF_BARE_FRAMES = ["raw-shape", "raw-dtype", "scan", "raw-offset", "raw-gap", "raw-big-endian"];
/** With these the pixels are other ones altogether. Points follow a crop or a bin: see grid.ts. */
const OF_DETECTOR = ["dataset", "raw-shape"];
const OF_SCAN = ["scan", "flyback", "dataset"];

/** A change that the server's list of acquisitions may not show yet. An empty text removes its flag. */
interface Edit {
  readonly id: string;
  readonly changes: Flags;
  isSaved?: boolean;
}

/** Those that are not saved outlast a reload, such as the opening of a restarted server's link. */
const STORAGE_KEY = "stemkit-unsaved";

let edits: Edit[] = JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? "[]");
let saving: Promise<void> = Promise.resolve();
let savingFailure: Refused | undefined;

const unsaved = (): Edit[] => edits.filter(({ isSaved }) => !isSaved);
const remember = (): void => sessionStorage.setItem(STORAGE_KEY, JSON.stringify(unsaved()));

export function settingsOf({ id, saved }: Listed): Flags {
  return edits.reduce(
    (flags, edit) => (edit.id === id ? patched(flags, edit.changes) : flags),
    changed(saved?.settings ?? {}),
  );
}

/** Call it before asking for the list. What it returns forgets the edits that this list must show. */
export function beforeListing(): () => void {
  const shown = edits.filter(({ isSaved }) => isSaved);
  return () => {
    edits = edits.filter((edit) => !shown.includes(edit));
  };
}

/** In the order of typing. What fails is tried again at the next call. */
export function saveSettings(): void {
  saving = saving.then(async () => {
    const stuck = new Map<string, Refused>();
    for (const edit of unsaved()) {
      if (stuck.has(edit.id)) continue;
      await json(`acquisitions/${edit.id}/settings`, { method: "PATCH", body: JSON.stringify(edit.changes) }).then(
        () => Object.assign(edit, { isSaved: true }),
        (error) => stuck.set(edit.id, refusedOf(error)),
      );
    }
    savingFailure = stuck.get(state.acquisition);
    remember();
    redraw();
  });
}

export function changeSettings(changes: Partial<Flags>): void {
  const touches = (names: readonly string[]): boolean => names.some((name) => name in changes);
  const texts = Object.entries(changes).map(([name, value = ""]) => [name, value]);
  edits.push({ id: state.acquisition, changes: Object.fromEntries(texts) });
  remember();
  update({
    run: [],
    ...(touches(OF_DETECTOR) && { detectors: [], detector: 0 }),
    ...(touches(OF_SCAN) && { point: undefined, region: undefined }),
  });
  saveSettings();
}

function recorded(sourced: Calibration[Exclude<keyof Calibration, "ellipse">]): string | undefined {
  return sourced && formatValues(sourced.value);
}

/** Those that most acquisitions need come first, unless the file has yet to be described. */
function inOrder(fields: readonly Field[], isBare: boolean): Field[] {
  const leading = isBare ? [...OF_BARE_FRAMES, ...COMMONEST] : COMMONEST;
  const rank = ({ name }: Field): number => (leading.includes(name) ? leading.indexOf(name) : leading.length);
  return fields.toSorted((a, b) => rank(a) - rank(b));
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
  const isBare = !listed.format && listed.problem?.code === "ambiguous";
  const filling = { owner: listed.id, fields: inOrder(fields, isBare), flags: settingsOf(listed), failure, defaults };
  drawFlagForm(find("#settings"), filling, changeSettings);
  setText(
    find("#unsaved"),
    savingFailure && `Your changes hold in this page, but are not saved yet. ${savingFailure.message}`,
  );
}
