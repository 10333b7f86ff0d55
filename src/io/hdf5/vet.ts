// Checks the structures that libhdf5 trusts blindly. Most have no checksum, and on a damaged object header
// or heap of strings the library crashes or never returns.
import { StemkitError } from "../../base/errors.ts";
import { InputFile } from "../../base/files.ts";
import { LIMITS } from "../../base/limits.ts";
import { addressAt, findSuperblock, messagesOf } from "./layout.ts";

const [DATASPACE, DATATYPE, LAYOUT, FILTERS, ATTRIBUTE] = [1, 3, 8, 11, 12];
const [INTEGER, FLOAT, ENUM, VARIABLE_LENGTH] = [0, 1, 8, 9];
const [COMPACT, CONTIGUOUS, CHUNKED, VIRTUAL] = [0, 1, 2, 3];
const HEAP_REFERENCE_BYTES = 16;

/** Reading past a buffer throws the same kind of error. */
function insist(sound: boolean): void {
  if (!sound) throw new RangeError();
}

function padded(size: number): number {
  return 8 * Math.ceil(size / 8);
}

/** Jenkins's lookup3, HDF5's checksum. */
function checksum(bytes: Buffer): number {
  const state = new Int32Array(3).fill(0xdeadbeef + bytes.length);
  const rotated = (value: number, by: number): number => (value << by) | (value >>> (32 - by));
  const words = Buffer.concat([bytes, Buffer.alloc(12)]);
  for (let at = 0; at < bytes.length; at += 12) {
    for (let i = 0; i < 3; i++) state[i] += words.readInt32LE(at + 4 * i);
    const last = at + 12 >= bytes.length;
    for (const [step, by] of (last ? [14, 11, 25, 16, 4, 14, 24] : [4, 6, 8, 16, 19, 4]).entries()) {
      const [to, from, other] = last ? [(step + 2) % 3, (step + 1) % 3, 0] : [step % 3, (step + 2) % 3, (step + 1) % 3];
      if (last) state[to] = (state[to] ^ state[from]) - rotated(state[from], by);
      else
        [state[to], state[from]] = [(state[to] - state[from]) ^ rotated(state[from], by), state[from] + state[other]];
    }
  }
  return state[2] >>> 0;
}

/** How many elements a dataspace message describes. */
function countIn(space: Buffer): number {
  const [version, rank, flags] = [space.readUInt8(0), space.readUInt8(1), space.readUInt8(2)];
  const start = version === 1 ? 8 : 4;
  insist(rank <= 32 && space.length >= start + 8 * rank * (flags & 1 ? 2 : 1));
  const empty = version > 1 && space[3] === 2;
  return Array.from({ length: rank }, (_, axis) => addressAt(space, start + 8 * axis)).reduce(
    (a, b) => a * b,
    empty ? 0 : 1,
  );
}

/** The size of an element, and whether it refers to the heap. */
function elementIn(type: Buffer): { size: number; inHeap: boolean } {
  const [kind, size] = [type.readUInt8(0) & 15, type.readUInt32LE(4)];
  if (kind === INTEGER || kind === FLOAT)
    insist(size <= 16 && type.readUInt16LE(8) + type.readUInt16LE(10) <= 8 * size);
  if (kind === FLOAT)
    insist(Math.max(type[2] + 1, type.readUInt8(12) + type[13], type[14] + type.readUInt8(15)) <= 8 * size);
  if (kind === ENUM) {
    const namedAndValued = type.readUInt16LE(1) * (size + (type[0] >> 4 < 3 ? 8 : 2));
    insist(elementIn(type.subarray(8)).size === size && 20 + namedAndValued <= type.length);
  }
  const text = kind === VARIABLE_LENGTH && (type[1] & 15) === 1;
  if (text)
    insist(size === HEAP_REFERENCE_BYTES && (type[8] & 15) === INTEGER && elementIn(type.subarray(8)).size === 1);
  return { size, inHeap: text };
}

function checkFilters(body: Buffer): void {
  const old = body.readUInt8(0) === 1;
  let at = old ? 8 : 2;
  for (let filter = 0; filter < body.readUInt8(1); filter++) {
    const named = old || body.readUInt16LE(at) >= 256;
    const [name, values] = [named ? body.readUInt16LE(at + 2) : 0, body.readUInt16LE(at + (named ? 6 : 4))];
    at += (named ? 8 : 6) + name + (old ? padded(4 * values) : 4 * values);
  }
  insist(at <= body.length);
}

class Vetting {
  readonly #file: InputFile;
  readonly #base: number;
  readonly #heaps = new Map<number, Map<number, Buffer>>();

  constructor(file: InputFile, base: number) {
    this.#file = file;
    this.#base = base;
  }

  #heapObject(address: number, index: number): Buffer {
    const objects = this.#heaps.get(address) ?? new Map<number, Buffer>();
    if (!this.#heaps.has(address)) {
      const size = addressAt(this.#file.read(this.#base + address, 16), 8);
      const heap = this.#file.read(this.#base + address, Math.min(size, LIMITS.chunkBytes));
      insist(heap.length === size && heap.toString("latin1", 0, 4) === "GCOL");
      for (let at = 16, step = 0; at + 16 <= size; at += step) {
        const [number, length] = [heap.readUInt16LE(at), addressAt(heap, at + 8)];
        // Object 0 is the free space, and its length counts its own header.
        step = number === 0 ? length : 16 + padded(length);
        insist(number === 0 ? at + step === size : at + step <= size);
        if (number > 0) objects.set(number, heap.subarray(at + 16, at + 16 + length));
      }
      this.#heaps.set(address, objects);
    }
    insist(objects.has(index));
    return objects.get(index) as Buffer;
  }

  #checkStrings(references: Buffer, count: number): void {
    for (let at = 0; at < count * HEAP_REFERENCE_BYTES; at += HEAP_REFERENCE_BYTES) {
      const address = addressAt(references, at + 4);
      const length = address === 0 ? 0 : this.#heapObject(address, references.readUInt32LE(at + 12)).length;
      insist(length === references.readUInt32LE(at));
    }
  }

  #checkAttribute(body: Buffer): void {
    const version = body.readUInt8(0);
    const [name, type, space] = [2, 4, 6].map((at) => (version === 1 ? padded : Number)(body.readUInt16LE(at)));
    const start = (version === 3 ? 9 : 8) + name;
    const data = start + type + space;
    insist(name > 0 && data <= body.length && body[start - name + body.readUInt16LE(2) - 1] === 0);
    const sharesTypeOrSpace = version > 1 && body[1] !== 0;
    if (sharesTypeOrSpace) return;
    const { size, inHeap } = elementIn(body.subarray(start, start + type));
    const count = countIn(body.subarray(start + type, data));
    insist(data + count * size <= body.length);
    if (inHeap) this.#checkStrings(body.subarray(data), count);
  }

  #checkLayout(layout: Buffer, element: ReturnType<typeof elementIn>, count: number): void {
    const kind = layout.readUInt8(0) >= 3 ? layout[1] : undefined;
    if (kind === COMPACT)
      insist(layout.readUInt16LE(2) === count * element.size && layout.length >= 4 + count * element.size);
    if (kind === CHUNKED && layout[0] === 3)
      for (let axis = 0; axis < layout.readUInt8(2); axis++) insist(layout.readUInt32LE(11 + 4 * axis) > 0);
    if (kind === VIRTUAL && Number.isFinite(addressAt(layout, 2))) {
      const mappings = this.#heapObject(addressAt(layout, 2), layout.readUInt32LE(10));
      insist(checksum(mappings.subarray(0, -4)) === mappings.readUInt32LE(mappings.length - 4));
    }
    if (kind === COMPACT && element.inHeap) this.#checkStrings(layout.subarray(4), count);
    if (kind !== CONTIGUOUS || !Number.isFinite(addressAt(layout, 2))) return;
    const [start, bytes] = [this.#base + addressAt(layout, 2), count * element.size];
    insist(start + bytes <= this.#file.size);
    if (element.inHeap && bytes <= 2 * LIMITS.headerBytes) this.#checkStrings(this.#file.read(start, bytes), count);
  }

  checkObject(address: number): void {
    const messages = [...messagesOf(this.#file, this.#base, address)].filter(({ shared }) => !shared);
    for (const { type, body } of messages) {
      if (type === ATTRIBUTE) this.#checkAttribute(body);
      if (type === FILTERS) checkFilters(body);
    }
    const [layout, type, space] = [LAYOUT, DATATYPE, DATASPACE].map(
      (wanted) => messages.find((each) => each.type === wanted)?.body,
    );
    if (layout && type && space) this.#checkLayout(layout, elementIn(type), countIn(space));
  }
}

/** Throws if the library should not be let near an object. Without an address, the root group is meant. */
export function vetObject(path: string, name: string, address: number | undefined): void {
  using file = new InputFile(path);
  const superblock = findSuperblock(file);
  // A file that is cut short gets its own message when the library refuses it.
  if (superblock?.addressBytes !== 8 || superblock.lengthBytes !== 8 || superblock.fileBytes > file.size) return;
  try {
    new Vetting(file, superblock.base).checkObject(address ?? superblock.rootAddress);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    throw new StemkitError("corrupt", `the header of ${name} is damaged`, {
      file: path,
      nextStep: "Wait until it has been written, or copy it again",
    });
  }
}
