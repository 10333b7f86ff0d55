// Zarr, of version 2 or 3, as a folder or zipped: one array of frames, and whatever its writer says of them.
import { statSync } from "node:fs";
import { dirname } from "node:path";
import { product } from "../../core/arrays.ts";
import { StemkitError } from "../../core/errors.ts";
import { checkLimit, LIMITS } from "../../core/limits.ts";
import { formatPercent } from "../../core/text.ts";
import { type Access, NotAnAcquisition } from "../access.ts";
import { type Axis, readLabels, scanOfShape, withoutPadding } from "../axes.ts";
import { bestCandidate, type Candidate, holdsNoFrames, mayHoldFrames, noSuchDataset } from "../candidates.ts";
import { centredStore } from "../centred.ts";
import { NOTE_NAME, RESULT_NAME, refuseResult, withNote } from "../note.ts";
import type { Source } from "../source.ts";
import { folderStorage, zipStorage } from "../zarr/storage.ts";
import { ZarrNode } from "../zarr/tree.ts";
import { abtemZarr } from "./conventions/abtem.ts";
import type { Facts } from "./conventions/convention.ts";
import { hyperspyFacts } from "./conventions/hyperspy.ts";
import { evenStep } from "./conventions/measured.ts";

export const choosesDataset = true;

type Found = Candidate & { readonly node: ZarrNode };

function stacksBelow(root: ZarrNode, file: string): Found[] {
  const stacks: Found[] = [];
  let visited = 0;
  function visit(node: ZarrNode, depth: number): void {
    checkLimit("the depth of its groups", depth, LIMITS.groupDepth, file);
    checkLimit("the number of its objects", ++visited, LIMITS.hdf5Objects, file);
    if (node.shape && mayHoldFrames(node.shape, node.isReal))
      stacks.push({ node, path: `/${node.key}`, shape: node.shape });
    const names = node.children();
    // Beside a HyperSpy signal lie thousands of groups of metadata.
    const isSignal = names.includes("axis-0") && names.includes("data");
    for (const name of isSignal ? ["data"] : names) visit(node.child(name), depth + 1);
  }
  visit(root, 0);
  return stacks;
}

function chooseArray(root: ZarrNode, file: string, dataset: string | undefined): Found {
  if (dataset === undefined) {
    const best = bestCandidate(file, stacksBelow(root, file));
    if (best) return best;
    throw holdsNoFrames(file);
  }
  const node = [root.get(dataset), root.get(`${dataset}/data`)].find((each) => each?.shape);
  if (!node?.shape) throw noSuchDataset(file, dataset, stacksBelow(root, file));
  return { node, path: `/${node.key}`, shape: node.shape };
}

/** quantem saves an object's fields under their names, and a list of text as attributes that are numbered. */
function quantem({ node, shape }: Found): Facts | undefined {
  const { parent, name } = node;
  if (!parent?.attribute("_autoserialize") || !/^_?array$/.test(name)) return undefined;
  const steps = parent.numbers("_sampling");
  const units = parent.get("_units");
  const axes = shape.map((_, axis) => ({ step: steps?.[axis], unit: units?.textAttribute(String(axis)) }));
  return { format: "quantem", ...readLabels(axes, shape, "quantem's axes") };
}

/** As xarray writes them: each axis has a name, and perhaps an array of that name beside it with its values. */
function namedAxes({ node, shape }: Found): Facts {
  const axes = shape.map((_, axis): Axis => {
    const name = node.axisNames[axis];
    if (typeof name !== "string") return {};
    const unit = node.parent?.get(name)?.textAttribute("units");
    return { name, unit, step: unit ? evenStep(node.parent?.numbers(name)) : undefined };
  });
  return { format: "zarr", ...readLabels(axes, shape, "the Zarr axes") };
}

function noteOf({ attributes, parent }: ZarrNode): string | undefined {
  const note = attributes[NOTE_NAME];
  if (note === undefined) return parent && noteOf(parent);
  return typeof note === "string" ? note : JSON.stringify(note);
}

export async function openFormat(path: string, access: Access, dataset: string | undefined): Promise<Source> {
  if (/(zarr\.json|\.zarray|\.zgroup)$/.test(path))
    throw new NotAnAcquisition(path, "this is only the metadata of a Zarr store", `Give its folder, ${dirname(path)}`);
  const isFolder = statSync(path).isDirectory();
  const storage = isFolder ? folderStorage(path, access) : await zipStorage(path);
  const root = new ZarrNode(storage);
  if (dataset === undefined) refuseResult(path, root.textAttribute(RESULT_NAME));
  const found = chooseArray(root, path, dataset);
  const { node, shape } = found;
  scanOfShape(shape, path, found.path);
  if (product(shape) === 0)
    throw new StemkitError("incomplete", "it holds no frames", { file: path, nextStep: "Save it again" });
  const {
    order = [...withoutPadding(shape).keys()],
    hasBeamInCorners,
    ...facts
  } = (node.parent && hyperspyFacts(node.parent, shape, path)) ??
  abtemZarr(node, shape, path) ??
  quantem(found) ??
  namedAxes(found);
  const array = await node.array();
  const note = noteOf(node);
  // Other writers may leave out a chunk that holds only the fill value, but stemkit writes them all.
  if (note !== undefined && array.lacksChunks && node.hasNoFill) {
    const nextStep = "Wait until it has been copied, or copy it again";
    throw new StemkitError("incomplete", "some of its chunks are missing", { file: path, nextStep });
  }
  const store = hasBeamInCorners ? centredStore(path, array.frames(order)) : array.frames(order);
  const absent = array.absentShare(order.slice(0, -2));
  const unwritten = `No chunks are stored for ${formatPercent(absent)} of the frames, which so hold Zarr's fill value. Check that it was written and copied to its end.`;
  const ordered = order.map((axis) => shape[axis]);
  const source = { ...facts, ...scanOfShape(ordered, path, found.path), dataset: found.path, store };
  const isGroupMember = isFolder && node !== root;
  return withNote({ ...source, isGroupMember, warnings: absent > 0 ? [unwritten] : [] }, note);
}
