// Orientation maps: the disks, the calibration that the crystals show, each pattern's answers, and the choice among them.
import { budgetFor, chooseBackend, PROCESS_BYTES, resolveBackendName } from "../../compute/choose.ts";
import { ndArray, type TypedArray, toFloat32 } from "../../core/arrays.ts";
import { Stages } from "../../core/control.ts";
import { type Crystal, readCrystal } from "../../core/crystal/crystal.ts";
import { cifOfMaterial, materialNamed } from "../../core/crystal/materials.ts";
import { DEGREE, fromEuler, misorientation } from "../../core/crystal/rotations.ts";
import { invalidOption, StemkitError } from "../../core/errors.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { inverse, multiply } from "../../core/linear-algebra.ts";
import { mean, sum } from "../../core/maths.ts";
import { orientationMatrix } from "../../core/optics/shifts.ts";
import { pixelFrequency } from "../../core/optics/wavelength.ts";
import { type Dataset, viewOf } from "../../dataset/dataset.ts";
import { bytesOfArrays, type Result, sha256 } from "../../dataset/provenance.ts";
import { readPositions } from "../../dataset/stream.ts";
import type { View } from "../../dataset/view.ts";
import { roundingMatrix } from "../../instrument/geometry/geometry.ts";
import { STORED_DISKS } from "../disks/definition.ts";
import * as disks from "../disks/disks.ts";
import { savedParameters } from "../disks/saved.ts";
import { calibrate, distortionOf, sampleOf } from "./calibrate.ts";
import { judge } from "./doubts.ts";
import { withGapsFilled } from "./gaps.ts";
import { BOUNDARY_DEG, grainsOf } from "./grains.ts";
import { libraryOf } from "./library.ts";
import { mapsOf } from "./maps.ts";
import { Matcher } from "./matcher.ts";
import type { OrientationOptions } from "./options.ts";
import type { Grains, Maps, OrientationResult } from "./result.ts";
import { Spots } from "./spots.ts";
import { lendersOf, needsSums } from "./sums.ts";
import { decide } from "./verdicts.ts";

/** Lower than for strain: a stray spot costs the matching little, and a faint true one tells it much. */
const USUAL_THRESHOLD = 3.3;
/** The answers, the choice among them, the maps, and their pictures. */
const BYTES_PER_POSITION = 900;
/** A pattern that one answer explains so far shows one grain. */
const ONE_GRAIN_SHARE = 0.7;
const SAMPLE_PATTERNS = 4;
/** If a smaller share of the diffracting patterns is indexed, those are chance fits. */
const LEAST_INDEXED_SHARE = 0.1;

function cifsOf({ crystals = [] }: OrientationOptions): { name: string; cif: string }[] {
  return crystals.map((crystal) => {
    if (typeof crystal !== "string") return crystal;
    const name = materialNamed(crystal) as string;
    return { name, cif: cifOfMaterial(name) };
  });
}

export function check(options: OrientationOptions): void {
  disks.check(options);
  if (!options.crystals) throw invalidOption("give the crystals to look for, as in --crystal gold.cif or --crystal Au");
}

const withThreshold = (options: OrientationOptions): OrientationOptions => ({
  ...options,
  threshold: options.threshold ?? USUAL_THRESHOLD,
});

function ownParameters(options: OrientationOptions): object {
  const { precessionDeg = 0, rotationDeg, transposed = false, refine = true, ellipse } = options;
  const crystals = cifsOf(options).map(({ name, cif }) => ({ name, sha256: sha256(Buffer.from(cif)) }));
  return { crystals, precessionDeg, rotationDeg, transposed, refine, ellipse };
}

export function parameters(view: View, options: OrientationOptions): Result["parameters"] {
  return { ...disks.searchParameters(view, withThreshold(options)), ...ownParameters(options) };
}

export function parityOptions(_: View, options: OrientationOptions): OrientationOptions | undefined {
  return options.crystals && options;
}

function missing(file: string, what: string, flag: string): StemkitError {
  return new StemkitError("missing-calibration", `it does not record the ${what}`, { file, nextStep: `Give ${flag}` });
}

function commonestShare({ grain_euler, grain_crystal, grain_positions }: Grains, crystals: readonly Crystal[]): number {
  const matrixOf = (grain: number): number[] => fromEuler(grain_euler.data.subarray(3 * grain, 3 * grain + 3));
  const [first] = grain_crystal.data;
  const alike = grain_positions.data.filter(
    (_, grain) =>
      grain_crystal.data[grain] === first &&
      misorientation(matrixOf(0), matrixOf(grain), crystals[first].symmetries) < BOUNDARY_DEG * DEGREE,
  );
  return sum(alike) / sum(grain_positions.data);
}

/** The middle position of the largest grain of each crystal, and then of the next largest grains. */
function samplesOf({ grain, grain_crystal }: Grains, { euler }: Maps): Pair[] {
  const largest = [...new Set(grain_crystal.data)].map((crystal) => grain_crystal.data.indexOf(crystal));
  const chosen = [...new Set([...largest, ...grain_crystal.data.slice(0, SAMPLE_PATTERNS).keys()])].slice(
    0,
    SAMPLE_PATTERNS,
  );
  return chosen.map((number) => {
    const places: Pair[] = [];
    for (const [at, own] of grain.data.entries())
      if (own === number) places.push([Math.floor(at / euler.shape[1]), at % euler.shape[1]]);
    const [row, col] = [0, 1].map((axis) => sum(places.map((place) => place[axis])) / places.length);
    return places.reduce((a, b) => (Math.hypot(b[0] - row, b[1] - col) < Math.hypot(a[0] - row, a[1] - col) ? b : a));
  });
}

export async function run(input: Dataset | disks.WithDisks, options: OrientationOptions): Promise<OrientationResult> {
  const isSaved = "operation" in input;
  const searched = isSaved
    ? savedParameters(input, options)
    : disks.searchParameters(viewOf(input), withThreshold(options));
  const { calibration } = searched;
  const { scanShape, name, positions } = isSaved ? input.source : input;
  const stages = new Stages(options);
  const crystals = await stages.run("crystals", () => cifsOf(options).map((each) => readCrystal(each.cif, each.name)));
  if (!calibration.voltageKv) throw missing(name, "voltage", "--voltage KV");
  const ownBytes = area(scanShape) * BYTES_PER_POSITION;
  if (isSaved) budgetFor(PROCESS_BYTES + 2 * bytesOfArrays(input) + ownBytes, options, name, "Raise --memory");
  const found = isSaved ? input : await disks.findDisks(input, withThreshold(options), stages, ownBytes);
  const backend = await chooseBackend({
    ...options,
    backend: (await resolveBackendName(options.backend)) === "reference" ? "reference" : "cpu",
  });
  const matcher = new Matcher(new Spots(found), crystals, libraryOf(crystals, calibration.voltageKv.value), backend);

  const { refine = true, precessionDeg = 0, rotationDeg } = options;
  const nominalPixel = pixelFrequency(
    calibration,
    found.results.edge === "soft" ? undefined : found.results.disk.radiusPx,
  );
  if (!refine && !nominalPixel)
    throw missing(name, "pixel size, which --no-refine needs", "--pixel-size or --calibration");
  const givenEllipse = options.ellipse ?? calibration.ellipse?.value;
  const known = {
    orientation: orientationMatrix(rotationDeg ?? 0, Boolean(options.transposed)),
    rounding: roundingMatrix(givenEllipse ?? found.results.ellipse),
    pixel: nominalPixel,
    precession: precessionDeg * DEGREE,
    holdsPixel: !refine,
    holdsEllipse: !refine || givenEllipse !== undefined,
  };
  const sample = sampleOf(matcher);
  if (sample.length === 0)
    throw new StemkitError("no-signal", "no pattern shows three Bragg spots", {
      file: name,
      nextStep: "Look at the patterns with stemkit disks. For a glass or a powder, use stemkit radial",
    });
  const { optics, rivalPixel } = await stages.run("calibration", (control) =>
    calibrate(matcher, known, sample, control),
  );
  const answersAt = await stages.run("matching", (control) => matcher.matchAll(optics, control));
  const scan = { shape: scanShape, isScan: !positions };
  const directions = matcher.spots.directions();
  const alone = await stages.run("choice", () => decide(matcher, optics, answersAt, scan));
  const lendersAt =
    !isSaved && needsSums(input, directions, alone)
      ? await stages.run("sums", (control) => lendersOf(input, matcher, optics, withThreshold(options), control))
      : undefined;
  const verdictAt = lendersAt
    ? await stages.run("choice", () => decide(matcher, optics, answersAt, scan, lendersAt))
    : alone;
  const maps = await stages.run("maps", (control) =>
    mapsOf(
      matcher,
      optics,
      scan.isScan ? withGapsFilled(verdictAt, scanShape, matcher, optics) : verdictAt,
      scanShape,
      control,
    ),
  );

  const countOf = (values: Int32Array, test: (value: number, at: number) => boolean): number =>
    values.filter(test).length;
  const diffracting = directions.filter((count) => count === 2).length;
  const unexplained = countOf(maps.crystal.data, (crystal, at) => crystal < 0 && directions[at] === 2);
  const indexed = countOf(maps.crystal.data, (crystal) => crystal >= 0);
  if (indexed <= LEAST_INDEXED_SHARE * diffracting)
    throw new StemkitError(
      "no-signal",
      `its patterns do not fit ${crystals.map((crystal) => crystal.name).join(" or ")}${refine ? " at any pixel size" : " at the given pixel size"}`,
      {
        file: name,
        nextStep: "Check that this is the specimen's crystal. stemkit radial gives the spacings that the patterns have",
      },
    );
  const grains = await stages.run("grains", () =>
    grainsOf(maps, crystals, scan, area(calibration.stepAngstrom?.value ?? [1, 1])),
  );
  const samples = isSaved ? found.results.samples : samplesOf(grains, maps);
  const places = Int32Array.from(samples, ([row, col]) => row * scanShape[1] + col);
  const patterns = isSaved
    ? found.arrays.sample_patterns.data
    : toFloat32((await readPositions(viewOf(input), backend, places, { signal: options.signal })) as TypedArray);
  const findings = {
    frame: rotationDeg === undefined ? ("detector" as const) : ("scan" as const),
    pixelPerAngstrom: optics.pixel,
    pixelMrad: 1e3 * optics.pixel * matcher.library.wavelength,
    distortion: distortionOf(optics.toSpecimen),
    toSpecimen: optics.toSpecimen,
    warp: optics.warp,
    afterglows: sum(matcher.spots.afterglows ?? []),
    diffracting,
    indexed,
    reliable: sum(maps.reliable.data),
    overlapping: countOf(maps.second_crystal.data, (crystal) => crystal >= 0),
    grains: grains.grain_positions.data.length,
    summed: lendersAt !== undefined,
  };
  const addedStretch = (distortionOf(multiply(optics.toSpecimen, inverse(known.rounding)))?.stretch ?? 1) - 1;
  const { doubts, notes } = judge({
    ...findings,
    unexplained,
    reliableShare:
      mean(
        maps.reliable.data.filter((_, at) => maps.explained.data[at] >= ONE_GRAIN_SHARE && maps.margin.data[at] > 0),
      ) || 0,
    nominalPixel,
    rivalPixel,
    addedStretch,
    commonestShare: commonestShare(grains, crystals),
    isRefined: refine,
  });
  return {
    operation: "orientation",
    source: found.source,
    parameters: { ...searched, ...ownParameters(options) },
    backend: found.backend,
    results: {
      ...found.results,
      ...findings,
      samples,
      confidence:
        doubts.length > 0 || ((!isSaved || input.operation === "disks") && found.results.confidence === "low")
          ? "low"
          : "high",
      crystals: crystals.map(({ atoms: _atoms, volume: _volume, notes: _notes, ...lattice }, number) => ({
        ...lattice,
        positions: countOf(maps.crystal.data, (crystal) => crystal === number),
      })),
    },
    arrays: {
      ...(Object.fromEntries(
        STORED_DISKS.arrays.map((array) => [array, Object(found.arrays)[array]]),
      ) as disks.DisksArrays),
      sample_patterns: ndArray("float32", [samples.length, ...found.source.detectorShape], patterns),
      ...maps,
      ...grains,
    },
    warnings: [
      ...(found.results.searchWarnings ?? []),
      ...doubts,
      ...crystals.flatMap((crystal) => crystal.notes),
      ...notes,
    ],
    metrics: found.metrics,
    timing: stages.timing(),
  };
}
