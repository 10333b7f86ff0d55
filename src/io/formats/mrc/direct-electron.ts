// The NAME_info.txt that Direct Electron's server writes beside a movie: lines of `name = value`.
import { existsSync } from "node:fs";
import { basename } from "node:path";
import { StemkitError } from "../../../core/errors.ts";
import { readText, spelled } from "../../../core/files.ts";
import { area, type Pair } from "../../../core/geometry.ts";
import { LIMITS } from "../../../core/limits.ts";
import type { Access } from "../../access.ts";
import { calibrationOfAxes, SINGLE_PATTERN } from "../../axes.ts";
import { permutedScan } from "../../ordered.ts";
import { type Blocks, type FrameRequest, type FrameStore, known, knownShape, type Source } from "../../source.ts";
import { inStoredOrder } from "../../stores.ts";
import { decimalIn } from "../decimal.ts";

/** A movie may have a number, which the info file's name lacks. */
function infoFileOf(movie: string): string | undefined {
  const stem = movie.replace(/(_movie)?\.[^.]*$/i, "");
  const stems = /_movie\.[^.]*$/i.test(movie) ? [stem, stem.replace(/_\d+$/, "")] : [stem];
  return stems.map((each) => spelled(each, "_info.txt")).find((path) => existsSync(path));
}

function settingsIn(path: string): Map<string, string> {
  const lines = readText(path, LIMITS.headerBytes).split(/[\r\n]+/);
  return new Map(lines.map((line) => line.split("=", 2)).map(([name, value = ""]) => [name.trim(), value.trim()]));
}

/** A flipped scan ran from the right or from the bottom. Of one that was cut short, the complete rows are turned. */
function unflipped(store: FrameStore, [rows, cols]: Pair, serpentine: boolean, [down, across]: boolean[]): FrameStore {
  if (!down && !across) return store;
  function storedFrame(frame: number): number {
    const first = frame - (frame % (rows * cols));
    const complete = Math.min(rows, Math.floor((store.frameCount - first) / cols));
    const [row, col] = [Math.floor((frame - first) / cols), frame % cols];
    if (row >= complete) return frame;
    const storedRow = down ? complete - 1 - row : row;
    // The result is still serpentine, with its odd rows backwards.
    const changesDirection = serpentine && (storedRow + row) % 2 === 1;
    return first + storedRow * cols + (across === changesDirection ? col : cols - 1 - col);
  }
  const blocks = ({ frames, targets, window }: FrameRequest): Blocks =>
    store.blocks(inStoredOrder(frames.map(storedFrame), targets, window));
  return { ...store, blocks };
}

export function withInfoFile(source: Source, movie: string, access: Access): Source {
  const info = infoFileOf(movie);
  if (!info) return source;
  const settings = settingsIn(access.touch(info));
  const origin = basename(info);
  const number = (name: string): number => decimalIn(settings.get(name));
  // Newer servers write On and Off.
  const isOn = (name: string): boolean => /^(enable|on)$/i.test(settings.get(name) ?? "");
  // An unknown size is -1.
  const size = (name: string): number | undefined => known(number(name), origin)?.value;
  const axes = [
    ...["Y", "X"].map((axis) => ({ step: size(`Specimen Pixel Size ${axis} (nanometers)`), unit: "nm" })),
    ...["Y", "X"].map((axis) => ({ step: size(`Diffraction Pixel Size ${axis}`), unit: "1/nm" })),
  ];
  const voltageKv = known(number("Instrument Accelerating Voltage (V)") / 1000, origin);
  const calibration = { ...calibrationOfAxes(axes, origin), voltageKv };
  // With another scan generator, the settings are not those of this scan.
  const isOwnScan = isOn("Scan - Enable") || !settings.has("Scan - Enable");
  if (!isOwnScan || source.scanShape?.origin === SINGLE_PATTERN)
    return { ...source, calibration: { ...calibration, stepAngstrom: undefined } };

  const part = isOn("Scan - ROI Enable") ? "Scan - ROI" : "Scan -";
  const [own, whole = "Raster"] = [settings.get(`${part} Type`), settings.get("Scan - Type")];
  const followsWhole = !own || (isOn("Scan - Link ROI Type to Type") && /^raster$/i.test(own));
  const pattern = followsWhole ? whole : own;
  if (!/^(raster|serpentine)$/i.test(pattern)) {
    const nextStep = "Load it with HyperSpy, which places the frames by their coordinates, and save it as .hspy";
    const reason = `its scan is neither a raster nor serpentine (${origin} says ${pattern})`;
    throw new StemkitError("unsupported", reason, { file: movie, nextStep });
  }
  const scanShape = knownShape(number(`${part} Size Y`), number(`${part} Size X`), origin);
  const serpentine = /serpentine/i.test(pattern);
  // The specimen's pixel is that of the full grid of points.
  const isResampled = ["Subsampling", "Upsampling"].some((name) => (size(`${part} ${name}`) ?? 1) !== 1);
  const stepAngstrom = isResampled ? undefined : calibration.stepAngstrom;
  const scanned = { ...source, scanShape, serpentine, calibration: { ...calibration, stepAngstrom } };
  if (!scanShape || !source.store) return scanned;

  const flips = ["Vertically", "Horizontally"].map((way) => isOn(`Scan - Flip ${way}`));
  const upright = (store: FrameStore): FrameStore => unflipped(store, scanShape.value, serpentine, flips);
  // Repeats may be in one movie, or each in its own.
  const positions = area(scanShape.value);
  const perPoint = size("Scan - Camera Frames Per Point") ?? 1;
  const repeats = (source.framesExpected ?? 0) / (positions * perPoint);
  const fits = [repeats, perPoint].every(Number.isInteger) && repeats <= (size("Scan - Repeats") ?? 1);
  if (perPoint === 1) return { ...scanned, store: upright(source.store), repeats: fits ? repeats : undefined };
  if (source.problem) throw source.problem;
  if (!fits) {
    const planned = `${positions} points of ${perPoint} frames each`;
    const nextStep = `Check that the scan ran to its end, or move ${origin} away to read the frames as a plain stack`;
    const reason = `its ${source.framesExpected} frames are not whole scans of ${planned}`;
    throw new StemkitError("incomplete", reason, { file: movie, nextStep });
  }
  const store = upright(permutedScan(source.store, [repeats, positions, perPoint], [0, 2, 1]));
  return { ...scanned, store, repeats: repeats * perPoint };
}
