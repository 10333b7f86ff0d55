// Files that go with another: those that are found by its name, and a probe from the same camera.
import { expect, test } from "bun:test";
import { readdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { encodeNpy, inspect, open, read, save, wrap } from "../../mod.ts";
import { findAcquisitions } from "../../src/dataset/folders/discover.ts";
import { companionFrame } from "../../src/dataset/references/companion.ts";
import { writeMrc } from "../support/mrc.ts";
import { nanobeam } from "../support/nanobeam.ts";
import { diskScan } from "../support/scans.ts";
import { cli, scratch } from "../support/tools.ts";

function mib(first, count) {
  const frame = (number) => {
    const header = `MQ1,${String(number).padStart(6, "0")},00384,01,0004,0004,U08,   1x1,`.padEnd(384);
    return Buffer.concat([Buffer.from(header), Buffer.alloc(16, number)]);
  };
  return Buffer.concat(Array.from({ length: count }, (_, at) => frame(first + at)));
}

const HDR = "HDR,\nFrames in Acquisition (Number):\t6\nFrames per Trigger (Number):\t3\n";

/** Each writes a scan of 2 × 3 whose shape is in another file than its frames. */
const WRITERS = {
  Merlin(folder) {
    writeFileSync(join(folder, "scan.hdr"), HDR);
    writeFileSync(join(folder, "scan.mib"), mib(1, 6));
  },
  "a Merlin series"(folder) {
    writeFileSync(join(folder, "scan.hdr"), HDR);
    for (const row of [0, 1]) writeFileSync(join(folder, `scan${row + 1}.mib`), mib(1 + 3 * row, 3));
  },
  EMPAD(folder) {
    const xml = '<root><raw_file filename="scan.raw"/><pix_x>3</pix_x><pix_y>2</pix_y></root>';
    writeFileSync(join(folder, "scan.xml"), xml);
    writeFileSync(join(folder, "scan.raw"), new Float32Array(6 * 130 * 128).fill(1.5));
  },
  "Direct Electron"(folder) {
    writeMrc(join(folder, "scan_movie.mrc"), new Uint16Array(6 * 16).fill(2), [4, 4]);
    writeFileSync(join(folder, "scan_info.txt"), "Scan - Size X = 3\nScan - Size Y = 2\n");
  },
  ARINA: (folder) => save(wrap(diskScan(5, [2, 3])), join(folder, "scan_master.h5")),
};

const SPELLINGS = {
  extensions: (name) => name.replace(/\.\w+$/, (extension) => extension.toUpperCase()),
  names: (name) => name.toUpperCase(),
};

for (const [what, spell] of Object.entries(SPELLINGS)) {
  test.each(Object.keys(WRITERS))(`%s reads the same with its ${what} in capitals`, async (format) => {
    const folder = scratch();
    await WRITERS[format](folder);
    async function contents() {
      const found = await findAcquisitions(folder, {});
      expect(found).toHaveLength(1);
      return await read(await open(found[0].path));
    }
    const { data } = await contents();
    for (const name of readdirSync(folder)) renameSync(join(folder, name), join(folder, spell(name)));
    const { shape, data: again } = await contents();
    expect([shape.slice(0, 2), again]).toEqual([[2, 3], data]);
    for (const name of readdirSync(folder).filter((name) => /\.(mib|hdr|xml|raw)$/i.test(name)))
      expect((await inspect(join(folder, name))).scanShape).toEqual([2, 3]);
  });
}

test("a probe is corrected as the scan is, once, and needs no scan shape", async () => {
  const folder = scratch();
  function saved(name, shape, values) {
    writeFileSync(join(folder, name), encodeNpy({ dtype: "float32", shape, data: Float32Array.from(values) }));
    return join(folder, name);
  }
  const probe = Array.from({ length: 16 }, (_, pixel) => ([5, 6, 9, 10].includes(pixel) ? 40 : 0));
  const gain = probe.map((_, pixel) => (pixel % 2 ? 2 : 0.5));
  const raw = probe.map((value, pixel) => 100 + value * gain[pixel]);
  const scan = saved("scan.npy", [1, 1, 4, 4], raw);
  const options = { dark: 100, gain: saved("gain.npy", [4, 4], gain) };
  for (const path of [
    saved("raw.npy", [4, 4], raw),
    saved("stack.npy", [6, 4, 4], Array(6).fill(raw).flat()),
    saved("corrected.npy", [4, 4], probe),
  ])
    expect([...(await companionFrame(path, scan, options)).frame.data]).toEqual(probe);
});

test("disks corrects the file that --probe names", async () => {
  const cwd = scratch();
  const { scan } = nanobeam({ scanShape: [3, 4] });
  const vacuum = nanobeam({ scanShape: [1, 4], specimenAt: () => "vacuum" }).scan;
  async function probeWith(dark) {
    for (const [name, dataset, axes] of [
      ["scan", scan, 0],
      ["probe", vacuum, 1],
    ]) {
      const { shape, data } = await read(dataset);
      const raw = Float32Array.from(data, (count, at) => count + dark[at % dark.length]);
      writeFileSync(join(cwd, `${name}.npy`), encodeNpy({ dtype: "float32", shape: shape.slice(axes), data: raw }));
    }
    writeFileSync(join(cwd, "dark.npy"), encodeNpy({ dtype: "float32", shape: scan.detectorShape, data: dark }));
    const words = ["disks", "scan.npy", "--probe", "probe.npy", "--dark", "dark.npy", "--json"];
    return JSON.parse(cli(words, { cwd }).stdout).parameters.probe.sha256;
  }
  const none = new Float32Array(scan.detectorShape[0] * scan.detectorShape[1]);
  expect(await probeWith(none.map((_, pixel) => 100 + (pixel % 7)))).toBe(await probeWith(none));
});
