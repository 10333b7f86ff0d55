// The files that scan software writes beside an ARINA master: the only record of the scan.
import { existsSync } from "node:fs";
import { basename } from "node:path";
import type { Calibration } from "../../../core/calibration.ts";
import { StemkitError } from "../../../core/errors.ts";
import { spelled } from "../../../core/files.ts";
import { calibrationOfAxes } from "../../axes.ts";
import { type Hdf5Node, locateLinked } from "../../hdf5/tree.ts";
import { known, knownPair, knownShape, type Source } from "../../source.ts";
import { ANGSTROMS, KILOVOLTS, MRADS, scaleOf, type Units } from "../../units.ts";
import { measured, unitOf } from "../conventions/measured.ts";

export type SidecarFacts = Calibration &
  Pick<Source, "scanShape" | "serpentine" | "repeats" | "uncalibratedStepAngstrom">;

export const SIDECAR_SUFFIXES = ["_em_metadata.h5", ".h5"] as const;

const MICROSCOPE = "electron_microscope";
const SCAN = "scan_controller/regular_scan";
const DEEPEST_LINKING_GROUP = 3;

function stemMetadata(root: Hdf5Node, origin: string): SidecarFacts {
  const group = root.get("STEM Metadata");
  const number = (name: string): number | undefined => group?.numberAttribute(name);
  const stepNm = number("Pixel Size");
  const calibrated = Boolean(number("IsPixelSizeCalibrated"));
  return {
    scanShape: knownShape(number("NumPixelsY"), number("NumPixelsX"), origin),
    voltageKv: known(number("High Tension"), origin, 1e-3),
    stepAngstrom: calibrated ? knownPair(stepNm, stepNm, origin, 10) : undefined,
    // Exactly 1 only holds the place of a step that is not known.
    uncalibratedStepAngstrom: calibrated || stepNm === 1 ? undefined : known(stepNm, origin, 10),
  };
}

/** The published description leaves open which group holds some of the values. */
function groupHolding(microscope: Hdf5Node, names: readonly string[]): Hdf5Node | undefined {
  const holds = (group: Hdf5Node | undefined): boolean =>
    group !== undefined && !group.isDataset && names.some((name) => group.link(name));
  return [SCAN, "", ...microscope.children()].map((path) => microscope.get(path)).find(holds);
}

function detectorPixel(microscope: Hdf5Node, origin: string): Calibration {
  const names = ["reciprocal_pixel_size_y", "reciprocal_pixel_size_x", "reciprocal_pixel_size"];
  const group = groupHolding(microscope, names);
  const sizes = names.flatMap((name) =>
    (group?.numbers(name) ?? []).map((step) => ({ step, unit: unitOf(group?.get(name)) ?? "mrad" })),
  );
  if (sizes.length === 0) return {};
  const { pixelMrad, pixelPerAngstrom } = calibrationOfAxes([sizes[0], sizes[1] ?? sizes[0]], origin);
  return { pixelMrad, pixelPerAngstrom };
}

function microscopeMetadata(root: Hdf5Node, origin: string, warnings: Set<string>): SidecarFacts {
  const microscope = root.get(MICROSCOPE);
  if (!microscope) return {};
  const value = (path: string, units: Units, usualUnit: string): number => {
    const unit = unitOf(microscope.get(path));
    if (unit && scaleOf(unit, units) === undefined)
      warnings.add(`${origin} gives ${basename(path)} in "${unit}", which is not a unit of it, so it was not used.`);
    return measured(microscope, path, units, usualUnit);
  };
  const [down, across] = ["y", "x"].map((axis) => value(`${SCAN}/pixel_size_${axis}`, ANGSTROMS, "m"));
  const scan = microscope.get(SCAN);
  const repeats = groupHolding(microscope, ["n_frames"])?.number("n_frames") ?? 1;
  return {
    scanShape: knownShape(scan?.number("n_pixels_y"), scan?.number("n_pixels_x"), origin),
    serpentine: /serpentine/i.test(scan?.text("scan_pattern") ?? "") || undefined,
    repeats: Number.isInteger(repeats) && repeats > 1 ? repeats : undefined,
    voltageKv: known(value("electron_source/accelerating_voltage", KILOVOLTS, "V"), origin),
    semiangleMrad: known(value("illumination_system/semi_convergence_angle", MRADS, "mrad"), origin),
    stepAngstrom: knownPair(down, across, origin),
    ...detectorPixel(microscope, origin),
  };
}

/** Every file but a shard that the master links to, whether or not it is there. */
function linkedFiles(group: Hdf5Node, depth = 0): string[] {
  const names = group.children().filter((name) => !/^data_\d+$/.test(name));
  return names.flatMap((name) => {
    const link = group.link(name);
    if (link?.kind === "external")
      return /_data_\d+\.\w+$/.test(link.file) ? [] : locateLinked(group.filePath, link.file);
    const child = link?.kind === "hard" && depth < DEEPEST_LINKING_GROUP ? group.get(name) : undefined;
    return child ? linkedFiles(child, depth + 1) : [];
  });
}

/**
 * `stem` is the master's path without `_master.h5`. Where two sidecars know a value, the fuller kind wins, and then
 * the one with the master's stem: after a renaming, the name in a link may belong to a later acquisition.
 */
export function readSidecars(master: Hdf5Node, stem: string, warnings: Set<string>): SidecarFacts {
  const [fuller, plainer] = SIDECAR_SUFFIXES.map((suffix) => spelled(stem, suffix));
  const linked = existsSync(fuller) ? [] : linkedFiles(master);
  const present = [...new Set([fuller, plainer, ...linked])].filter((path) => existsSync(path));
  const facts: Record<string, unknown> = {};
  for (const read of [microscopeMetadata, stemMetadata]) {
    for (const path of present) {
      try {
        for (const [name, value] of Object.entries(read(master.files.root(path), basename(path), warnings)))
          facts[name] ??= value;
      } catch (error) {
        if (!(error instanceof StemkitError)) throw error;
        warnings.add(`The sidecar ${basename(path)} was left unread: ${error.reason}.`);
      }
    }
  }
  if (!facts.scanShape)
    for (const path of linked.filter((each) => !present.includes(each)))
      warnings.add(`The master links to ${basename(path)}, which is missing. It may be the record of the scan.`);
  return facts;
}
