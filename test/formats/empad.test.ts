import { expect, test } from "bun:test";
import { copyFileSync, renameSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { open, readFrame } from "../../mod.ts";
import { valuesOf } from "../support/calibration.ts";
import { failureOf, publicData, scratch, withPublicData } from "../support/tools.ts";

const BARE = 128 * 128;
const FOOTED = 130 * 128;

/** A bright disk on a floor that tells the frame's number. */
function frameOf(number) {
  return Float32Array.from(
    { length: BARE },
    (_, at) => number + (Math.hypot((at >> 7) - 60, (at & 127) - 70) < 9) * 500,
  );
}

function acquisition({
  rows = 3,
  cols = 5,
  frames = rows * cols,
  stride = FOOTED,
  sizes = [1, 1],
  shapes = [],
  measured = "",
}) {
  const folder = scratch();
  const raw = `scan_x${cols}_y${rows}.raw`;
  const values = new Float32Array(frames * stride).fill(Number.NaN);
  for (let number = 0; number < frames; number++) values.set(frameOf(number), number * stride);
  writeFileSync(join(folder, raw), values);
  const scans = ["search", "acquire"].map((mode, i) => {
    const sides = shapes[i]?.map((side, axis) => tag(`scan_resolution_${"yx"[axis]}`, side)).join("") ?? "";
    return `<scan_parameters mode="${mode}">${tag("scan_size", sizes[i])}${sides}</scan_parameters>`;
  });
  const xml = join(folder, "scan.xml");
  writeFileSync(
    xml,
    `<root><raw_file filename="${raw}"/>${scans.join("")}<iom_measurements>${measured}</iom_measurements></root>`,
  );
  return { xml, raw: join(folder, raw) };
}

const tag = (name, text) => `<${name}>${text}</${name}>`;

test("tags are nested or dotted, and the step follows the acquisition's size alone", async () => {
  const view = "[2e-09, 2e-09]";
  const scaled = tag("full_scan_field_of_view", tag("scale_factor", 0.8) + tag("x", 1.6e-9));
  const forms = [
    tag("source.get_voltage", 8e4) + tag("optics.get_full_scan_field_of_view", view),
    tag("source", tag("get_voltage", 8e4)) + tag("optics", tag("get_full_scan_field_of_view", view)),
    tag("source.get_voltage", "None") + tag("high_voltage", 8e4) + scaled,
    `<high_voltage units="kV">80</high_voltage><full_scan_field_of_view.x units="nm">2</full_scan_field_of_view.x>`,
  ];
  for (const measured of forms) {
    for (const sizes of [
      [1, 1],
      [0.3, 1],
      [1, 0.5],
    ]) {
      const step = 4 * sizes[1];
      const dataset = await open(acquisition({ measured, sizes }).xml);
      expect(valuesOf(dataset), measured).toEqual({ voltageKv: 80, stepAngstrom: [step, step] });
    }
  }
});

test("the step is that of the mode whose shape the file has", async () => {
  const measured = tag("optics.get_full_scan_field_of_view", "[2e-09,2e-09]");
  const [own, other] = [
    [3, 5],
    [8, 8],
  ];
  for (const [shapes, step] of [
    [[own, other], 1],
    [[other, own], 2],
    [[own, own], 2],
  ]) {
    const { xml } = acquisition({ measured, sizes: [0.25, 0.5], shapes });
    expect(valuesOf(await open(xml))).toEqual({ stepAngstrom: [step, step] });
  }
});

test("a decimal comma is a decimal point", async () => {
  for (const view of [
    ...["[2,5e-09, 2,5e-09]", "[2,5e-09,2,5e-09]", "(2,5E-09; 2,5E-09)", "[2.5e-09,2.5e-09]"].map((list) =>
      tag("optics.get_full_scan_field_of_view", list),
    ),
    tag("full_scan_field_of_view", tag("scale_factor", "0,8") + tag("x", "2,0e-9")),
  ]) {
    for (const volts of ["80000,0", "80.000,0", "80,000.0"]) {
      const { xml } = acquisition({ measured: view + tag("high_voltage", volts), sizes: [1, "0,5"] });
      expect(valuesOf(await open(xml)), view).toEqual({ voltageKv: 80, stepAngstrom: [2.5, 2.5] });
    }
  }
});

test("the second generation's floats are read by its own XML, and its raw words are refused", async () => {
  const { xml, raw } = acquisition({ stride: BARE });
  const renamed = join(raw, "..", "combined.raw");
  renameSync(raw, renamed);
  const described = [
    tag("scan", tag("shape", "(3, 5)")),
    tag("iom_measurements", tag("ColumnSourceHighVoltage", "300000.0")),
    tag("rawfile", tag("datatype", "float32") + tag("filename", "combined.raw")),
  ];
  writeFileSync(xml, tag("root", described.join("")));
  for (const path of [xml, renamed]) {
    const dataset = await open(path);
    expect([dataset.scanShape, valuesOf(dataset)]).toEqual([[3, 5], { voltageKv: 300 }]);
    expect((await readFrame(dataset, 2, 4)).data).toEqual(frameOf(14));
  }
  const frameOfZero = frameOf(0);
  // 14 bits of the analogue reading, 16 of the digital, and the gain in the highest.
  const words = Uint32Array.from({ length: 15 * BARE }, (_, at) => {
    const isBright = frameOfZero[at % BARE] > 0;
    return 7000 + (at % 997) + (isBright ? 2 ** 31 + 2 ** 14 * 900 : 0);
  });
  writeFileSync(renamed, words);
  for (const path of [xml, renamed])
    expect(await failureOf(open(path))).toMatchObject({
      code: "unsupported",
      reason: expect.stringMatching(/EMPAD-G2/),
    });
});

test("bare counts that happen to have an EMPAD's size are not taken for its floats", async () => {
  const path = join(scratch(), "counts.raw");
  writeFileSync(
    path,
    Uint16Array.from({ length: 4 * 2 * FOOTED }, (_, at) => at % 300),
  );
  expect((await failureOf(open(path))).nextStep).toMatch(/--raw-shape/);
});

test("frames are read with or without a footer, whole or aborted", async () => {
  // 65 bare frames are as long as 64 with a footer.
  for (const [rows, cols, frames] of [
    [3, 5, 15],
    [3, 5, 12],
    [5, 13, 65],
    [8, 8, 64],
    [9, 13, 65],
  ]) {
    for (const stride of [BARE, FOOTED]) {
      for (const path of Object.values(acquisition({ rows, cols, frames, stride }))) {
        const dataset = await open(path, { completeRows: true });
        const whole = Math.floor(frames / cols);
        expect(dataset.scanShape).toEqual([whole, cols]);
        expect((await readFrame(dataset, whole - 1, cols - 1)).data).toEqual(frameOf(whole * cols - 1));
      }
    }
  }
});

test("a copy that was cut at the length of bare frames is still incomplete", async () => {
  const { xml, raw } = acquisition({});
  truncateSync(raw, 15 * BARE * 4);
  expect((await failureOf(open(xml))).message).toMatch(/cut short; 14 of 15 frames/);
});

withPublicData("real headers give their shape, voltage and step", async () => {
  const cases = [
    ["EMPAD_v1.2.2_x32_y64_size0.8.xml", "scan_x32_y64.raw", [64, 32], ((12724.12341559544 / 0.72) * 0.6) / 64],
    ["map4x4.xml", "scan_x4_y4.raw", [4, 4], (45663.42650568 * 0.55) / 4],
    ["stack_images.xml", "series_x10.raw", [1, 10]],
  ];
  for (const [name, raw, shape, step] of cases) {
    const folder = scratch();
    copyFileSync(join(publicData, "empad", name), join(folder, name));
    writeFileSync(join(folder, raw), "");
    truncateSync(join(folder, raw), shape[0] * shape[1] * FOOTED * 4);
    const dataset = await open(join(folder, name));
    const stated = step ? { voltageKv: 300, stepAngstrom: Array(2).fill(expect.closeTo(step, 6)) } : {};
    expect([dataset.scanShape, valuesOf(dataset)]).toEqual([shape, stated]);
  }
});
