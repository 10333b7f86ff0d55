// Where a scan passes beside its specimen, through vacuum or a bare membrane.
import { percentile } from "../../core/robust.ts";

/** Frames without a specimen are equally bright, within the first share. A specimen takes more than the second. */
export const [SAME_BRIGHTNESS, DIMMER] = [0.02, 0.05];
/** Shares of the scan. */
const [LEAST_BARE, LEAST_COVERED] = [0.04, 0.1];

/** The brightest frames and their signal. Undefined if too few are that bright, or too few are dimmer. */
export function bareAreaOf(totals: Float64Array): { isBare: (at: number) => boolean; total: number } | undefined {
  const total = percentile(totals, 1 - LEAST_BARE / 2);
  const isBare = (at: number): boolean => Math.abs(totals[at] / total - 1) < SAME_BRIGHTNESS;
  let [bare, covered] = [0, 0];
  for (let at = 0; at < totals.length; at++) {
    bare += Number(isBare(at));
    covered += Number(totals[at] < (1 - DIMMER) * total);
  }
  return bare > LEAST_BARE * totals.length && covered > LEAST_COVERED * totals.length ? { isBare, total } : undefined;
}
