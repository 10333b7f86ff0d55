// Images and plots of results, as a figure for a paper or a talk.
import { writeFileSync } from "node:fs";
import { extname } from "node:path";
import { present } from "../../analyses/presentation/present.ts";
import type { Presentation } from "../../analyses/presentation/presentation.ts";
import { toFloat32 } from "../../core/arrays.ts";
import { checkFinite } from "../../core/checks.ts";
import { type Colormap, type Contrast, limits as percentilesOf } from "../../core/display/display.ts";
import type { Limits } from "../../core/display/scale.ts";
import { invalidOption } from "../../core/errors.ts";
import { defined } from "../../core/options.ts";
import type { Origin, Result } from "../../dataset/provenance.ts";
import { openBundle } from "../bundle/open.ts";
import { singleFile, writeOutput } from "../export/output.ts";
import { inputsOf } from "../inputs.ts";
import { limitsOf } from "../report/draw.ts";
import type { FigurePanel } from "./image-cell.ts";
import { type FigureItem, type FigureStyle, renderFigure } from "./render.ts";

/** `limits` are in the unit of the colour bar. What is not given is as in the report. */
interface Look extends Contrast {
  readonly colormap?: Colormap;
  /** False leaves out the rings, arrows and outlines that the report draws over an image. */
  readonly marks?: boolean;
}

export interface PanelRequest extends Look {
  /** A result, or its bundle's folder. */
  readonly of: Result | string;
  /** An image or a plot of its report. Default: the main image. */
  readonly name?: string;
  readonly title?: string;
}

/** Its look holds for each panel that does not give its own. */
export interface FigureOptions extends FigureStyle, Look {
  /** Images of the same name and unit share their limits, so that they can be compared. */
  readonly sameLimits?: boolean;
  readonly overwrite?: boolean;
}

export function namesIn({ panels, plots = [] }: Presentation): string[] {
  return [...panels, ...plots].map(({ name }) => name);
}

function itemIn(presentation: Presentation, wanted: string | undefined, owner: string): FigureItem {
  const { panels, plots = [], mainPanel } = presentation;
  const name = wanted ?? mainPanel ?? panels[0]?.name;
  const item = [...panels, ...plots].find((each) => each.name === name);
  if (item) return item;
  const others = namesIn(presentation).join(", ");
  throw invalidOption(others ? `${owner} has no image named ${name}, only ${others}` : `${owner} has no images`);
}

/** With its note, if only that tells it from others of its kind: a slice's depth, say. */
function titleOf(item: FigureItem, { panels }: Presentation): string {
  const title = item.title ?? (isImage(item) ? item.label : undefined) ?? item.name;
  const kindOf = (text = ""): string => text.replace(/ \d+$/, "");
  const hasSiblings = panels.some((other) => other !== item && kindOf(other.title) === kindOf(title));
  return hasSiblings && item.note ? `${title}, ${item.note}` : title;
}

/** In the colour bar's unit. */
function shownLimits(panel: FigurePanel, { limits, percentiles }: Look): Limits {
  if (limits) {
    const [low, high] = [0, 1].map((end) => checkFinite("a limit", limits[end]));
    if (low < high) return [low, high];
    throw invalidOption(`the limits must rise, not go from ${low} to ${high}`);
  }
  const [low, high] = percentiles
    ? percentilesOf(panel.array, percentiles)
    : limitsOf(panel, toFloat32(panel.array.data));
  return [low * (panel.factor ?? 1), high * (panel.factor ?? 1)];
}

function isImage(item: FigureItem): item is FigurePanel {
  return "array" in item;
}

function styled(item: FigureItem, look: Look, sharers: readonly FigurePanel[]): FigureItem {
  if (!isImage(item)) return item;
  const marks = look.marks === false && { disk: undefined, marks: [] };
  const styles = { ...marks, colormap: look.colormap, ...(look.log !== undefined && { log: look.log }) };
  if (item.across || item.colours) return { ...item, ...styles };
  const ends = sharers.flatMap((other) => shownLimits({ ...other, ...styles }, look));
  const { factor = 1 } = item;
  return { ...item, ...styles, limits: [Math.min(...ends) / factor, Math.max(...ends) / factor] };
}

/** `sources` is given that of each result. */
export async function figureItems(
  requests: readonly PanelRequest[],
  options: FigureOptions,
  sources: Origin[] = [],
): Promise<FigureItem[]> {
  const presentations = new Map<Result | string, Presentation>();
  const items: FigureItem[] = [];
  for (const { of, name, title } of requests) {
    if (typeof of !== "string" && !of?.arrays) throw invalidOption("each panel needs `of`: a result, or its folder");
    if (!presentations.has(of)) {
      const result = typeof of === "string" ? await openBundle(of) : of;
      sources.push(result.source);
      presentations.set(of, await present(result));
    }
    const presentation = presentations.get(of) as Presentation;
    const item = itemIn(presentation, name, typeof of === "string" ? of : of.source.name);
    items.push({ ...item, title: title ?? titleOf(item, presentation) });
  }
  const images = items.filter(isImage);
  return items.map((item, i) => {
    const look = { ...options, ...(requests[i].percentiles && { limits: undefined }), ...defined(requests[i]) };
    const isAlike = (other: FigurePanel): boolean =>
      isImage(item) && other.unit === item.unit && other.name === item.name;
    return styled(item, look, images.filter(options.sameLimits ? isAlike : (other) => other === item));
  });
}

/** Draws the panels in the order given, with scale bars and colour bars. The path's ending chooses SVG or PNG. */
export async function figure(
  panels: readonly PanelRequest[],
  path: string,
  options: FigureOptions = {},
): Promise<void> {
  const format = extname(path).slice(1).toLowerCase();
  if (format !== "svg" && format !== "png") throw invalidOption(`${path} must end in .svg or .png`);

  const sources: Origin[] = [];
  const output = singleFile(path, async (target) =>
    writeFileSync(target, await renderFigure(await figureItems(panels, options, sources), format, options)),
  );
  await writeOutput(path, output, { overwrite: options.overwrite, inputs: () => sources.flatMap(inputsOf) }, {});
}
