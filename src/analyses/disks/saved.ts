// Disks that an earlier result holds, as the start of another analysis.
import { invalidOption } from "../../core/errors.ts";
import { binCalibration, type CalibrationOptions, overrideCalibration } from "../../dataset/calibration.ts";
import type { Result } from "../../dataset/provenance.ts";
import { STORED_DISKS } from "./definition.ts";
import type { WithDisks } from "./disks.ts";
import { SEARCH_OPTIONS } from "./options.ts";

/** The search's parameters stay as they were, and a calibration that is given replaces the saved one. */
export function savedParameters(found: WithDisks, options: CalibrationOptions): Result["parameters"] {
  const { operation, arrays, parameters: saved, source } = found;
  if (!STORED_DISKS.arrays.every((name) => name in arrays))
    throw invalidOption(`a result of ${operation} holds no disks. Give one of disks or strain, or a dataset`);
  const searching = Object.keys(SEARCH_OPTIONS);
  const misplaced = searching.find((name) => Object(options)[name] !== undefined);
  if (misplaced)
    throw invalidOption(`${misplaced} is for finding disks, and these are already found. Give the acquisition itself`);
  const given = binCalibration(
    overrideCalibration({}, options),
    source.bin,
    source.positions ? undefined : source.scanBin,
  );
  const calibration = { ...saved.calibration, ...JSON.parse(JSON.stringify(given)) };
  return { calibration, ...Object.fromEntries(searching.map((name) => [name, saved[name]])) };
}
