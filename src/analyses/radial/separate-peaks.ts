// The rings and halos of a profile. A peak is added wherever the model misses by more than the noise, so merged rings
// come apart as far as the data allow, and what cannot be parted shows in the error.
import { dot, median, sum } from "../../core/maths.ts";
import { deviationAboutZero } from "../../core/robust.ts";
import type { Ring } from "../../instrument/beam/rings.ts";
import { FWHM_PER_SIGMA, leanOf, type Peak, type ProfilePoint, varianceOf, WIDTH_PER_PROBE } from "./fit-peaks.ts";
import { type Fitted, fitModel, type Sample, WIDTH_SPREAD } from "./profile-model.ts";

export interface WidePeak extends Peak {
  /** The whole width at half height. */
  readonly widthPx: number;
}

const SAMPLES_PER_WIDTH = 8;
/** In widths, how far beyond the rings the profile is fitted. */
const MARGIN = 2;
/** The background's knots are this share of the radius apart, as a film's halos need, and at least so many widths. */
const KNOTS = { share: 0.07, widths: 1.5 };
/** No model has a ring's shape to better than this share of its level. */
const SHAPE_ERROR = 0.015;
/** So many points to each side show the noise. */
const NOISE_POINTS = 16;
/** In standard errors. */
const SIGNIFICANT = 5;
const MOST_TRIES = 30;
/** A peak that is lower than this share of one within so many widths may only mend that one's shape. */
const SHOULDER = { share: 0.1, widths: 1.6 };
/** Of a peak's height. With a greater error it may not be there. */
const LOOSEST_HEIGHT = 0.6;
/** The mean square of the misses beyond which a model has not explained the profile. */
const UNEXPLAINED = 4;
/** Single rings' widths are within this ratio. */
const ONE_WIDTH = 1.02;
/** A glass has fewer peaks than this, and its halos are not of one width. */
const LEAST_RINGS = 3;

function samplesOf(profile: readonly ProfilePoint[], fromPx: number, toPx: number, widthPx: number): Sample[] {
  const bends = profile.map(
    ({ level, pixels }, i) => Math.sqrt(pixels / 6) * (profile[i - 1]?.level - 2 * level + profile[i + 1]?.level),
  );
  const inside = [...profile.keys()].filter((i) => profile[i].radiusPx > fromPx && profile[i].radiusPx < toPx);
  const groups = Map.groupBy(inside, (i) => Math.floor((SAMPLES_PER_WIDTH * profile[i].radiusPx) / widthPx));
  const rough = [...groups.values()].map((group) => {
    const weights = group.map((i) => profile[i].pixels);
    const meanOf = (key: "radiusPx" | "level"): number =>
      dot(
        group.map((i) => profile[i][key]),
        weights,
      ) / sum(weights);
    const noise = deviationAboutZero(bends.slice(Math.max(0, group[0] - NOISE_POINTS), group[0] + NOISE_POINTS));
    return { radiusPx: meanOf("radiusPx"), level: meanOf("level"), error: noise / Math.sqrt(sum(weights)) };
  });
  const levels = rough.map(({ level }) => level);
  const least = Math.min(...levels);
  // The pedestal is not known, and the background need only stay clear of it.
  const floor = least - 0.3 * (median(levels) - least) - 3 * median(rough.map(({ error }) => error));
  const innerPx = Math.max(0, (KNOTS.widths * widthPx) / KNOTS.share - fromPx);
  return rough.map(({ radiusPx, level, error }) => ({
    radiusPx,
    level: level - floor,
    error: Math.hypot(error, SHAPE_ERROR * (level - floor)),
    knot: Math.log((radiusPx + innerPx) / (fromPx + innerPx)) / KNOTS.share,
  }));
}

/** By how much a peak must lessen the misfit. */
const worthOfPeak = ({ misses }: Fitted): number => SIGNIFICANT ** 2 * Math.max(1, deviationAboutZero(misses) ** 2);

/** Tries a peak wherever the misses are worst: a new one, or one that is there split in two. */
function withMorePeaks(samples: readonly Sample[], start: Fitted): Fitted {
  let best = start;
  const tried: number[] = [];
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    const { peaks, misses } = best;
    const widthPx = Math.exp(best.shape[0]);
    const isNear = (onePx: number, otherPx: number): boolean => Math.abs(onePx - otherPx) < widthPx / 2;
    const least = worthOfPeak(best);
    const misfits = samples.map(({ radiusPx }, i) => {
      if (tried.some((otherPx) => isNear(radiusPx, otherPx))) return 0;
      const around = misses.slice(Math.max(0, i - SAMPLES_PER_WIDTH), i + SAMPLES_PER_WIDTH);
      const wide = peaks.find(([ownPx]) => isNear(ownPx, radiusPx))?.[2] ?? 0;
      return misses[i] > 0 && !(misses[i - 1] > misses[i] || misses[i + 1] > misses[i])
        ? dot(around, around) + (wide / WIDTH_SPREAD) ** 2
        : 0;
    });
    const worst = misfits.indexOf(Math.max(...misfits));
    if (!(misfits[worst] > least)) break;
    const { radiusPx, error } = samples[worst];
    const guesses = [[...peaks, [radiusPx, Math.log(2 * misses[worst] * error), 0]]];
    const [nearest] = peaks.toSorted((a, b) => Math.abs(a[0] - radiusPx) - Math.abs(b[0] - radiusPx));
    if (Math.abs(nearest[0] - radiusPx) < 1.5 * widthPx) {
      const halves = [-0.35, 0.35].map((side) => [nearest[0] + side * widthPx, nearest[1] - 0.3, 0]);
      guesses.push([...peaks.filter((peak) => peak !== nearest), ...halves]);
    }
    const [next] = guesses.map((own) => fitModel(samples, { ...best, peaks: own })).sort((a, b) => a.misfit - b.misfit);
    if (best.misfit - next.misfit > least) best = next;
    else tried.push(radiusPx);
  }
  return best;
}

/** Without the peaks that the data do not need. */
function pruned(samples: readonly Sample[], fit: Fitted): Fitted {
  const variances = fit.variances().map((own) => own[1]);
  const least = worthOfPeak(fit);
  const doubtful = [...variances.keys()]
    .filter((i) => least * variances[i] > 1)
    .sort((a, b) => variances[b] - variances[a]);
  for (const peak of fit.peaks.length > 1 ? doubtful : []) {
    const fewer = fitModel(samples, { ...fit, peaks: fit.peaks.toSpliced(peak, 1) });
    if (fewer.misfit - fit.misfit < least) return pruned(samples, fewer);
  }
  return fit;
}

function fitFrom(samples: readonly Sample[], rings: readonly Ring[], widthPx: number, hasProbe: boolean): Fitted {
  const knots = Array.from({ length: samples[samples.length - 1].knot + 3 }, (_, i) => {
    const nearest = samples.toSorted((a, b) => Math.abs(a.knot - i + 0.5) - Math.abs(b.knot - i + 0.5));
    return Math.log(Math.min(...nearest.slice(0, 3 * SAMPLES_PER_WIDTH).map(({ level }) => level)));
  });
  const peaks = rings.map(({ radiusPx, height }) => [radiusPx, Math.log(height), 0]);
  const first = fitModel(samples, { shape: [Math.log(widthPx), -1, hasProbe ? 2 : -1], knots, peaks });
  return pruned(samples, withMorePeaks(samples, first));
}

/** `rings` say where to start and to stop. `probePx` is the radius of the probe's disk, or 0. From the centre outward. */
export function separatePeaks(profile: readonly ProfilePoint[], rings: readonly Ring[], probePx: number): WidePeak[] {
  const roughPx = Math.max(0.85 * median(rings.map(({ widthPx }) => widthPx)), WIDTH_PER_PROBE * probePx);
  const reachOf = ({ widthPx }: Ring): number => MARGIN * Math.max(roughPx, 0.7 * widthPx);
  const fromPx = Math.min(...rings.map((ring) => Math.max(0.55 * ring.radiusPx, ring.radiusPx - reachOf(ring))));
  const toPx = Math.max(...rings.map((ring) => ring.radiusPx + reachOf(ring)));
  const fitAt = (widthPx: number): { samples: Sample[]; fit: Fitted; left: number }[] => {
    const samples = samplesOf(profile, fromPx, toPx, widthPx);
    const fit = samples.length >= SAMPLES_PER_WIDTH && fitFrom(samples, rings, widthPx, probePx > 0);
    return fit ? [{ samples, fit, left: fit.misfit / samples.length }] : [];
  };
  const fits = fitAt(roughPx);
  // All that was found may be merged, and then a ring is far narrower.
  if (fits[0]?.left > UNEXPLAINED) fits.push(...fitAt(roughPx / 2));
  const [best] = fits.sort((a, b) => a.left - b.left);
  const peaks = best ? peaksIn(best.samples, best.fit) : [];
  // A ring that the fit does not need is still known to lie within its width.
  const others = rings
    .filter((ring) =>
      peaks.every((peak) => Math.abs(peak.radiusPx - ring.radiusPx) > Math.max(peak.widthPx, ring.widthPx)),
    )
    .map(({ radiusPx, widthPx, height }) => ({ radiusPx, errorPx: widthPx / 4, height, widthPx }));
  return [...peaks, ...others].sort((a, b) => a.radiusPx - b.radiusPx);
}

function peaksIn(samples: readonly Sample[], fit: Fitted): WidePeak[] {
  const chance = varianceOf(fit.misses, Math.max(4, samples.length - fit.knots.length - 3 * fit.peaks.length));
  const variances = fit.variances();
  const all = fit.peaks.map(([radiusPx, height, width], i) => {
    const [errorPx, heightError, widthError] = variances[i]?.map((variance) => Math.sqrt(chance * variance)) ?? [];
    const widthPx = Math.exp(fit.shape[0] + width);
    return { radiusPx, errorPx, height: Math.exp(height), widthPx, heightError, widthErrorPx: widthPx * widthError };
  });
  const sure = all.filter(
    ({ radiusPx, widthPx, height, heightError }) =>
      heightError < LOOSEST_HEIGHT &&
      radiusPx > samples[0].radiusPx + widthPx / 2 &&
      radiusPx < samples[samples.length - 1].radiusPx - widthPx / 2 &&
      all.every(
        (other) =>
          Math.abs(other.radiusPx - radiusPx) > SHOULDER.widths * other.widthPx ||
          height > SHOULDER.share * other.height,
      ),
  );
  const singlePx =
    sure.length < LEAST_RINGS
      ? Number.POSITIVE_INFINITY
      : Math.min(...sure.map(({ widthPx, widthErrorPx }) => widthPx + 2 * widthErrorPx));
  return sure.map(({ radiusPx, errorPx, height, widthPx, widthErrorPx }) => {
    const misses = fit.misses.filter((_, i) => Math.abs(samples[i].radiusPx - radiusPx) < widthPx);
    const isExplained = dot(misses, misses) < UNEXPLAINED * misses.length;
    // A peak that is wider than the narrowest may be several rings, which lie so far from its middle.
    const spreadPx =
      (isExplained ? Math.sqrt(Math.max(0, widthPx ** 2 - (ONE_WIDTH * singlePx) ** 2)) + widthErrorPx : widthPx / 2) /
      FWHM_PER_SIGMA;
    return { radiusPx, errorPx: Math.hypot(errorPx, spreadPx, radiusPx * leanOf(radiusPx, widthPx)), widthPx, height };
  });
}
