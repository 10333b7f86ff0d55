// EMD as py4DSTEM and Prismatic write it: a `dim` vector beside the data for each axis.
import { type Axis, calibrationOfAxes } from "../axes.ts";
import type { Found } from "../hdf5/search.ts";
import { known } from "../source.ts";
import type { Convention } from "./hdf5.ts";

function axesOf({ node, parent }: Found): Axis[] {
  const first = parent.link("dim0") ? 0 : 1;
  return node.header.shape.map((_, axis) => {
    // A vector may hold just its first two values.
    const [start, next] = parent.numbers(`dim${first + axis}`) ?? [];
    return { step: next - start, unit: parent.get(`dim${first + axis}`)?.textAttribute("units") };
  });
}

export const prismatic: Convention = (found, root) => {
  if (!found.path.startsWith("/4DSTEM_simulation/")) return undefined;
  const settings = root.get("4DSTEM_simulation/metadata/metadata_0/original/simulation_parameters");
  const origin = "Prismatic's parameters";
  // Prismatic labels its axes nm, and fills them in angstrom.
  const axes = axesOf(found).map(({ step, unit }) => ({ step, unit: unit?.replace(/n_?m/, "A") }));
  return {
    format: "prismatic",
    calibration: {
      ...calibrationOfAxes(axes, "Prismatic's axes, read as angstrom"),
      voltageKv: known(settings?.numberAttribute("E"), origin),
      semiangleMrad: known(settings?.numberAttribute("sa"), origin),
    },
  };
};

export const emd: Convention = (found, root) => {
  if (!found.parent.link("dim1")) return undefined;
  const recorded = root.get(`${found.path.split("/")[1]}/metadatabundle/calibration`);
  const origin = "py4DSTEM's calibration";
  const axis = (space: string): Axis => ({
    step: recorded?.number(`${space}_pixel_size`),
    unit: recorded?.text(`${space}_pixel_units`),
  });
  const fromAxes = calibrationOfAxes(axesOf(found), "the EMD axes");
  const fromRecord = calibrationOfAxes(["R", "R", "Q", "Q"].map(axis), origin);
  const { pixelMrad, pixelPerAngstrom } = fromAxes.pixelMrad || fromAxes.pixelPerAngstrom ? fromAxes : fromRecord;
  return {
    format: "emd",
    calibration: {
      stepAngstrom: fromAxes.stepAngstrom ?? fromRecord.stepAngstrom,
      semiangleMrad: known(recorded?.number("convergence_semiangle_mrad"), origin),
      pixelMrad,
      pixelPerAngstrom,
    },
  };
};
