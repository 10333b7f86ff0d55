// EMPAD: a .raw of float32 frames of 128 × 128, with or without two rows that are not image, and an .xml that describes it.
import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";
import { parseXml, type XmlElement } from "@rgrove/parse-xml";
import type { Calibration, Sourced } from "../../../core/calibration.ts";
import { messageOf, StemkitError } from "../../../core/errors.ts";
import { identify, readText, spelled } from "../../../core/files.ts";
import { area, type Pair, sameShape } from "../../../core/geometry.ts";
import { LIMITS } from "../../../core/limits.ts";
import { type Access, isWithin, NotAnAcquisition, RAW_ADVICE } from "../../access.ts";
import { known, knownPair, knownShape, type Source } from "../../source.ts";
import { cutShort, rawStore } from "../../stores.ts";
import { ANGSTROMS, inUnits, KILOVOLTS, type Units } from "../../units.ts";
import { decimalIn } from "../decimal.ts";
import { elementAt, elements, numberAt } from "../xml.ts";
import { FOOTED_BYTES, frameBytesOf, holdsIntegers, SIDE } from "./empad-frames.ts";

/** Of a list such as `[4.5e-09,4.5e-09]` or `[4,5e-09, 4,5e-09]`. */
const FIRST_IN_LIST = /^\s*[[(]\s*(\d+(?:[.,]\d+(?![.\d]))?(?:e[-+]?\d+)?)/i;

/** The first of these that is recorded. A list gives its first number. */
function measuredAt(parent: XmlElement | undefined, paths: readonly string[], units: Units, usualUnit: string): number {
  const values = paths.map((path) => {
    const element = elementAt(parent, path);
    const text = FIRST_IN_LIST.exec(element?.text ?? "")?.[1] ?? element?.text;
    return inUnits(decimalIn(text), element?.attributes.units ?? usualUnit, units);
  });
  return values.find((value) => value > 0) ?? Number.NaN;
}

function scanSettings(root: XmlElement | undefined, mode: string): XmlElement | undefined {
  return elements(root, "scan_parameters").find(({ attributes }) => attributes.mode === mode);
}

function readXml(file: string): { root: XmlElement; raw: string } {
  const text = readText(file, LIMITS.headerBytes);
  if (!/<raw_?file\b/.test(text)) throw new NotAnAcquisition(file, "this XML file names no EMPAD raw_file");
  try {
    const root = parseXml(text).root as XmlElement;
    const path = elementAt(root, "raw_file")?.attributes.filename ?? elementAt(root, "rawfile.filename")?.text;
    const name = path?.trim().split(/[\\/]/).at(-1);
    if (!name) throw new Error("raw_file has no filename");
    return { root, raw: spelled(join(dirname(file), sep), name) };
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
  const candidates = readdirSync(dirname(resolve(raw))).filter((name) => /\.xml$/i.test(name));
  return candidates
    .map((name) => join(dirname(raw), name))
    .find((path) => {
      try {
        return (
          isWithin(access.confineTo, path) && basename(readXml(path).raw).toLowerCase() === basename(raw).toLowerCase()
        );
      } catch (error) {
        if (error instanceof StemkitError) return false;
        throw error;
      }
    });
}

const SERIES = "the XML's series_count";

function shapeInName(raw: string): Sourced<Pair> | undefined {
  const named = /x(\d+)_y(\d+)\.raw$/i.exec(raw);
  return knownShape(Number(named?.[2]), Number(named?.[1]), "the .raw file's name");
}

function shapeOfMode(root: XmlElement | undefined, mode: string): Sourced<Pair> | undefined {
  const [rows, cols] = ["y", "x"].map((axis) => numberAt(scanSettings(root, mode), `scan_resolution_${axis}`));
  return knownShape(rows, cols, `the XML's ${mode} settings`);
}

function shapesInXml(root: XmlElement | undefined): Sourced<Pair>[] {
  const [rows, cols] = elementAt(root, "scan.shape")?.text.match(/\d+/g) ?? [];
  return [
    knownShape(numberAt(root, "pix_y"), numberAt(root, "pix_x"), "the XML's pix_x and pix_y"),
    knownShape(1, numberAt(root, "scan_parameters.series_count"), SERIES),
    shapeOfMode(root, "acquire"),
    shapeOfMode(root, "search"),
    knownShape(Number(rows), Number(cols), "the XML's scan shape"),
  ].filter((shape) => shape !== undefined);
}

/** The XML keeps the settings of both the search and the acquisition, so the name and the size decide. */
function scanShapeOf(root: XmlElement | undefined, raw: string, frames: number): Sourced<Pair> | undefined {
  const fromName = shapeInName(raw);
  const shapes = shapesInXml(root);
  // A name that promises more frames than there are marks an aborted scan, whatever else happens to fit.
  if (fromName && area(fromName.value) >= frames) return fromName;
  return shapes.find(({ value }) => area(value) === frames) ?? fromName ?? shapes[0];
}

function calibrationOf(root: XmlElement | undefined, shape: Sourced<Pair> | undefined): Calibration {
  const under = (names: readonly string[]): string[] => names.map((name) => `iom_measurements.${name}`);
  const origin = "the EMPAD XML";
  const voltages = under(["source.get_voltage", "ColumnSourceHighVoltage", "high_voltage"]);
  const views = under(["optics.get_full_scan_field_of_view", "full_scan_field_of_view.x"]);
  const scaleFactor = decimalIn(elementAt(root, "iom_measurements.full_scan_field_of_view.scale_factor")?.text ?? "1");
  const hasShape = (mode: string): boolean => sameShape(shapeOfMode(root, mode)?.value ?? [], shape?.value ?? []);
  const mode = hasShape("search") && !hasShape("acquire") ? "search" : "acquire";
  const scannedShare = decimalIn(elementAt(scanSettings(root, mode), "scan_size")?.text ?? "1");
  // The field of view is that of a full scan, along its longer side.
  const fieldAngstrom = (measuredAt(root, views, ANGSTROMS, "m") / scaleFactor) * scannedShare;
  const step = shape && shape.origin !== SERIES ? fieldAngstrom / Math.max(...shape.value) : undefined;
  return {
    voltageKv: known(measuredAt(root, voltages, KILOVOLTS, "V"), origin),
    stepAngstrom: knownPair(step, step, origin),
  };
}

function notFloats(raw: string, isFromEmpad: boolean): StemkitError {
  if (!isFromEmpad)
    return new NotAnAcquisition(
      raw,
      "it has no header, and does not hold an EMPAD's floats",
      `If it is bare frames, ${RAW_ADVICE}`,
    );
  const reason =
    "its values are not floats, but integers such as the raw words of an EMPAD-G2, which pack three readings each";
  const nextStep =
    "Combine them with the detector's gain maps and a background, as its own software does, and open the result";
  return new StemkitError("unsupported", reason, { file: raw, nextStep });
}

export function openFormat(path: string, access: Access): Source {
  const xml = /\.raw$/i.test(path) ? xmlOfRaw(path, access) : path;
  const { root, raw } = xml ? readXml(access.touch(xml)) : { root: undefined, raw: path };
  if (!existsSync(raw)) {
    const details = { file: raw, nextStep: `Put it beside ${basename(path)}` };
    throw new StemkitError("incomplete", `this file is missing, and ${basename(path)} describes it`, details);
  }
  const { bytes } = identify(access.touch(raw));
  const stated = [shapeInName(raw), ...shapesInXml(root)].flatMap((shape) => (shape ? area(shape.value) : []));
  const frameBytes = xml || stated.length > 0 ? frameBytesOf(raw, bytes, stated) : FOOTED_BYTES;
  const frameCount = Math.floor(bytes / frameBytes);
  const scanShape = scanShapeOf(root, raw, frameCount);
  if (!xml && !scanShape && bytes % frameBytes !== 0)
    throw new NotAnAcquisition(
      raw,
      "it has no header, and its size is not that of EMPAD frames, 130 × 128 float32",
      `If it is bare frames, ${RAW_ADVICE}`,
    );
  if (holdsIntegers(raw)) throw notFloats(raw, Boolean(xml ?? scanShape));
  const frames = { detectorShape: [SIDE, SIDE], dtype: "float32", bigEndian: false } as const;
  return {
    format: "empad",
    store: rawStore({ file: raw, frameCount, ...frames, offset: 0, stride: frameBytes }),
    problem: bytes % frameBytes === 0 ? undefined : cutShort(raw),
    scanShape,
    calibration: calibrationOf(root, scanShape),
    warnings: xml || scanShape ? [] : [`By its size alone, this is from an EMPAD. If it is not, ${RAW_ADVICE}.`],
  };
}
