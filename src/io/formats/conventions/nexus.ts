// NeXus: `@default` leads to a group whose `@signal` names the data and whose `@axes` name its axes.

import type { Sourced } from "../../../core/calibration.ts";
import type { Pair } from "../../../core/geometry.ts";
import { LIMITS } from "../../../core/limits.ts";
import { type Axis, readLabels, withImageLast } from "../../axes.ts";
import { datasetAt, type Found } from "../../hdf5/search.ts";
import type { Hdf5Node } from "../../hdf5/tree.ts";
import { knownShape } from "../../source.ts";
import type { Convention } from "./convention.ts";
import { evenStep, unitOf } from "./measured.ts";

/** Undefined also where the default is some plot, and not frames. */
export function defaultSignal(root: Hdf5Node): Found | undefined {
  let path = "";
  for (let depth = 0; depth < LIMITS.groupDepth; depth++) {
    const group = root.get(path);
    const signal = group?.textAttribute("signal");
    const next = group?.textAttribute("default");
    const found = signal ? datasetAt(root, `${path}/${signal}`) : undefined;
    if (found) return found.node.header.shape.length >= 3 ? found : undefined;
    if (!next) return undefined;
    path = next.startsWith("/") ? next : `${path}/${next}`;
  }
  return undefined;
}

/** `@NAME_indices` says which axis a vector belongs to; without it, its place in `@axes` does. */
function axesOf({ node, parent }: Found): Axis[] {
  const listed = Array.from(parent.attribute("axes") ?? node.attribute("axes") ?? [], String);
  const names = listed.length === 1 ? listed[0].split(/\s*[:,]\s*/) : listed;
  const axes: Axis[] = node.header.shape.map(() => ({}));
  for (const [place, name] of names.entries()) {
    const axis = parent.numberAttribute(`${name}_indices`) ?? place;
    if (name === "." || !axes[axis]) continue;
    axes[axis] = { step: evenStep(parent.numbers(name)), unit: unitOf(parent.get(name)), name };
  }
  return axes;
}

/** A flattened scan lists each frame's position: the slow one stays put for a row at a time. */
function flattenedShape(parent: Hdf5Node, frames: number): Sourced<Pair> | undefined {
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
  const { shape } = node.header;
  const isImage = [node, parent].some((each) => each.textAttribute("interpretation") === "image");
  const { order, calibration } = readLabels(
    isImage ? withImageLast(axesOf(found)) : axesOf(found),
    shape,
    "the NeXus axes",
  );
  const stated = root.numbers(`${path.split("/")[1]}/scan_shape`) ?? [];
  const recorded = stated.length === 2 ? knownShape(stated[0], stated[1], "the entry's scan_shape") : undefined;
  return {
    format: "nexus",
    order,
    scanShape: order.length === 3 ? (recorded ?? flattenedShape(parent, shape[order[0]])) : undefined,
    calibration,
  };
};
