// Our own writer of HDF5, judged by two versions of HDF5's library.
import { expect, test } from "bun:test";
import { join } from "node:path";
import { bytesOf, DTYPES, fromFloat64, ndArray } from "../../src/core/arrays.ts";
import { Hdf5Writer } from "../../src/output/export/hdf5-writer.ts";
import { needing, runPython, scratch, succeed, withPython } from "../support/tools.ts";

/** With more frames than two levels of the index hold, and more text than one collection of the heap. */
function written() {
  const folder = scratch();
  using other = new Hdf5Writer(join(folder, "other.h5"));
  other.dataset("a/seven", 7n);
  other.finish();

  using file = new Hdf5Writer(join(folder, "all.h5"));
  for (const dtype of DTYPES) {
    const last = dtype.startsWith("u") ? 6 : dtype.startsWith("i") ? -6 : -6.5;
    const array = ndArray(dtype, [2, 3], fromFloat64(dtype, Float64Array.of(1, 2, 3, 4, 5, last)));
    file.dataset(`arrays/${dtype}`, array);
    file.attributes("arrays", { [dtype]: array });
  }
  file.attributes("/", { count: -(2n ** 60n) - 1n, ratio: 0.1, empty: "" });
  file.dataset("größe/Å", "é".repeat(5000));
  file.dataset("none", ndArray("uint8", [0, 3], new Uint8Array(0)));
  for (let i = 0; i < 300; i++) file.group("notes", { [`n${i}`]: "x".repeat(i) });
  for (let i = 0; i < 40; i++) file.link(`links/${i}`, "other.h5", "/a/seven");
  const put = file.frames("frames", [67, 71, 2, 3], "uint16", false);
  for (let frame = 67 * 71 - 1; frame >= 0; frame--)
    put([Math.floor(frame / 71), frame % 71], bytesOf(Uint16Array.from({ length: 6 }, (_, i) => 6 * frame + i)));
  file.finish();
  return join(folder, "all.h5");
}

withPython("h5py reads every kind of value, and can change the file", () => {
  expect(runPython("check_written.py", written())).toBe("");
});

needing(Bun.which("h5dump"), "h5dump")("the system's older library reads all of it", () => {
  const dump = succeed(["h5dump", written()], { maxBuffer: 2 ** 24 });
  expect(dump).toContain("(66,70,1,0): 28539, 28540, 28541");
});

test("a dataset that lacks a frame is never finished", () => {
  using file = new Hdf5Writer(join(scratch(), "short.h5"));
  file.frames("frames", [2, 1, 1], "uint8", false)([0], Uint8Array.of(1));
  expect(() => file.finish()).toThrow("a frame was not written");
});
