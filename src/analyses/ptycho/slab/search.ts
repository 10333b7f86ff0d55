// The search for the slab that fits a patch best: which orientation, which branch, and from which thickness to descend.
import type { Control } from "../../../core/control.ts";
import { choosesBranch } from "../../../instrument/probe/given-probe.ts";
import { radianNm } from "../../../instrument/probe/parameter-space.ts";
import type { Start } from "../start/start.ts";
import type { Patch } from "./patch.ts";
import { EARLY_STEPS, type Outset, SlabTrial } from "./trial.ts";
import { MOST_MODES } from "./unknowns.ts";

/** Thicknesses to start from. A descent reaches about twice or half as far. */
const FROM = { thin: 2, middling: 5.5, thick: 12, thickest: 26 };
const USUAL_MODES = 3;
/** How many steps tell the orientations apart, and how many the best descent may take. */
const STEPS = { opening: 8, most: 45 };
const TOLERANCE = 0.003;
/** A specimen may be much thicker than it looks if its disk varies more than a sheet's, and its opening steps reach this peak or thickness. */
const STRONG = { diskVariance: 0.03, peak: 1, thickness: 2.6 };
/** A slab on the wrong branch has less skewness than this, and one with resolved columns has more. */
const SURE_SKEWNESS = 1.2;
/** Of a slab that is thicker than this, the loss tells the two branches apart. */
export const SURELY_THICK = 3;

export interface Found {
  readonly best: SlabTrial;
  /** Negative if it lies on the branch 180 degrees from its patch's setting. */
  readonly sign: number;
  readonly trials: readonly SlabTrial[];
}

function bestOf(trials: readonly SlabTrial[]): SlabTrial {
  return trials.reduce((a, b) => (b.loss < a.loss ? b : a));
}

/** Columns that are thick may be heavy too. They act as lenses, which a thin specimen's fit takes for a radian of defocus. */
function outsetFrom(thickness: number, modes: number): Outset {
  if (Math.abs(thickness) <= SURELY_THICK) return { thickness, modes };
  return { thickness, modes, peak: Math.max(2 * Math.PI, 0.8 * Math.abs(thickness)), defocus: -Math.sign(thickness) };
}

/** There is a patch for each setting that may be the right one. A thickness that was given is where the descent starts. */
export async function searchSlabs(patches: readonly Patch[], start: Start, control: Control): Promise<Found> {
  const { request, field, detector } = patches[0].problem;
  const { depth } = request.given;
  const modes = Math.min(request.modes ?? (request.fixedProbe ? 1 : USUAL_MODES), MOST_MODES);
  const isOpen = request.slices !== 1 && depth === undefined;
  const first = request.slices === 1 ? 0 : isOpen ? FROM.thin : depth / radianNm(field.aperture, 1);
  const mayTurn = !choosesBranch(request, field.aperture);

  const opening = patches.map((patch) => new SlabTrial(patch, { thickness: first, modes }, control));
  for (const trial of opening) await trial.advance(STEPS.opening);
  let best = bestOf(opening);
  const { patch } = best;
  const trials = [best];
  const early = best.slab(1);
  const mayBeStrong =
    detector.diskVariance > STRONG.diskVariance && (early.peak > STRONG.peak || start.doubts.length > 0);
  const isStrong = mayBeStrong || (isOpen && best.thickness > STRONG.thickness);

  async function race(thicknesses: number[]): Promise<void> {
    const runners = thicknesses.map((thickness) => {
      const outset = isStrong ? outsetFrom(thickness, modes) : { thickness, modes };
      return thickness === first && !outset.peak ? trials[0] : new SlabTrial(patch, outset, control);
    });
    for (const trial of runners) await trial.advance(EARLY_STEPS);
    if (isOpen && !isStrong) runners[0].flattenIfSheet();
    await bestOf(runners).advance(STEPS.most, TOLERANCE);
    for (const trial of runners) trial.retire();
    trials.push(...runners.filter((trial) => trial !== trials[0]));
    best = bestOf(trials);
  }
  const froms = isOpen && isStrong ? [FROM.thin, FROM.middling, FROM.thick] : [first];
  const likely = mayTurn && start.branchInDoubt && early.skewness < 0 ? -1 : 1;
  await race(froms.map((from) => likely * from));
  if (first > 0 && mayTurn && isStrong && best.slab().skewness < SURE_SKEWNESS)
    await race(froms.map((from) => -likely * from));
  if (isOpen && Math.abs(best.thickness) > FROM.thick + 1) await race([Math.sign(best.thickness) * FROM.thickest]);

  const isOpenToPeaks = mayTurn && (start.branchInDoubt || Math.abs(best.thickness) > SURELY_THICK);
  return { best, sign: isOpenToPeaks && best.slab(1).skewness < 0 ? -1 : 1, trials };
}
