// Measures the detector from a sample of frames. A clean counter is known from a glance at a few.
import type { Backend } from "../../compute/backend.ts";
import type { Control } from "../../core/control.ts";
import { collectIfTight } from "../../core/garbage.ts";
import { area } from "../../core/geometry.ts";
import { percentile } from "../../core/robust.ts";
import { View } from "../../dataset/view.ts";
import { type FrameSample, MOST_VALUES, sampleFrames } from "./frame-sample.ts";
import { counterOf, type DetectorModel, given, isKnown, type Response, UNCLIPPED, UNKNOWN } from "./model.ts";
import { evennessOf, isPoissonThroughout, seemsTooEven, unevenCounterOf } from "./noise/evenness.ts";
import { countsElectrons } from "./response/counting.ts";
import { fullScaleReached, isClipped, type Levels, levelsOf, stuckPixels } from "./response/levels.ts";

const GLANCE_VALUES = 2 ** 16;
const GLANCE_PAIRS = 3000;
const SAMPLE_VALUES = 2 ** 20;
/** A large detector's sample has too few frames to tell the specimen from the noise, and may need more. */
const ENOUGH_FRAMES = 128;
/** Of the values of a counter's dimmest pixels. Read noise that is cut off at zero leaves fewer zeros. */
const EMPTY_SHARE = 0.8;

type Sampled = FrameSample & { readonly levels: Levels };

/** With its stuck pixels masked. */
function withLevels(sample: FrameSample): Sampled {
  const levels = levelsOf(sample);
  const stuck = sample.frames.length > 1 ? stuckPixels(sample, levels) : [];
  for (const pixel of stuck) sample.bad[pixel] = 1;
  return { ...sample, levels: stuck.length > 0 ? levelsOf(sample) : levels };
}

/** The view's frames before any bin or correction. */
function asStored(view: View): View {
  const recorded = view.asRecorded();
  const isSummed = view.bin > 1 || view.scanBin > 1;
  return isSummed ? new View(recorded.acquisition, { ...view.selection, bin: 1, scanBin: 1 }) : recorded;
}

function withGiven(model: DetectorModel, view: View): DetectorModel {
  const { dark, unitsPerElectron } = view.given ?? {};
  const masked = model.dark && view.policy === "zero" ? view.badInView() : undefined;
  const isUnitless = !isKnown(model.unitsPerElectron) && model.kind !== "noiseless";
  return {
    ...model,
    ...(masked && { dark: model.dark?.map((level, pixel) => (masked[pixel] ? 0 : level)) }),
    ...(dark !== undefined && { pedestal: given(0), dark: undefined }),
    ...(unitsPerElectron !== undefined && { unitsPerElectron: given(1), ...(isUnitless && { noiseUnits: 1 }) }),
  };
}

async function measure(view: View, backend: Backend, control: Control): Promise<DetectorModel> {
  const stored = asStored(view);
  const stepOf = ({ levels }: Sampled): number => levels.step / (view.given?.unitsPerElectron ?? 1);
  const glance = withLevels(await sampleFrames(stored, backend, GLANCE_VALUES, control));
  const counts =
    (countsElectrons(glance, glance.levels, (2 * GLANCE_PAIRS) / glance.frames.length) ||
      isPoissonThroughout(glance, glance.levels)) &&
    !seemsTooEven(glance, glance.levels.step);
  const mayWrap = fullScaleReached(glance.levels) !== undefined;
  if (counts && view.given?.saturation === undefined && !isClipped(glance, glance.levels) && !mayWrap)
    return { ...counterOf(stepOf(glance)), ...UNCLIPPED };

  const [{ limitsOf }, { levelled }, { soundSample, withoutGarbage }, { measureResponse }] = await Promise.all([
    import("./response/limits.ts"),
    import("./dark/common-mode.ts"),
    import("./sound-sample.ts"),
    import("./response/response.ts"),
  ]);
  const sampleOf = async (from: View, values: number): Promise<Sampled> =>
    withLevels(withoutGarbage(await sampleFrames(from, backend, values, control)));
  const first = await sampleOf(stored, SAMPLE_VALUES);
  const { limits, zeroed } = limitsOf(view, first, first.levels);
  if (limits.wrapsNegatives) return { ...UNKNOWN, ...limits };
  if (counts) return { ...counterOf(stepOf(first)), ...limits };
  const sound = soundSample(first);
  const usual = { ...first, frames: sound.frames };
  const evenness = evennessOf(
    usual,
    first.levels.step,
    limits.clipped !== undefined || limits.wrapsAfter !== undefined,
  );
  const counter =
    evenness && !evenness.isBlurred ? unevenCounterOf(evenness, stepOf(first), view.bin) : counterOf(stepOf(first));
  const isShared = Boolean(evenness?.chance) && !zeroed && percentile(sound.zeros, 0.9) > EMPTY_SHARE;
  // The glance may have met a bad frame.
  if (!evenness?.isBlurred && (isShared || countsElectrons(usual, first.levels))) return { ...counter, ...limits };

  let meanPattern = sound.mean;
  const respond = (sample: Sampled): Response => {
    collectIfTight();
    const own = sample === first ? sound : soundSample(sample);
    meanPattern = own.mean;
    const even = levelled(own);
    return {
      ...measureResponse(even, sample.levels, limits.clipped, zeroed),
      hasLineOffsets: even.hasLineOffsets,
    };
  };
  const sample = stored === view ? first : await sampleOf(view, SAMPLE_VALUES);
  const response = respond(sample);
  // A flat disk without noise is a pile at the greatest value too.
  if (response.kind === "noiseless" && view.given?.saturation === undefined) return { ...response, ...UNCLIPPED };
  if (response.kind === "counting" && evenness && !evenness.isBlurred) return { ...counter, ...limits };
  const { unitsPerElectron: units } = response;
  const isFaint =
    !isKnown(units) &&
    units.uncertainty !== undefined &&
    sample.frames.length < Math.min(ENOUGH_FRAMES, area(view.scanShape));
  const model = { ...(isFaint ? respond(await sampleOf(view, MOST_VALUES)) : response), ...limits };
  if (model.kind !== "integrating" && !model.isNonlinear) return model;
  const [{ withRimResponse }, { withAfterglow }, { withSpread }, { findDarkDrift }] = await Promise.all([
    import("./response/rim-response.ts"),
    import("./response/afterglow.ts"),
    import("./response/single-electrons.ts"),
    import("./dark/drift.ts"),
  ]);
  const darkDrift = zeroed ? undefined : findDarkDrift(sample.frames, meanPattern, model);
  const refined = { ...withSpread(model, sample, meanPattern), darkDrift };
  const checked = await withRimResponse(view, backend, refined, meanPattern, zeroed, control);
  return await withAfterglow(view, backend, checked, meanPattern, control);
}

export async function measureDetector(view: View, backend: Backend, control: Control): Promise<DetectorModel> {
  return withGiven(await measure(view, backend, control), view);
}
