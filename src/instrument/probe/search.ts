// The blind search for defocus, astigmatism and orientation, on a few dozen frequencies.
// Far from focus the image's shifts point to the answer. A crystal's few reflections leave those ambiguous, but show
// the rotation, and then a scan of the defocus is cheap. The best starts of each handedness climb.

import type { QPoints } from "../../compute/spectral.ts";
import { wrapDegrees } from "../../core/geometry.ts";
import type { Matrix } from "../../core/linear-algebra.ts";
import { explainShifts } from "../../core/optics/shifts.ts";
import { type Agreement, FINE, FIRST_ORDER, ROUGH, type Scored } from "./agreement.ts";
import type { FitBand } from "./band.ts";
import { guessRotations } from "./guess-rotation.ts";
import { guessShifts } from "./guess-shifts.ts";
import { constrain, radianNm } from "./parameter-space.ts";
import { isConstrained } from "./plan.ts";
import { firstOrderParts, mirrorOf, otherBranch, type Setting } from "./setting.ts";
import { SidebandAgreement } from "./sidebands.ts";

const SCAN_FREQUENCIES = 12;
const SEARCH_FREQUENCIES = 48;
/** In radians at the aperture's edge. A peak of the agreement is about three wide. */
const DEFOCUS_STEP = 1.5;
const MOST_DEFOCUS_STEPS = 24;
const CLIMBERS_PER_HAND = 2;
/** A thin specimen's probe explains more of the signal than this. */
const THIN_SHARE = 0.75;
/** A fit that explains less may have missed, so every rotation is tried. */
const CONVINCING_SHARE = 0.5;
const THICK_FREQUENCIES = 20;
const EVERY_ROTATION = Array.from({ length: 18 }, (_, i) => 10 * i);

/** What the data suggests before any probe is tried. */
export interface Guesses {
  readonly qPoints: QPoints;
  /** The spectra at those q points. */
  readonly values: readonly Float32Array[];
  readonly shifts: Matrix;
  /** Not transposed, then transposed; each up to 90 degrees. */
  readonly rotations: readonly number[];
}

export interface Solutions {
  /** What they were scored by, and on. */
  readonly objective: Agreement;
  readonly qPoints: QPoints;
  readonly best: Scored;
  /** The best answer that is not the same one, nor its other branch. */
  readonly rival?: Scored;
}

export async function makeGuesses(band: FitBand, control: Agreement["control"]): Promise<Guesses> {
  const qPoints = band.peaks(SEARCH_FREQUENCIES);
  const values = await band.read(qPoints, control);
  return {
    qPoints,
    values,
    shifts: guessShifts(band, qPoints, values),
    rotations: guessRotations(band, qPoints, values),
  };
}

/** Whether two settings lie on one peak of the agreement, on either branch. */
export function sameAnswer(a: Setting, b: Setting, band: FitBand): boolean {
  const apartDeg = Math.abs(wrapDegrees((a.values.rotation ?? 0) - (b.values.rotation ?? 0)));
  if (a.transposed !== b.transposed || Math.min(apartDeg, 180 - apartDeg) > 8) return false;
  const first = firstOrderParts(a);
  const second = firstOrderParts(apartDeg > 90 ? otherBranch(b) : b);
  const apartNm = Math.hypot(...first.map((part, i) => part - second[i]));
  return apartNm <= 2 * radianNm(band.field.aperture, 1) + 0.1 * Math.hypot(...first);
}

/** Through the bounds, or as far as the detector's pixels resolve the fringes. */
function defocusScan({ band, plan }: Agreement): number[] {
  const { aperture } = band.field;
  const step = DEFOCUS_STEP * radianNm(aperture, 1);
  const reach = step * Math.min(MOST_DEFOCUS_STEPS, Math.ceil(aperture.radius / aperture.pixel));
  const [low, high] = plan.bounds.C10 ?? [-reach, reach];
  const count = Math.min(4 * MOST_DEFOCUS_STEPS, Math.ceil((high - low) / step));
  return Array.from({ length: count }, (_, i) => low + ((high - low) * (i + 0.5)) / count);
}

async function climbFrom(
  agreement: Agreement,
  guesses: Guesses,
  rotations: number[],
  transposed: boolean,
): Promise<Scored[]> {
  const { band, plan } = agreement;
  const fromShifts = (rotationDeg?: number): Setting => {
    const explained = explainShifts(guesses.shifts, { rotationDeg, transposed });
    return { values: { ...explained.aberrations, rotation: explained.rotationDeg }, transposed };
  };
  const starts = [
    fromShifts(),
    ...rotations.map(fromShifts),
    ...rotations.flatMap((rotation) =>
      defocusScan(agreement).map((C10) => ({ values: { C10, rotation }, transposed })),
    ),
  ];
  const ranked = await agreement.rank(
    isConstrained(plan) ? starts.flatMap((start) => [start, otherBranch(start)]) : starts,
    band.peaks(SCAN_FREQUENCIES),
  );
  const shortlist = await agreement.rank(
    [fromShifts(), ...ranked.slice(0, 16).map(({ setting }) => setting)],
    guesses.qPoints,
  );
  const chosen: Setting[] = [];
  for (const { setting } of shortlist) {
    if (chosen.length < CLIMBERS_PER_HAND && !chosen.some((other) => sameAnswer(other, setting, band)))
      chosen.push(setting);
  }
  const climbed: Scored[] = [];
  for (const setting of chosen) climbed.push(await agreement.climb(setting, guesses.qPoints, FIRST_ORDER, ROUGH));
  return climbed;
}

async function search(
  agreement: Agreement,
  guesses: Guesses,
  hints: readonly Setting[],
  thorough: boolean,
): Promise<Solutions> {
  const { band, plan } = agreement;
  const { qPoints } = guesses;
  const hands = plan.transposed === undefined ? [false, true] : [plan.transposed];
  const found: Scored[] = [];
  const tryRotations = async (rotationsOf: (transposed: boolean) => number[]): Promise<void> => {
    for (const hand of hands) found.push(...(await climbFrom(agreement, guesses, rotationsOf(hand), hand)));
    found.sort((a, b) => b.value - a.value);
  };
  if (hints.length > 0) {
    const [{ setting }] = await agreement.rank(hints, qPoints);
    found.push(await agreement.climb(setting, qPoints, FIRST_ORDER, ROUGH));
  }
  if ("rotation" in plan.fixed) await tryRotations(() => [plan.fixed.rotation]);
  else {
    await tryRotations((hand) => [0, 90].map((turn) => guesses.rotations[Number(hand)] + turn));
    if (thorough && agreement.explainedShare(found[0].value, qPoints) < CONVINCING_SHARE)
      await tryRotations(() => EVERY_ROTATION);
  }

  const first = await agreement.climb(found[0].setting, qPoints, FIRST_ORDER, FINE);
  const others = found.filter(({ setting }) => !sameAnswer(first.setting, setting, band));
  // The mirror image is the likeliest rival.
  if (hands.length > 1)
    others.push(await agreement.climb(constrain(plan, mirrorOf(first.setting)), qPoints, FIRST_ORDER, ROUGH));
  for (const other of others.sort((a, b) => b.value - a.value)) {
    const second = await agreement.climb(
      other.setting,
      qPoints,
      FIRST_ORDER,
      other.value > 0.7 * first.value ? FINE : ROUGH,
    );
    if (sameAnswer(first.setting, second.setting, band)) continue;
    const [best, rival] = [first, second].sort((a, b) => b.value - a.value);
    return { objective: agreement, qPoints, best, rival };
  }
  return { objective: agreement, qPoints, best: first };
}

function shareOf({ objective, qPoints, best }: Solutions): number {
  return objective.explainedShare(best.value, qPoints);
}

/** `hints` are answers found some other way, which are tried as well. */
export async function searchFirstOrder(
  agreement: Agreement,
  guesses: Guesses,
  hints: readonly Setting[],
): Promise<Solutions> {
  const thin = await search(agreement, guesses, hints, true);
  const beyondFirstOrder = Object.keys(agreement.plan.fixed).some((name) => !FIRST_ORDER.includes(name));
  if (shareOf(thin) >= THIN_SHARE || beyondFirstOrder) return thin;
  const thick = await search(
    new SidebandAgreement(agreement, guesses.qPoints, guesses.values),
    { ...guesses, qPoints: agreement.band.peaks(THICK_FREQUENCIES) },
    [thin.best.setting],
    false,
  );
  return shareOf(thick) > shareOf(thin) ? thick : thin;
}
