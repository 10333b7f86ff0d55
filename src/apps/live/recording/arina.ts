// A Dectris stream as an ARINA acquisition: a master, shards and a sidecar. Each further threshold is one of its own.
import { rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { ndArray } from "../../../core/arrays.ts";
import { area } from "../../../core/geometry.ts";
import { rename } from "../../../core/writing/rename.ts";
import { NOTE_NAME } from "../../../io/note.ts";
import { linkShards, shardName, writeStemMetadata } from "../../../output/export/arina.ts";
import { Hdf5Writer } from "../../../output/export/hdf5-writer.ts";
import { GrowingShard } from "./growing-shard.ts";
import { type Extent, noteOf, PlacedWriter, type Recording, type RecordingPlan } from "./recording.ts";

/** A commit writes the last shard's index again, which for so many takes about a millisecond. */
const SHARD_FRAMES = 10_000;

export function maskOf({ series, kind }: Pick<RecordingPlan, "series" | "kind">, channel = 0): Uint32Array | undefined {
  const bytes = series.pixelMasks?.get(kind.channels[channel]);
  return bytes?.length === 4 * area(kind.detectorShape) ? new Uint32Array(bytes.slice().buffer) : undefined;
}

class Channel {
  readonly master: string;
  readonly files: string[];
  readonly writer = new PlacedWriter();
  readonly #plan: RecordingPlan;
  readonly #mask: Uint32Array | undefined;
  readonly #shards: GrowingShard[] = [];
  #described = "";

  constructor(plan: RecordingPlan, channel: number) {
    const { frameCount, scanShape, calibration } = plan;
    const stem = channel === 0 ? plan.stem : `${plan.stem}_channel_${channel + 1}`;
    this.master = `${stem}_master.h5`;
    this.files = Array.from({ length: Math.ceil(frameCount / SHARD_FRAMES) }, (_, i) => shardName(stem, i));
    this.#plan = plan;
    this.#mask = maskOf(plan, channel);
    writeFileSync(this.master, "", { flag: "wx" });
    if (!scanShape) return;
    using sidecar = new Hdf5Writer(`${stem}.h5`);
    writeStemMetadata(sidecar, { scanShape, calibration });
    sidecar.finish();
  }

  shard(index: number): GrowingShard {
    const { kind, frameCount } = this.#plan;
    this.#shards[index] ??= new GrowingShard(this.files[index], kind, Math.min(frameCount, SHARD_FRAMES), this.writer);
    return this.#shards[index];
  }

  commit(extent: Extent): void {
    const count = Math.ceil(extent.reach / SHARD_FRAMES);
    for (let i = 0; i < count; i++) this.shard(i).commit(Math.min(SHARD_FRAMES, extent.reach - i * SHARD_FRAMES));
    const note = noteOf(this.#plan, extent);
    if (this.#described === count + note) return;
    const partial = join(dirname(this.master), `.${basename(this.master)}.partial`);
    rmSync(partial, { force: true });
    this.#writeMaster(partial, note, count);
    rename(partial, this.master);
    this.#described = count + note;
  }

  /** It links only to shards that are there: other readers fail on any that is not. */
  #writeMaster(path: string, note: string, shards: number): void {
    const { series, kind, frameCount } = this.#plan;
    const settings = {
      description: series.description ?? "Recorded by stemkit, ARINA layout",
      frame_time: series.frameSeconds,
      saturation_value: series.saturation,
      "detectorSpecific/pixel_mask": this.#mask && ndArray("uint32", kind.detectorShape, this.#mask),
      "detectorSpecific/photon_energy": series.energyEv,
      "detectorSpecific/nimages": 1n,
      "detectorSpecific/ntrigger": BigInt(frameCount),
    };
    using master = new Hdf5Writer(path);
    master.attributes("/", { [NOTE_NAME]: note });
    for (const [name, value] of Object.entries(settings)) master.dataset(`entry/instrument/detector/${name}`, value);
    linkShards(
      master,
      this.files.slice(0, shards).map((file) => basename(file)),
    );
    master.finish();
  }
}

export function arinaRecording(plan: RecordingPlan): Recording {
  const channels = plan.kind.channels.map((_, channel) => new Channel(plan, channel));
  return {
    file: channels[0].master,
    frameFiles: channels[0].files,
    framesPerFile: SHARD_FRAMES,
    put(number, bytes, spans) {
      const shard = Math.floor(number / SHARD_FRAMES);
      let address = 0;
      for (let i = channels.length - 1; i >= 0; i--)
        address = channels[i].shard(shard).put(number % SHARD_FRAMES, bytes, spans[2 * i], spans[2 * i + 1]);
      return address;
    },
    flush: () => channels[0].writer.flush(),
    commit(extent) {
      for (const channel of channels) channel.commit(extent);
    },
    close() {
      for (const { writer } of channels) writer.close();
    },
  };
}
