// SSB over the acquisitions of a series.
import { budgetFor, threadsOf } from "../../compute/choose.ts";
import { checkWhole } from "../../core/checks.ts";
import { Stages } from "../../core/control.ts";
import { invalidOption } from "../../core/errors.ts";
import { area } from "../../core/geometry.ts";
import { sum } from "../../core/maths.ts";
import { type Dataset, viewOf } from "../../dataset/dataset.ts";
import { neededBytes } from "../../dataset/reading.ts";
import type { View } from "../../dataset/view.ts";
import { leastWork } from "../../instrument/bright-field/memory-plan.ts";
import { type AnalysisOptions, definitionOf, type Keeper, type Parts, runAnalysis } from "../definition.ts";
import { jointSource } from "../inputs.ts";
import { scanScale } from "../presentation/presentation.ts";
import { ssb } from "../ssb/definition.ts";
import type { SsbResult } from "../ssb/ssb.ts";
import { averageWaves } from "./average.ts";
import type { SERIES_OPTIONS } from "./options.ts";
import type { SeriesResult } from "./present.ts";

export { check } from "../ssb/ssb.ts";

type SeriesOptions = AnalysisOptions<typeof SERIES_OPTIONS>;

const SSB = definitionOf(ssb);
const AVERAGE = "average";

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

async function reconstruct(
  dataset: Dataset,
  options: SeriesOptions,
  keeper?: Keeper,
  lender?: SsbResult,
): Promise<SsbResult> {
  const saved = (await keeper?.find(SSB, dataset, options)) as SsbResult | undefined;
  const result = withDoubtOf(lender, saved ?? (await runAnalysis(SSB, dataset, options)));
  if (!saved) await keeper?.keep(dataset.name, result);
  return result;
}

function indexOfLender(datasets: readonly Dataset[], probeFrom: number | string): number {
  const names = datasets.map(({ name }) => name);
  if (typeof probeFrom === "number")
    return checkWhole("the member that gives the probe", probeFrom, 0, names.length - 1);
  if (names.includes(probeFrom)) return names.indexOf(probeFrom);
  throw invalidOption(`--probe-from must be one of ${names.join(", ")}`);
}

function probeOf({ results: { aberrations, rotationDeg, transposed, depthNm, tiltMrad } }: SsbResult): SeriesOptions {
  return { fit: false, aberrations, rotationDeg, transposed, depthNm, tiltMrad: depthNm > 0 ? tiltMrad : undefined };
}

export async function run(
  datasets: readonly Dataset[],
  options: SeriesOptions,
  { keeper, onPart }: Parts,
): Promise<SeriesResult> {
  const stages = new Stages(options);
  const first = indexOfLender(datasets, options.probeFrom ?? 0);
  const memoryBytes = memberBudget(datasets.map(viewOf), options);
  keeper?.expect(SSB.name, datasets, options.average ? [AVERAGE] : []);
  const members: SsbResult[] = [];
  for (const index of new Set([first, ...datasets.keys()])) {
    const lender = options.probeFrom === undefined ? undefined : members[first];
    const own = { ...options, ...(lender && probeOf(lender)), memoryBytes };
    members[index] = await reconstruct(datasets[index], own, keeper, lender);
    onPart?.(members[index], index);
  }
  const average = options.average ? averageWaves(members) : undefined;
  if (average) await keeper?.keep(AVERAGE, average);
  const judged = average ? [average] : members;
  return {
    operation: "series",
    source: jointSource(members.map(({ source }) => source)),
    parameters: { ...members[first].parameters, probeFrom: options.probeFrom, average: options.average },
    backend: members[first].backend,
    results: {
      confidence: judged.every(({ results }) => results.confidence === "high") ? "high" : "low",
      members: members.map((member) => ({
        name: member.source.name,
        results: member.results,
        pixel: scanScale(member, member.results.upsample),
      })),
      driftPx: average?.results.average?.driftPx,
    },
    arrays: {
      ...(average && { phase: average.arrays.phase }),
      ...Object.fromEntries(members.map(({ arrays }, index) => [`phase_${index}`, arrays.phase])),
    },
    warnings: [...new Set(judged.flatMap(({ warnings }) => warnings))],
    metrics: { members: members.length },
    timing: stages.timing(),
  };
}
