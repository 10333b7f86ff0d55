// The pair distribution function: one pass for the rings' geometry and the mean pattern, and on request one for each position.
import { chooseBackend } from "../../compute/choose.ts";
import { type NdArray, ndArray } from "../../core/arrays.ts";
import { Stages } from "../../core/control.ts";
import { invalidOption, StemkitError } from "../../core/errors.ts";
import { area } from "../../core/geometry.ts";
import { wavelengthAngstrom } from "../../core/optics/wavelength.ts";
import { calibrationWarnings } from "../../dataset/calibration.ts";
import { type Dataset, viewOf } from "../../dataset/dataset.ts";
import { type Result, recordBackend, recordSource, sha256 } from "../../dataset/provenance.ts";
import { planReading } from "../../dataset/reading.ts";
import type { View } from "../../dataset/view.ts";
import { outlineOf } from "../../instrument/beam/outline.ts";
import { type DetectorModel, lessDark } from "../../instrument/detector/model.ts";
import { recordDetector } from "../../instrument/detector/record.ts";
import { detectorWarnings } from "../../instrument/detector/warnings.ts";
import { surveyBytes } from "../../instrument/survey/budget.ts";
import { survey } from "../../instrument/survey/survey.ts";
import { judge, pixelFindings } from "../radial/findings.ts";
import { type Measured, measureRings } from "../radial/geometry.ts";
import { centresOf, layoutOf } from "../radial/layout.ts";
import { passBytes, sumRings } from "../radial/profiles.ts";
import { wholeRing } from "../radial/rings.ts";
import { atomsOf } from "./atoms.ts";
import { type ClassProfile, classGatherer, labelsOn } from "./classes.ts";
import { parseComposition } from "./composition.ts";
import { NO_SCATTERING, structureDoubts } from "./doubts.ts";
import type { PdfOptions } from "./options.ts";
import { BYTES_PER_PDF, positionGatherer } from "./positions.ts";
import { cut, type Profile, profileOf, usableRange } from "./profile.ts";
import type { ClassFindings, PdfArrays, PdfResult } from "./result.ts";
import { DISTANCES, type Setting, structureOf } from "./structure.ts";

/** For the survey, and its temporaries. */
const BYTES_PER_POSITION = 240;
/** In 1/Å. Rings this narrow carry distances three times as long as those that are saved. */
const FINEST_Q = 0.05;
/** The background alone has about half as many unknowns. */
const FEWEST_POINTS = 16;
/** A rim is placed about this well, and that is the error of a scale that comes from the semiangle. */
const RIM_ERROR_PX = 0.05;
/** Of a ring's values. */
const MOST_CLIPPED = 0.01;
/** The variance, in square pixels, that a pixel's width and a ring's add to a blur. */
const SAMPLING_VARIANCE = 1 / 6;

const NO_RINGS =
  "The pattern has no ring or halo that runs all the way round. Separate spots, as from one crystal or a few, do not give G(r), so record a glass, or a powder of many grains.";

export function check({ composition, ring, standard }: PdfOptions): void {
  if (composition === undefined) throw invalidOption("pdf needs a composition, such as Zr2Cu");
  if (ring && standard) throw invalidOption("--ring and --standard both calibrate the pixel, so give only one");
  parseComposition(composition);
}

export function parameters(view: View, options: PdfOptions): Result["parameters"] {
  const { composition, each, qMaxPerAngstrom, ring, standard, disk, descan, ellipse } = options;
  const classes = options.classes && sha256(new Uint8Array(labelsOn(view, options.classes).buffer));
  return {
    calibration: view.calibration(options),
    composition,
    each,
    classes,
    qMaxPerAngstrom,
    ring,
    standard,
    disk,
    descan,
    ellipse,
  };
}

export function parityOptions(_: View, options: PdfOptions): PdfOptions | undefined {
  return options.composition ? options : undefined;
}

/** The standard deviation of the direct beam along one axis, in pixels; 0 if nothing shows it. */
function beamSpreadPx(
  view: View,
  { geometry, search }: Measured,
  { clipped }: DetectorModel,
  pixelPerAngstrom: number,
  options: PdfOptions,
): number {
  const { semiangleMrad, voltageKv } = view.calibration(options);
  // A disk's is half its radius, and a Gaussian's is its radius at half height over 1.18.
  if (semiangleMrad && voltageKv)
    return (1e-3 * semiangleMrad.value) / wavelengthAngstrom(voltageKv.value) / pixelPerAngstrom / 2;
  if (geometry.beamHidden || clipped || search.edge === "none") return 0;
  return geometry.disk.radiusPx / (search.edge === "sharp" ? 2 : 1.18);
}

function ofClasses(
  profiles: readonly ClassProfile[],
  setting: Setting,
  formula: string,
): { findings: ClassFindings[]; arrays: Partial<PdfArrays> } {
  const structures = profiles.map(({ profile }) => structureOf(profile, setting));
  function stacked(name: "pdf" | "structureFactor", length: number): NdArray<"float64"> {
    const values = new Float64Array(length * structures.length).fill(Number.NaN);
    for (const [index, structure] of structures.entries()) values.set(structure?.[name] ?? [], index * length);
    return ndArray("float64", [structures.length, length], values);
  }
  return {
    findings: profiles.map(({ label, positions, profile }, index) => {
      const structure = structures[index];
      const warnings = structure ? structureDoubts(structure, profile.q, setting.atoms, formula) : [NO_SCATTERING];
      return {
        label,
        positions,
        confidence: warnings.length > 0 ? "low" : "high",
        peaks: structure?.peaks ?? [],
        warnings,
      };
    }),
    arrays: {
      class_reduced_pdf: stacked("pdf", DISTANCES.length),
      class_structure_factor: stacked("structureFactor", profiles[0]?.profile.q.length ?? 0),
    },
  };
}

export async function run(dataset: Dataset, options: PdfOptions): Promise<PdfResult> {
  const stages = new Stages(options);
  const view = viewOf(dataset);
  const { scanShape, detectorShape } = view;
  const { composition: formula = "", each, qMaxPerAngstrom } = options;
  const composition = parseComposition(formula);
  const atoms = atomsOf(composition);
  const labels = options.classes ? labelsOn(view, options.classes) : undefined;
  const refusal = (reason: string, nextStep: string): StemkitError =>
    new StemkitError("no-signal", reason, { file: view.acquisition.path, nextStep });
  const chosen = await chooseBackend(options);
  const plan = planReading(view, chosen, options, {
    bytes:
      surveyBytes(view) +
      area(scanShape) * (BYTES_PER_POSITION + (each ? BYTES_PER_PDF : 0)) +
      (each || labels ? passBytes(view, Math.ceil(Math.hypot(...detectorShape))) : 0),
    share: 0.5,
    nextStep: "Raise --memory, or give a --region",
  });
  const found = await survey(view, chosen, options.disk, stages, plan);
  const measured = await measureRings(view, plan.backend, found, options, stages);
  const { geometry, meanPattern, masked, maskedInMean } = measured;
  const pixel = pixelFindings(view, measured, options);
  const { pixelPerAngstrom, pixelError = 0 } = pixel;
  if (!pixelPerAngstrom)
    throw invalidOption(
      "distances need the size of a detector pixel, which is not known. Give --pixel-size and --voltage, a standard's --calibration, or --ring with the spacing of the strongest ring",
    );

  const pixelQ = 2 * Math.PI * pixelPerAngstrom;
  const widthPx = Math.max(1, FINEST_Q / pixelQ);
  const layout = layoutOf(view, geometry, widthPx);
  const inRings = (pattern: Float64Array): Profile =>
    profileOf(pattern, detectorShape[1], maskedInMean, outlineOf(geometry.disk, geometry.ellipse), {
      rings: layout.rings,
      widthPx,
      pixelQ,
    });
  const { dark, clipped, blurPx } = found.detector;
  const whole = inRings(lessDark(meanPattern, found.detector));
  const clipping = clipped && inRings(Float64Array.from(clipped));
  const clippedQ = clipping?.q.findLast((_, i) => clipping.intensity[i] > MOST_CLIPPED) ?? 0;
  const [least, most] = usableRange(whole, atoms, Math.max(geometry.disk.radiusPx * pixelQ, clippedQ) + 2 * pixelQ);
  const profile = cut(whole, least, qMaxPerAngstrom ? Math.min(qMaxPerAngstrom, most) : most);
  const { q } = profile;
  if (q.length < FEWEST_POINTS)
    throw refusal(
      `only ${q.length} rings of pixels lie between its direct beam and the end of its signal, which is too few for G(r)`,
      "Check the calibration, and record with a nearly parallel beam and a short camera length",
    );
  const { pixelMrad, pixelPerAngstrom: recorded } = view.calibration(options);
  const isBySemiangle = !(pixelMrad || recorded || pixelError);
  const beamPx = beamSpreadPx(view, measured, found.detector, pixelPerAngstrom, options);
  const setting: Setting = {
    atoms,
    blurQ: pixelQ * Math.sqrt(beamPx ** 2 + blurPx.value ** 2 + SAMPLING_VARIANCE),
    scaleError: isBySemiangle ? RIM_ERROR_PX / geometry.disk.radiusPx : pixelError / pixelPerAngstrom,
  };
  const structure = await stages.run("fit", () => structureOf(profile, setting));
  if (!structure)
    throw refusal("its profile holds no scattering by atoms", "Check that the selection is on the specimen");

  const byPosition = each && positionGatherer(profile, structure, scanShape);
  const byClass = labels && classGatherer(profile, labels);
  if (byPosition || byClass) {
    const darks = dark && cut(inRings(dark), q[0], q[q.length - 1]).intensity;
    const { badFrames } = found.faults;
    const onCells = (cells: ArrayLike<number>, position: number): void => {
      const intensity = q.map((_, i) => wholeRing(cells, profile.rings[i], layout.rings).mean - (darks?.[i] ?? 0));
      if (badFrames.has(position) || !intensity.every(Number.isFinite)) return;
      byPosition?.add(position, intensity);
      byClass?.add(position, intensity);
    };
    await stages.run("sum", (control) =>
      sumRings(
        view,
        plan.backend,
        { ...layout, sectors: 1, masked },
        centresOf(view, geometry),
        onCells,
        found,
        control,
      ),
    );
  }
  const classes = byClass && ofClasses(byClass.finish(), setting, formula);

  const doubts = [
    ...judge(measured, pixel, [], options).doubts,
    ...(measured.rings ? structureDoubts(structure, q, atoms, formula) : [NO_RINGS]),
  ];
  const notes = [
    qMaxPerAngstrom && qMaxPerAngstrom > most + widthPx * pixelQ
      ? [`The signal ends at Q = ${most.toFixed(1)} Å⁻¹, short of --q-max.`]
      : [],
    classes?.findings.flatMap(({ label, warnings }) => warnings.slice(0, 1).map((own) => `Class ${label}: ${own}`)) ??
      [],
  ].flat();
  const detector = recordDetector(view, found.detector, found);
  const curve = (values: Float64Array): NdArray<"float64"> => ndArray("float64", [values.length], values);
  return {
    operation: "pdf",
    source: recordSource(view),
    parameters: parameters(view, options),
    backend: recordBackend(plan.backend),
    results: {
      confidence: doubts.length > 0 ? "low" : "high",
      composition,
      peaks: structure.peaks,
      qRange: [q[0], q[q.length - 1]],
      normalisation: structure.scale,
      meanFreePaths: structure.events,
      closestAngstrom: structure.closest,
      classes: classes?.findings,
      ...geometry,
      ...pixel,
      detector,
    },
    arrays: {
      r_angstrom: curve(DISTANCES.slice()),
      reduced_pdf: curve(structure.pdf),
      reduced_pdf_error: curve(structure.noise),
      q_per_angstrom: curve(q),
      structure_factor: curve(structure.structureFactor),
      intensity: curve(profile.intensity),
      background: curve(structure.background),
      mean_dp: ndArray("float64", detectorShape, meanPattern),
      ...byPosition?.finish(),
      ...classes?.arrays,
    },
    warnings: [
      ...view.warnings,
      ...calibrationWarnings(view, options),
      ...detectorWarnings({ ...detector, clipped: undefined }, found.search.hidden),
      ...doubts,
      ...notes,
    ],
    metrics: { frames: area(scanShape) },
    timing: stages.timing(),
  };
}
