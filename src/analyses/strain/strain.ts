// Strain maps: the disks, the lattice that they share, and how each pattern's differs from the reference's.
import { budgetFor, PROCESS_BYTES } from "../../compute/choose.ts";
import { QUICK_LOOPS } from "../../compute/cpu/loops.ts";
import { indices, type NdArray, ndArray } from "../../core/arrays.ts";
import { Stages } from "../../core/control.ts";
import { area, checkRegion, type Pair } from "../../core/geometry.ts";
import { apply, type Matrix, multiply } from "../../core/linear-algebra.ts";
import { withLoops } from "../../core/loops.ts";
import { mean, median, sum, thinned } from "../../core/maths.ts";
import { orientationMatrix } from "../../core/optics/shifts.ts";
import type { Dataset } from "../../dataset/dataset.ts";
import { bytesOfArrays, type Result } from "../../dataset/provenance.ts";
import type { View } from "../../dataset/view.ts";
import { roundingMatrix } from "../../instrument/geometry/geometry.ts";
import { STORED_DISKS } from "../disks/definition.ts";
import * as disks from "../disks/disks.ts";
import { BYTES_PER_MAP_PIXEL } from "../disks/memory.ts";
import { savedParameters } from "../disks/saved.ts";
import { chooseLattice, refusal } from "./choose-lattice.ts";
import { allowForCrowding } from "./crowding.ts";
import { judge } from "./doubts.ts";
import { type Patterns, shortestPx } from "./fit.ts";
import { fitGrains } from "./grains.ts";
import { vectorsOf } from "./lattice.ts";
import { mapsIn, reflectionImage } from "./maps.ts";
import { wanderOf } from "./misses.ts";
import type { StrainOptions } from "./options.ts";
import { shareOfLattices } from "./overlaps.ts";
import { firstGrainIn, referGrains } from "./references.ts";
import { understatement } from "./roughness.ts";
import { witnessesAmong } from "./shells.ts";
import { allowForSwelling, hasBlurredRim, SWELLING_POSITIONS } from "./swelling.ts";

interface StrainFindings extends disks.DisksFindings {
  /** g1 and g2 of the reference, in detector pixels. */
  readonly latticePx: readonly Pair[];
  /** Whose rows and columns the strain is along: the scan's, or without a rotation the detector's. */
  readonly frame: "scan" | "detector";
  /** With `axis`: the angle of u, from the rows axis toward the columns axis. v is a right angle further on. */
  readonly axisDeg?: number;
  /** How many positions have a strain. */
  readonly fitted: number;
  /** The median standard error of a normal strain. */
  readonly typicalError: number;
  /** By their number in `grain`: how many positions each has, its median vectors, and its turn against the reference. */
  readonly grains: readonly {
    readonly positions: number;
    readonly latticePx: readonly Pair[];
    readonly rotationDeg: number;
    readonly hasStrain: boolean;
  }[];
  /** Of a usual pattern's disks, the share on the reference's lattice, and how far they lie from it beyond their noise. */
  readonly latticeShare: number;
  readonly scatterPx: number;
}

type Image = NdArray<"float32">;
type Component = "strain_rr" | "strain_cc" | "strain_rc" | "lattice_rotation";
type TurnedComponent = "strain_uu" | "strain_vv" | "strain_uv";

type StrainArrays = disks.DisksArrays &
  Readonly<Record<Component | `${Component}_error` | "fit_residual" | "fit_disks", Image>> &
  Readonly<Partial<Record<TurnedComponent | `${TurnedComponent}_error`, Image>>> & {
    /** Rows × columns × 2 × 2: g1 and g2 of each pattern, in detector pixels. */
    readonly lattice_vectors: Image;
    /** 0 for the reference's, and -1 where no lattice fits. */
    readonly grain: NdArray<"int32">;
  };

export type StrainResult = Result<"strain", StrainFindings, StrainArrays>;

const USUAL_MAX_STRAIN = 0.1;
/** So many patterns show how their spots wander. */
const WANDER_POSITIONS = 24;
/** The fits, the lattice vectors, and the lists of fitted positions. */
const FIT_BYTES_PER_POSITION = 144;
/** Four parts and their errors; with an axis, as many again. */
const TENSOR_MAPS = 8;
const TRANSPOSED = [0, 2, 1, 3];

export const { check } = disks;

function ownParameters(options: StrainOptions): object {
  const { reference, rotationDeg, transposed, latticePx, axis, reflections, ellipse } = options;
  return {
    reference,
    rotationDeg,
    transposed: Boolean(transposed),
    latticePx,
    axis,
    reflections,
    ellipse,
    ownReference: Boolean(options.ownReference),
    maxStrain: options.maxStrain ?? USUAL_MAX_STRAIN,
    maxRotationDeg: options.maxRotationDeg,
  };
}

export function parameters(view: View, options: StrainOptions): Result["parameters"] {
  checkRegion(options.reference, view.scanShape, "scan");
  return { ...disks.searchParameters(view, options), ...ownParameters(options) };
}

export async function run(input: Dataset | disks.WithDisks, options: StrainOptions): Promise<StrainResult> {
  const isSaved = "operation" in input;
  const saved = isSaved ? savedParameters(input, options) : undefined;
  const { scanShape } = isSaved ? input.source : input;
  const region = checkRegion(options.reference, scanShape, "scan");
  const maps = TENSOR_MAPS * (options.axis ? 2 : 1) + (options.reflections?.length ?? 0);
  const ownBytes = area(scanShape) * (FIT_BYTES_PER_POSITION + BYTES_PER_MAP_PIXEL * maps);
  if (isSaved) {
    const pictureBytes = BYTES_PER_MAP_PIXEL * input.arrays.sample_patterns.data.length;
    budgetFor(
      PROCESS_BYTES + bytesOfArrays(input) + pictureBytes + ownBytes,
      options,
      input.source.name,
      "Raise --memory",
    );
  }
  const stages = new Stages(options);
  const found = isSaved ? input : await disks.findDisks(input, options, stages, ownBytes);
  const searched = saved ?? found.parameters;
  const { disk, ellipse, searchWarnings = [], errorFactor = 1, shadingPx = 0 } = found.results;
  const peaks = disks.peaksOf(found.arrays);
  const ofNoise = (errorPx: number): number => Math.sqrt(Math.max(0, errorPx ** 2 - shadingPx ** 2)) / errorFactor;
  const patterns: Patterns = {
    // The lattice measures for itself how far the disks scatter beyond their noise.
    peaks: shadingPx || errorFactor > 1 ? { ...peaks, errorsPx: peaks.errorsPx.map(ofNoise) } : peaks,
    originRows: found.arrays.origin_row.data,
    originCols: found.arrays.origin_col.data,
    radiusPx: disk.radiusPx,
  };
  const lattice = await stages.run("lattice", () =>
    withLoops(QUICK_LOOPS, () => chooseLattice(found, patterns, region, options)),
  );
  const givenEllipse = options.ellipse ?? searched.calibration.ellipse?.value;
  const rounding = roundingMatrix(givenEllipse ?? ellipse);
  const { maxStrain = USUAL_MAX_STRAIN, ownReference = false } = options;
  const { fits, count } = await stages.run("fit", (control) =>
    fitGrains(patterns, lattice, rounding, maxStrain, scanShape[1], control),
  );
  const inReference = firstGrainIn(fits, scanShape, region);
  const grains =
    inReference.length > 0
      ? referGrains(fits, count, inReference, rounding, { ...options, maxStrain, ownReference })
      : [];
  const fitted = indices(fits.disks.length).filter((position) => fits.disks[position] > 0);
  if (fitted.length === 0 || grains.length === 0)
    throw refusal(
      found,
      "no pattern lies within the limits of strain and rotation",
      "Raise --max-strain or --max-rotation",
    );
  const references = grains.map((grain) => grain.reference);
  const reference = references[0] as Matrix;

  const orientation = orientationMatrix(options.rotationDeg ?? 0, Boolean(options.transposed));
  const toScan = multiply(orientation, rounding);
  const unstrained = ownReference ? [...inReference, ...fitted.filter((at) => fits.grains[at] > 0)] : inReference;
  const witnesses = witnessesAmong(patterns, fits, fitted, unstrained, lattice.scatterPx);
  const images = mapsIn(fits, references, witnesses, toScan, [
    "strain_rr",
    "strain_cc",
    "strain_rc",
    "lattice_rotation",
  ]);
  const axis = options.axis && apply(multiply(toScan, reference), options.axis);
  const axisDeg = axis && (Math.atan2(axis[1], axis[0]) * 180) / Math.PI;
  if (axisDeg !== undefined) {
    const toAxes = multiply(orientationMatrix(-axisDeg, false), toScan);
    Object.assign(images, mapsIn(fits, references, witnesses, toAxes, ["strain_uu", "strain_vv", "strain_uv"]));
  }
  if (found.results.edge !== "soft" && hasBlurredRim(found.arrays.template))
    allowForSwelling(images, witnessesAmong(patterns, fits, fitted, unstrained, lattice.scatterPx, SWELLING_POSITIONS));
  const { factor, isRough } = understatement(images, fits, scanShape[1]);
  for (const name of Object.keys(images).filter((each) => factor > 1 && each.endsWith("_error")))
    images[name] = images[name].map((error) => factor * error);
  if (found.results.edge !== "soft") allowForCrowding(images, shortestPx(reference), disk.radiusPx);
  Object.assign(images, {
    fit_residual: fits.residualsPx,
    fit_disks: fits.disks,
    origin_row: fits.originRows,
    origin_col: fits.originCols,
  });
  const errors = [images.strain_rr_error, images.strain_cc_error].map((map) =>
    median(new Float64Array(fitted).map((at) => map[at])),
  );
  const typicalError = mean(errors);
  const watched = thinned(inReference, WANDER_POSITIONS);
  const { doubts, notes } = judge(
    {
      ...{ lattice, grains, typicalError, worseError: Math.max(...errors), radiusPx: disk.radiusPx },
      ...{ positions: area(scanShape), fitted: fitted.length, inReference: inReference.length },
      isRough: isRough && found.results.edge !== "soft",
      explainedShare: () => shareOfLattices(patterns, watched, lattice),
      wanderPx: () => wanderOf(patterns, watched, lattice),
    },
    { ...options, ellipse: givenEllipse },
  );
  const warnings = [...searchWarnings, ...doubts, ...notes];
  for (const [i, reflection] of (options.reflections ?? []).entries()) {
    images[`dark_field_${i + 1}`] = reflectionImage(patterns, fits, reference, reflection);
    if (sum(images[`dark_field_${i + 1}`]) === 0)
      warnings.push(`No disk lies at (${reflection.join(", ")}), so dark_field_${i + 1} is empty.`);
  }
  const vectors = new Float32Array(fits.bases.length);
  for (let at = 0; at < vectors.length; at++) vectors[at] = fits.bases[(at & ~3) + TRANSPOSED[at & 3]];
  return {
    operation: "strain",
    source: found.source,
    parameters: { ...searched, ...ownParameters(options) },
    backend: found.backend,
    results: {
      ...found.results,
      ellipse: givenEllipse ?? ellipse,
      confidence: doubts.length > 0 || found.results.misplacedPx ? "low" : "high",
      latticePx: vectorsOf(reference),
      frame: options.rotationDeg === undefined ? "detector" : "scan",
      axisDeg,
      fitted: fitted.length,
      typicalError,
      grains: grains.map(({ positions, basis, tensor, reference: own }) => ({
        positions,
        latticePx: vectorsOf(basis),
        rotationDeg: (tensor.rotation * 180) / Math.PI,
        hasStrain: own !== undefined,
      })),
      latticeShare: lattice.usualShare,
      scatterPx: lattice.scatterPx,
    },
    arrays: {
      ...Object.fromEntries(STORED_DISKS.arrays.map((name) => [name, Object(found.arrays)[name]])),
      ...Object.fromEntries(Object.entries(images).map(([name, data]) => [name, ndArray("float32", scanShape, data)])),
      grain: ndArray("int32", scanShape, fits.grains),
      lattice_vectors: ndArray("float32", [...scanShape, 2, 2], vectors),
    } as StrainArrays,
    warnings,
    metrics: found.metrics,
    timing: stages.timing(),
  };
}
