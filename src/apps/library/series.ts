// A script gets the members of a series themselves, where a job gets their summary.
import { type AnalysisOptions, allOptionsOf, definitionOf, runAnalysis } from "../../analyses/definition.ts";
import type { SERIES_OPTIONS } from "../../analyses/series/options.ts";
import type { SsbResult } from "../../analyses/ssb/ssb.ts";
import * as table from "../../analyses/table.ts";
import type { OptionTable } from "../../core/options.ts";
import { checkCall } from "../../dataset/checked.ts";
import type { Dataset } from "../../dataset/dataset.ts";
import { bundlesIn } from "../../output/bundle/parts.ts";
import type { ReuseOptions } from "../../output/bundle/reuse.ts";
import { OPTION_TABLES } from "./option-tables.ts";

export interface SeriesOptions extends Omit<AnalysisOptions<typeof SERIES_OPTIONS>, "average">, ReuseOptions {
  /** Keeps each member's bundle in `out/NAME`, and reuses those that are current. */
  readonly out?: string;
  readonly onMember?: (result: SsbResult, index: number) => void;
}

const SERIES = definitionOf(table.series);
const { average: _byAverageWaves, ...OWN } = allOptionsOf(SERIES);
const OPTIONS: OptionTable = { ...OWN, ...OPTION_TABLES.series };

/** SSB of each dataset, in their order. */
export async function series(datasets: readonly Dataset[], options: SeriesOptions = {}): Promise<SsbResult[]> {
  checkCall(SERIES.name, OPTIONS, options);
  const members: SsbResult[] = [];
  await runAnalysis(SERIES, datasets, options, {
    keeper: options.out ? bundlesIn(options.out, options) : undefined,
    onPart(result, index) {
      members[index] = result as SsbResult;
      options.onMember?.(members[index], index);
    },
  });
  return members;
}
