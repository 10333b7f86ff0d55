// HyperSpy's .hspy and .zspy: a group of attributes beside the data for each axis.
import { NotAnAcquisition } from "../../access.ts";
import { type Axis, readLabels } from "../../axes.ts";
import { known } from "../../source.ts";
import { inUnits, KILOVOLTS, MRADS, type Units } from "../../units.ts";
import type { Convention, Facts, Group } from "./convention.ts";
import { evenStep } from "./measured.ts";

function axisOf(group: Group | undefined): Axis {
  const navigate = group?.numberAttribute("navigate");
  return {
    // An axis that need not be uniform lists its values.
    step: group?.numberAttribute("scale") ?? evenStep(group?.numbers("axis") ?? group?.attribute("axis")),
    unit: group?.textAttribute("units"),
    name: group?.textAttribute("name"),
    navigates: navigate === undefined ? undefined : Boolean(navigate),
  };
}

/** `parent` is the group that holds the array. */
export function hyperspyFacts(parent: Group, shape: readonly number[], file: string): Facts | undefined {
  if (!parent.get("axis-0")) return undefined;
  const axes = shape.map((_, axis) => axisOf(parent.get(`axis-${axis}`)));
  const signalAxes = axes.filter(({ navigates }) => !navigates).length;
  const labels = readLabels(axes, shape, "HyperSpy's axes");
  const { pixelMrad, pixelPerAngstrom } = labels.calibration;
  if (axes.every(({ navigates }) => navigates !== undefined) && signalAxes !== 2 && !pixelMrad && !pixelPerAngstrom) {
    const nextStep = "If it is 4D-STEM data, transpose it so that the pattern is the signal, and save it again";
    throw new NotAnAcquisition(file, "its HyperSpy signal is not an image", nextStep);
  }
  const microscopes = ["TEM", "SEM"].map((kind) => parent.get(`metadata/Acquisition_instrument/${kind}`));
  const recorded = (name: string, usualUnit: string, units: Units): number | undefined =>
    microscopes
      .map((group) => inUnits(group?.numberAttribute(name), group?.textAttribute(`${name}_units`) ?? usualUnit, units))
      .find((value) => value > 0);
  const origin = "HyperSpy's metadata";
  return {
    format: "hyperspy",
    order: labels.order,
    calibration: {
      ...labels.calibration,
      voltageKv: known(recorded("beam_energy", "keV", KILOVOLTS), origin),
      semiangleMrad: known(recorded("convergence_angle", "mrad", MRADS), origin),
    },
  };
}

export const hyperspy: Convention = ({ node, parent }) => hyperspyFacts(parent, node.header.shape, node.filePath);
