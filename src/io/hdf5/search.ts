// Finds the one dataset of frames in an HDF5 file.
import { existsSync } from "node:fs";
import { basename } from "node:path";
import { StemkitError } from "../../core/errors.ts";
import { spelled } from "../../core/files.ts";
import { checkLimit, LIMITS } from "../../core/limits.ts";
import { NotAnAcquisition } from "../access.ts";
import { isPattern } from "../axes.ts";
import { bestCandidate, type Candidate, holdsNoFrames, mayHoldFrames, noSuchDataset } from "../candidates.ts";
import type { Hdf5Node } from "./tree.ts";

/** A dataset, with the path and the group by which it was reached: a link may lead elsewhere. */
export interface Found {
  readonly node: Hdf5Node;
  readonly parent: Hdf5Node;
  readonly path: string;
}

type Stack = Found & Candidate;

function walk(root: Hdf5Node): { stacks: Stack[]; broken?: StemkitError } {
  const seen = new Set<string>();
  const stacks: Stack[] = [];
  let broken: StemkitError | undefined;
  let visited = 0;
  function visit(parent: Hdf5Node, above: string, depth: number): void {
    checkLimit("the depth of its groups", depth, LIMITS.groupDepth, root.filePath);
    for (const name of parent.children()) {
      checkLimit("the number of its objects", ++visited, LIMITS.hdf5Objects, root.filePath);
      try {
        const node = parent.get(name);
        const identity = `${node?.address} ${node?.filePath}`;
        if (!node || seen.has(identity)) continue;
        seen.add(identity);
        if (!node.isDataset) visit(node, `${above}/${name}`, depth + 1);
        else if (mayHoldFrames(node.header.shape, node.header.toNumber !== undefined))
          stacks.push({ node, parent, path: `${above}/${name}`, shape: node.header.shape });
      } catch (error) {
        // A dangling link matters only if it may have led to the frames.
        if (!(error instanceof StemkitError) || (error.code === "limit" && !/links/.test(error.reason))) throw error;
        broken ??= error;
      }
    }
  }
  visit(root, "", 0);
  return { stacks, broken };
}

export function datasetAt(root: Hdf5Node, path: string): Found | undefined {
  const [, above, name] = /^(.*?)([^/]*)\/*$/.exec(path) as string[];
  const parent = root.get(above);
  const node = parent?.get(name);
  return parent && node?.isDataset ? { node, parent, path: `/${above}${name}`.replace(/\/+/g, "/") } : undefined;
}

export function namedDataset(root: Hdf5Node, path: string): Found {
  const found = datasetAt(root, path) ?? datasetAt(root, `${path}/data`) ?? datasetAt(root, `${path}/datacube`);
  if (found) return found;
  throw noSuchDataset(root.filePath, path, walk(root).stacks);
}

export function onlyDataset(root: Hdf5Node): Found {
  const file = root.filePath;
  const { stacks, broken } = walk(root);
  const hasStack = stacks.some(({ shape }) => !isPattern(shape));
  if (broken && !hasStack) throw broken;
  const master = spelled(file.replace(/(_em_metadata)?\.h5$/i, ""), "_master.h5");
  if (!hasStack && existsSync(master))
    throw new NotAnAcquisition(
      file,
      "this is a sidecar, which holds no frames",
      `Give its master, ${basename(master)}`,
    );
  const best = bestCandidate(file, stacks);
  if (best) return best;
  throw holdsNoFrames(file);
}
