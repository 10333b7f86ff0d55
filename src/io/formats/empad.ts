// EMPAD: a .raw of float32 frames whose last two rows are not image, and an .xml that describes it.
import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { parseXml, type XmlElement } from "@rgrove/parse-xml";
import { messageOf, StemkitError } from "../../base/errors.ts";
import { identify, readText } from "../../base/files.ts";
import { area, type Pair } from "../../base/geometry.ts";
import { LIMITS } from "../../base/limits.ts";
import { type Access, isWithin, NotAnAcquisition } from "../access.ts";
import { type Calibration, known, knownPair, knownShape, type Source, type Sourced } from "../source.ts";
import { cutShort, rawStore } from "../stores.ts";

const FRAME_BYTES = 130 * 128 * 4;

function elements(parent: XmlElement | undefined, name: string): XmlElement[] {
  return (parent?.children ?? []).filter((child): child is XmlElement => "name" in child && child.name === name);
}

function textAt(parent: XmlElement | undefined, path: string): string | undefined {
  return path.split("/").reduce((element, name) => elements(element, name)[0], parent)?.text;
}

function numberAt(parent: XmlElement | undefined, path: string): number {
  return Number(textAt(parent, path));
}

function readXml(file: string): { root: XmlElement; raw: string } {
  const text = readText(file, LIMITS.headerBytes);
  if (!text.includes("<raw_file"))
    throw new NotAnAcquisition(file, "this XML file names no EMPAD raw_file", "Give the acquisition's own file");
  try {
    const root = parseXml(text).root as XmlElement;
    const name = elements(root, "raw_file")[0]?.attributes.filename?.split(/[\\/]/).at(-1);
    if (!name) throw new Error("raw_file has no filename");
    return { root, raw: join(dirname(file), name) };
  } catch (cause) {
    const nextStep = "Copy it again, or move it away and give the .raw file";
    throw new StemkitError("corrupt", `its XML is damaged: ${messageOf(cause).split("\n")[0]}`, {
      file,
      nextStep,
      cause,
    });
  }
}

/** An .xml beside a .raw that names it. */
function xmlOfRaw(raw: string, access: Access): string | undefined {
  const candidates = readdirSync(dirname(raw)).filter((name) => /\.xml$/i.test(name));
  return candidates
    .map((name) => join(dirname(raw), name))
    .find((path) => {
      try {
        return isWithin(access.confineTo, path) && basename(readXml(path).raw) === basename(raw);
      } catch (error) {
        if (error instanceof StemkitError) return false;
        throw error;
      }
    });
}

/** The XML keeps the settings of both the search and the acquisition, so the name and the size decide. */
function scanShapeOf(root: XmlElement | undefined, raw: string, frames: number): Sourced<Pair> | undefined {
  const named = /x(\d+)_y(\d+)\.raw$/i.exec(raw);
  const ofMode = (mode: string): Sourced<Pair> | undefined => {
    const scan = elements(root, "scan_parameters").find(({ attributes }) => attributes.mode === mode);
    return knownShape(
      numberAt(scan, "scan_resolution_y"),
      numberAt(scan, "scan_resolution_x"),
      `the XML's ${mode} settings`,
    );
  };
  const fromName = knownShape(Number(named?.[2]), Number(named?.[1]), "the .raw file's name");
  const shapes = [
    knownShape(numberAt(root, "pix_y"), numberAt(root, "pix_x"), "the XML's pix_x and pix_y"),
    knownShape(1, numberAt(root, "scan_parameters/series_count"), "the XML's series_count"),
    ofMode("acquire"),
    ofMode("search"),
  ].filter((shape) => shape !== undefined);
  // A name that promises more frames than there are marks an aborted scan, whatever else happens to fit.
  if (fromName && area(fromName.value) >= frames) return fromName;
  return shapes.find(({ value }) => area(value) === frames) ?? fromName ?? shapes[0];
}

function calibrationOf(root: XmlElement | undefined, shape: Pair | undefined): Calibration {
  const [measured] = elements(root, "iom_measurements");
  const origin = "the EMPAD XML";
  const volts = ["source/get_voltage", "ColumnSourceHighVoltage", "high_voltage"].map((path) =>
    numberAt(measured, path),
  );
  const older = Number(/[\d.]+(e[+-]?\d+)?/i.exec(textAt(measured, "optics/get_full_scan_field_of_view") ?? "")?.[0]);
  const newer =
    numberAt(measured, "full_scan_field_of_view/x") / numberAt(measured, "full_scan_field_of_view/scale_factor");
  // The field of view is that of a full scan, along its longer side. It does not tell the step of a partial one.
  const partial = elements(root, "scan_parameters").some((scan) => numberAt(scan, "scan_size") < 1);
  const step = shape && !partial ? (older || newer) / Math.max(...shape) : undefined;
  return {
    voltageKv: known(volts.find(Number.isFinite), origin, 1e-3),
    stepAngstrom: knownPair(step, step, origin, 1e10),
  };
}

export function readEmpad(path: string, access: Access): Source {
  const xml = /\.raw$/i.test(path) ? xmlOfRaw(path, access) : path;
  const { root, raw } = xml ? readXml(access.touch(xml)) : { root: undefined, raw: path };
  if (!existsSync(raw)) {
    const details = { file: raw, nextStep: `Put it beside ${basename(path)}` };
    throw new StemkitError("incomplete", `this file is missing, and ${basename(path)} describes it`, details);
  }
  const { bytes } = identify(access.touch(raw));
  const frameCount = Math.floor(bytes / FRAME_BYTES);
  const scanShape = scanShapeOf(root, raw, frameCount);
  if (!xml && !scanShape && bytes % FRAME_BYTES !== 0)
    throw new NotAnAcquisition(raw, "its size is not that of EMPAD frames, 130 × 128 float32", "Save it as .npy");
  const frames = { detectorShape: [128, 128], dtype: "float32", bigEndian: false } as const;
  return {
    format: "empad",
    store: rawStore({ file: raw, frameCount, ...frames, offset: 0, stride: FRAME_BYTES }),
    problem: bytes % FRAME_BYTES === 0 ? undefined : cutShort(raw),
    scanShape,
    calibration: calibrationOf(root, scanShape?.value),
    warnings: [],
  };
}
