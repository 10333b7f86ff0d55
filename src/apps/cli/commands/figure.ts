import { existsSync } from "node:fs";
import { basename, resolve } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import type { Colormap } from "../../../core/display/palettes.ts";
import type { Limits } from "../../../core/display/scale.ts";
import { invalidOption } from "../../../core/errors.ts";
import { plural } from "../../../core/text.ts";
import type { Result } from "../../../dataset/provenance.ts";
import type { PanelRequest } from "../../../output/figure/figure.ts";
import type { FigureStyle } from "../../../output/figure/render.ts";
import { print, printError } from "../terminal.ts";
import * as parse from "../values.ts";
import { withWildcards } from "../wildcards.ts";

interface Flags extends Pick<FigureStyle, "columns" | "dpi"> {
  out: string;
  panels?: string[];
  width?: Pick<FigureStyle, "widthMm" | "widthPx">;
  fontSize?: number;
  title?: string[];
  letters: boolean;
  marks: boolean;
  colormap?: (Colormap | undefined)[];
  limits?: (Limits | undefined)[];
  percentiles?: (Limits | undefined)[];
  log?: boolean;
  sameLimits?: boolean;
  overwrite?: boolean;
}

const MILLIMETRES: Readonly<Record<string, number>> = { mm: 1, cm: 10, in: 25.4, pt: 25.4 / 72 };

function width(text: string): Flags["width"] {
  const [, size, unit] = /^\s*(\d+\.?\d*)\s*(mm|cm|in|pt|px)\s*$/.exec(text.toLowerCase()) ?? [];
  if (!unit) throw new InvalidArgumentError("Expected a width with its unit, such as 180mm, 3.5in or 1920px.");
  return unit === "px" ? { widthPx: Number(size) } : { widthMm: Number(size) * MILLIMETRES[unit] };
}

/** An empty entry stands for the default. */
function listOf<Value>(read: (text: string) => Value): (text: string) => (Value | undefined)[] {
  return (text) => text.split(",").map((entry) => (entry.trim() ? read(entry.trim()) : undefined));
}

const namesOf = (text: string): string[] => text.split(/[,\s]+/).filter(Boolean);

/** The panels of BUNDLE:NAME,NAME; or those of `wanted` that the bundle has; or else its chief ones. */
async function panelsOf(word: string, wanted: string[] | undefined, isOnly: boolean): Promise<PanelRequest[]> {
  const { openBundle } = await import("../../../output/bundle/open.ts");
  const { namesIn } = await import("../../../output/figure/figure.ts");
  const { present } = await import("../../../analyses/presentation/present.ts");
  const [, folder = word, list] = (!existsSync(word) && /^(.+):([\w, ]+)$/.exec(word)) || [];
  const result: Result = await openBundle(folder);
  if (Object(result.results).confidence === "low")
    printError(`Warning: ${folder} has low confidence. ${result.warnings.join(" ")}`);
  const presentation = await present(result);
  const chosen = wanted?.filter((name) => namesIn(presentation).includes(name));
  const chief = presentation.panels.filter(({ large }) => large && isOnly).map(({ name }) => name);
  // A bundle that has none of the wanted names is asked for them all the same, so that the error lists its own.
  const names = list ? namesOf(list) : chosen?.length ? chosen : (wanted ?? (chief.length > 0 ? chief : [undefined]));
  const title = isOnly || list || wanted ? undefined : basename(resolve(folder));
  return names.map((name) => ({ of: result, name, title }));
}

async function run(words: string[], flags: Flags): Promise<void> {
  const { figure } = await import("../../../output/figure/figure.ts");
  const found: PanelRequest[] = [];
  for (const word of words) found.push(...(await panelsOf(word, flags.panels, words.length === 1)));
  const missing = flags.panels?.find((wanted) => !found.some(({ name }) => name === wanted));
  // The library refuses it, and lists what there is.
  if (missing) found.push({ of: found[0].of, name: missing });

  function entryOf<Value>(flag: string, list: readonly Value[] | undefined, index: number): Value | undefined {
    if (!list || list.length === 1 || list.length === found.length) return list?.[index % list.length];
    throw invalidOption(`${flag} has ${list.length} values for ${plural(found.length, "panel")}`);
  }
  const panels = found.map((panel, i) => ({
    ...panel,
    title: entryOf("--title", flags.title, i) ?? panel.title,
    colormap: entryOf("--colormap", flags.colormap, i),
    limits: entryOf("--limits", flags.limits, i),
    percentiles: entryOf("--percentiles", flags.percentiles, i),
  }));
  const { out, columns, dpi, log, marks, sameLimits, overwrite } = flags;
  if (dpi !== undefined && flags.width?.widthPx) throw invalidOption("give --dpi or a --width in px, not both");
  const style = { ...flags.width, columns, dpi, fontPt: flags.fontSize, letters: flags.letters && panels.length > 1 };
  await figure(panels, out, { ...style, log, marks, sameLimits, overwrite });
  print(`Wrote ${out}: ${plural(panels.length, "panel")}`);
}

export function addFigure(program: Command): void {
  const repeated = (text: string, earlier: string[] = []): string[] => [...earlier, text];
  program
    .command("figure")
    .description("make an SVG or PNG figure from saved results, with scale bars and colour bars")
    .argument(
      "<BUNDLE...>",
      "the bundles to show, in order; write BUNDLE:adf,idpc to choose a bundle's panels",
      withWildcards,
    )
    .option("--out <FILE>", "the file to write, ending in .svg or .png", "figure.svg")
    .option(
      "--panels <LIST>",
      "which images or plots to take from each bundle that has them, such as adf,phase (default: the main images)",
      namesOf,
    )
    .option(
      "--width <SIZE>",
      "the width of the figure, such as 85mm, 7in or 1920px (default: 85mm for one panel, 180mm for more)",
      width,
    )
    .option("--dpi <N>", "the resolution of a PNG, in dots per inch (default: 300)", parse.number)
    .option("--columns <N>", "how many panels to put in each row (default: up to 4)", parse.number)
    .option("--font-size <POINTS>", "the size of the text (default: 8)", parse.number)
    .option("--title <TEXT>", 'a title above a panel; give it once for each panel, with "" for no title', repeated)
    .option("--no-letters", "do not label the panels a, b, c")
    .option("--no-marks", "do not draw rings, arrows or outlines over the images")
    .option("--same-limits", "give images of the same name the same contrast limits, so that they can be compared")
    .option("--log", "show every image on a logarithmic scale")
    .option("--no-log", "show every image on a linear scale")
    .option("--overwrite", "replace the output file if it already exists")
    .optionsGroup(
      "Contrast (give one value for all panels, or a list with one for each; an empty entry keeps the default):",
    )
    .option(
      "--colormap <NAME>",
      "the colour map: gray, heat, diverging, viridis, magma, inferno, plasma, cividis or turbo",
      listOf(String),
    )
    .option("--limits <LOW:HIGH>", "the values at the two ends of the colour bar, in its unit", listOf(parse.range))
    .option(
      "--percentiles <LOW:HIGH>",
      "put the ends of the colour bar at these percentiles of the image (default: 0.2:99.8)",
      listOf(parse.range),
    )
    .action(run);
}
