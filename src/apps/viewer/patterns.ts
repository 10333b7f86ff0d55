// The pattern of the chosen part of the scan, with what the analysis on show found in it.
import type { Overlay } from "../../analyses/interaction.ts";
import { type Region, shapeOfRegion, wholeRegion } from "../../core/geometry.ts";
import { find, setText } from "./dom.ts";
import type { Flags } from "./forms/flags.ts";
import { changeSettings } from "./forms/settings.ts";
import type { Picture, Showing } from "./panes/picture.ts";
import { Answer } from "./server/answer.ts";
import { fetchArray, json } from "./server/client.ts";
import type { Among, Opened } from "./server/opened.ts";
import type { Outcome } from "./server/runs.ts";
import type { State } from "./state.ts";
import { state, update } from "./store.ts";
import { formatRegion, regionInFile } from "./tools/regions.ts";
import { pointOf, regionWithin } from "./tools/scan-tools.ts";
import { detectorFlag, viaImageCommand } from "./virtual-images.ts";

/** One way to choose a pattern. */
interface Choice {
  readonly route: string;
  readonly region: Region;
  readonly kind: State["kind"];
  readonly title: string;
  readonly among?: Among;
}

const KINDS = { mean: "Mean", sum: "Sum", max: "Maximum" };

const pattern = new Answer<Picture>();

function choiceOf({ route, scanShape, screening }: Opened, where: State["where"], among?: Among): Choice {
  const { kind } = state;
  if (where === "point") {
    const [row, col] = pointOf(scanShape);
    const region: Region = { rows: [row, row + 1], cols: [col, col + 1] };
    return { route: route("pattern", { row, col }), region, kind: "max", title: `Frame at (${row}, ${col})` };
  }
  if (where === "region") {
    const region = regionWithin(state.region, scanShape);
    const text = formatRegion(region);
    return { route: route("pattern", { kind, region: text }), region, kind, title: `${KINDS[kind]} over ${text}` };
  }
  if (among?.positions) {
    const title = `${KINDS[kind]} pattern of ${among.title}`;
    return {
      route: route("pattern", { kind, positions: among.positions }),
      region: wholeRegion(scanShape),
      kind,
      title,
      among,
    };
  }
  const whole = kind === "mean" && screening ? route("screening/mean_dp") : route("pattern", { kind });
  return { route: whole, region: wholeRegion(scanShape), kind, title: `${KINDS[kind]} pattern` };
}

/** The settings that select just this. A scan's bin may be no larger than its region. */
function croppedTo({ described: { selection } }: Opened, part: Region): Flags {
  const region = selection ? regionInFile(part, selection) : part;
  const longestSide = Math.max(...shapeOfRegion(region));
  const isSmaller = selection && longestSide < selection.scanBin;
  return { region: formatRegion(region), ...(isSmaller && { "scan-bin": String(longestSide) }) };
}

async function pictureOf(opened: Opened, choice: Choice, signal: AbortSignal, overlaid?: Outcome): Promise<Picture> {
  const { route, region, kind, title, among } = choice;
  const { scale, centre } = opened.pattern;
  const overlayRoute = `results/${overlaid?.job}/overlay/${region.rows[0]}/${region.cols[0]}`;
  const [values, { marks, note } = {}] = await Promise.all([
    fetchArray(route, signal),
    overlaid && json<Partial<Overlay>>(overlayRoute, { signal }).catch(overlaid.onLost),
  ]);
  // A detector of its own spares the command a search for the disk, which one frame may not show.
  const detector = [detectorFlag({ row: 0, col: 0, inner: 0, outer: Math.ceil(Math.hypot(...values.shape)) }, "total")];
  const disk = centre?.aperturePx ? { disk: [...centre.at, centre.aperturePx].join(",") } : undefined;
  const flags = { pattern: kind, detector, ...disk };
  return {
    ...viaImageCommand(opened, title.toLowerCase(), flags, croppedTo(opened, region), among),
    panel: `${kind}_dp`,
    title,
    note,
    raster: {
      array: values,
      scale,
      centre,
      unit: "counts",
      palette: "heat",
      log: true,
      marks,
      kind: `pattern ${route.includes("row=") ? "frame" : kind}`,
    },
    warnings: [],
  };
}

export function drawPatternChoices(
  opened: Opened | undefined,
  where: NonNullable<State["where"]>,
  among?: Among,
): void {
  const part = find<HTMLSelectElement>("#where");
  const kind = find<HTMLSelectElement>("#kind");
  const crop = find("#crop");
  setText(part.options[0], among ? "Selected class" : "Whole scan");
  if (part.value !== where) part.value = where;
  part.onchange = () => update({ where: part.value as State["where"] });
  if (kind.value !== state.kind) kind.value = state.kind;
  kind.hidden = where === "point";
  kind.onchange = () => update({ kind: kind.value as State["kind"] });
  crop.hidden = !opened || where !== "region";
  crop.onclick = () => opened && changeSettings(croppedTo(opened, choiceOf(opened, where).region));
}

/** `outcome` is the current one of the analysis on show, if there is one. */
export function showPattern(
  opened: Opened,
  where: State["where"],
  outcome: Outcome | undefined,
  among?: Among,
): Showing {
  const choice = choiceOf(opened, where, among);
  const overlaid = where === "point" && outcome?.presented.hasOverlay ? outcome : undefined;
  const { current, last, failure, isPending } = pattern.want({
    subject: opened.subject,
    request: JSON.stringify([choice.route, overlaid?.job, opened.pattern]),
    fetch: (signal) => pictureOf(opened, choice, signal, overlaid),
  });
  return { picture: last, isCurrent: current !== undefined, isBusy: isPending, failure };
}
