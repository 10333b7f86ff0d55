// The search for the slab that fits a patch best. A light specimen is found by a plain descent from vacuum. A strong one
// has a minimum wherever some column is stuck, so atoms are put where the first steps suggest, and the loss chooses.
import type { Control } from "../../../core/control.ts";
import { orientationByDpc } from "../../../instrument/bright-field/orientation.ts";
import { choosesBranch, isAligned } from "../../../instrument/probe/given-probe.ts";
import { radianNm } from "../../../instrument/probe/parameter-space.ts";
import { HEAVY_COLUMN } from "../start/columns.ts";
import type { Known } from "../start/lattice.ts";
import type { Start } from "../start/start.ts";
import { SHARP_COLUMNS } from "./doubts.ts";
import type { Patch } from "./patch.ts";
import { SlabTrial } from "./trial.ts";
import { MOST_MODES } from "./unknowns.ts";

/** Thicknesses to start from. A descent reaches about twice or half as far. */
const FROM = { thin: 2, middling: 4, thick: 10 };
const USUAL_MODES = 3;
/** How many steps tell orientations apart, shape a plain descent, judge a guess, follow a sharpening, and end the best descent. */
const STEPS = { opening: 8, early: 14, guess: 5, round: 6, last: 31 };
const MOST_ROUNDS = 6;
/** Of the signal. A descent ends when a few steps gain less, and the sharpening when a round does. */
const TOLERANCE = { steps: 0.003, round: 0.015 };
/** A specimen may be much thicker than it looks if its disk varies more than a sheet's, and its opening steps reach this peak or thickness. */
const STRONG = { diskVariance: 0.03, peak: 1, thickness: 2.6 };
/** Of the signal: what a right slab leaves to the atoms' vibration, and by how much it beats one whose columns are stuck. */
const LITTLE_LEFT = 0.1;
const CLEAR_LEAD = 0.05;
/** A slab that is at least so thick and leaves more may be a turn of the channelled wave short. It is tried so much thicker. */
const SHORT = { least: 5, factor: 1.45 };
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

/** Between the columns of silicon and of molybdenum, at a thickness that either has. */
function usualHeight(thickness: number): number {
  return 4.5 * Math.sqrt(Math.abs(thickness));
}

async function sharpened(trial: SlabTrial): Promise<SlabTrial> {
  for (let round = 0, gain = 1; round < MOST_ROUNDS && gain > TOLERANCE.round; round++) {
    const before = trial.left;
    trial.sharpen();
    gain = before - (await trial.advance(STEPS.round)).left;
  }
  return trial;
}

/** Every trial that it made. `plain` is the descent from vacuum, which they have to beat. */
async function searchColumns(
  plain: SlabTrial,
  guesses: readonly Guess[],
  given: number | undefined,
  control: Control,
): Promise<SlabTrial[]> {
  const trials: SlabTrial[] = [];
  async function tryGuess({ patch, branch, detail }: Guess, thickness: number, isBlunt = false): Promise<SlabTrial> {
    const columns = { detail, height: usualHeight(thickness), isBlunt };
    // Thick columns act as lenses, which a thin specimen's fit takes for a radian of defocus.
    const defocus = thickness > SURELY_THICK ? -branch : 0;
    const outset = { thickness: branch * thickness, modes: plain.outset.modes, columns, defocus };
    const trial = await new SlabTrial(patch, outset, control).advance(isBlunt ? STEPS.early : STEPS.guess);
    trials.push(trial.retire());
    return trial;
  }
  for (const guess of guesses) {
    await tryGuess(guess, given ?? FROM.middling);
    if (guess.isTelling && bestOf(trials).loss < plain.loss) break;
  }
  const guess = guesses[trials.indexOf(bestOf(trials))];
  if (!given) await tryGuess(guess, Math.abs(bestOf(trials).thickness) > SURELY_THICK ? FROM.thick : FROM.thin);
  let leader = await sharpened(bestOf(trials));
  if (leader.left > LITTLE_LEFT && leader.left > plain.left - CLEAR_LEAD) {
    await plain.advance(STEPS.early, TOLERANCE.steps);
    leader = bestOf([leader, await sharpened(await tryGuess(guess, Math.abs(leader.thickness), true))]);
  }
  if (leader.left > LITTLE_LEFT && leader.loss > plain.loss) {
    // By now the plain descent shows the columns better than its first steps did, if only as pits.
    const branch = Math.sign(plain.thickness);
    const detail = plain.detail(Math.sign(plain.slab(1).skewness));
    const late = await tryGuess({ ...guess, patch: plain.patch, branch, detail }, given ?? FROM.middling);
    leader = bestOf([leader, await sharpened(late)]);
  }
  while (!given && leader.left > LITTLE_LEFT && Math.abs(leader.thickness) > SHORT.least) {
    const thicker = await leader.thickened(SHORT.factor).advance(STEPS.round);
    trials.push(thicker);
    if (thicker.left > leader.left - TOLERANCE.round) break;
    leader = await sharpened(thicker);
  }
  return trials;
}

/** There is a patch for each setting that may be the right one. A thickness that was given is where the descent starts. */
export async function searchSlabs(patches: readonly Patch[], start: Start, control: Control): Promise<Found> {
  const { request, field, detector } = patches[0].problem;
  const { depth } = request.given;
  const modes = Math.min(request.modes ?? (request.fixedProbe ? 1 : USUAL_MODES), MOST_MODES);
  const isOpen = request.slices !== 1 && depth === undefined;
  const first = request.slices === 1 ? 0 : isOpen ? FROM.thin : depth / radianNm(field.aperture, 1);
  const mayTurn = !choosesBranch(request, field.aperture);

  const openings = patches.map((patch) => new SlabTrial(patch, { thickness: first, modes }, control));
  for (const trial of openings) await trial.advance(STEPS.opening);
  const opening = bestOf(openings);
  const early = opening.slab(1);
  const mayBeStrong =
    detector.diskVariance > STRONG.diskVariance && (early.peak > STRONG.peak || start.doubts.length > 0);
  const isStrong = first > 0 && (mayBeStrong || (isOpen && opening.thickness > STRONG.thickness));
  const likely = mayTurn && start.branchInDoubt && early.skewness < 0 ? -1 : 1;
  const guesses = isStrong ? guessesFrom(openings, mayTurn ? [likely, -likely] : [1]) : [];

  const plain = likely > 0 ? opening : new SlabTrial(opening.patch, { thickness: -first, modes }, control);
  await plain.advance(STEPS.early - (likely > 0 ? STEPS.opening : 0));
  if (isOpen && !isStrong) plain.flattenIfSheet();
  const { skewness, peak } = plain.slab();
  const isFound = skewness > SHARP_COLUMNS && peak < HEAVY_COLUMN && plain.left < LITTLE_LEFT;
  const trials = [plain];
  if (isStrong && !isFound) trials.push(...(await searchColumns(plain, guesses, isOpen ? undefined : first, control)));
  const ended = (trial: SlabTrial): Promise<SlabTrial> => trial.loosen().advance(STEPS.last, TOLERANCE.steps);
  let best = await ended(bestOf(trials));
  const centred = best.recentred();
  if (centred) {
    trials.push(await ended(await sharpened(await centred.advance(STEPS.round))));
    if (centred.left < best.left + CLEAR_LEAD) best = centred;
  }
  await best.settleShape();
  const isOpenToPeaks = mayTurn && (start.branchInDoubt || Math.abs(best.thickness) > SURELY_THICK);
  return { best: best.retire(), sign: isOpenToPeaks && best.slab(1).skewness < 0 ? -1 : 1, trials };
}

interface Guess {
  readonly patch: Patch;
  readonly branch: number;
  /** Its peaks are where the columns may be. */
  readonly detail: Known;
  /** Whether the search may end with it, once the plain descent is beaten. */
  readonly isTelling: boolean;
}

/**
 * The likeliest first. Columns show in the first steps as peaks, or as pits if they have turned the wave by over half a
 * turn. A lattice can also pass for its mirror image with astigmatism, which the centre of mass tells apart.
 */
function guessesFrom(openings: readonly SlabTrial[], branches: readonly number[]): Guess[] {
  const { field, request } = openings[0].patch.problem;
  const byDpc = orientationByDpc(field)({ rotationDeg: request.given.rotation, transposed: request.transposed });
  const oriented = { values: { rotation: byDpc.rotationDeg }, transposed: byDpc.transposed };
  const aligned = openings.filter(({ patch }) => isAligned(patch.problem.setting, oriented));
  const chosen = new Set([aligned, openings].filter(({ length }) => length).map(bestOf));
  return [...chosen].flatMap((opening) =>
    [1, -1].flatMap((contrast) =>
      branches.map((branch) => ({
        patch: opening.patch,
        branch,
        detail: opening.detail(branch * contrast),
        isTelling: branch === branches.at(-1),
      })),
    ),
  );
}
