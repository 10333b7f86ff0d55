// A job's result as the viewer shows and saves it: its presentation, its panels, what is drawn over a pattern, and its bundle.
import { randomUUID } from "node:crypto";
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, sep } from "node:path";
import type { Context, Hono } from "hono";
import { present } from "../../../analyses/presentation/present.ts";
import { marksOf, type Presentation, scanScale } from "../../../analyses/presentation/presentation.ts";
import { analysisOf } from "../../../analyses/registry.ts";
import { product } from "../../../core/arrays.ts";
import type { Pair } from "../../../core/geometry.ts";
import { bytesOfArrays, type Result } from "../../../dataset/provenance.ts";
import { saveBundle } from "../../../output/bundle/save.ts";
import type { Presented } from "../../viewer/server/protocol.ts";
import type { Lease, Made, Making } from "../memory.ts";
import { notFound } from "../refusal.ts";
import { inPlace, positionIn } from "../scattered.ts";
import { type Kept, keptResult, patternOf, type Service, waitingOf } from "./answers.ts";
import { bytes, npy, send } from "./sending.ts";

/** For each pixel of a result's largest image: its Fourier transform, and the pictures that are drawn of it. */
const PRESENTING_BYTES = 48;

function presentingBytes({ arrays }: Result): number {
  const pixels = Object.values(arrays).map((array) => product(array?.shape.slice(-2) ?? []));
  return PRESENTING_BYTES * Math.max(0, ...pixels);
}

async function presentationOf({ result, origin }: Kept, { reserve }: Making): Promise<Made<Presentation>> {
  reserve(presentingBytes(result));
  const own = await present(result);
  // A result of scattered positions has no scan step of its own.
  const scale = scanScale({ parameters: { calibration: Object(origin).source?.calibration ?? {} } });
  const value = { ...own, panels: own.panels.map((panel) => inPlace(panel, result, scale)) };
  return {
    value,
    bytes: bytesOfArrays({ arrays: value.panels.flatMap(({ array, across }) => [array, across ?? []].flat()) }),
  };
}

function presented(result: Result, presentation: Presentation): Presented {
  const { panels, plots = [], ...rest } = presentation;
  return {
    ...rest,
    confidence: Object(result.results).confidence,
    warnings: result.warnings,
    pattern: patternOf(presentation),
    hasOverlay: analysisOf(result)?.overlay !== undefined,
    panels: panels.map((panel) => {
      const { array, across, disk: _disk, label, ...style } = panel;
      return {
        ...style,
        title: style.title ?? label,
        shape: array.shape as Pair,
        isField: across !== undefined,
        marks: marksOf(panel),
      };
    }),
    plots: plots.map((plot) => ({
      ...plot,
      series: plot.series.map(({ x, y, ...style }) => ({ ...style, x: x && Array.from(x), y: Array.from(y) })),
    })),
  };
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
  /** They tell a job's previews and its result apart. */
  const serials = new WeakMap<Result, string>();

  /** Of a running job, the preview that was taken last. */
  async function latest(c: Context): Promise<Lease<Kept>> {
    const result = jobs.lastPreview(c.req.param("id") ?? "");
    return result ? { value: { result, origin: {} }, [Symbol.dispose]: () => {} } : keptResult(c, service);
  }

  /** Presenting can cost a Fourier transform, and is asked for once for each panel. Its key ends in the job's id. */
  function heldPresentation(c: Context, kept: Kept): Promise<Lease<Presentation>> {
    const { result } = kept;
    if (!serials.has(result)) serials.set(result, randomUUID());
    const key = `${serials.get(result)} presentation ${c.req.param("id")}`;
    return memory.hold(key, "Showing this result", (making) => presentationOf(kept, making), waitingOf(c));
  }

  api.get("/results/:id", async (c) => {
    const id = c.req.param("id");
    if (jobs.lastPreview(id)) memory.evictIdle(`presentation ${id}`);
    await jobs.takePreview(id);
    using kept = await latest(c);
    using presentation = await heldPresentation(c, kept.value);
    return c.json(presented(kept.value.result, presentation.value));
  });
  api.get("/results/:id/panels/:panel/:part{across}?", async (c) => {
    using kept = await latest(c);
    const { result, origin } = kept.value;
    using presentation = await heldPresentation(c, kept.value);
    const panel = presentation.value.panels.find(({ name }) => name === c.req.param("panel"));
    const array = c.req.param("part") ? panel?.across : panel?.array;
    if (!array) throw notFound("panel");
    return send(c, memory, npy(array, { ...origin, operation: result.operation, panel: panel?.name }));
  });
  api.get("/results/:id/overlay/:row{\\d+}/:col{\\d+}", async (c) => {
    using kept = await keptResult(c, service);
    const { result } = kept.value;
    const drawing = await analysisOf(result)?.overlay?.();
    if (!drawing) throw notFound("overlay");
    const position = positionIn(result, [Number(c.req.param("row")), Number(c.req.param("col"))]);
    return c.json(position ? drawing.overlayAt(result, position) : { marks: [], note: "not among those analysed" });
  });
  api.get("/results/:id/bundle", async (c) => {
    using kept = await keptResult(c, service);
    const { result } = kept.value;
    // The arrays and their TIFFs, as files and again in the archive. Before that, the report is drawn.
    using room = memory.reserve(Math.max(5 * bytesOfArrays(result), 2 * presentingBytes(result)), "This bundle");
    const archive = await zipped(result, waitingOf(c).signal);
    room.reserve(0);
    return send(c, memory, bytes(archive, "application/zip"));
  });
}
