// NeXus: `@default` leads to a group whose `@signal` names the data and whose `@axes` name its axes.
import type { Pair } from "../../base/geometry.ts";
import { LIMITS } from "../../base/limits.ts";
import { type Axis, calibrationOfAxes } from "../axes.ts";
import { datasetAt, type Found } from "../hdf5/search.ts";
import type { Hdf5Node } from "../hdf5/tree.ts";
import { knownShape, type Sourced } from "../source.ts";
import type { Convention } from "./hdf5.ts";

/** Undefined also where the default is some plot, and not frames. */
export function defaultSignal(root: Hdf5Node): Found | undefined {
  let path = "";
  for (let depth = 0; depth < LIMITS.groupDepth; depth++) {
    const group = root.get(path);
    const [signal, next] = [group?.textAttribute("signal"), group?.textAttribute("default")];
    const found = signal ? datasetAt(root, `${path}/${signal}`) : undefined;
    if (found) return found.node.header.shape.length >= 3 ? found : undefined;
    if (!next) return undefined;
    path = next.startsWith("/") ? next : `${path}/${next}`;
  }
  return undefined;
}

function axisOf(parent: Hdf5Node, name: unknown): Axis {
  if (typeof name !== "string" || name === ".") return {};
  const values = parent.numbers(name) ?? [];
  const step = (values[values.length - 1] - values[0]) / (values.length - 1);
  const even = values.every((value, at) => Math.abs(value - values[0] - at * step) <= 0.05 * Math.abs(step));
  return even ? { step, unit: parent.get(name)?.textAttribute("units") } : {};
}

/** A flattened scan lists each frame's position: the slow one stays put for a row at a time. */
function flattenedShape({ node, parent }: Found): Sourced<Pair> | undefined {
  const frames = node.header.shape[0];
  for (const name of parent.children().filter((each) => parent.link(each)?.kind !== "external")) {
    const values = parent.numbers(name) ?? [];
    const cols = values.findIndex((value) => value !== values[0]);
    const slow = (value: number, at: number): boolean => at === 0 || (value === values[at - 1]) === (at % cols !== 0);
    if (values.length === frames && cols > 1 && frames % cols === 0 && values.every(slow))
      return knownShape(frames / cols, cols, `the positions in ${name}`);
  }
  return undefined;
}

export const nexus: Convention = (found, root) => {
  const { node, parent, path } = found;
  if (parent.textAttribute("NX_class") !== "NXdata" && !parent.textAttribute("signal")) return undefined;
  const names = parent.attribute("axes") ?? [];
  const axes = node.header.shape.map((_, axis) => axisOf(parent, names[axis]));
  const stated = root.numbers(`${path.split("/")[1]}/scan_shape`) ?? [];
  const recorded = stated.length === 2 ? knownShape(stated[0], stated[1], "the entry's scan_shape") : undefined;
  return {
    format: "nexus",
    scanShape: axes.length === 3 ? (recorded ?? flattenedShape(found)) : undefined,
    calibration: calibrationOfAxes(axes, "the NeXus axes"),
  };
};
