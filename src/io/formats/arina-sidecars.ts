// The files that scan software writes beside an ARINA master: the only record of the scan.
import { existsSync } from "node:fs";
import { basename } from "node:path";
import { StemkitError } from "../../base/errors.ts";
import type { Hdf5Node } from "../hdf5/tree.ts";
import { type Calibration, known, knownPair, knownShape, type Source } from "../source.ts";

export type SidecarFacts = Calibration & Pick<Source, "scanShape" | "serpentine">;

export const SIDECAR_SUFFIXES = ["_em_metadata.h5", ".h5"] as const;

function stemMetadata(root: Hdf5Node, origin: string): SidecarFacts {
  const group = root.get("STEM Metadata");
  const number = (name: string): number | undefined => group?.numberAttribute(name);
  const stepNm = number("IsPixelSizeCalibrated") ? number("Pixel Size") : undefined;
  return {
    scanShape: knownShape(number("NumPixelsY"), number("NumPixelsX"), origin),
    voltageKv: known(number("High Tension"), origin, 1e-3),
    stepAngstrom: knownPair(stepNm, stepNm, origin, 10),
  };
}

function microscopeMetadata(root: Hdf5Node, origin: string): SidecarFacts {
  const group = root.get("electron_microscope");
  const scan = group?.get("scan_controller/regular_scan");
  return {
    scanShape: knownShape(scan?.number("n_pixels_y"), scan?.number("n_pixels_x"), origin),
    serpentine: /serpentine/i.test(scan?.text("scan_pattern") ?? "") || undefined,
    voltageKv: known(group?.number("electron_source/accelerating_voltage"), origin, 1e-3),
    semiangleMrad: known(group?.number("illumination_system/semi_convergence_angle"), origin),
    stepAngstrom: knownPair(scan?.number("pixel_size_y"), scan?.number("pixel_size_x"), origin, 1e10),
  };
}

/** `stem` is the master's path without `_master.h5`. Where both sidecars know a value, the fuller one wins. */
export function readSidecars(master: Hdf5Node, stem: string, warnings: Set<string>): SidecarFacts {
  const facts: Record<string, unknown> = {};
  for (const suffix of SIDECAR_SUFFIXES) {
    const path = `${stem}${suffix}`;
    if (path === master.filePath || !existsSync(path)) continue;
    try {
      const found = (suffix === ".h5" ? stemMetadata : microscopeMetadata)(master.files.root(path), basename(path));
      for (const [name, value] of Object.entries(found)) facts[name] ??= value;
    } catch (error) {
      if (!(error instanceof StemkitError)) throw error;
      warnings.add(`The sidecar ${basename(path)} was left unread: ${error.reason}.`);
    }
  }
  return facts;
}
