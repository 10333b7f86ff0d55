// Each detector's image, kept in step with it.

import { element, find, setChildren, whenChanged } from "./dom.ts";
import type { Flags } from "./forms/flags.ts";
import { analysisFor } from "./forms/names.ts";
import { coloursOf, contrastOf, paint } from "./panes/contrast.ts";
import { dimUnless } from "./panes/dimming.ts";
import { origin, type Picture, type Showing } from "./panes/picture.ts";
import { Answer } from "./server/answer.ts";
import { fetchArray } from "./server/client.ts";
import { jobFor, runJob } from "./server/jobs.ts";
import type { Among, Opened } from "./server/opened.ts";
import { type Band, MOST_DETECTORS } from "./state.ts";
import { update } from "./store.ts";
import { DETECTOR_COLOURS, detectorsOf, faultOf } from "./tools/detectors.ts";

const loaded = new Answer<object>();
const images = Array.from({ length: MOST_DETECTORS }, () => new Answer<Picture>());
const darkField = new Answer<Picture>();

/** The detectors' command makes the same arrays as the routes for images and patterns, and a bundle of them. */
export function viaImageCommand(
  opened: Opened,
  what: string,
  flags: Flags,
  settings: Flags = {},
  among?: Among,
): Pick<Picture, "acquisition" | "fileName" | "command" | "job"> {
  const route = opened.route(analysisFor("detectors"), {}, settings);
  return {
    ...origin(opened, what, opened.command(analysisFor("detectors"), { ...flags, ...settings }, { among })),
    job: () => jobFor(route, flags, among?.positions),
  };
}

export function detectorFlag({ row, col, inner, outer }: Band, name: string): string {
  return `${name}=annulus:${inner}:${outer}@${row},${col}`;
}

async function imageOf(opened: Opened, band: Band, signal: AbortSignal): Promise<Picture> {
  const { row, col, inner, outer } = band;
  const name = inner > 0 ? "annulus" : "disk";
  const image = await fetchArray(opened.route("image", band), signal);
  return {
    ...viaImageCommand(opened, `${name}_${inner}-${outer}_at_${row}_${col}`, { detector: [detectorFlag(band, name)] }),
    panel: name,
    title: inner > 0 ? `Annulus of ${inner} to ${outer} px` : `Disk of ${outer} px`,
    note: `at (${row}, ${col})`,
    raster: { array: image, scale: opened.scanScale, unit: "counts", kind: "virtual" },
    warnings: [],
  };
}

/** Something of the scan to look at and to point on, until the picture that is wanted has come. */
export function standIn(opened: Opened): Picture | undefined {
  async function fetch(signal: AbortSignal): Promise<Picture> {
    const image = await fetchArray(opened.route("screening/df"), signal);
    return {
      ...viaImageCommand(opened, "df", {}),
      panel: "df",
      title: "Dark field",
      note: "from screening",
      raster: { array: image, scale: opened.scanScale, unit: "counts", kind: "screen df" },
      warnings: [],
    };
  }
  return darkField.want({ subject: opened.subject, request: opened.screening && "df", fetch }).current;
}

function drawThumbnails(answers: readonly Answer<Picture>[], active: number): void {
  const list = find("#thumbnails");
  setChildren(list, answers.length, () =>
    answers.map((_, detector) =>
      element(
        "button",
        { type: "button", className: DETECTOR_COLOURS[detector], onclick: () => update({ detector }) },
        element("canvas", {}),
        element("small", {}),
      ),
    ),
  );
  list.hidden = answers.length === 1;
  for (const [index, { current, last }] of list.hidden ? [] : answers.entries()) {
    const thumbnail = list.children[index];
    const canvas = find<HTMLCanvasElement>("canvas", thumbnail);
    thumbnail.ariaPressed = String(index === active);
    dimUnless(current !== undefined, thumbnail, last);
    whenChanged(canvas, [last], () => {
      find("small", thumbnail).textContent = last?.title ?? `Detector ${index + 1}`;
      if (last?.raster) paint(canvas, last.raster, contrastOf(last.raster, {}), coloursOf("gray"));
      else canvas.width = 0;
    });
  }
}

/** Stops a load that is of other data than `opened`. */
export function leaveDetectors(opened: Opened | undefined): void {
  const subject = opened?.subject ?? "";
  loaded.want({ subject, request: "load" });
  for (const image of images) image.want({ subject });
}

export function showDetectors(opened: Opened): Showing {
  const { subject } = opened;
  const { bands, active } = detectorsOf(opened);
  loaded.want({ subject, request: "load", fetch: (signal) => runJob(opened.route("load"), {}, signal) });
  const answers = bands.map((band, index) =>
    images[index].want({
      subject,
      request: loaded.current && !faultOf(band) ? JSON.stringify(band) : undefined,
      fetch: (signal) => imageOf(opened, band, signal),
    }),
  );
  drawThumbnails(answers, active);
  const { current, last, failure, isPending } = answers[active];
  return {
    picture: last ?? standIn(opened),
    isCurrent: current !== undefined,
    isBusy: isPending || loaded.isPending,
    failure: loaded.failure ?? failure,
    notice: loaded.isPending ? "Loading the data…" : faultOf(bands[active])?.message,
  };
}
