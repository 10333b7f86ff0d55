// The B-tree (version 1) that lists the chunks of a dataset of frames.
import { product } from "../../../core/arrays.ts";
import type { Appender } from "./appender.ts";
import { NOWHERE, packed, uint } from "./structures.ts";

/** libhdf5's default, which a file cannot leave unsaid and differ from. */
const CHILDREN_A_NODE = 64;
const NODE_HEADER_BYTES = 24;

export class ChunkIndex {
  /** For each axis of the scan: how many chunks there are, and how many frames each spans. */
  readonly #counts: readonly number[];
  readonly #sides: readonly number[];
  readonly #addresses: Float64Array;
  readonly #sizes: Uint32Array;
  readonly #isUnfiltered: Uint8Array;
  /** A chunk's size and skipped filters, and where it begins along each axis and within an element. */
  readonly #keyBytes: number;

  /** `scanShape` has the axes before a frame's two. */
  constructor(scanShape: readonly number[], framesPerChunk: number) {
    this.#sides = scanShape.map((_, axis) => (axis === scanShape.length - 1 ? framesPerChunk : 1));
    this.#counts = scanShape.map((length, axis) => Math.ceil(length / this.#sides[axis]));
    this.#addresses = new Float64Array(product(this.#counts));
    this.#sizes = new Uint32Array(product(this.#counts));
    this.#isUnfiltered = new Uint8Array(this.#sizes.length);
    this.#keyBytes = 8 + 8 * (scanShape.length + 3);
  }

  get #nodeBytes(): number {
    return NODE_HEADER_BYTES + this.#keyBytes + CHILDREN_A_NODE * (this.#keyBytes + 8);
  }

  /** What `write` appends. */
  get bytes(): number {
    let nodes = 0;
    for (let count = this.#sizes.length; nodes === 0 || count > 1; nodes += count)
      count = Math.ceil(count / CHILDREN_A_NODE);
    return nodes * this.#nodeBytes;
  }

  add(at: readonly number[], address: number, size: number, isUnfiltered = false): void {
    const chunk = at.reduce((sum, coordinate, axis) => sum * this.#counts[axis] + coordinate / this.#sides[axis], 0);
    this.#addresses[chunk] = address;
    this.#sizes[chunk] = size;
    this.#isUnfiltered[chunk] = Number(isUnfiltered);
  }

  /** Returns the root's address. */
  write(file: Pick<Appender, "size" | "append">): number {
    if (this.#sizes.includes(0)) throw new Error("a frame was not written");
    const nodeBytes = this.#nodeBytes;
    let children = this.#addresses;
    for (let level = 0; level === 0 || children.length > 1; level++) {
      const nodeCount = Math.ceil(children.length / CHILDREN_A_NODE);
      const nodes = Float64Array.from({ length: nodeCount }, (_, node) => file.size + node * nodeBytes);
      const sibling = (node: number): Buffer => (node in nodes ? uint(nodes[node], 8) : NOWHERE);
      for (let node = 0; node < nodeCount; node++) {
        const first = node * CHILDREN_A_NODE;
        const own = children.subarray(first, first + CHILDREN_A_NODE);
        const bytes = Buffer.alloc(nodeBytes);
        bytes.set(packed("TREE", 1, level, uint(own.length, 2), sibling(node - 1), sibling(node + 1)));
        // Keys and children take turns, and the last key is where the next node begins.
        for (let i = 0, at = NODE_HEADER_BYTES; i <= own.length; i++, at += this.#keyBytes + 8) {
          this.#putKey(bytes, at, Math.min((first + i) * CHILDREN_A_NODE ** level, this.#sizes.length));
          if (i < own.length) bytes.writeUIntLE(own[i], at + this.#keyBytes, 6);
        }
        file.append(bytes);
      }
      children = nodes;
    }
    return children[0];
  }

  #putKey(node: Buffer, at: number, chunk: number): void {
    node.writeUInt32LE(this.#sizes[chunk] ?? 0, at);
    node[at + 4] = this.#isUnfiltered[chunk] ?? 0;
    let rest = chunk;
    for (let axis = this.#counts.length - 1; axis >= 0; axis--) {
      node.writeUInt32LE((axis > 0 ? rest % this.#counts[axis] : rest) * this.#sides[axis], at + 8 + 8 * axis);
      rest = Math.floor(rest / this.#counts[axis]);
    }
  }
}
