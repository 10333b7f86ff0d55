// index.html: a card for each acquisition, linked to its reports.

import { existsSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { analysisNamed } from "../../analyses/registry.ts";
import { formatShape } from "../../core/geometry.ts";
import { formatLength, formatNumber, plural } from "../../core/text.ts";
import { replaceFile } from "../../core/writing/staging.ts";
import { html, type Markup, page } from "../../output/report/markup.ts";
import { type BatchItem, hasProblem, problemsOf, type StepOutcome } from "./item.ts";
import { INDEX_FILES, type Ledger } from "./ledger.ts";
import { secondsOf, summaryCsv, warningsOf } from "./summary-csv.ts";

const STYLE = `
main{max-width:1680px}a{color:inherit}
.sheet{display:grid;gap:14px;align-items:start;grid-template-columns:repeat(auto-fill,minmax(min(360px,100%),1fr))}
article{padding:10px;background:var(--card);border:1px solid var(--line);border-radius:8px;font-size:13px;overflow-wrap:anywhere}
article h2{margin:0 0 6px;font-size:15px}article h2 a{text-decoration:none}
article p{margin:4px 0 0}article .faint,.shots{color:var(--faint)}
.shots{display:flex;gap:4px;font-size:11.5px;text-align:center}.shots a{flex:1;min-width:0;text-decoration:none}
.shots img{display:block;width:100%;aspect-ratio:1;object-fit:contain;background:#000;border-radius:3px}
.failed,.incomplete{border-color:var(--warn-edge);background:var(--warn)}
details{margin-top:4px}.doubtful,summary{color:var(--warn-edge)}summary{cursor:pointer}
`;

const CAPTIONS: Record<string, string> = { mean_dp: "pattern", adf: "ADF", idpc: "iDPC" };

/** The leading dot keeps a name with a colon from reading as a scheme. */
const link = (...parts: string[]): string => `./${parts.filter(Boolean).map(encodeURIComponent).join("/")}`;

/** The first image stands for a user's own analysis. */
function thumbnailsOf(operation: string, folder: string): string[] {
  const drawn = existsSync(folder) ? readdirSync(folder).filter((file) => file.endsWith(".png")) : [];
  const names = drawn.sort().map((file) => file.slice(0, -".png".length));
  return analysisNamed(operation)?.thumbnails.filter((name) => names.includes(name)) ?? names.slice(0, 1);
}

function shots({ name: bundle, steps }: BatchItem, out: string): Markup[] {
  return steps.flatMap(({ name, operation }) => {
    const folder = operation === "screen" ? "" : name;
    const images = operation ? thumbnailsOf(operation, join(out, bundle, folder, "images")) : [];
    return images.map((image) => {
      const caption = CAPTIONS[image] ?? name;
      return html`<a href="${link(bundle, folder, "report.html")}"><img loading="lazy" alt="${caption}" src="${link(bundle, folder, "images", `${image}.png`)}">${caption}</a>`;
    });
  });
}

function findings({ aberrations, rotationDeg, transposed, confidence, values = {} }: StepOutcome): string[] {
  return [
    ...(aberrations
      ? (["C10", "C12"] as const).map((term) => `${term} ${formatLength(10 * (aberrations[term] ?? 0), "nm")}`)
      : []),
    ...(rotationDeg === undefined ? [] : [`rotation ${rotationDeg.toFixed(1)}°${transposed ? ", transposed" : ""}`]),
    ...(confidence === "low" ? ["low confidence"] : []),
    ...Object.entries(values).map(
      ([key, value]) => `${key} ${typeof value === "number" ? formatNumber(value) : value}`,
    ),
  ];
}

function facts(item: BatchItem): Markup | undefined {
  const { scanShape, detectorShape, disk, countsPerFrame, countsPerSquareAngstrom: dose, steps } = item;
  if (!scanShape || !detectorShape) return undefined;
  const counts = dose
    ? `${formatNumber(dose)} counts/Å²`
    : `${formatNumber(countsPerFrame ?? Number.NaN)} counts a frame`;
  const later = steps.slice(1).filter((step) => findings(step).length > 0);
  const doubt = ({ confidence }: StepOutcome): string => (confidence === "low" ? "doubtful" : "");
  return html`<p class="${doubt(steps[0])}">${[disk ? `disk ${disk.radiusPx.toFixed(1)} px` : "no disk", counts, ...findings(steps[0])].join(" · ")}</p>
${later.map((step) => html`<p class="${doubt(step)}"><b>${step.name}</b> ${findings(step).join(" · ")}</p>`)}
<p class="faint">${formatShape(scanShape)} positions of ${formatShape(detectorShape)} · ${secondsOf(item)} s</p>`;
}

function card(item: BatchItem, out: string): Markup {
  const { name, path, status, steps } = item;
  const [first, ...later] = problemsOf(item);
  const warnings = warningsOf(item);
  return html`<article class="${status}"><h2 title="${path}">${steps.length > 0 ? html`<a href="${link(name, "report.html")}">${name}</a>` : name}</h2>
<div class="shots">${shots(item, out)}</div>${facts(item)}
${status !== "done" && html`<p><b>${status[0].toUpperCase() + status.slice(1)}.</b> ${first}</p>${later.map((message) => html`<p>${message}</p>`)}`}
${warnings.length > 0 && html`<details><summary>${plural(warnings.length, "warning")}</summary>${warnings.map((warning) => html`<p>${warning}</p>`)}</details>`}</article>
`;
}

export function tally(items: readonly BatchItem[]): string {
  const counts = [...Map.groupBy(items, ({ status }) => status)].map(([status, { length }]) => `${length} ${status}`);
  return `${plural(items.length, "acquisition")}${counts.length > 0 ? `: ${counts.join(", ")}` : ""}`;
}

function contactSheet(items: readonly BatchItem[], out: string): string {
  const sheet = (shown: readonly BatchItem[]): Markup =>
    html`<section class="sheet">${shown.map((item) => card(item, out))}</section>`;
  const troubled = items.filter(hasProblem);
  const body = html`<header><p>4D-STEM · Batch</p><h1>${basename(out)}</h1></header>
<p>${tally(items)} · <a href="${INDEX_FILES.table}">${INDEX_FILES.table}</a></p>
${troubled.length > 0 && html`${sheet(troubled)}<br>`}${sheet(items.filter((item) => !hasProblem(item)))}`;
  return page(`${basename(out)}: batch`, body, { style: STYLE, images: "'self' file:" });
}

export async function writeIndex(ledger: Ledger): Promise<void> {
  using _lock = await ledger.lock();
  const items = ledger.items();
  const sources = items.flatMap((item) => ledger.sourcesOf(item));
  replaceFile(join(ledger.out, INDEX_FILES.table), summaryCsv(items), sources);
  replaceFile(join(ledger.out, INDEX_FILES.page), contactSheet(items, ledger.out), sources);
}
