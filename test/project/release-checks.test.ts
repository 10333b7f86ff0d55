// What a release needs on systems that the tests do not run on.
import { expect, test } from "bun:test";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import * as fc from "fast-check";
import { checkMacForMetal } from "../../ffi/build-gpu.ts";
import { checkSignature } from "../../scripts/release/check-files.ts";
import { signatureFaults, signedAgain } from "../../scripts/release/signature.ts";
import { root, run, scratch, succeed } from "../support/tools.ts";

const CODE_BYTES = 3 * 4096 + 160;
const [TEXT, LINK_EDIT, SIGNATURE] = [32, 104, 176];

/** Two segments, and room for a signature after a last page that is not whole. */
function machO() {
  const file = Buffer.alloc(CODE_BYTES + 9000, "some code").fill(0, 0, 192);
  const put = (at, ...words) => file.set(new Uint8Array(Uint32Array.from(words).buffer), at);
  put(0, 0xfeedfacf, 0x1000007, 3, 2, 3, 160);
  for (const [at, name, start, size] of [
    [TEXT, "__TEXT", 0, 8192],
    [LINK_EDIT, "__LINKEDIT", 8192, file.length - 8192],
  ]) {
    put(at, 0x19, 72);
    file.write(name, at + 8);
    put(at + 40, start, 0, size);
  }
  put(SIGNATURE, 0x1d, 16, CODE_BYTES, 9000);
  return file;
}

const signed = signedAgain(machO(), "stemkit");

test("a new signature has each page's hash, and ends the file and its last segment", () => {
  const hashes = [0, 1, 2, 3].map((page) =>
    Bun.SHA256.hash(signed.subarray(4096 * page, Math.min(4096 * (page + 1), CODE_BYTES)), "hex"),
  );
  expect(signed.subarray(-4 * 32).toString("hex")).toBe(hashes.join(""));
  expect([signatureFaults(signed), signed.readUInt32LE(LINK_EDIT + 48)]).toEqual([[], signed.length - 8192]);
});

test("the check finds a change to any page, bytes after the signature, and a missing one", () => {
  const check = (file, arch = "x64") => {
    const path = join(scratch(), "program");
    writeFileSync(path, file);
    return () => checkSignature(path, { arch });
  };
  const changedAt = (at) => Buffer.from(signed).fill(signed[at] ^ 1, at, at + 1);
  fc.assert(
    fc.property(fc.integer({ min: 192, max: CODE_BYTES - 1 }), (at) => {
      expect(signatureFaults(changedAt(at))).toEqual(["1 of its 4 page hashes are wrong"]);
    }),
    { seed: 1 },
  );
  expect(check(signed)).not.toThrow();
  expect(check(changedAt(CODE_BYTES - 1))).toThrow("page hashes are wrong");
  expect(check(Buffer.concat([signed, Buffer.of(0)]))).toThrow("does not end");
  const unsigned = Buffer.from(signed).fill(2, 16, 17);
  expect(check(unsigned)).not.toThrow();
  expect(check(unsigned, "arm64")).toThrow("is not signed");
});

test.each([
  ["1.4.0", 1],
  ["1.4.1", 0],
])("set-up's test of Bun %s ends with %d", async (version, status) => {
  const [, script] = /if ! bun -e '(.*?)'/.exec(await Bun.file(join(root, "scripts/setup.sh")).text());
  expect(run([process.execPath, "-e", script.replace("Bun.version", `"${version}"`)]).status).toBe(status);
});

test.each(["CONDA_PREFIX", "STEMKIT_WGPU"])(
  "on Windows, wgpu is found in the conda prefix that %s names",
  (variable) => {
    const prefix = scratch();
    const library = join(prefix, "Library", "bin", "wgpu_native.dll");
    mkdirSync(dirname(library), { recursive: true });
    writeFileSync(library, "");
    const script = 'console.log((await import("./ffi/wgpu.ts")).findWgpu("win32"))';
    const env = { STEMKIT_WGPU: "", [variable]: prefix };
    expect(succeed([process.execPath, "-e", script], { cwd: root, env }).trim()).toBe(library);
  },
);

test("the Metal build says which macOS it needs", () => {
  for (const version of ["22.6.0", "23.4.0"]) expect(() => checkMacForMetal(version)).toThrow("macOS 14.5");
  for (const version of ["23.5.0", "24.0.0", "27.0.0"]) expect(() => checkMacForMetal(version)).not.toThrow();
});
