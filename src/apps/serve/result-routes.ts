// A job's result as the viewer shows and saves it: its presentation, its panels, a pattern's disks, and its bundle.
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, sep } from "node:path";
import type { Context, Hono } from "hono";
import { marksOf, type Presentation } from "../../analyses/shared/presentation.ts";
import type { NdArray } from "../../core/arrays.ts";
import type { Pair } from "../../core/geometry.ts";
import type { Result } from "../../dataset/provenance.ts";
import { saveBundle } from "../../output/bundle/save.ts";
import { present } from "../../output/report/present.ts";
import type { Presented } from "../viewer/protocol.ts";
import { bytes, type Kept, keptResult, npy, type Service, waitingOf } from "./answers.ts";
import type { Lease } from "./memory.ts";
import { notFound } from "./refusal.ts";
import { bytesIn } from "./workspace.ts";

const presentations = new WeakMap<Result, Promise<Presentation>>();

/** Presenting can cost a Fourier transform, and is asked for once for each panel. */
function presentationOf(result: Result): Promise<Presentation> {
  const presentation = presentations.get(result) ?? present(result);
  presentations.set(result, presentation);
  return presentation;
}

async function presented(result: Result): Promise<Presented> {
  const { panels, plots = [], ...rest } = await presentationOf(result);
  return {
    ...rest,
    confidence: Object(result.results).confidence,
    warnings: result.warnings,
    hasDisks: "peak_offsets" in result.arrays,
    panels: panels.map((panel) => {
      const { array, across, disk: _disk, ...style } = panel;
      return { ...style, shape: array.shape as Pair, isField: across !== undefined, marks: marksOf(panel) };
    }),
    plots: plots.map((plot) => ({
      ...plot,
      series: plot.series.map(({ x, y, ...style }) => ({ ...style, x: x && Array.from(x), y: Array.from(y) })),
    })),
  };
}

/** Rows of (row, column, intensity). */
function disksAt({ arrays: { peaks, peak_offsets: offsets }, source }: Result, [row, col]: Pair): NdArray {
  const [rows, cols] = source.scanShape;
  if (!peaks || !offsets || row >= rows || col >= cols) throw notFound("list of disks");
  const position = row * cols + col;
  const first = Number(offsets.data[position]);
  const end = Number(offsets.data[position + 1]);
  return { ...peaks, shape: [end - first, 3], data: peaks.data.slice(3 * first, 3 * end) } as NdArray;
}

/** By way of a temporary folder, so that it holds exactly what the command writes. */
async function zipped(result: Result, signal: AbortSignal): Promise<Uint8Array> {
  const { zipSync } = await import("fflate");
  const scratch = mkdtempSync(join(tmpdir(), "stemkit-bundle-"));
  try {
    await saveBundle(result, join(scratch, `${result.source.name}_${result.operation}`), { signal, tiff: true });
    const names = readdirSync(scratch, { recursive: true }) as string[];
    const files = names
      .filter((name) => statSync(join(scratch, name)).isFile())
      .map((name) => [name.replaceAll(sep, "/"), readFileSync(join(scratch, name))]);
    return zipSync(Object.fromEntries(files), { level: 0 });
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

export function addResults(api: Hono, service: Service): void {
  const { jobs, memory } = service;

  /** Of a running job, the preview that was taken last. */
  async function latest(c: Context): Promise<Lease<Kept>> {
    const result = jobs.lastPreview(c.req.param("id") ?? "");
    return result ? { value: { result, origin: {} }, [Symbol.dispose]: () => {} } : keptResult(c, service);
  }

  api.get("/results/:id", async (c) => {
    await jobs.takePreview(c.req.param("id"));
    using kept = await latest(c);
    return c.json(await presented(kept.value.result));
  });
  api.get("/results/:id/panels/:panel/:part{across}?", async (c) => {
    using kept = await latest(c);
    const { result, origin } = kept.value;
    const panel = (await presentationOf(result)).panels.find(({ name }) => name === c.req.param("panel"));
    const array = c.req.param("part") ? panel?.across : panel?.array;
    if (!array) throw notFound("panel");
    return npy(array, { ...origin, operation: result.operation, panel: panel?.name });
  });
  api.get("/results/:id/disks/:row{\\d+}/:col{\\d+}", async (c) => {
    using kept = await keptResult(c, service);
    const position: Pair = [Number(c.req.param("row")), Number(c.req.param("col"))];
    return npy(disksAt(kept.value.result, position), { ...kept.value.origin, position });
  });
  api.get("/results/:id/bundle", async (c) => {
    using kept = await keptResult(c, service);
    const { result } = kept.value;
    // The arrays and their TIFFs, as files and again in the archive.
    using _room = memory.reserve(5 * bytesIn(result), "This bundle");
    return bytes(await zipped(result, waitingOf(c).signal), "application/zip");
  });
}
