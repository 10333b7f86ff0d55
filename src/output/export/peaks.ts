import type { AnyResult } from "../../analyses/registry.ts";
import { ndArray, toFloat64 } from "../../core/arrays.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { mean } from "../../core/maths.ts";
import { pixelFrequency } from "../../core/optics/wavelength.ts";
import type { Result } from "../../dataset/provenance.ts";
import { writeCalibration } from "./emd.ts";
import type { Hdf5Writer } from "./hdf5-writer.ts";
import { type Output, textFile } from "./output.ts";

type WithPeaks = Extract<AnyResult, { operation: "disks" | "strain" | "orientation" }>;

const CSV_HEADER = "scan_row,scan_col,row,col,intensity,error_px,origin_row,origin_col\n";
const POSITIONS_PER_WRITE = 1024;

export function hasPeaks(result: Result): result is Result & WithPeaks {
  return ["disks", "strain", "orientation"].includes(result.operation);
}

export function peaksCsvOutput(path: string, { arrays, source }: WithPeaks): Output {
  const offsets = toFloat64(arrays.peak_offsets.data);
  const peaks = arrays.peaks.data;
  const [, scanCols] = source.scanShape;

  function linesOf(position: number): string {
    const [scanRow, scanCol] = source.positions?.[position] ?? [Math.floor(position / scanCols), position % scanCols];
    const origin = `${arrays.origin_row.data[position].toFixed(4)},${arrays.origin_col.data[position].toFixed(4)}`;
    let lines = "";
    for (let peak = offsets[position]; peak < offsets[position + 1]; peak++) {
      const place = `${peaks[3 * peak].toFixed(4)},${peaks[3 * peak + 1].toFixed(4)}`;
      const error = arrays.peak_errors.data[peak].toFixed(4);
      lines += `${scanRow},${scanCol},${place},${peaks[3 * peak + 2].toPrecision(7)},${error},${origin}\n`;
    }
    return lines;
  }

  return textFile(path, function* () {
    yield CSV_HEADER;
    for (let first = 0; first < area(source.scanShape); first += POSITIONS_PER_WRITE) {
      const length = Math.min(POSITIONS_PER_WRITE, area(source.scanShape) - first);
      yield Array.from({ length }, (_, i) => linesOf(first + i)).join("");
    }
  });
}

/** A `BraggVectors` beside the result's arrays, with the origins in its calibration. Its x is our row. */
export function writeBraggVectors(file: Hdf5Writer, { arrays, source, parameters, results }: WithPeaks): void {
  const group = "/result/braggvectors";
  const offsets = toFloat64(arrays.peak_offsets.data);
  const shapeOf = (shape: Pair): ReturnType<typeof ndArray<"int64">> =>
    ndArray("int64", [2], BigInt64Array.from(shape, BigInt));
  file.group(group, { emd_group_type: "custom", python_class: "BraggVectors" });
  file.group(`${group}/_v_uncal`, { emd_group_type: "custom_pointlistarray", python_class: "PointListArray" });
  file.lists(
    `${group}/_v_uncal/data`,
    source.scanShape,
    ["qx", "qy", "intensity"],
    (position) => new Float64Array(arrays.peaks.data.subarray(3 * offsets[position], 3 * offsets[position + 1])),
  );
  const shapes = `${group}/metadatabundle/_braggvectors_shape`;
  file.group(`${group}/metadatabundle`, { emd_group_type: "metadatabundle" });
  file.group(shapes, { emd_group_type: "metadata", python_class: "Metadata" });
  file.dataset(`${shapes}/Rshape`, shapeOf(source.scanShape), { type: "tuple" });
  file.dataset(`${shapes}/Qshape`, shapeOf(source.detectorShape), { type: "tuple" });

  const perAngstrom = pixelFrequency(parameters.calibration, results.disk.radiusPx);
  const pixel = perAngstrom ? { pixelPerAngstrom: { value: perAngstrom, origin: "the disks" } } : {};
  writeCalibration(file, "/result", { ...parameters.calibration, ...pixel }, "/braggvectors");
  for (const [name, { shape, data }] of Object.entries({ qx0: arrays.origin_row, qy0: arrays.origin_col })) {
    const entry = `/result/metadatabundle/calibration/${name}`;
    const origins = new Float64Array(data);
    const middle = mean(origins);
    file.dataset(entry, ndArray("float64", shape, origins), { type: "array" });
    file.dataset(`${entry}_mean`, middle, { type: "number" });
    file.dataset(
      `${entry}_shift`,
      ndArray(
        "float64",
        shape,
        origins.map((origin) => origin - middle),
      ),
      { type: "array" },
    );
  }
}
