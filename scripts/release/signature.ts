// The code signature of a Mach-O file, which is a hash of each of its pages. macOS kills a program with a wrong one.
// The layouts are those of Apple's mach-o/loader.h and kern/cs_blobs.h. A signature is big-endian, and the rest is not.
import { createHash } from "node:crypto";

const COMMANDS = { segment: 0x19, signature: 0x1d };
const MAGIC = { signature: 0xfade0cc0, directory: 0xfade0c02 };
const SHA256 = 2;
const HASHES: Readonly<Record<number, string>> = { 1: "sha1", [SHA256]: "sha256", 3: "sha256", 4: "sha384" };
const PAGE_BITS = 12;
/** Segments are mapped in units of the largest page that a Mac has. */
const MAPPING_BYTES = 16384;

/** Where each load command of a kind starts. */
function commandsOf(file: Buffer, kind: number): number[] {
  const starts: number[] = [];
  for (let left = file.readUInt32LE(16), at = 32; left > 0; left--, at += file.readUInt32LE(at + 4))
    if (file.readUInt32LE(at) === kind) starts.push(at);
  return starts;
}

function segmentNamed(file: Buffer, name: string): number {
  const isNamed = (at: number): boolean => file.toString("latin1", at + 8, at + 24).startsWith(`${name}\0`);
  const [start] = commandsOf(file, COMMANDS.segment).filter(isNamed);
  if (start === undefined) throw new Error(`the program has no segment ${name}`);
  return start;
}

/** The last page is hashed as far as it goes. */
function pageHashes(code: Buffer, pageBits: number, algorithm: string): Buffer[] {
  const pageBytes = 2 ** pageBits;
  return Array.from({ length: Math.ceil(code.length / pageBytes) }, (_, page) =>
    createHash(algorithm)
      .update(code.subarray(page * pageBytes, (page + 1) * pageBytes))
      .digest(),
  );
}

function faultsOfDirectory(directory: Buffer, code: Buffer): string[] {
  const [hashesAt, pages, covered] = [16, 28, 32].map((at) => directory.readUInt32BE(at));
  const [hashBytes, hashType, , pageBits] = directory.subarray(36, 40);
  const hashes = pageHashes(code.subarray(0, covered), pageBits, HASHES[hashType]);
  const stored = (page: number): Buffer => directory.subarray(hashesAt + page * hashBytes).subarray(0, hashBytes);
  const wrong = hashes.filter((hash, page) => !hash.subarray(0, hashBytes).equals(stored(page))).length;
  return [
    ...(wrong > 0 ? [`${wrong} of its ${pages} page hashes are wrong`] : []),
    ...(covered !== code.length || pages !== hashes.length ? [`it covers ${covered} of ${code.length} bytes`] : []),
  ];
}

/** None if every page is as its signature says. Undefined if it is not signed. */
export function signatureFaults(file: Buffer): string[] | undefined {
  const [command] = commandsOf(file, COMMANDS.signature);
  if (command === undefined) return undefined;
  const start = file.readUInt32LE(command + 8);
  const signature = file.subarray(start);
  if (signature.length !== file.readUInt32LE(command + 12)) return ["it does not end where the file does"];
  if (signature.readUInt32BE(0) !== MAGIC.signature) return ["it is not where the file says"];
  const directories = Array.from({ length: signature.readUInt32BE(8) }, (_, index) =>
    signature.subarray(signature.readUInt32BE(16 + 8 * index)),
  ).filter((blob) => blob.readUInt32BE(0) === MAGIC.directory);
  if (directories.length === 0) return ["it has no page hashes"];
  return directories.flatMap((directory) => faultsOfDirectory(directory, file.subarray(0, start)));
}

function words(...values: number[]): Buffer {
  const bytes = Buffer.alloc(4 * values.length);
  for (const [index, value] of values.entries()) bytes.writeUInt32BE(value, 4 * index);
  return bytes;
}

/** An executable with an ad hoc signature in place of the one that it had, as Apple's linker would make it. */
export function signedAgain(file: Buffer, identifier: string): Buffer {
  const [command] = commandsOf(file, COMMANDS.signature);
  const code = Buffer.from(file.subarray(0, file.readUInt32LE(command + 8)));
  const [text, linkEdit] = ["__TEXT", "__LINKEDIT"].map((name) => segmentNamed(code, name));
  const extentOf = (segment: number): number[] => [40, 48].map((at) => Number(code.readBigUInt64LE(segment + at)));
  const name = Buffer.from(`${identifier}\0`);
  const [version, adHocByLinker, isMainProgram, fieldsBytes] = [0x20400, 0x20002, 1, 88];
  const pages = Math.ceil(code.length / 2 ** PAGE_BITS);
  const hashesAt = fieldsBytes + name.length;
  const directoryBytes = hashesAt + 32 * pages;
  const index = words(MAGIC.signature, 20 + directoryBytes, 1, 0, 20);
  const [textStart, textBytes] = extentOf(text);
  const fields = Buffer.concat([
    words(MAGIC.directory, directoryBytes, version, adHocByLinker, hashesAt, fieldsBytes, 0, pages, code.length),
    Buffer.of(32, SHA256, 0, PAGE_BITS),
    Buffer.alloc(24),
    words(0, textStart, 0, textBytes, 0, isMainProgram),
  ]);
  // The sizes are on the first page, so they are set before it is hashed.
  const signatureBytes = index.length + directoryBytes;
  const linkEditBytes = code.length + signatureBytes - extentOf(linkEdit)[0];
  code.writeUInt32LE(signatureBytes, command + 12);
  code.writeBigUInt64LE(BigInt(Math.ceil(linkEditBytes / MAPPING_BYTES) * MAPPING_BYTES), linkEdit + 32);
  code.writeBigUInt64LE(BigInt(linkEditBytes), linkEdit + 48);
  return Buffer.concat([code, index, fields, name, Buffer.concat(pageHashes(code, PAGE_BITS, HASHES[SHA256]))]);
}
