// docs/performance.md and the README's headlines, from the records. Every figure names its processor.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { formatBytes, formatNumber } from "../src/core/text.ts";
import { type BenchRecord, ranked } from "./harness/record.ts";
import { CLAIMS, comparisonOf, ratioOf, recordOf } from "./registry.ts";
import { keptTable, originOf, tableOf } from "./tables.ts";

/** A configuration, what the page calls it, and the one of ours that it is compared with. */
type Row = readonly [id: string, title: string, ours?: string];

const FEATURES: Readonly<Record<string, readonly Row[]>> = {
  screening: [
    ["screen", "`stemkit screen`"],
    ["screen/baseline", "A NumPy script, on every core", "screen"],
    ["screen/numpy", "h5py with NumPy, its workers already started", "screen"],
    ["screen/libertem", "LiberTEM", "screen"],
    ["screen/py4dstem", "py4DSTEM", "screen"],
    ["screen/1-thread", "`stemkit screen` on one core"],
    ["screen/uncached", "`stemkit screen`, with the file not cached"],
    ["screen/call", "`screen` in a script, saving nothing"],
    ["detector-96", "`stemkit screen`, with patterns of 96 × 96"],
    ["detector-96/numpy", "h5py with NumPy on those", "detector-96"],
    ["full/screen", "`stemkit screen` on 18 GiB"],
  ],
  phase: [
    ["ssb", "A prepared SSB reconstruction"],
    ["ssb/quantem", "The same by quantem", "ssb"],
    ["ssb/fit", "`stemkit ssb --fit`"],
    ["parallax", "`parallax` in a script"],
    ["full/ssb", "`stemkit ssb` on 18 GiB, within 4 GiB of memory"],
  ],
  resident: [
    ["load", "Loading the 4.5 GiB"],
    ["resident/screen", "Screening it again"],
    ["annulus", "An image from a new annular detector, over HTTP"],
    ["drag", "The same after moving it by a pixel"],
  ],
  batch: [
    ["batch", "`batch`"],
    ["batch/loop", "Your own loop of `screen` and `saveBundle`", "batch"],
  ],
};

export function formatTime(ms: number): string {
  return ms < 1000 ? `${formatNumber(ms)} ms` : `${formatNumber(ms / 1000)} s`;
}

function processorOf({ computer }: BenchRecord): string {
  return computer.replace(/, \d+ cores.*|\((R|TM)\)| Processor| CPU| @/g, "");
}

export function recordsTable(records: readonly BenchRecord[]): string {
  const rows = ranked(records).flatMap((group) =>
    group.map((record, rank) => [
      rank > 0 ? "" : `${record.operation}, \`${record.fixture}\`${record.bin > 1 ? `, bin ${record.bin}` : ""}`,
      rank > 0 ? "" : `${record.cacheState}; ${record.boundary}; ${record.threads}`,
      record.tool === "stemkit" ? `stemkit, ${record.backend}` : record.device,
      ...[record.p50Ms, record.p95Ms].map(formatTime),
      ...[record.payloadBytes, record.peakMemoryBytes].map(formatBytes),
    ]),
  );
  return tableOf(["Work", "Cache; boundary; threads", "Tool", "p50", "p95", "Payload", "Peak memory"], rows);
}

/** Of one computer: the latest of those that have measured the most rows. */
function featureTable(rows: readonly Row[], records: readonly BenchRecord[]): string {
  const latestFirst = records.toSorted((a, b) => b.date.localeCompare(a.date));
  const [own = []] = [...Map.groupBy(latestFirst, ({ computer }) => computer).values()]
    .map((ofComputer) => rows.flatMap(([id]) => recordOf(id, ofComputer) ?? []))
    .sort((a, b) => b.length - a.length);
  if (own.length === 0) return "Pending: `bun run bench run`.";
  const compares = rows.some(([, , ours]) => ours);
  const cells = rows.map(([id, title, ours]) => {
    const record = recordOf(id, own);
    const ratio = ours && ratioOf({ title, ours, other: id }, own);
    return [
      id === "load" && record?.residentBytes ? `${title} into ${formatBytes(record.residentBytes)}` : title,
      ...(record ? [formatTime(record.p50Ms), formatBytes(record.peakMemoryBytes)] : ["pending", ""]),
      ...(compares ? [ratio ? `${formatNumber(ratio, 2)} ×` : ""] : []),
    ];
  });
  const columns = ["Work", "Time", "Peak memory", ...(compares ? ["Over stemkit's time"] : [])];
  const listed = (key: "date" | "revision"): string => [...new Set(own.map((record) => record[key]))].join(", ");
  return `${tableOf(columns, cells)}\n\n${originOf("run", own[0].computer, listed("date"), listed("revision"))}`;
}

function missedTargets(records: readonly BenchRecord[]): string {
  const lines = CLAIMS.flatMap(({ target = 0, ...claim }) => {
    const found = comparisonOf(claim, records);
    if (!found || found.ratio >= target) return [];
    return `- ${claim.title}: ${formatNumber(found.ratio)} times as fast, for a target of ${target} (${processorOf(found.ours)}).`;
  });
  return lines.join("\n") || "There are none.";
}

/** In page.md, `{{name}}` stands for a feature's table, or for what `bun run bench keep name` kept. */
export function pageOf(records: readonly BenchRecord[]): string {
  return readFileSync(join(import.meta.dirname, "page.md"), "utf8").replace(/\{\{([\w-]+)\}\}/g, (_, name) => {
    if (name === "missed") return missedTargets(records);
    return name in FEATURES ? featureTable(FEATURES[name], records) : keptTable(name);
  });
}

/** Claims, as our configuration and the other. */
const HEADLINES = ["screen screen/numpy", "screen screen/libertem", "ssb ssb/quantem"];

/** The README, with the figures between its markers brought up to date. */
export function withHeadlines(readme: string, records: readonly BenchRecord[]): string {
  const rows = CLAIMS.filter(({ ours, other }) => HEADLINES.includes(`${ours} ${other}`)).map((claim) => {
    const comparison = comparisonOf(claim, records);
    if (!comparison) return [claim.title, "pending", "pending", ""];
    const { ours, ratio } = comparison;
    return [claim.title, formatTime(ours.p50Ms), `${formatNumber(ratio, 2)} ×`, processorOf(ours)];
  });
  const full = recordOf("full/screen", records);
  const lead = full
    ? `Screening 18 GiB of counts takes ${formatTime(full.p50Ms)} and ${formatBytes(full.peakMemoryBytes)}, from start to report (${processorOf(full)}).\n\n`
    : "";
  const header = ["Screening 4.5 GiB; ptychography of 288 MiB", "stemkit", "As fast", "Processor"];
  return readme.replace(
    /(?<=<!-- headlines -->\n).*(?=<!-- \/headlines -->)/s,
    () => `${lead}${tableOf(header, rows)}\n`,
  );
}
