// SSB over the acquisitions of a series.
import { join } from "node:path";
import { allOptionsOf, definitionOf, runAnalysis } from "../../analyses/definition.ts";
import type { SsbOptions } from "../../analyses/ssb/options.ts";
import type { SsbResult } from "../../analyses/ssb/ssb.ts";
import { ssb } from "../../analyses/table.ts";
import { budgetFor, threadsOf } from "../../compute/choose.ts";
import { checkWhole } from "../../core/checks.ts";
import { invalidOption } from "../../core/errors.ts";
import { area } from "../../core/geometry.ts";
import { sum } from "../../core/maths.ts";
import { kindOf, type OptionTable, SWITCH, TEXT, whole } from "../../core/options.ts";
import { makeFolder } from "../../core/staging.ts";
import { type Dataset, viewOf } from "../../dataset/dataset.ts";
import { neededBytes } from "../../dataset/reading.ts";
import { checkUnchanged } from "../../dataset/unchanged.ts";
import type { View } from "../../dataset/view.ts";
import { leastWork } from "../../instrument/bright-field/memory-plan.ts";
import { checkDestination } from "../../output/bundle/destination.ts";
import { findCurrent, type ReuseOptions } from "../../output/bundle/reuse.ts";
import { saveBundle } from "../../output/bundle/save.ts";

export interface SeriesOptions extends SsbOptions, ReuseOptions {
  /** The index of the member whose aberrations, orientation, depth and tilt serve them all. Default: each is on its own. */
  readonly probeFrom?: number;
  /** Keeps each member's bundle in `out/NAME`, and reuses those that are current. */
  readonly out?: string;
  readonly onMember?: (result: SsbResult, index: number) => void;
}

const SSB = definitionOf(ssb);

export const SERIES_OPTIONS: OptionTable = {
  ...allOptionsOf(SSB),
  probeFrom: { kind: whole(0), help: "the member whose probe serves them all" },
  out: { kind: TEXT, help: "the folder of the members' bundles" },
  refresh: { kind: SWITCH, help: "compute again even what is current" },
  tiff: { kind: SWITCH, help: "also save the images as TIFF" },
  overwrite: { kind: SWITCH, help: "replace bundles of other sources" },
  onMember: { kind: kindOf("a function", (value) => typeof value === "function"), help: "is given each result" },
};

/** A wave and its phase; a fit's two images of the scan; the mean pattern, and a fit's two of the detector. */
const RESULT_BYTES = { outputPixel: 12, position: 8, detectorPixel: 24 };
/** What averaging the waves takes for each pixel, beyond what reconstructing one took. */
const AVERAGE_BYTES_PER_PIXEL = 64;

/** The budget of one reconstruction, beside the results of all. A refusal's figure does for the whole series. */
function memberBudget(views: readonly View[], options: SeriesOptions): number {
  const outputPixels = ({ scanShape }: View): number => area(scanShape) * (options.upsample ?? 1) ** 2;
  const resultBytes = (view: View): number =>
    RESULT_BYTES.outputPixel * outputPixels(view) +
    RESULT_BYTES.position * area(view.scanShape) +
    RESULT_BYTES.detectorPixel * area(view.detectorShape);
  const heldBytes = sum(views.map(resultBytes)) + AVERAGE_BYTES_PER_PIXEL * outputPixels(views[0]);
  const needs = views.map((view) => neededBytes(view, leastWork(view, threadsOf(options), options)));
  const nextStep = "Raise --memory, lower --upsample, or give a --region or fewer acquisitions";
  return budgetFor(heldBytes + Math.max(...needs), options, views[0].acquisition.path, nextStep) - heldBytes;
}

/** A member's own data may not tell the probe that it borrows from the rivals that left it in doubt. */
function withDoubtOf(lender: SsbResult | undefined, member: SsbResult): SsbResult {
  if (lender?.results.confidence !== "low") return member;
  const warning = `The probe is from ${lender.source.name}, where the confidence is low. See its warning, or take the probe from another member.`;
  return {
    ...member,
    results: { ...member.results, confidence: "low" },
    warnings: [...new Set([...member.warnings, warning])],
  };
}

async function reconstruct(dataset: Dataset, options: SeriesOptions, lender?: SsbResult): Promise<SsbResult> {
  const folder = options.out && join(options.out, dataset.name);
  const saved = folder && (await findCurrent(folder, SSB, dataset, options));
  if (saved) return withDoubtOf(lender, saved);
  const result = withDoubtOf(lender, await runAnalysis(SSB, dataset, options));
  checkUnchanged(viewOf(dataset).acquisition);
  if (folder) await saveBundle(result, folder, options);
  return result;
}

/** One result for each dataset, in their order. */
export async function series(datasets: readonly Dataset[], options: SeriesOptions = {}): Promise<SsbResult[]> {
  checkWhole("the number of acquisitions", datasets.length, 1);
  const names = datasets.map(({ name }) => name.toLowerCase());
  const twice = names.find((name, i) => names.indexOf(name) !== i);
  if (options.out && twice)
    throw invalidOption(`two acquisitions are named ${twice}, so their bundles would share a folder`);
  const { out, overwrite } = options;
  const memoryBytes = memberBudget(datasets.map(viewOf), options);
  for (const dataset of datasets)
    if (out)
      checkDestination(join(out, dataset.name), {
        operation: SSB.name,
        source: viewOf(dataset).acquisition,
        overwrite,
      });
  if (out)
    makeFolder(
      out,
      datasets.flatMap((dataset) => viewOf(dataset).acquisition.files.map(({ path }) => path)),
    );
  const leader = checkWhole("the member that gives the probe", options.probeFrom ?? 0, 0, datasets.length - 1);
  const results: SsbResult[] = [];
  let own = options;
  for (const index of new Set([leader, ...datasets.keys()])) {
    const lender = options.probeFrom === undefined ? undefined : results[leader];
    results[index] = await reconstruct(datasets[index], { ...own, memoryBytes }, lender);
    options.onMember?.(results[index], index);
    if (options.probeFrom === undefined) continue;
    const { aberrations, rotationDeg, transposed, depthNm, tiltMrad } = results[leader].results;
    own = {
      ...options,
      fit: false,
      aberrations,
      rotationDeg,
      transposed,
      depthNm,
      tiltMrad: depthNm > 0 ? tiltMrad : undefined,
    };
  }
  return results;
}
