// Frames in their resident form, as one file. docs/resident.md specifies it.
import { appendFileSync } from "node:fs";
import { crc32 } from "node:zlib";
import type { RunOptions } from "../../compute/choose.ts";
import { bytesOf } from "../../core/arrays.ts";
import { type Control, controlOf, pause } from "../../core/control.ts";
import { blocksIn, Coder, viewToKeep } from "../../dataset/resident/coder.ts";
import { deviceWith } from "../../dataset/resident/reopen.ts";
import { type Resident, wholeResidentOf } from "../../dataset/resident/store.ts";
import type { View } from "../../dataset/view.ts";
import { type Contents, type Extent, FOOTER_BYTES, MARK, VERSION } from "../../io/formats/resident.ts";
import { type Note, noteText } from "../../io/note.ts";
import { type Output, singleFile } from "./output.ts";

class ResidentFile {
  readonly #path: string;
  readonly #starts: number[] = [];
  #size = 0;

  constructor(path: string) {
    this.#path = path;
    this.#append(Buffer.from(MARK));
  }

  #append(bytes: Uint8Array): void {
    appendFileSync(this.#path, bytes);
    this.#size += bytes.length;
  }

  #addTable(bytes: Uint8Array): Extent {
    const offset = this.#size;
    this.#append(bytes);
    return { offset, bytes: bytes.length, crc32: crc32(bytes) };
  }

  addBlock(bytes: Uint8Array): void {
    this.#starts.push(this.#size);
    this.#append(bytes);
  }

  finish({ runs, totals }: Pick<Resident, "runs" | "totals">, note: string): void {
    const { dtype, detectorShape, frameCount, blockFrames } = runs;
    const tables = {
      starts: this.#addTable(bytesOf(Float64Array.from([...this.#starts, this.#size]))),
      codebooks: this.#addTable(runs.codebooks()),
      pattern: this.#addTable(bytesOf(totals.pattern())),
      moments: this.#addTable(bytesOf(totals.moments())),
    };
    const contents: Contents = { version: VERSION, dtype, detectorShape, frameCount, blockFrames, tables, note };
    const written = this.#addTable(Buffer.from(JSON.stringify(contents)));
    const footer = Buffer.alloc(FOOTER_BYTES);
    footer.writeUInt32LE(written.bytes, 0);
    footer.writeUInt32LE(written.crc32, 4);
    footer.write(MARK, 8);
    this.#append(footer);
  }
}

export function residentOutput(path: string, selected: View, note: Note, options: RunOptions): Output {
  // As in every saved format, medians are written, since reopening zeroes what the note lists as bad.
  const view = selected.policy === "median" ? selected : viewToKeep(selected);

  async function copy(file: ResidentFile, resident: Resident, control: Control): Promise<void> {
    const { runs } = resident;
    const device = await resident.deviceWith(options.threads);
    for (let block = 0; block < runs.blockCount; block++) {
      file.addBlock(runs.blockBytes(device, block));
      control.advance?.((block + 1) / runs.blockCount);
      await pause(control);
    }
    file.finish(resident, noteText(note));
  }

  /** Each block is dropped once it is written, so a scan of any size fits. */
  async function encode(file: ResidentFile, control: Control): Promise<void> {
    const device = await deviceWith(options.threads);
    const { count } = blocksIn(view);
    using coder = new Coder(view, device, options);
    using runs = coder.runs;
    for (let block = 0; block < count; control.advance?.(block / count)) {
      for (const end = block + (await coder.append(block, count - block, control)); block < end; block++) {
        file.addBlock(runs.blockBytes(device, block));
        runs.drop(device, block);
      }
    }
    file.finish({ runs, totals: coder.totals() }, noteText(note));
  }

  return singleFile(path, (target) => {
    const file = new ResidentFile(target);
    const resident = wholeResidentOf(view);
    const control = controlOf(options, "write");
    return resident && !resident.saved ? copy(file, resident, control) : encode(file, control);
  });
}
