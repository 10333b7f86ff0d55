import { statSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { definitionOf } from "../../analyses/definition.ts";
import type { SsbResult } from "../../analyses/ssb/ssb.ts";
import { ssb } from "../../analyses/table.ts";
import { invalidOption, StemkitError } from "../../core/errors.ts";
import { byNumberedName, formatLength, formatNumber } from "../../core/text.ts";
import type { Dataset } from "../../dataset/dataset.ts";
import { toJson } from "../../output/bundle/format.ts";
import { analysisOptions } from "./analysis.ts";
import { addFlags, addRunFlags, addSourceFlags, type OutputFlags, openOptions, runOptions } from "./flags.ts";
import { ProgressBar, print, whileWriting } from "./terminal.ts";
import { withWildcards } from "./wildcards.ts";

interface Flags extends OutputFlags {
  out: string;
  probeFrom?: string;
  average?: boolean;
}

async function openAll(given: readonly string[], flags: Flags): Promise<Dataset[]> {
  const [{ open }, { discover }] = await Promise.all([
    import("../../dataset/dataset.ts"),
    import("../../dataset/discover.ts"),
  ]);
  const paths: string[] = [];
  const datasets: Dataset[] = [];
  const options: ReturnType<typeof openOptions> = openOptions(flags);
  for (const path of given) {
    const isFolder = statSync(path, { throwIfNoEntry: false })?.isDirectory();
    paths.push(...(isFolder ? (await discover(path, options)).map((found) => found.path) : [path]));
  }
  if (paths.length === 0)
    throw new StemkitError("not-found", "there are no acquisitions here", {
      file: given[0],
      nextStep: "Check the path",
    });
  for (const path of paths.sort(byNumberedName)) datasets.push(await open(path, options));
  return datasets;
}

function describe({ source, results: { aberrations, rotationDeg } }: SsbResult): string {
  const [C10, C12] = [aberrations.C10, aberrations.C12].map((nm) => formatLength(10 * nm, "nm"));
  return `${source.name}: C10 ${C10}, C12 ${C12}, rotation ${rotationDeg.toFixed(1)}°`;
}

async function run(given: string[], flags: Flags): Promise<void> {
  const [{ series }, { averageWaves }, { saveBundle }] = await Promise.all([
    import("../series/series.ts"),
    import("../series/average.ts"),
    import("../../output/bundle/save.ts"),
  ]);
  const { out, refresh, tiff, overwrite } = flags;
  const options = { ...runOptions(flags), ...analysisOptions(definitionOf(ssb), flags), out, refresh, tiff, overwrite };
  const datasets = await openAll(given, flags);
  const names = datasets.map(({ name }) => name);
  const probeFrom = flags.probeFrom === undefined ? undefined : names.indexOf(flags.probeFrom);
  if (probeFrom === -1) throw invalidOption(`--probe-from must be one of ${names.join(", ")}`);
  if (flags.average && names.includes("average"))
    throw invalidOption("an acquisition has the name of the average's folder");
  using progress = new ProgressBar();
  function onMember(result: SsbResult): void {
    progress[Symbol.dispose]();
    if (!flags.json) print(describe(result));
  }
  const members = await whileWriting((signal) =>
    series(datasets, { ...options, probeFrom, onMember, signal, onProgress: progress.show }),
  );
  const average = flags.average ? averageWaves(members) : undefined;
  if (average) await whileWriting((signal) => saveBundle(average, join(out, "average"), { tiff, overwrite, signal }));

  const driftPx = average?.results.average?.driftPx;
  const warnings = average?.warnings ?? [...new Set(members.flatMap((member) => member.warnings))];
  if (flags.json)
    return print(
      toJson({ members: members.map(({ results }, i) => ({ name: names[i], results })), driftPx, warnings }).trimEnd(),
    );
  if (driftPx)
    print(
      `Drift up to ${formatNumber(Math.max(...driftPx.map((drift) => Math.hypot(...drift))))} px. Average: ${join(out, "average", "report.html")}`,
    );
  for (const warning of warnings) print(`Warning: ${warning}`);
}

export function addSeries(program: Command): void {
  const command = program
    .command("series")
    .description("SSB over numbered acquisitions, and their drift-aligned average")
    .argument("<FILE or DIR...>", "taken in the order of their numbers", withWildcards)
    .requiredOption("--out <DIR>", "a bundle for each goes in DIR/NAME")
    .option("--probe-from <NAME>", "fit this acquisition alone, and use its probe for all")
    .option("--average", "also write the aligned average, in DIR/average")
    .option("--refresh", "compute again even what is current")
    .option("--tiff", "also save the images as float32 TIFF")
    .option("--overwrite", "replace a bundle of another source or analysis")
    .option("--json", "print JSON and nothing else");
  addRunFlags(addSourceFlags(addFlags(command, definitionOf(ssb).options))).action(run);
}
