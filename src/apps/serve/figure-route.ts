// Draws a figure of what a page shows. The page sends the very values, so that the figure cannot be of anything else.
import type { Hono } from "hono";
import * as z from "zod";
import * as display from "../../core/display/display.ts";
import { decodeNpy } from "../../core/npy.ts";
import type { FigureItem } from "../../output/figure/render.ts";
import { bytes, type Service } from "./answers.ts";
import { Refusal } from "./refusal.ts";
import { checked, parseJson } from "./requests.ts";

export const FIGURE_PATH = "/figures";
export const MOST_FIGURE_BYTES: number = 48 * 2 ** 20;

/** It fills most of a slide's height on a large screen. */
const WIDTH_PX = 1600;
/** The drawing's pixels, and the program that draws them. */
const DRAWING_BYTES = 64 * 2 ** 20;

/** JSON has null for NaN. */
const number = z
  .number()
  .nullable()
  .transform((value) => value ?? Number.NaN);
const pair = z.tuple([number, number]);
const limits = z.tuple([z.number(), z.number()]);
const words = z.string().max(400);
const style = {
  colour: z.enum(["blue", "red", "green", "yellow", "white"]).optional(),
  dashed: z.boolean().optional(),
};

const MARK = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("circle"), center: pair, radiusPx: number, ...style }),
  z.object({ kind: z.literal("line"), points: z.array(pair), ...style }),
  z.object({ kind: z.literal("arrow"), from: pair, to: pair, ...style }),
  z.object({ kind: z.literal("rectangle"), region: z.object({ rows: pair, cols: pair }), ...style }),
  z.object({ kind: z.literal("label"), at: pair, text: words, ...style }),
]);

const PANEL = z.object({
  title: words,
  scale: z.object({ size: z.tuple([z.number().positive(), z.number().positive()]), unit: words }),
  colormap: z.enum(display.colormaps),
  limits,
  log: z.boolean(),
  unit: words.optional(),
  factor: z.number().optional(),
  marks: z.array(MARK),
});

const AXIS = z.object({ label: words, unit: words.optional(), log: z.boolean().optional(), limits: limits.optional() });
const SERIES = z.object({
  label: words.optional(),
  x: z.array(number).optional(),
  y: z.array(number),
  style: z.enum(["line", "dashed", "points"]).optional(),
});
const PLOT = z.object({ title: words, x: AXIS, y: AXIS, series: z.array(SERIES) });

async function imageIn(part: unknown, name: string): Promise<ReturnType<typeof decodeNpy>> {
  const array = part instanceof Blob && decodeNpy(Buffer.from(await part.arrayBuffer()), name);
  if (array && array.shape.length === 2 && array.data.length > 0 && array.dtype !== "complex64") return array;
  throw new Refusal(400, "invalid-option", `${name} must be a real image, as .npy.`);
}

async function itemsIn(form: FormData): Promise<FigureItem[]> {
  const items: object[] = [];
  if (form.has("panel")) {
    const array = await imageIn(form.get("array"), "array");
    const across = form.has("across") ? await imageIn(form.get("across"), "across") : undefined;
    items.push({ ...checked(PANEL, parseJson(String(form.get("panel")))), name: "panel", array, across });
  }
  if (form.has("plot")) items.push({ ...checked(PLOT, parseJson(String(form.get("plot")))), name: "plot" });
  return items as FigureItem[];
}

export function addFigures(api: Hono, { memory }: Service): void {
  api.post(`${FIGURE_PATH}/:format{png|svg}`, async (c) => {
    const form = await c.req.formData().catch(() => {
      throw new Refusal(400, "invalid-option", "The body must be a form, with a panel and its array, or a plot.");
    });
    const items = await itemsIn(form);
    const isPng = c.req.param("format") === "png";
    using _room = memory.reserve(isPng ? items.length * DRAWING_BYTES : 0, "This figure");
    const { renderFigure } = await import("../../output/figure/render.ts");
    const figure = await renderFigure(items, isPng ? "png" : "svg", isPng ? { widthPx: items.length * WIDTH_PX } : {});
    return bytes(figure, isPng ? "image/png" : "image/svg+xml");
  });
}
