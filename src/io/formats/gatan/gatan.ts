// Gatan's DM3 and DM4: a list of images in a tree of tags. Each lists its axes fastest first.
import { type Dtype, product, sizeOf } from "../../../core/arrays.ts";
import type { ChunkOrder } from "../../../core/blocks.ts";
import { StemkitError } from "../../../core/errors.ts";
import { InputFile } from "../../../core/files.ts";
import type { Access } from "../../access.ts";
import { type Axis, calibrationOfAxes, isPattern, type Labelled, readLabels, scanOfShape } from "../../axes.ts";
import { bestCandidate, type Candidate, holdsNoFrames, mayHoldFrames, noSuchDataset } from "../../candidates.ts";
import { FrameGrid } from "../../frame-grid.ts";
import { orderedStore } from "../../ordered.ts";
import { type FrameStore, known, knownShape, type Source } from "../../source.ts";
import { damagedFile, rawStore } from "../../stores.ts";
import { type Extent, listAt, numberAt, type Tag, TagReader, tagAt, textAt } from "./gatan-tags.ts";

export const choosesDataset = true;

const DTYPES: Readonly<Record<number, Dtype>> = {
  1: "int16",
  2: "float32",
  6: "uint8",
  7: "int32",
  9: "int8",
  10: "uint16",
  11: "uint32",
  12: "float64",
  14: "uint8",
  39: "int64",
  40: "uint64",
};
const ORIGIN = "the DM calibration";
const SCAN_FASTEST =
  "The scan's axes were taken to be stored fastest, as older versions of DigitalMicrograph store them. No unit confirms it.";

type Image = Candidate & { readonly tags: Tag };

/** `--dataset` takes an image's name, or its number in the list where names do not tell them apart. */
function imagesIn(root: Tag): Image[] {
  const list = listAt(root, "ImageList");
  const names = list.map((tags) => textAt(tags, "Name"));
  const namesakes = Map.groupBy(names, (name) => name);
  return list.map((tags, index) => {
    const name = names[index];
    const shape = listAt(tags, "ImageData/Dimensions").map(Number).reverse();
    return { path: name && namesakes.get(name)?.length === 1 ? name : String(index), shape, tags };
  });
}

function chooseImage(file: string, root: Tag, dataset: string | undefined): Image {
  const images = imagesIn(root);
  if (images.length === 0 || !images.every(({ shape }) => shape.every(Number.isInteger)))
    throw damagedFile(file, "its list of images is damaged");
  // A thumbnail is in colour, and may be larger than a pattern.
  const stacks = images.filter(
    ({ shape, tags }) =>
      shape.length > 3 || (mayHoldFrames(shape, dtypeOf(tags) !== undefined) && !/spectrum/i.test(formatOf(tags))),
  );
  if (dataset !== undefined) {
    const named = images.find(({ path }) => path === dataset);
    if (!named) throw noSuchDataset(file, dataset, stacks);
    return named;
  }
  // Beside a spectrum image, as beside a stack, a plain image is its survey.
  const eligible = images.some(({ shape }) => shape.length > 2)
    ? stacks.filter(({ shape }) => !isPattern(shape))
    : stacks;
  const mostValues = eligible.reduce((most, { shape }) => Math.max(most, product(shape)), 0);
  const largest = eligible.filter(({ shape }) => product(shape) === mostValues);
  const best = bestCandidate(file, largest);
  if (best) return best;
  throw holdsNoFrames(file);
}

function dtypeOf(tags: Tag): Dtype | undefined {
  return DTYPES[numberAt(tags, "ImageData/DataType") ?? 0];
}

function formatOf(tags: Tag): string {
  return textAt(tags, "ImageTags/Meta Data/Format") ?? "";
}

/** Newer versions mark a scan whose detector is stored fastest, and older ones do not. Undefined without their tags. */
function isTaggedScanFastest(tags: Tag): boolean | undefined {
  const swapped = tagAt(tags, "ImageTags/Meta Data/Data Order Swapped");
  if (swapped !== undefined) return !/^(1|true)$/i.test(String(swapped));
  return /^diffraction/i.test(formatOf(tags)) || undefined;
}

function labelsOf({ shape, tags }: Image): Labelled & { warnings: string[] } {
  const scanFastest = shape.length === 4 ? isTaggedScanFastest(tags) : undefined;
  const axes = shape.map((_, axis): Axis => {
    const calibration = tagAt(tags, `ImageData/Calibrations/Dimension/${shape.length - 1 - axis}`);
    const navigates = scanFastest === undefined ? undefined : scanFastest === axis >= 2;
    return { step: numberAt(calibration, "Scale"), unit: textAt(calibration, "Units"), navigates };
  });
  const labels = readLabels(axes, shape, ORIGIN);
  if (axes.some(({ unit = "" }) => /^1\/|rad$|-1$/.test(unit))) return { ...labels, warnings: [] };
  const order = shape.length === 4 && labels.order.join() === "2,3,0,1" ? labels.order : [...shape.keys()];
  const ordered = order.map((axis) => axes[axis]);
  // A camera that is not told the microscope's mode labels every axis as a length, and none of them rightly.
  const isMislabelled = ordered.slice(-2).some(({ unit = "" }) => /m$/.test(unit));
  const calibration = isMislabelled ? {} : calibrationOfAxes(ordered.slice(-4), ORIGIN);
  return { order, calibration, warnings: order[0] === 2 ? [SCAN_FASTEST] : [] };
}

export function openFormat(file: string, _access: Access, dataset: string | undefined): Source {
  using input = new InputFile(file);
  const { root, bigEndian } = new TagReader(input);
  const image = chooseImage(file, root, dataset);
  const { shape, tags, path } = image;
  const dtype = dtypeOf(tags);
  if (!dtype) {
    const details = { file, nextStep: "Save it as integers or real numbers" };
    throw new StemkitError("unsupported", "its values are complex, or colours", details);
  }
  const { offset, bytes } = Object(tagAt(tags, "ImageData/Data")) as Extent;
  if (bytes !== product(shape) * sizeOf(dtype)) throw damagedFile(file, "its image's size does not match its shape");

  const { order, calibration, warnings } = labelsOf(image);
  const scan = scanOfShape(
    order.map((axis) => shape[axis]),
    file,
    `its image ${path}`,
  );
  const storeOf = (chunkOrder: ChunkOrder): FrameStore => {
    const { scanShape, detectorShape } = new FrameGrid(shape, shape, chunkOrder);
    return rawStore({
      file,
      frameCount: product(scanShape),
      detectorShape,
      dtype,
      bigEndian,
      offset,
      order: chunkOrder,
    });
  };
  const recorded = (name: string): number => Number(tagAt(tags, `ImageTags/${name}`));
  const scanSides = ["Y", "X"].map((axis) => recorded(`4D STEM Tags/Scan shape ${axis}`));
  const semiangleMrad = recorded("EELS/Experimental Conditions/Convergence semi-angle (mrad)");
  return {
    format: "gatan",
    dataset: path,
    store: orderedStore({ file, shape, storeOf }, order),
    ...scan,
    scanShape: scan.scanShape ?? knownShape(scanSides[0], scanSides[1], "the DM tags"),
    calibration: {
      ...calibration,
      voltageKv: known(recorded("Microscope Info/Voltage") / 1000, "the DM tags"),
      semiangleMrad: known(semiangleMrad, "the DM tags for EELS"),
    },
    warnings,
  };
}
