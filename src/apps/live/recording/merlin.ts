// A Merlin stream as Merlin itself saves one: a .mib of the frames with their headers, and a .hdr.
import { writeFileSync } from "node:fs";
import { replaceFile } from "../../../core/writing/staging.ts";
import { NOTE_NAME } from "../../../io/note.ts";
import { noteOf, PlacedWriter, type Recording, type RecordingPlan } from "./recording.ts";

/** The detector's own lines, with the counts of this one scan in place of the whole acquisition's. */
function headerText({ series, frameCount, scanShape }: RecordingPlan, note: string): string {
  const lines = (series.description ?? "").split(/\r?\n/).filter((line) => line.includes(":\t"));
  const counts = {
    "Frames in Acquisition (Number)": frameCount,
    "Frames per Trigger (Number)": scanShape?.[1],
    ScanX: scanShape?.[1],
    ScanY: scanShape?.[0],
    [NOTE_NAME]: note.trimEnd(),
  };
  const own = Object.entries(counts).filter(([, value]) => value !== undefined);
  const kept = lines.filter((line) => !own.some(([name]) => line.startsWith(name)));
  return ["HDR,\t", ...kept, ...own.map(([name, value]) => `${name}:\t${value}`), "End\t"].join("\r\n");
}

export function merlinRecording(plan: RecordingPlan): Recording {
  const [file, header] = [".mib", ".hdr"].map((ending) => plan.stem + ending);
  for (const path of [file, header]) writeFileSync(path, "", { flag: "wx" });
  const writer = new PlacedWriter();
  let first: { readonly number: number; readonly header: string; readonly stride: number } | undefined;
  let reach = 0;
  let described = "";

  /** A lost frame gets the first one's header with its own number. Its pixels are never written, and so are zeros. */
  function fillTo(end: number): void {
    for (; first && reach < end; reach++) {
      const shift = reach - first.number;
      const renumber = (digits: string): string =>
        String(Math.max(0, Number(digits) + shift))
          .padStart(digits.length, "0")
          .slice(-digits.length);
      writer.put(file, reach * first.stride, Buffer.from(first.header.replace(/(?<=,)\d+/, renumber), "latin1"));
      if (reach === end - 1) writer.put(file, end * first.stride - 1, Buffer.alloc(1));
    }
  }

  return {
    file,
    frameFiles: [file],
    framesPerFile: plan.frameCount,
    put(number, bytes, [start, end]) {
      first ??= { number, header: bytes.toString("latin1", start, start + plan.kind.headerBytes), stride: end - start };
      fillTo(number);
      writer.put(file, number * first.stride, bytes, start, end);
      reach = Math.max(reach, number + 1);
      return number * first.stride;
    },
    flush: () => writer.flush(),
    commit(extent) {
      fillTo(extent.reach);
      writer.flush();
      const note = noteOf(plan, extent);
      if (note !== described) replaceFile(header, headerText(plan, note));
      described = note;
    },
    close: () => writer.close(),
  };
}
