// EMD as py4DSTEM, Prismatic and RosettaSciIO write it: a `dim` vector beside the data for each axis.
import { type Axis, calibrationOfAxes, readLabels } from "../../axes.ts";
import type { Found } from "../../hdf5/search.ts";
import { known } from "../../source.ts";
import { MRADS } from "../../units.ts";
import type { Convention } from "./convention.ts";
import { measured, unitOf } from "./measured.ts";

function axesOf({ node, parent }: Found): Axis[] {
  const first = parent.link("dim0") ? 0 : 1;
  return node.header.shape.map((_, axis) => {
    const vector = parent.get(`dim${first + axis}`);
    // A vector may hold just its first two values.
    const [start, next] = parent.numbers(`dim${first + axis}`) ?? [];
    return { step: next - start, unit: unitOf(vector), name: vector?.textAttribute("name") };
  });
}

/** RosettaSciIO stores the whole array transposed, and is known by the group that it puts it in. */
function isReversed({ parent, path }: Found): boolean {
  return path.startsWith("/signals/") && !parent.link("dim0");
}

export const prismatic: Convention = (found, root) => {
  if (!found.path.startsWith("/4DSTEM_simulation/")) return undefined;
  const settings = root.get("4DSTEM_simulation/metadata/metadata_0/original/simulation_parameters");
  const origin = "Prismatic's parameters";
  // Prismatic labels its axes nm, and fills them in angstrom.
  const axes = axesOf(found).map((axis) => ({ ...axis, unit: axis.unit?.replace(/n_?m/, "A") }));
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
    unit: unitOf(recorded?.get(`${space}_pixel_size`)) ?? recorded?.text(`${space}_pixel_units`),
  });
  const { shape } = found.node.header;
  const { order, calibration: fromAxes } = readLabels(axesOf(found), shape, "the EMD axes", isReversed(found));
  const fromRecord = calibrationOfAxes(["R", "R", "Q", "Q"].map(axis), origin);
  const { pixelMrad, pixelPerAngstrom } = fromAxes.pixelMrad || fromAxes.pixelPerAngstrom ? fromAxes : fromRecord;
  return {
    format: "emd",
    order,
    calibration: {
      stepAngstrom: fromAxes.stepAngstrom ?? fromRecord.stepAngstrom,
      semiangleMrad: known(measured(recorded, "convergence_semiangle_mrad", MRADS, "mrad"), origin),
      pixelMrad,
      pixelPerAngstrom,
    },
  };
};
