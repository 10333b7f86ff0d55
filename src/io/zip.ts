// The members of a zip archive: where they lie, and their bytes.
import { pipeline } from "node:stream";
import { crc32, createInflateRaw, type InflateRaw, inflateRawSync } from "node:zlib";
import yauzl from "yauzl";
import { pause } from "../core/control.ts";
import { messageOf, StemkitError } from "../core/errors.ts";
import { InputFile } from "../core/files.ts";
import { checkLimit, LIMITS } from "../core/limits.ts";

const FIRST_MEMBER_MARK = "PK\x03\x04";
const ENTRY_MARK = "PK\x01\x02";
const COMPRESSIONS: Readonly<Record<number, ZipMember["compression"]>> = { 0: "stored", 8: "deflated" };
const READ_BYTES = 2 ** 16;
const INFLATED_BYTES = 2 ** 18;
/** Passes that overlap a little, as bands of a serpentine scan do, take turns among this many inflaters. */
const MOST_PAUSED = 3;
/** Small enough to be still in the processor's cache when its checksum is taken. */
const CHECKED_BYTES = 2 ** 18;

export interface ZipMember {
  readonly file: string;
  readonly name: string;
  readonly compression: "stored" | "deflated" | "other";
  readonly encrypted: boolean;
  /** Where it lies in the file, as stored. */
  readonly offset: number;
  readonly storedBytes: number;
  readonly bytes: number;
  readonly checksum: number;
}

class ArchiveReader extends yauzl.RandomAccessReader {
  readonly #input: InputFile;

  constructor(input: InputFile) {
    super();
    this.#input = input;
  }

  override read(
    out: Buffer,
    at: number,
    length: number,
    position: number,
    done: (error: null, got: number) => void,
  ): void {
    done(null, this.#input.readInto(out.subarray(at, at + length), position).length);
  }
}

function listingFailure(input: InputFile, cause: unknown): StemkitError {
  if (cause instanceof StemkitError) return cause;
  const details = { file: input.path, nextStep: "Wait until it has been written, or copy it again", cause };
  if (/encryption/.test(messageOf(cause))) return encrypted(input.path);
  if (!/signature not found/.test(messageOf(cause)))
    return new StemkitError("corrupt", "its list of members is damaged", details);
  // The list is written last.
  return FIRST_MEMBER_MARK.startsWith(input.read(0, 4).toString("latin1"))
    ? new StemkitError("incomplete", "the archive is cut short", details)
    : new StemkitError("corrupt", "it is not a zip archive", details);
}

function encrypted(file: string): StemkitError {
  return new StemkitError("unsupported", "the archive is encrypted", { file, nextStep: "Unpack it with its password" });
}

function damagedMember({ file, name }: ZipMember, cause?: unknown): StemkitError {
  return new StemkitError("corrupt", `its member ${name} is damaged`, { file, nextStep: "Copy the file again", cause });
}

export async function listZip(file: string): Promise<ZipMember[]> {
  using input = new InputFile(file);
  const members: ZipMember[] = [];
  try {
    const archive = await yauzl.fromRandomAccessReaderPromise(new ArchiveReader(input), input.size, {
      autoClose: false,
    });
    checkLimit("the number of its members", archive.entryCount, LIMITS.shards, file);
    for await (const entry of archive.eachEntry()) {
      const local = await archive.readLocalFileHeaderPromise(entry, { minimal: false });
      // No checksum covers the list, and to Zarr a chunk that is misnamed or left out is one of fill values.
      if (!local.fileName.equals(entry.fileNameRaw)) throw new Error("a member has two names");
      members.push({
        file,
        name: entry.fileName,
        compression: COMPRESSIONS[entry.compressionMethod] ?? "other",
        encrypted: entry.isEncrypted(),
        offset: local.fileDataStart,
        storedBytes: entry.compressedSize,
        bytes: entry.uncompressedSize,
        checksum: entry.crc32,
      });
    }
    if (input.read(Number(archive.readEntryCursor), 4).toString("latin1") === ENTRY_MARK)
      throw new Error("it has more members than it counts");
  } catch (error) {
    throw listingFailure(input, error);
  }
  return members;
}

/** The file is open only during each read, since an inflater may stay paused for ever. */
function readStored({ file, offset, storedBytes }: ZipMember, at: number, length: number): Buffer {
  using input = new InputFile(file);
  return input.read(offset + at, Math.min(length, storedBytes - at));
}

function* storedParts(member: ZipMember): Generator<Buffer> {
  for (let at = 0; at < member.storedBytes; at += READ_BYTES) yield readStored(member, at, READ_BYTES);
}

/** Members whose checksum has been found right. A source that changes later is noticed elsewhere. */
const verified = new WeakSet<ZipMember>();
const checkedPart = new Uint8Array(CHECKED_BYTES);

/** Yields between parts, so that a caller can let other work run. */
function* verifying(member: ZipMember, input: InputFile): Generator<void> {
  const { offset, storedBytes } = member;
  let checksum = 0;
  for (let at = 0; at < storedBytes; at += CHECKED_BYTES) {
    yield;
    checksum = crc32(input.readInto(checkedPart.subarray(0, storedBytes - at), offset + at), checksum);
  }
  if (checksum !== member.checksum || storedBytes !== member.bytes) throw damagedMember(member);
  verified.add(member);
}

/** Throws if one of an archive's stored members is damaged. Each is read for this only once. */
export function verifyStored(members: readonly ZipMember[]): void {
  const unverified = members.filter((member) => member.compression === "stored" && !verified.has(member));
  if (unverified.length === 0) return;
  using input = new InputFile(unverified[0].file);
  for (const member of unverified) for (const _ of verifying(member, input));
}

/** The same, for one that may be too large to hold the thread for. */
export async function verifyLargeStored(member: ZipMember): Promise<void> {
  if (verified.has(member)) return;
  using input = new InputFile(member.file);
  for (const _ of verifying(member, input)) await pause({});
}

/** Reads a deflated member, forward only. */
export class Inflater {
  /** Of the next byte. */
  offset = 0;
  readonly #member: ZipMember;
  readonly #stream: InflateRaw = createInflateRaw({ chunkSize: INFLATED_BYTES });
  readonly #parts: AsyncIterator<Buffer> = this.#stream[Symbol.asyncIterator]();
  #unread: Buffer = Buffer.alloc(0);
  #checksum = 0;

  constructor(member: ZipMember) {
    this.#member = member;
    // Its errors reach whoever reads the stream.
    pipeline(storedParts(member), this.#stream, () => {});
  }

  async #inflateMore(): Promise<void> {
    const { value: part } = await this.#parts.next().catch((error) => {
      throw error instanceof StemkitError ? error : damagedMember(this.#member, error);
    });
    if (!part) throw damagedMember(this.#member);
    this.#unread = part;
    this.#checksum = crc32(part, this.#checksum);
    const { bytes, checksum } = this.#member;
    const end = this.offset + part.length;
    if (end > bytes || (end === bytes && this.#checksum !== checksum)) throw damagedMember(this.#member);
  }

  /** `offset` must not lie before that of the next byte. */
  async readInto(out: Uint8Array, offset: number): Promise<void> {
    for (const end = offset + out.length; this.offset < end; ) {
      if (this.#unread.length === 0) await this.#inflateMore();
      const taken = Math.min(this.#unread.length, end - this.offset);
      const skipped = Math.max(0, offset - this.offset);
      if (skipped < taken) out.set(this.#unread.subarray(skipped, taken), this.offset + skipped - offset);
      this.#unread = this.#unread.subarray(taken);
      this.offset += taken;
    }
  }

  [Symbol.dispose](): void {
    this.#stream.destroy();
  }
}

/** Deflate cannot seek. So inflaters are kept where they stopped, and a later read goes on from the nearest. */
export class PausedInflaters {
  readonly #member: ZipMember;
  readonly #paused: Inflater[] = [];

  constructor(member: ZipMember) {
    this.#member = member;
  }

  /** One that has not passed `offset`. It is the caller's alone, until it is given back. */
  take(offset: number): Inflater {
    const [nearest] = this.#paused.filter((each) => each.offset <= offset).sort((a, b) => b.offset - a.offset);
    return nearest ? this.#paused.splice(this.#paused.indexOf(nearest), 1)[0] : new Inflater(this.#member);
  }

  /** The first that is given back goes on to the end, since only there is the checksum known. Throws if that is wrong. */
  async giveBack(inflater: Inflater): Promise<void> {
    if (verified.has(this.#member) && inflater.offset < this.#member.bytes) {
      if (this.#paused.push(inflater) > MOST_PAUSED) this.#paused.shift()?.[Symbol.dispose]();
      return;
    }
    using ending = inflater;
    await ending.readInto(new Uint8Array(), this.#member.bytes);
    verified.add(this.#member);
  }
}

export function checkReadable(member: ZipMember): void {
  const { file, name, compression } = member;
  if (member.encrypted) throw encrypted(file);
  if (compression !== "other") return;
  const details = { file, nextStep: "Unpack it" };
  throw new StemkitError("unsupported", `its member ${name} is neither stored nor deflated`, details);
}

/** All of a deflated member that is small enough to be a chunk. */
export function inflateWhole(member: ZipMember): Buffer {
  const { file, name, storedBytes, bytes, checksum } = member;
  checkLimit(`the size of its deflated member ${name}`, Math.max(bytes, storedBytes), LIMITS.chunkBytes, file);
  const stored = readStored(member, 0, storedBytes);
  let inflated: Buffer;
  try {
    inflated = inflateRawSync(stored, { maxOutputLength: Math.max(1, bytes) });
  } catch (error) {
    throw damagedMember(member, error);
  }
  if (inflated.length !== bytes || crc32(inflated) !== checksum) throw damagedMember(member);
  return inflated;
}

export async function inflatePart(member: ZipMember, start: number, length: number): Promise<Buffer> {
  using inflater = new Inflater(member);
  const part = Buffer.alloc(length);
  await inflater.readInto(part, start);
  return part;
}

/** A member's first bytes. Throws if it is stored in a way that cannot be read. */
export async function readStart(member: ZipMember, mostBytes: number): Promise<Buffer> {
  checkReadable(member);
  if (member.compression === "stored") return readStored(member, 0, mostBytes);
  return inflatePart(member, 0, Math.min(mostBytes, member.bytes));
}
