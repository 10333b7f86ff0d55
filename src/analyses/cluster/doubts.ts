// Whether the classes can be used as they are.
import { area, type Pair } from "../../core/geometry.ts";
import { formatPercent } from "../../core/text.ts";
import type { Classes } from "./classes.ts";
import { type ClusterOptions, MOST_CLASSES } from "./options.ts";

export interface ClassFindings {
  readonly positions: number;
  /** The class that is most like it, and their distance over the sum of their widths. Absent if there is no other. */
  readonly nearest?: { readonly label: number; readonly gap: number };
}

/** Classes that are closer, in sums of their widths, lose a few percent of their positions to each other. */
const CLEAR_GAP = 2;
/** Bent grains and their borders leave under a tenth of the signal unexplained. */
const MOST_UNEXPLAINED = 0.2;
/** Of the scan. Borders between grains make a little. */
const MOST_IN_DOUBT = 0.15;

export function doubtsOf(
  classes: readonly ClassFindings[],
  { unexplained }: Classes,
  scanShape: Pair,
  options: ClusterOptions,
): string[] {
  const doubts: string[] = [];
  const close = classes.filter(({ nearest }) => nearest && nearest.gap < CLEAR_GAP);
  const closeShare = close.reduce((sum, { positions }) => sum + positions, 0) / area(scanShape);
  if (closeShare > MOST_IN_DOUBT)
    doubts.push(
      `Classes that hold ${formatPercent(closeShare)} of the scan run into each other, so their borders are not sharp. ${options.classes ? "The data may show fewer classes: leave out --classes." : "If the patterns are faint, give --scan-bin 2."}`,
    );
  if (unexplained > MOST_UNEXPLAINED)
    doubts.push(
      `The classes leave ${formatPercent(unexplained)} of the signal unexplained, so the patterns are of more kinds, or change smoothly. Give ${options.classes ? "more --classes" : "--classes, --factors or a smaller --region"}.`,
    );
  if (!options.classes && classes.length >= MOST_CLASSES / 2)
    doubts.push("The scan has so many kinds of pattern that some may share a class. Give a smaller --region.");
  if (options.classes && classes.length < options.classes)
    doubts.push(`The patterns differ too little to fill ${options.classes} classes, so there are ${classes.length}.`);
  return doubts;
}
