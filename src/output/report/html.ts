// report.html: one page with everything in it, and no script.
import { packageVersion } from "../../../ffi/package.ts";
import type { Fact, Presentation } from "../../analyses/presentation/presentation.ts";
import { analysisNamed } from "../../analyses/registry.ts";
import type { Sourced } from "../../core/calibration.ts";
import { formatShape, type Pair, type Region } from "../../core/geometry.ts";
import { sum } from "../../core/maths.ts";
import { formatBytes, formatNumber, formatValues, plural } from "../../core/text.ts";
import type { Origin, Result, SourceRecord } from "../../dataset/provenance.ts";
import { describeGiven } from "../../dataset/references/flat-field.ts";
import type { Corrections } from "../../instrument/geometry/geometry.ts";
import { pictureCard, plotCard } from "./cards.ts";
import type { Picture } from "./draw.ts";
import { html, type Markup, page } from "./markup.ts";

/** What was done about a disk that wanders, by an analysis that can do anything. */
function descanOf({ operation, key, parameters, results }: Result): string | undefined {
  if (!analysisNamed(operation)?.options.descan) return undefined;
  const found = results as Corrections & { corrected?: Corrections };
  const { descan } = found.corrected ?? found;
  // Screening bundles from before results had a key hold `descan: false` for the default too.
  const refused = parameters.descan === false && (operation !== "screen" || key !== undefined);
  const inPixels = (move: Pair): string => `(${move.map((part) => part.toFixed(2)).join(", ")}) px`;
  const done = descan
    ? `the disk moves by ${inPixels(descan.downScanPx)} down the scan and ${inPixels(descan.acrossScanPx)} across it${descan.bendPx ? ", on a curve" : ""}; corrected`
    : `not corrected${refused ? " (--no-descan)" : ""}`;
  const flattened = operation === "screen" && parameters.descan;
  return flattened ? `${descan ? `${done}; ` : ""}a plane was taken off the centre of mass (--descan)` : done;
}

type Row = [label: string, value: string | undefined];

function rowsOfFrames(source: SourceRecord): Row[] {
  const { stored, badPixels, files } = source;
  const selected = ({ rows, cols }: Region, bin: number): string =>
    `rows ${rows.join(":")}, columns ${cols.join(":")}${bin > 1 ? `, binned by ${bin}` : ""}`;
  const describeScans = ({ inFile, first, summed }: NonNullable<typeof stored.scans>): string =>
    `${summed > 1 ? `the sum of ${summed}` : `index ${first}`} of ${plural(inFile, "scan")}`;
  const scanning = `${stored.serpentine ? ", serpentine" : ""}${stored.flyback ? `, ${plural(stored.flyback, "flyback frame")} a row dropped` : ""}`;
  return [
    ["Source", `${source.path ?? source.name}${source.dataset ? ` : ${source.dataset}` : ""}`],
    [
      "Format",
      `${source.format}, ${plural(files.length, "file")}, ${formatBytes(sum(files.map(({ bytes }) => bytes)))}`,
    ],
    [
      "As stored",
      `${formatShape(stored.scanShape)} positions (${stored.scanShapeOrigin}${scanning}) of ${formatShape(stored.detectorShape)} ${stored.dtype}`,
    ],
    [
      "Scan used",
      source.positions
        ? plural(source.positions.length, "scattered position")
        : selected(source.region, source.scanBin),
    ],
    ["Series", stored.scans && describeScans(stored.scans)],
    ["Skipped", stored.skipped ? `${plural(stored.skipped, "frame")} before the scan` : undefined],
    ["Detector used", selected(source.detectorRegion, source.bin)],
    ["Bad pixels", `${badPixels.count} masked, policy: ${badPixels.policy}`],
    ["Corrected for", source.detector && describeGiven(source.detector)],
  ];
}

function describeInput({ name, path = name, result, image }: Origin): string {
  if (image) return `${path}, an image of ${formatShape(image.shape)} ${image.dtype}`;
  return result ? `the ${result.operation} of ${path}` : path;
}

function provenance(result: Result): Row[] {
  const { source, backend, timing } = result;
  const { calibration } = result.parameters;
  const sourced = (known: Sourced<number | readonly number[]> | undefined, unit: string): string | undefined =>
    known && `${formatValues(known.value, " × ")} ${unit} (${known.origin})`;
  return [
    ...(source.inputs?.map((input, i): Row => [`Input ${i + 1}`, describeInput(input)]) ??
      rowsOfFrames(source as SourceRecord)),
    ["Descan", descanOf(result)],
    ["Voltage", sourced(calibration.voltageKv, "kV") ?? "not known (--voltage)"],
    ["Semiangle", sourced(calibration.semiangleMrad, "mrad") ?? "not known (--semiangle)"],
    ["Scan step", sourced(calibration.stepAngstrom, "Å") ?? "not known (--step)"],
    ["Detector pixel", sourced(calibration.pixelPerAngstrom, "Å⁻¹") ?? sourced(calibration.pixelMrad, "mrad")],
    [
      "Computed by",
      `stemkit ${packageVersion}, ${backend.name} (${backend.device}), ${plural(backend.threads, "thread")}, in ${formatNumber(timing.wallMs / 1000, 2)} s`,
    ],
  ];
}

export function renderReport(
  result: Result,
  { title, facts, evidence = [], plots = [] }: Presentation,
  pictures: readonly Picture[],
): string {
  const fact = ({ label, value, note }: Fact): Markup =>
    html`<div><dt>${label}</dt><dd>${value}<small>${note}</small></dd></div>`;
  const figures = (large: boolean): Markup[] =>
    pictures
      .filter((picture) => picture.title && !picture.evidence && Boolean(picture.large) === large)
      .map(pictureCard);
  const plotted = (asEvidence: boolean): Markup[] =>
    plots.filter((plot) => Boolean(plot.evidence) === asEvidence).map(plotCard);
  const body = html`<header><p>4D-STEM · ${title}</p><h1>${result.source.name}</h1></header>
<dl class="facts">${facts.map(fact)}</dl>
${result.warnings.length > 0 && html`<ul class="warnings">${result.warnings.map((warning) => html`<li>${warning}</li>`)}</ul>`}
<section class="panels large">${figures(true)}</section>
<section class="panels">${figures(false)}</section>
<section class="panels plots">${plotted(false)}</section>
${evidence.length > 0 && html`<h2>How sure this is</h2><dl class="facts">${evidence.map(fact)}</dl>`}
<section class="panels">${pictures.filter((picture) => picture.evidence).map(pictureCard)}</section>
<section class="panels plots">${plotted(true)}</section>
<h2>How this was made</h2>
<table>${provenance(result).map(([label, value]) => value && html`<tr><th>${label}</th><td>${value}</td></tr>`)}</table>`;
  return page(`${result.source.name}: ${title}`, body);
}
