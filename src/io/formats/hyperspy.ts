// HyperSpy's .hspy: a group of attributes beside the data for each axis.
import { NotAnAcquisition } from "../access.ts";
import { calibrationOfAxes } from "../axes.ts";
import { known } from "../source.ts";
import type { Convention } from "./hdf5.ts";

export const hyperspy: Convention = ({ node, parent }) => {
  if (!parent.link("axis-0")) return undefined;
  const groups = node.header.shape.map((_, axis) => parent.get(`axis-${axis}`));
  const navigates = groups.map((group) => group?.numberAttribute("navigate"));
  if (navigates.some((flag, axis) => flag !== undefined && Boolean(flag) !== axis < groups.length - 2)) {
    const nextStep = "If it is 4D-STEM data, transpose it so that the pattern is the signal, and save it again";
    throw new NotAnAcquisition(node.filePath, "its HyperSpy signal is not an image in the last two axes", nextStep);
  }
  const axes = groups.map((group) => ({ step: group?.numberAttribute("scale"), unit: group?.textAttribute("units") }));
  const microscope = parent.get("metadata/Acquisition_instrument/TEM");
  const origin = "HyperSpy's metadata";
  return {
    format: "hyperspy",
    calibration: {
      ...calibrationOfAxes(axes, "HyperSpy's axes"),
      voltageKv: known(microscope?.numberAttribute("beam_energy"), origin),
      semiangleMrad: known(microscope?.numberAttribute("convergence_angle"), origin),
    },
  };
};
