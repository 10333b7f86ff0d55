// abTEM's measurements: in Zarr, described by the root's attributes, and from before version 1.0 in HDF5.
import { NotAnAcquisition } from "../../access.ts";
import { type Axis, readLabels } from "../../axes.ts";
import { known } from "../../source.ts";
import type { ZarrNode } from "../../zarr/tree.ts";
import type { Convention, Facts } from "./convention.ts";

const AXES = "abTEM's axes";
const ORIGIN = "abTEM's metadata";

/** A tuple may be wrapped, so that it comes back as one. */
function listOf(value: unknown): unknown[] {
  return [Object(value)._value ?? value ?? []].flat();
}

function textOf(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

export function abtemZarr(node: ZarrNode, shape: readonly number[], file: string): Facts | undefined {
  const number = /^array(\d+)$/.exec(node.name)?.[1];
  const attributes = node.parent?.attributes ?? {};
  // Up to version 1.0.9, the two are attributes of their own.
  const { type = attributes[`type${number}`], kwargs = attributes[`kwargs${number}`] } = Object(
    attributes[`metadata${number}`],
  );
  if (typeof type !== "string") return undefined;
  if (type !== "DiffractionPatterns")
    throw new NotAnAcquisition(file, `it holds abTEM's ${type}`, "Simulate with a PixelatedDetector");
  const { ensemble_axes_metadata: ensemble, sampling, fftshift, metadata } = Object(kwargs);
  const pixelSizes = listOf(sampling);
  const axes = shape.map((_, axis): Axis => {
    const ofDetector = axis - (shape.length - 2);
    if (ofDetector >= 0) return { step: Number(pixelSizes[ofDetector] ?? pixelSizes[0]), unit: "1/Å" };
    const described = Object(listOf(ensemble)[axis]);
    // A series of thicknesses or of defoci is in lengths too.
    return described.type === "ScanAxis" ? { step: Number(described.sampling), unit: textOf(described.units) } : {};
  });
  const { order, calibration } = readLabels(axes, shape, AXES);
  const { energy, semiangle_cutoff: semiangleMrad } = Object(metadata);
  return {
    format: "abtem",
    order,
    calibration: {
      ...calibration,
      voltageKv: known(Number(energy) / 1000, ORIGIN),
      semiangleMrad: known(Number(semiangleMrad), ORIGIN),
    },
    hasBeamInCorners: fftshift === false,
  };
}

export const abtemHdf5: Convention = ({ node, parent, path }) => {
  if (!path.endsWith("/array") || !parent.link("sampling") || !parent.link("units")) return undefined;
  const { shape } = node.header;
  const steps = parent.numbers("sampling");
  const units = parent.texts("units");
  const axes = shape.map((_, axis) => ({ step: steps?.[axis], unit: units?.[axis] }));
  return { format: "abtem", ...readLabels(axes, shape, AXES) };
};
