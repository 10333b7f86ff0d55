// Saves what a pane shows: a figure, the values, the bundle, or the command that repeats it.
import type { Mark, Plot } from "../../../analyses/presentation/presentation.ts";
import { type Pair, type Region, shapeOfRegion } from "../../../core/geometry.ts";
import { download, find, setText } from "../dom.ts";
import { float32Npy, request } from "../server/client.ts";
import type { Contrast } from "./contrast.ts";
import type { Picture, Raster } from "./picture.ts";

/** A picture as it is seen. */
export interface Sight {
  readonly picture: Picture;
  readonly image?: {
    readonly raster: Raster;
    readonly contrast: Contrast;
    readonly colormap: string;
    readonly visible: Region;
    readonly marks: readonly Mark[];
  };
  /** The picture's own, or a line profile. */
  readonly plot?: Plot;
}

function cropped({ values, shape }: Raster["array"], visible: Region): Blob {
  const [rows, cols] = shapeOfRegion(visible);
  const part = new Float32Array(rows * cols);
  for (let row = 0; row < rows; row++) {
    const start = (visible.rows[0] + row) * shape[1] + visible.cols[0];
    part.set(values.subarray(start, start + cols), row * cols);
  }
  return float32Npy(part, [rows, cols]);
}

function within({ rows: [top], cols: [left] }: Region, mark: Mark): Mark {
  const moved = ([row, col]: Pair): Pair => [row - top, col - left];
  if (mark.kind === "circle") return { ...mark, center: moved(mark.center) };
  if (mark.kind === "line") return { ...mark, points: mark.points.map(moved) };
  if (mark.kind === "arrow") return { ...mark, from: moved(mark.from), to: moved(mark.to) };
  if (mark.kind === "label") return { ...mark, at: moved(mark.at) };
  const { rows, cols } = mark.region;
  return { ...mark, region: { rows: [rows[0] - top, rows[1] - top], cols: [cols[0] - left, cols[1] - left] } };
}

async function saveFigure({ picture, image, plot }: Sight, format: string): Promise<void> {
  const { acquisition, title, note, fileName } = picture;
  const body = new FormData();
  const doubt = picture.confidence === "low" ? " (low confidence)" : "";
  const whole = `${acquisition}: ${title}${doubt}${note ? `, ${note}` : ""}`;
  if (image) {
    const { raster, contrast, colormap, visible } = image;
    const { scale, unit, factor, colours, isDiagram } = raster;
    const { limits, log } = contrast;
    const marks = image.marks.map((mark) => within(visible, mark));
    body.set(
      "panel",
      JSON.stringify({ title: whole, scale, unit, factor, colormap, limits, log, marks, colours, isDiagram }),
    );
    body.set("array", cropped(raster.array, visible));
    if (raster.across) body.set("across", cropped(raster.across, visible));
    for (const {
      title,
      raster: { array, scale, marks = [], colours, isDiagram },
    } of picture.keys ?? []) {
      body.append("panel", JSON.stringify({ title, scale, colormap, limits, log, marks, colours, isDiagram }));
      body.append("array", array.npy);
    }
  }
  if (plot) body.set("plot", JSON.stringify(image ? plot : { ...plot, title: whole }));
  const figure = await request(`figures/${format}`, { method: "POST", body });
  download(`${fileName}.${format}`, new Blob([figure.body]));
}

function saveCsv({ picture: { fileName }, image, plot }: Sight): void {
  if (!plot) return;
  const quoted = (text: string): string => `"${text.replaceAll('"', '""')}"`;
  const heads = [plot.x, plot.y].map(({ label, unit }) => (unit ? `${label} (${unit})` : label));
  const rows = plot.series.flatMap(({ label = "", x, y }) =>
    Array.from(y, (value, i) => [x?.[i] ?? i + 1, value, quoted(label)]),
  );
  const text = [[...heads, "Series"].map(quoted), ...rows].map((row) => `${row.join(",")}\r\n`).join("");
  // Without the byte-order mark, Excel reads the file in the system's code page.
  download(`${fileName}${image ? "_profile" : ""}.csv`, new Blob([`\uFEFF${text}`]));
}

function saveValues(sight: Sight): void {
  const {
    picture: { fileName },
    image,
  } = sight;
  if (!image) saveCsv(sight);
  else if (!image.raster.across) download(`${fileName}.npy`, image.raster.array.npy);
  else {
    download(`${fileName}_row.npy`, image.raster.array.npy);
    download(`${fileName}_col.npy`, image.raster.across.npy);
  }
}

async function saveBundle({ picture: { fileName, job, onLost } }: Sight): Promise<void> {
  const { body } = await job()
    .then((id) => request(`results/${id}/bundle`))
    .catch(onLost);
  download(`${fileName}.zip`, new Blob([body]));
}

function showCommand({ picture: { command, fileName } }: Sight): void {
  const dialog = find<HTMLDialogElement>("#command");
  const text = find("pre", dialog);
  setText(text, command);
  find(".copy", dialog).onclick = () => navigator.clipboard.writeText(command);
  find(".script", dialog).onclick = () => download(`${fileName}.sh`, new Blob([`#!/bin/sh\n${command}\n`]));
  dialog.showModal();
}

/** By the value of the button. */
export const WAYS_TO_SAVE: Readonly<Record<string, (sight: Sight) => void | Promise<void>>> = {
  png: (sight) => saveFigure(sight, "png"),
  svg: (sight) => saveFigure(sight, "svg"),
  values: saveValues,
  csv: saveCsv,
  bundle: saveBundle,
  command: showCommand,
};
