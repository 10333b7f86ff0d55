// A finished scan in a few numbers, for the command's lines and for the page.
import type { ScreenResult } from "../../analyses/table.ts";
import type { FinishedScan } from "./analyst.ts";
import type { Tally } from "./recording/scan.ts";

export interface Focus {
  /** In nm. */
  readonly C10: number;
  readonly C12: number;
  readonly phi12Deg: number;
  readonly uncertaintyNm?: number;
  readonly rotationDeg: number;
  readonly transposed: boolean;
  readonly confidence: string;
}

export interface ScanRecord extends Omit<FinishedScan, "screening" | "focus" | "bundle"> {
  readonly bundle: string | null;
  readonly countsPerFrame?: number;
  readonly focus?: Focus;
  readonly warnings: readonly string[];
}

/** Of the frames that came. Those after the end of a scan that was stopped are not in its recording. */
function countsPerFrame({ results, metrics }: ScreenResult, { missing, missingRuns, stopped }: Tally): number {
  const [first, last] = (stopped && missingRuns.at(-1)) || [0, -1];
  const holes = Math.min(metrics.emptyFrames, missing - (last - first + 1));
  return (results.meanCountsPerFrame * metrics.frames) / Math.max(1, metrics.frames - holes);
}

export function recordOf({ screening, focus, bundle, ...rest }: FinishedScan): ScanRecord {
  const { C10 = 0, C12 = 0, phi12 = 0 } = focus?.results.aberrations ?? {};
  return {
    ...rest,
    bundle: bundle ?? null,
    countsPerFrame: screening && countsPerFrame(screening, rest),
    focus: focus && {
      C10,
      C12,
      phi12Deg: (180 / Math.PI) * phi12,
      uncertaintyNm: focus.results.fit?.uncertainty?.aberrationsNm,
      rotationDeg: focus.results.rotationDeg,
      transposed: focus.results.transposed,
      confidence: focus.results.confidence,
    },
    warnings: [...new Set([screening, focus].flatMap((result) => result?.warnings ?? []))],
  };
}
