// Velox's .emd, which shares only its ending with EMD: each image is (rows, columns, frames), with JSON for each frame.
import type { Sourced } from "../../../core/calibration.ts";
import type { Pair } from "../../../core/geometry.ts";
import { NotAnAcquisition } from "../../access.ts";
import { calibrationOfAxes, SINGLE_PATTERN } from "../../axes.ts";
import { bestCandidate } from "../../candidates.ts";
import { datasetAt, type Found } from "../../hdf5/search.ts";
import type { Hdf5Node } from "../../hdf5/tree.ts";
import { JsonReader } from "../../json.ts";
import { known, knownPair, knownShape } from "../../source.ts";
import { ANGSTROMS, inUnits, KILOVOLTS, MRADS, PER_ANGSTROM, scaleOf } from "../../units.ts";
import type { Convention } from "./convention.ts";

const IMAGES = "Data/Image";
const ORIGIN = "Velox's metadata";

/** The setting at a path with dots. Velox writes numbers as text too. */
type Settings = (path: string) => string | undefined;

function isVeloxImage({ node, path }: Found): boolean {
  return /^\/Data\/Image\/[^/]+\/Data$/.test(path) && node.header.shape.length === 3;
}

/** Those of the first frame. */
function settingsOf({ parent }: Found, json = new JsonReader(parent.filePath)): Settings {
  const padded = Buffer.from((parent.firstColumn("Metadata") ?? []) as number[]);
  const document = json.parse(padded.length, () => padded.toString().split("\0", 1)[0]);
  return (path) => {
    const value = path.split(".").reduce((group, name) => Object(group)[name], document);
    return typeof value === "string" || typeof value === "number" ? String(value) : undefined;
  };
}

function isReciprocal(settings: Settings): boolean {
  return scaleOf(settings("BinaryResult.PixelUnitX"), PER_ANGSTROM) !== undefined;
}

/** Such as a HAADF image. */
function isScanned(settings: Settings): boolean {
  return settings(`Detectors.Detector-${settings("BinaryResult.DetectorIndex")}.DetectorType`) === "ScanningDetector";
}

/** The camera's frames, and not the images that were recorded with them. Undefined for a file that is not Velox's. */
export function veloxFrames(root: Hdf5Node): Found | undefined {
  if (!root.link("Data")) return undefined;
  const json = new JsonReader(root.filePath);
  const images = (root.get(IMAGES)?.children() ?? [])
    .flatMap((name) => datasetAt(root, `${IMAGES}/${name}/Data`) ?? [])
    .filter(isVeloxImage)
    .map((found) => {
      const [rows, cols, frames] = found.node.header.shape;
      return { ...found, shape: frames === 1 ? [rows, cols] : [frames, rows, cols], settings: settingsOf(found, json) };
    });
  if (images.length === 0) return undefined;
  // A Fourier transform is in reciprocal units too, but is complex.
  const ofCameras = images.filter(({ node, settings }) => node.header.toNumber && !isScanned(settings));
  const patterns = ofCameras.filter(({ settings }) => isReciprocal(settings));
  const best = bestCandidate(root.filePath, patterns.length > 0 ? patterns : ofCameras);
  if (best) return best;
  throw new NotAnAcquisition(root.filePath, "it holds Velox's scanned images, and no camera's frames");
}

/** The scan's settings are saved even when the beam stood still, so they count only if they fit the frames. */
function scanShapeOf(number: (path: string) => number, frames: number): Sourced<Pair> | undefined {
  if (frames === 1) return { value: [1, 1], origin: SINGLE_PATTERN };
  const side = (size: string, from: string, to: string): number =>
    Math.round(
      number(`Scan.ScanSize.${size}`) * (number(`Scan.ScanArea.${to}`) - number(`Scan.ScanArea.${from}`) || 1),
    );
  const [rows, cols] = [side("height", "top", "bottom"), side("width", "left", "right")];
  return rows * cols === frames ? knownShape(rows, cols, ORIGIN) : undefined;
}

export const veloxEmd: Convention = (found) => {
  if (!isVeloxImage(found)) return undefined;
  const settings = settingsOf(found);
  const number = (path: string): number => Number(settings(path));
  const frames = found.node.header.shape[2];
  const scanShape = scanShapeOf(number, frames);
  const unit = settings("BinaryResult.PixelUnitX");
  const detector = ["height", "width"].map((side) => ({ step: number(`BinaryResult.PixelSize.${side}`), unit }));
  const stepAlong = (axis: string, side: string): number =>
    inUnits(number(`Optics.FullScanFieldOfView.${axis}`) / number(`Scan.ScanSize.${side}`), "m", ANGSTROMS);
  const isScan = scanShape !== undefined && frames > 1;
  return {
    format: "velox",
    order: [2, 0, 1],
    scanShape,
    calibration: {
      ...calibrationOfAxes(detector, ORIGIN),
      stepAngstrom: isScan ? knownPair(stepAlong("y", "height"), stepAlong("x", "width"), ORIGIN) : undefined,
      voltageKv: known(inUnits(number("Optics.AccelerationVoltage"), "V", KILOVOLTS), ORIGIN),
      semiangleMrad: known(inUnits(number("Optics.BeamConvergence"), "rad", MRADS), ORIGIN),
    },
  };
};
