// Orientation maps: the disks, the calibration that the crystals show, each pattern's answers, and the choice among them.
import { budgetFor, chooseBackend, PROCESS_BYTES, resolveBackendName } from "../../compute/choose.ts";
import { ndArray, type TypedArray, toFloat32 } from "../../core/arrays.ts";
import type { Calibration } from "../../core/calibration.ts";
import { Stages } from "../../core/control.ts";
import { readCrystal } from "../../core/crystal/crystal.ts";
import { cifOfMaterial, materialNamed } from "../../core/crystal/materials.ts";
import { DEGREE } from "../../core/crystal/rotations.ts";
import { invalidOption, StemkitError } from "../../core/errors.ts";
import { area } from "../../core/geometry.ts";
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
import { calibrate, type Known, sampleOf } from "./calibration/calibrate.ts";
import { withGapsFilled } from "./choice/gaps.ts";
import { lendersOf, needsSums } from "./choice/sums.ts";
import { decide } from "./choice/verdicts.ts";
import { judge } from "./doubts.ts";
import { evidenceOf, findingsOf, samplesOf } from "./findings.ts";
import { grainsOf, regionsOf } from "./grains.ts";
import { libraryOf } from "./library.ts";
import { mapsOf } from "./maps.ts";
import { Matcher } from "./matcher.ts";
import type { OrientationOptions } from "./options.ts";
import type { OrientationResult } from "./result.ts";
import { Spots } from "./spots.ts";
import { removeStrangers } from "./strangers.ts";

/** Lower than for strain: a stray spot costs the matching little, and a faint true one tells it much. */
const USUAL_THRESHOLD = 3.3;
/** The answers, the choice among them, the maps, and their pictures. */
const BYTES_PER_POSITION = 900;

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
  const crystals = cifsOf(options).map(({ name, cif }) => ({ name, sha256: sha256(cif) }));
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

function knownOf({ results, source }: disks.WithDisks, calibration: Calibration, options: OrientationOptions): Known {
  const { refine = true, precessionDeg = 0, rotationDeg = 0, transposed = false } = options;
  const pixel = pixelFrequency(calibration, results.edge === "soft" ? undefined : results.disk.radiusPx);
  if (!refine && !pixel)
    throw missing(source.name, "pixel size, which --no-refine needs", "--pixel-size or --calibration");
  const givenEllipse = options.ellipse ?? calibration.ellipse?.value;
  return {
    orientation: orientationMatrix(rotationDeg, transposed),
    rounding: roundingMatrix(givenEllipse ?? results.ellipse),
    pixel,
    precession: precessionDeg * DEGREE,
    holdsPixel: !refine,
    holdsEllipse: !refine || givenEllipse !== undefined,
  };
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

  const known = knownOf(found, calibration, options);
  const sample = sampleOf(matcher);
  if (sample.length === 0)
    throw new StemkitError("no-signal", "no pattern shows three Bragg spots", {
      file: name,
      nextStep: "Look at the patterns with stemkit disks. For a glass or a powder, use stemkit radial",
    });
  const calibrated = await stages.run("calibration", (control) => calibrate(matcher, known, sample, control));
  const { optics } = calibrated;
  const answersAt = await stages.run("matching", (control) => matcher.matchAll(optics, control));
  const scan = { shape: scanShape, isScan: !positions };
  const directions = matcher.spots.directions();
  const alone = await stages.run("choice", () => decide(matcher, optics, answersAt, scan));
  const lendersAt =
    !isSaved && needsSums(input, directions, alone)
      ? await stages.run("sums", (control) =>
          lendersOf(input, matcher, optics, withThreshold(options), control, bytesOfArrays(found) + ownBytes),
        )
      : undefined;
  const verdictAt = lendersAt
    ? await stages.run("choice", () => decide(matcher, optics, answersAt, scan, lendersAt))
    : alone;
  const filled = scan.isScan ? withGapsFilled(verdictAt, scanShape, matcher, optics) : verdictAt;
  const maps = await stages.run("maps", (control) => mapsOf(matcher, optics, filled, scanShape, control));
  const { grains, strangers } = await stages.run("grains", () => {
    const regions = regionsOf(maps, crystals, scan);
    return {
      strangers: removeStrangers(regions.members, maps, matcher),
      grains: grainsOf(regions, maps, crystals, area(calibration.stepAngstrom?.value ?? [1, 1])),
    };
  });

  if (calibrated.isByChance || calibrated.rivalPixel) maps.reliable.data.fill(0);

  const mapped = {
    crystals,
    matcher,
    known,
    calibrated,
    directions,
    answersAt,
    strangers,
    arrays: { ...maps, ...grains },
  };
  const frame: "scan" | "detector" = options.rotationDeg === undefined ? "detector" : "scan";
  const findings = { ...findingsOf(mapped, name), frame, summed: lendersAt !== undefined };
  const { doubts, notes } = judge(findings, evidenceOf(mapped));
  const isDoubted = doubts.length > 0 || (found.operation === "disks" && found.results.confidence === "low");
  const samples = isSaved ? found.results.samples : samplesOf(grains);
  const places = Int32Array.from(samples, ([row, col]) => row * scanShape[1] + col);
  const patterns = isSaved
    ? found.arrays.sample_patterns.data
    : toFloat32((await readPositions(viewOf(input), backend, places, { signal: options.signal })) as TypedArray);
  return {
    operation: "orientation",
    source: found.source,
    parameters: { ...searched, ...ownParameters(options) },
    backend: found.backend,
    results: { ...found.results, ...findings, samples, confidence: isDoubted ? "low" : "high" },
    arrays: {
      ...(Object.fromEntries(
        STORED_DISKS.arrays.map((array) => [array, Object(found.arrays)[array]]),
      ) as disks.DisksArrays),
      sample_patterns: ndArray("float32", [samples.length, ...found.source.detectorShape], patterns),
      ...mapped.arrays,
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
