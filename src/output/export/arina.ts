// Frames as an ARINA acquisition: bitshuffle/LZ4 shards, sidecars and a master.
import { basename, dirname, join, resolve } from "node:path";
import { cpuDevice } from "../../compute/cpu/cpu.ts";
import { encodeFrames } from "../../compute/cpu/encode.ts";
import { ndArray, sizeOf } from "../../core/arrays.ts";
import type { Control } from "../../core/control.ts";
import { area } from "../../core/geometry.ts";
import { MASTER_SUFFIX } from "../../io/formats/arina/arina.ts";
import { NOTE_NAME, noteText } from "../../io/note.ts";
import { checkNamesAreOwn, leftOver } from "./arina-names.ts";
import { Hdf5Writer } from "./hdf5-writer.ts";
import type { Frames, Output } from "./output.ts";

export const DATA = "/entry/data/data";

export function writeStemMetadata(
  file: Hdf5Writer,
  { scanShape, calibration }: Pick<Frames, "scanShape" | "calibration">,
): void {
  const { voltageKv, stepAngstrom } = calibration;
  const square = stepAngstrom && stepAngstrom.value[0] === stepAngstrom.value[1];
  file.group("STEM Metadata", {
    NumPixelsY: BigInt(scanShape[0]),
    NumPixelsX: BigInt(scanShape[1]),
    // Other readers take the first element, and never ask whether it is calibrated.
    "Pixel Size": square ? ndArray("float64", [1], Float64Array.of(stepAngstrom.value[0] / 10)) : undefined,
    IsPixelSizeCalibrated: square ? 1n : 0n,
    "High Tension": 1e3 * (voltageKv?.value ?? 0),
  });
}

function writeMicroscopeMetadata(file: Hdf5Writer, { scanShape, calibration }: Frames): void {
  const [down, across] = calibration.stepAngstrom?.value ?? [0, 0];
  const values = {
    "electron_source/accelerating_voltage": 1e3 * (calibration.voltageKv?.value ?? 0),
    "illumination_system/semi_convergence_angle": calibration.semiangleMrad?.value ?? 0,
    "scan_controller/regular_scan/n_pixels_y": BigInt(scanShape[0]),
    "scan_controller/regular_scan/n_pixels_x": BigInt(scanShape[1]),
    "scan_controller/regular_scan/pixel_size_y": down / 1e10,
    "scan_controller/regular_scan/pixel_size_x": across / 1e10,
    "scan_controller/regular_scan/scan_pattern": "raster",
  };
  for (const [name, value] of Object.entries(values)) file.dataset(`electron_microscope/${name}`, value);
}

export function shardName(stem: string, index: number): string {
  return `${stem}_data_${String(index + 1).padStart(6, "0")}.h5`;
}

export function linkShards(master: Hdf5Writer, shards: readonly string[]): void {
  for (const shard of shards) master.link(`entry/data/${shard.slice(shard.lastIndexOf("data_"), -3)}`, shard, DATA);
}

function writeMaster(file: Hdf5Writer, frames: Frames, shards: readonly string[]): void {
  const mask = new Uint32Array(area(frames.detectorShape));
  for (const pixel of frames.badPixels) mask[pixel] = 1;
  const voltageKv = frames.calibration.voltageKv?.value;
  const settings = {
    pixel_mask: ndArray("uint32", frames.detectorShape, mask),
    photon_energy: voltageKv && 1e3 * voltageKv,
    nimages: 1n,
    ntrigger: BigInt(area(frames.scanShape)),
  };
  file.attributes("/", { [NOTE_NAME]: noteText(frames) });
  file.dataset("entry/instrument/detector/description", "Written by stemkit, ARINA layout");
  for (const [name, value] of Object.entries(settings))
    file.dataset(`entry/instrument/detector/detectorSpecific/${name}`, value);
  linkShards(file, shards);
}

export function arinaOutput(path: string, frames: Frames, framesPerShard: number, threads: number): Output {
  const { dtype, detectorShape } = frames;
  const master = basename(path);
  const named = MASTER_SUFFIX.test(master);
  const stem = master.replace(named ? MASTER_SUFFIX : /\.[^.]*$/, "");
  const total = area(frames.scanShape);
  const shards = Array.from({ length: Math.ceil(total / framesPerShard) }, (_, i) => shardName(stem, i));
  // NAME.h5 is the usual sidecar, unless that is the name asked for the master.
  const sidecar = named ? `${stem}.h5` : `${stem}_em_metadata.h5`;

  async function* chunksOf(control: Control): AsyncGenerator<Uint8Array> {
    const device = await cpuDevice(threads);
    for await (const strip of frames.strips())
      yield* await encodeFrames(device, strip, area(detectorShape) * sizeOf(dtype), control);
  }

  async function write(folder: string, control: Control): Promise<void> {
    const chunks = chunksOf(control);
    try {
      for (const [i, name] of shards.entries()) {
        const count = Math.min(framesPerShard, total - i * framesPerShard);
        using shard = new Hdf5Writer(join(folder, name));
        const put = shard.frames(DATA, [count, ...detectorShape], dtype, true);
        for (let frame = 0; frame < count; frame++) put([frame], (await chunks.next()).value);
        shard.finish();
      }
    } finally {
      await chunks.return(undefined);
    }
    using facts = new Hdf5Writer(join(folder, sidecar));
    (named ? writeStemMetadata : writeMicroscopeMetadata)(facts, frames);
    facts.finish();
    using links = new Hdf5Writer(join(folder, master));
    writeMaster(links, frames, shards);
    links.finish();
  }
  return {
    names: [...shards, sidecar, master],
    superseded: () => leftOver(dirname(resolve(path)), stem),
    checkPlace: (taken) => checkNamesAreOwn(path, stem, taken),
    write,
  };
}
