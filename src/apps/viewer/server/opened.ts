// The open acquisition under its settings: what it is, its screening, and the routes to its data.

import type { PixelScale } from "../../../analyses/presentation/presentation.ts";
import type { Pair } from "../../../core/geometry.ts";
import { formatNumber } from "../../../core/text.ts";
import type { Disk } from "../../../instrument/beam/bands.ts";
import { changed, commandLine, type Flags } from "../forms/flags.ts";
import { settingsOf } from "../forms/settings.ts";
import { state } from "../store.ts";
import { Answer } from "./answer.ts";
import { json } from "./client.ts";
import type { Described, Listed, PatternGeometry, Refused, Screened } from "./protocol.ts";

/** Some of the scan's positions. While they are being found, there is only their title. */
export interface Among {
  readonly title: string;
  /** As a request names them. */
  readonly positions?: string;
  /** As a command does, once the first one has saved them. */
  readonly flags?: Flags;
  readonly firstCommand?: string;
}

export interface Opened {
  /** Differs for other files, or other settings. */
  readonly subject: string;
  readonly described: Described;
  readonly scanShape: Pair;
  readonly detectorShape: Pair;
  readonly scanScale: PixelScale;
  readonly pattern: PatternGeometry;
  /** Absent if it failed, which does not keep the rest of the page from working. */
  readonly screening?: Screened;
  readonly screeningFailure?: Refused;
  readonly disk: Disk;
  /** `changes` are to the settings. */
  route(path: string, query?: Readonly<Record<string, string | number>>, changes?: Flags): string;
  command(
    analysis: string | readonly string[],
    flags: Flags,
    also?: { others?: readonly string[]; among?: Among },
  ): string;
}

export interface Opening {
  readonly opened?: Opened;
  readonly failure?: Refused;
  /** What it waits for, if it is not open and has not failed. */
  readonly waiting?: string;
}

const described = new Answer<Described>();
const screened = new Answer<Screened>();

function routeOf(id: string, settings: Flags): Opened["route"] {
  return (path, query = {}, changes = {}) => {
    const all = changed(settings, changes);
    const always = Object.keys(all).length > 0 ? [["settings", JSON.stringify(all)]] : [];
    const own = Object.entries(query).map(([name, value]) => [name, String(value)]);
    const search = String(new URLSearchParams([...own, ...always]));
    return `acquisitions/${id}${path && `/${path}`}${search && `?${search}`}`;
  };
}

function openedOf(subject: string, description: Described, route: Opened["route"]): Opened {
  const { scanShape = [0, 0], detectorShape = [0, 0], scales, command } = description;
  const screening = screened.current;
  const [rows, cols] = detectorShape;
  const middle = { row: (rows - 1) / 2, col: (cols - 1) / 2, radiusPx: Math.min(rows, cols) / 5 };
  return {
    subject,
    described: description,
    scanShape,
    detectorShape,
    scanScale: scales.scan,
    pattern: screening?.pattern ?? { scale: scales.detector },
    screening,
    screeningFailure: screened.failure,
    disk: screening?.results.disk ?? middle,
    route,
    command: (analysis, flags, { others = [], among } = {}) =>
      (among?.firstCommand ?? "") +
      commandLine(analysis, [command.file, ...others], changed(command.flags, { ...flags, ...among?.flags })),
  };
}

export function opening(listed: Listed | undefined): Opening {
  const settings = listed ? settingsOf(listed) : {};
  const subject = listed ? JSON.stringify([listed.id, listed.version, settings]) : "";
  const route = routeOf(state.acquisition, settings);
  const request = listed && subject;
  const description = described.want({ subject, request, fetch: (signal) => json(route(""), { signal }) }).current;
  screened.want({
    subject,
    request: description?.ready ? subject : undefined,
    fetch: (signal) => json(route("screening"), { signal }),
  });
  if (!listed) return {};
  if (!description?.ready) return { failure: described.failure ?? description?.refusal, waiting: "Opening…" };
  if (screened.isPending) return { waiting: "Screening…" };
  return { opened: openedOf(subject, description, route) };
}

/** With screening as its tab has it, where a disk or a rotation may have been given. */
export function screenedAs(opened: Opened, screening: Screened): Opened {
  const { results, pattern = opened.pattern } = screening;
  return { ...opened, screening, screeningFailure: undefined, disk: results.disk, pattern };
}

export function factsOf({ scanShape, detectorShape, described: { dtype }, screening }: Opened): string {
  const facts = [`${scanShape.join(" × ")} positions of ${detectorShape.join(" × ")} ${dtype}`];
  const { meanCountsPerFrame, rotationDeg, transposed, confidence } = screening?.results ?? {};
  if (meanCountsPerFrame !== undefined) facts.push(`${formatNumber(meanCountsPerFrame)} counts a frame`);
  const remarks = `${transposed ? ", transposed" : ""}${confidence === "low" ? ", in doubt" : ""}`;
  if (Number.isFinite(rotationDeg)) facts.push(`screened rotation ${rotationDeg?.toFixed(1)}°${remarks}`);
  return facts.join(" · ");
}
