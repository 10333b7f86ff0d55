// The blind fit: maximises how well the bright-field spectra agree with the overlap function.
// Many rough candidates are scored on a few low frequencies, where the basin is wide. The best few
// climb there, and the winner climbs on the whole band.
import { OVERLAP_SUMS, type Terms } from "../backend/spectral.ts";
import type { Control } from "../base/control.ts";
import { wrapDegrees } from "../base/geometry.ts";
import { type FitBand, isSignificant } from "../brightfield/fit-band.ts";
import { guessShifts } from "../brightfield/guess-shifts.ts";
import { ABERRATION_KINDS } from "../optics/aberrations.ts";
import { explainShifts, type Matrix } from "../optics/shifts.ts";
import { climb } from "../optimise/newton.ts";
import type { FitPlan } from "./fit-plan.ts";
import { constrain, ParameterSpace, radianNm } from "./parameter-space.ts";
import { otherBranch, probeOf, type Setting } from "./setting.ts";

export interface Scored {
  readonly setting: Setting;
  readonly value: number;
}

export interface AgreementFit {
  readonly setting: Setting;
  /** The agreement over what noise alone would give. */
  readonly gain: number;
  readonly found: boolean;
  readonly trials: Scored[];
}

const FIRST_ORDER = ["C10", "C12", "phi12", "rotation"];
const SEARCH_FREQUENCIES = 64;
const CLIMBERS = 4;
const ROUGH = { iterations: 4, tolerance: 0.1 };
const FINE = { iterations: 30, tolerance: 0.01 };

class Search {
  readonly trials: Scored[] = [];
  readonly #band: FitBand;
  readonly #plan: FitPlan;
  readonly #control: Control;

  constructor(band: FitBand, plan: FitPlan, control: Control) {
    this.#band = band;
    this.#plan = plan;
    this.#control = { signal: control.signal };
  }

  async gains(settings: readonly Setting[], terms: Terms): Promise<number[]> {
    const { field, set, power } = this.#band;
    const probes = settings.map(probeOf);
    const sums = await set.sum(
      ({ spectra, part }) =>
        spectra.overlap(
          { aperture: field.aperture, pixels: part(field.frequencies), terms },
          probes,
          false,
          this.#control,
        ),
      this.#control,
    );
    const noise = terms.sources.reduce((total, entry) => total + power[entry], 0) / field.pixels.length;
    const length = OVERLAP_SUMS * terms.sources.length;
    return probes.map((_, probe) => {
      let agreement = 0;
      for (let at = probe * length; at < (probe + 1) * length; at += OVERLAP_SUMS) {
        if (sums[at + 2] > 0) agreement += (sums[at] * sums[at] + sums[at + 1] * sums[at + 1]) / sums[at + 2];
      }
      return agreement / noise || 0;
    });
  }

  /** Best first. */
  async rank(wanted: readonly Setting[], terms: Terms): Promise<Scored[]> {
    const settings = [
      ...new Map(
        wanted.map((each) => constrain(this.#plan, each)).map((setting) => [JSON.stringify(setting), setting]),
      ).values(),
    ];
    const scored = (await this.gains(settings, terms)).map((value, i) => ({ setting: settings[i], value }));
    this.trials.push(...scored);
    return scored.sort((a, b) => b.value - a.value);
  }

  async climb(from: Setting, terms: Terms, names: readonly string[], effort: typeof FINE): Promise<Setting> {
    const space = new ParameterSpace(this.#plan, this.#band.field.aperture, from, names);
    const path = await climb(
      (points) =>
        this.gains(
          points.map((point) => space.settingAt(point)),
          terms,
        ),
      space.start,
      space.box,
      effort,
    );
    this.trials.push(...path.map(({ point, value }) => ({ setting: space.settingAt(point), value })));
    return this.trials[this.trials.length - 1].setting;
  }
}

/** Far from focus the shifts fix everything but the transpose. Near it they say little, so a grid covers that. */
function candidates(shifts: Matrix, plan: FitPlan, radian: number): Setting[] {
  const settings = (plan.transposed === undefined ? [false, true] : [plan.transposed]).flatMap((transposed) => {
    const explained = (rotationDeg?: number): Setting => {
      const { aberrations, rotationDeg: rotation } = explainShifts(shifts, { rotationDeg, transposed });
      return { values: { ...aberrations, rotation }, transposed };
    };
    const rotations = "rotation" in plan.fixed ? [plan.fixed.rotation] : [0, 20, 40, 60, 80, 100, 120, 140, 160];
    const nearFocus = rotations.flatMap((rotation) =>
      [-4, -1.5, 0.1, 1.5, 4].map((steps) => ({ values: { C10: steps * radian, rotation }, transposed })),
    );
    return [explained(), ...rotations.map(explained), ...nearFocus];
  });
  const constrained = Object.keys({ ...plan.fixed, ...plan.bounds }).length > 0;
  return constrained ? settings.flatMap((setting) => [setting, otherBranch(setting)]) : settings;
}

/** The agreement is even in the depth, so no climb leaves 0: start from a grid. */
function thickCandidates({ values, transposed }: Setting, plan: FitPlan, band: FitBand): Setting[] {
  const { aperture } = band.field;
  const leans = plan.free.includes("tiltRow")
    ? [-1, 0, 1].map((sign) => sign * 250 * aperture.wavelengthAngstrom * aperture.radius)
    : [0];
  return [2, 5, 10, 20, 40].flatMap((steps) =>
    leans.flatMap((tiltRow) =>
      leans.map((tiltCol) => ({
        values: { ...values, depth: steps * radianNm(aperture, 1), tiltRow, tiltCol },
        transposed,
      })),
    ),
  );
}

export async function fitAgreement(band: FitBand, plan: FitPlan, control: Control): Promise<AgreementFit> {
  const search = new Search(band, plan, control);
  const low = band.strongest(SEARCH_FREQUENCIES, 0.6);
  const coarse = low.sources.length >= 16 ? low : band.strongest(SEARCH_FREQUENCIES);
  const medium = band.strongest(4 * SEARCH_FREQUENCIES);

  const ranked = await search.rank(
    candidates(await guessShifts(band, control), plan, radianNm(band.field.aperture, 1)),
    coarse,
  );
  // The best of each handedness always climbs: near focus, a wrong transpose can look nearly as good.
  const eachHand = [false, true].flatMap((hand) => ranked.find(({ setting }) => setting.transposed === hand) ?? []);
  const climbed: Setting[] = [];
  for (const { setting } of [...new Set([...eachHand, ...ranked])].slice(0, CLIMBERS)) {
    control.advance?.((1 + climbed.length) / (CLIMBERS + 4));
    climbed.push(await search.climb(setting, coarse, FIRST_ORDER, ROUGH));
  }
  let names = FIRST_ORDER;
  let best = await search.climb((await search.rank(climbed, medium))[0].setting, medium, names, FINE);

  if (["depth", "tiltRow"].some((name) => plan.free.includes(name))) {
    names = [...names, "depth", "tiltRow", "tiltCol"];
    best = await search.climb(
      (await search.rank(thickCandidates(best, plan, band), medium))[0].setting,
      medium,
      names,
      FINE,
    );
  }
  for (const order of [2, 3, 4, 5]) {
    const more = ABERRATION_KINDS.filter((kind) => kind.order === order).flatMap(({ size, angle = "" }) => [
      size,
      angle,
    ]);
    names = [...names, ...more];
    if (more.some((name) => plan.free.includes(name))) best = await search.climb(best, medium, names, ROUGH);
  }
  control.advance?.(0.8);
  best = await search.climb(best, band.terms, plan.free, FINE);

  // Flicker of the beam also agrees with some probe, but with any rotation of it just as well.
  const rotation = best.values.rotation ?? 0;
  const [gain, turned] = await search.gains(
    [best, { ...best, values: { ...best.values, rotation: rotation + 90 } }],
    band.terms,
  );
  const setting = constrain(plan, { ...best, values: { ...best.values, rotation: wrapDegrees(rotation) } });
  return {
    setting,
    gain,
    found: isSignificant(gain, band.terms.sources.length) && turned - 1 < 0.8 * (gain - 1),
    trials: search.trials,
  };
}
