// Draws a figure of what a page shows. The page sends the very values, so that the figure cannot be of anything else.
import type { Hono, HonoRequest } from "hono";
import * as z from "zod";
import { takingTurns } from "../../../core/control.ts";
import * as display from "../../../core/display/display.ts";
import { sum } from "../../../core/maths.ts";
import { decodeNpy } from "../../../core/npy.ts";
import { parseJson } from "../../../io/json.ts";
import type { FigureItem } from "../../../output/figure/render.ts";
import { MIB, type Room } from "../memory.ts";
import { badRequest } from "../refusal.ts";
import { checked, contentLength } from "../requests.ts";
import type { Service } from "./answers.ts";
import { bytes, send } from "./sending.ts";

export const FIGURE_PATH = "/figures";
const MOST_FIGURE_BYTES = 48 * MIB;

/** It fills most of a slide's height on a large screen. */
const WIDTH_PX = 1600;
/** A map, and a key for each Laue class. */
const MOST_PANELS = 12;

/** What the runtime reads of a body that nothing has asked for yet. */
const READ_AHEAD_BYTES = 2 * MIB;
/** A body is held as it came, as a form, as arrays, as colours and as the figure's text. */
const COPIES_OF_BODY = 5;
/** For each character of JSON, once it is objects and then markup. */
const BYTES_PER_CHARACTER = 64;
/** For each point of a plot or mark, while it is drawn. */
const BYTES_PER_POINT = 1200;
/** What the rasteriser's heap grows to. It never shrinks, and the server's own share covers a small figure. */
const RASTER_BYTES = { item: 24 * MIB, pixel: 16, point: 3000, included: 48 * MIB };

/** JSON has null for NaN. */
const number = z
  .number()
  .nullable()
  .transform((value) => value ?? Number.NaN);
const pair = z.tuple([number, number]);
const limits = z.tuple([z.number(), z.number()]);
const words = z.string().max(400);
/** With the flags that made the picture. */
const caption = z.string().max(4000);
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
  title: caption,
  scale: z.object({ size: z.tuple([z.number().positive(), z.number().positive()]), unit: words }),
  colormap: z.enum(display.colormaps),
  limits,
  log: z.boolean(),
  unit: words.optional(),
  factor: z.number().optional(),
  marks: z.array(MARK),
  colours: z.array(z.object({ label: words, colour: z.int().min(0).max(0xffffff) })).optional(),
  isDiagram: z.boolean().optional(),
});

const AXIS = z.object({ label: words, unit: words.optional(), log: z.boolean().optional(), limits: limits.optional() });
const SERIES = z.object({
  label: words.optional(),
  x: z.array(number).optional(),
  y: z.array(number),
  style: z.enum(["line", "dashed", "points"]).optional(),
});
const PLOT = z.object({ title: caption, x: AXIS, y: AXIS, series: z.array(SERIES) });

async function imageIn(part: unknown, name: string): Promise<ReturnType<typeof decodeNpy>> {
  const array = part instanceof Blob && decodeNpy(Buffer.from(await part.arrayBuffer()), name);
  if (array && array.shape.length === 2 && array.data.length > 0 && array.dtype !== "complex64") return array;
  throw badRequest(`${name} must be a real image, as .npy.`);
}

const lengthOf = (request: HonoRequest): number => contentLength(request, "A figure", MOST_FIGURE_BYTES);

async function itemsIn(form: FormData): Promise<FigureItem[]> {
  const items: object[] = [];
  // Any panels after the first are the keys to its colours.
  for (const [index, panel] of form.getAll("panel").slice(0, MOST_PANELS).entries()) {
    const array = await imageIn(form.getAll("array")[index], "array");
    const across = index === 0 && form.has("across") ? await imageIn(form.get("across"), "across") : undefined;
    items.push({ ...checked(PANEL, parseJson(String(panel))), name: `panel_${index}`, array, across });
  }
  if (form.has("plot")) items.push({ ...checked(PLOT, parseJson(String(form.get("plot")))), name: "plot" });
  return items as FigureItem[];
}

function pointsIn(item: FigureItem): number {
  if ("series" in item) return sum(item.series.map(({ y }) => y.length));
  return sum((item.marks ?? []).map((mark) => (mark.kind === "line" ? mark.points.length : 1)));
}

function rasterBytesOf(item: FigureItem): number {
  const pixels = "series" in item ? 0 : item.array.data.length;
  return RASTER_BYTES.item + RASTER_BYTES.pixel * pixels + RASTER_BYTES.point * pointsIn(item);
}

export function addFigures(api: Hono, { memory }: Service): void {
  const inTurn = takingTurns();
  let rasteriserBytes = RASTER_BYTES.included;

  async function draw(request: HonoRequest, isPng: boolean, room: Room): Promise<Uint8Array> {
    const bodyBytes = COPIES_OF_BODY * lengthOf(request);
    room.reserve(bodyBytes);
    const form = await request.raw.formData().catch(() => {
      throw badRequest("The body must be a form, with a panel and its array, or a plot.");
    });
    room.reserve(bodyBytes + BYTES_PER_CHARACTER * `${form.getAll("panel")}${form.get("plot")}`.length);
    const items = await itemsIn(form);
    const drawingBytes = bodyBytes + BYTES_PER_POINT * sum(items.map(pointsIn));
    const growth = isPng ? Math.max(0, sum(items.map(rasterBytesOf)) - rasteriserBytes) : 0;
    // Both are asked for as one, so that a figure that is refused sets nothing aside.
    room.reserve(drawingBytes + growth);
    room.reserve(drawingBytes);
    memory.setAside(growth, "This figure");
    rasteriserBytes += growth;
    const { renderFigure } = await import("../../../output/figure/render.ts");
    return renderFigure(items, isPng ? "png" : "svg", isPng ? { widthPx: items.length * WIDTH_PX } : {});
  }

  // Figures take turns. One thread draws them all, so more at once would only take more memory.
  api.post(`${FIGURE_PATH}/:format{png|svg}`, async (c) => {
    const isPng = c.req.param("format") === "png";
    using room = memory.reserve(Math.min(lengthOf(c.req), READ_AHEAD_BYTES), "This figure");
    return await inTurn(async () => {
      const figure = await draw(c.req, isPng, room).finally(() => room.reserve(0));
      return send(c, memory, bytes(figure, isPng ? "image/png" : "image/svg+xml"));
    });
  });
}
