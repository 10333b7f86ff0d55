// Whether the disks that were found can be used as they are.
import { median } from "../../core/maths.ts";
import type { Origins } from "./origins.ts";
import type { Peaks } from "./peaks.ts";

export interface SearchEvidence {
  /** The median standard error of a disk's row and column. */
  readonly typicalErrorPx: number;
  /** The shares of the patterns in which the direct beam's own disk was found, and in which Bragg disks were. */
  readonly beamShare: number;
  readonly crystalShare: number;
  /** Present if uneven light has moved the disks too far for their places to be used: how far the middle of a usual Friedel pair is from the beam. */
  readonly misplacedPx?: number;
}

const SAMPLED_ERRORS = 4096;
/** Noise gives a false disk now and then, but seldom three in one pattern. */
const LEAST_BRAGG_DISKS = 3;
/** With more in each pattern, on average, they are not all false. */
const MOST_FALSE_DISKS = 1.5;
const OVER_CHANCE = 3;
/** A particle may fill as little of a scan as this. */
const LEAST_CRYSTAL_SHARE = 0.002;
/** No noise gives a pattern so many. */
const RICH_DISKS = 8;

/** Each doubt makes the confidence low. The notes do not. */
export function judge(
  { errorsPx, offsets }: Peaks,
  origins: Origins,
  isBeamInDoubt: boolean,
  isSpeckle: boolean,
  misplacedPx: number | undefined,
): { evidence: SearchEvidence; doubts: string[]; notes: string[] } {
  const positions = origins.rows.length;
  const beamShare = origins.seen / positions;
  const least = LEAST_BRAGG_DISKS + Math.round(beamShare);
  let crystalline = 0;
  let rich = 0;
  for (let position = 0; position < positions; position++) {
    const count = offsets[position + 1] - offsets[position];
    if (count >= least) crystalline++;
    if (count > RICH_DISKS) rich++;
  }
  const crystalShare = crystalline / positions;
  const stride = Math.ceil(errorsPx.length / SAMPLED_ERRORS);
  const errors = Array.from({ length: errorsPx.length / stride || 0 }, (_, i) => errorsPx[i * stride]);
  const doubts: string[] = [];
  const notes: string[] = [];
  if (isBeamInDoubt)
    doubts.push(
      `The direct beam is in doubt, and taken to be at (${origins.centre.map((part) => part.toFixed(1)).join(", ")}). Check the map of all disks, or give --disk.`,
    );
  const each = (errorsPx.length - origins.seen) / positions;
  const byChance = 1 - Math.exp(-each) * (1 + each + each ** 2 / 2);
  if (rich === 0 && crystalShare < LEAST_CRYSTAL_SHARE + (each < MOST_FALSE_DISKS ? OVER_CHANCE * byChance : 0))
    doubts.push(
      "The patterns have no Bragg disks. The specimen is not crystalline, or its disks overlap or are lost in the noise, which --scan-bin lessens.",
    );
  else if (isSpeckle)
    doubts.push(
      "The patterns seem to have no Bragg disks: what was found is like the lumps on the rings of a glass or a powder. stemkit radial measures such rings.",
    );
  else if (misplacedPx)
    doubts.push(
      `The disks are unevenly lit, as in a thick or bent foil, and their rims too blurred to place them by. The middles of opposite disks miss the direct beam by ${misplacedPx.toFixed(1)} px, and such shifts can read as strain. Use precession, a sharper aperture or a thinner area.`,
    );
  else if (each < 0.5) notes.push("Most patterns have no Bragg disks.");
  return {
    evidence: { typicalErrorPx: median(errors), beamShare, crystalShare, ...(misplacedPx && { misplacedPx }) },
    doubts,
    notes,
  };
}
