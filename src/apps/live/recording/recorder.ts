// Cuts a stream into scans, and records each. It waits for nothing: analysis is told where the frames lie, and follows.
import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { messageOf, StemkitError, systemCodeOf, writeFailure } from "../../../core/errors.ts";
import { formatShape } from "../../../core/geometry.ts";
import { formatCount, plural } from "../../../core/text.ts";
import { holds } from "../../../dataset/layout/scan-mismatch.ts";
import { formatRuns } from "../../../io/note.ts";
import type { ConnectionListener } from "../../../io/streams/connection.ts";
import { demand, type FrameKind, type Series } from "../../../io/streams/protocol.ts";
import { PROTOCOLS } from "../../../io/streams/table.ts";
import { arinaRecording, maskOf } from "./arina.ts";
import type { RecorderEvent, RecorderSettings } from "./events.ts";
import { merlinRecording } from "./merlin.ts";
import type { Recording, RecordingPlan } from "./recording.ts";
import { Room } from "./room.ts";
import { OpenScan } from "./scan.ts";

const COMMIT_MS = 400;
/** Where no end will be sent, a scan is over after this much silence, or after so many times its longest pause. */
const PATIENCE_MS = 5000;
const PATIENCE_PAUSES = 5;
/** Once the last frame has come, those that it overtook are waited for this long. */
const STRAGGLER_MS = 250;
/** Within this time no warning is repeated, and only so many refusals and connections are announced. */
const REPEAT_MS = 10_000;
const MOST_REFUSALS = 10;
const MOST_CONNECTIONS = 3;
/** So many gaps, with this share of the frames gone, are no accident of the network. */
const RIVAL = { gaps: 8, share: 0.2 };

export class Recorder implements ConnectionListener {
  readonly #settings: RecorderSettings;
  readonly #emit: (event: RecorderEvent) => void;
  readonly #room: Room;
  readonly #isDectris: boolean;
  readonly #from: string;
  readonly #said = new Set<string>();
  #series: Series = {};
  /** How the series's frames make scans. */
  #cut: Pick<RecordingPlan, "frameCount" | "scanShape"> | undefined;
  #scan: OpenScan | undefined;
  #scansDone = 0;
  #link: "new" | "waiting" | "up" | "lost" | "closed" = "new";
  #wasLostInScan = false;
  #recentConnections = 0;
  #now = 0;
  #times = { frame: 0, longestPause: 0, commit: 0, said: 0 };

  constructor(settings: RecorderSettings, emit: (event: RecorderEvent) => void, room: Room = new Room(settings.out)) {
    const { protocol, host, port } = settings.address;
    this.#settings = settings;
    this.#emit = emit;
    this.#room = room;
    this.#isDectris = PROTOCOLS[protocol].isDectris;
    this.#from = `${protocol}://${host}:${port}`;
  }

  #warn(text: string | undefined): void {
    if (!text || this.#said.has(text)) return;
    this.#said.add(text);
    this.#emit({ type: "notice", text, isWarning: true });
  }

  connected(): void {
    this.#link = "up";
    if (++this.#recentConnections > MOST_CONNECTIONS) return;
    const alone = this.#isDectris ? " Any other program that receives this stream now loses frames to this one." : "";
    this.#emit({ type: "notice", text: `Connected to ${this.#from}.${alone}`, isWarning: false });
  }

  disconnected(cause: string): void {
    if (this.#link === "new")
      this.#emit({ type: "notice", text: `Waiting for ${this.#from}: ${cause}.`, isWarning: false });
    if (this.#link === "up") this.#warn(`The connection to ${this.#from} was lost: ${cause}. Trying again.`);
    this.#link = this.#link === "up" || this.#link === "lost" ? "lost" : "waiting";
    this.#wasLostInScan = true;
  }

  refuse(cause: string): void {
    if (this.#said.size < MOST_REFUSALS) this.#warn(`A message was refused: ${cause}.`);
  }

  start(series: Series): void {
    this.#endScan("the detector began another series");
    this.#series = series;
    this.#cut = undefined;
  }

  /** One that is left over from an earlier series ends nothing. */
  end(seriesId: number | undefined): void {
    if (seriesId === undefined || seriesId === this.#series.id) this.#endScan("the detector ended its series");
  }

  #cutOfSeries(): Pick<RecordingPlan, "frameCount" | "scanShape"> {
    const { scanShape, flyback } = this.#settings;
    const whole = { frameCount: scanShape[0] * (scanShape[1] + flyback) };
    const shaped = { ...whole, scanShape: [scanShape[0], scanShape[1] + flyback] as const };
    const sent = Math.floor(this.#series.frameCount ?? 0);
    if (sent === 0) return shaped;
    if (holds(sent, scanShape, flyback)) return { ...shaped, frameCount: sent };
    const misfit = `The detector is set for ${plural(sent, "frame")}, and a ${formatShape(scanShape)} scan has ${formatCount(whole.frameCount)}`;
    if (sent >= 2 * whole.frameCount) {
      this.#warn(`${misfit}, so they are recorded as one scan after another.`);
      return shaped;
    }
    const extra = [0, 1, 2, 3, 4].find((each) => holds(sent, scanShape, each));
    const advice = extra === undefined ? "Check --scan" : `Probably --flyback should be ${extra}`;
    this.#warn(`${misfit}. They are recorded without a shape, and are not shown until they end. ${advice}.`);
    return { frameCount: sent };
  }

  frame(seriesId: number | undefined, inSeries: number, kind: FrameKind, bytes: Buffer, spans: Int32Array): void {
    // The start went to another receiver, or came before this one. The detector's mask and energy still hold.
    if (seriesId !== this.#series.id) this.start({ ...this.#series, id: seriesId, frameCount: undefined });
    this.#cut ??= this.#cutOfSeries();
    const index = Math.floor(inSeries / this.#cut.frameCount);
    const number = inSeries - index * this.#cut.frameCount;
    const open = this.#scan;
    if (open && index !== open.index) this.#endScan("frames of another scan came");
    else if (open && kind !== open.plan.kind && JSON.stringify(kind) !== JSON.stringify(open.plan.kind))
      this.#endScan(`the frames changed to ${formatShape(kind.detectorShape)} ${kind.dtype}`);
    else if (open?.hasCome[number]) {
      // Merlin's frames do not say which acquisition they belong to.
      demand(!this.#isDectris && (this.#wasLostInScan || number === 0), `frame ${number} came twice`);
      this.#endScan("the frames' numbers began again");
    }
    if (this.#link === "closed") return;
    let length = 0;
    for (let i = 0; i < kind.channels.length; i++) length += spans[2 * i + 1] - spans[2 * i];
    this.#room.take(length);
    const scan = this.#scan ?? this.#beginScan(kind, index, length);
    if (number > scan.reach) this.#noticeGap(scan, number);
    scan.put(number, bytes, spans);
    scan.bytes += length;
    this.#times.longestPause = Math.max(this.#times.longestPause, this.#now - this.#times.frame);
    this.#times.frame = this.#now;
    if (scan.frames === 1) scan.commit();
    if (scan.frames === scan.plan.frameCount) this.#endScan("");
  }

  #noticeGap(scan: OpenScan, number: number): void {
    const name = basename(scan.plan.stem);
    const gap = formatRuns([[scan.reach, number - 1]]);
    const rival = "Another program is receiving this stream too, and each gets only some of the frames. Stop one now";
    if (scan.frames === 0 && number > 1) this.#warn(`${name} was joined at frame ${number}, so it begins with zeros.`);
    else if (++scan.gaps === 1) {
      const hint = this.#isDectris ? " If another program receives this stream too, both are losing frames." : "";
      this.#warn(`${name} lost ${number - scan.reach > 1 ? "frames" : "frame"} ${gap}.${hint}`);
    } else if (scan.gaps >= RIVAL.gaps && scan.gaps % RIVAL.gaps === 0) {
      const isRival = this.#isDectris && scan.frames < (1 - RIVAL.share) * number;
      this.#warn(`${name} keeps losing frames.${isRival ? ` ${rival}.` : ""}`);
    }
  }

  /** Under the number after the highest in the folder, which another process may be about to take too. */
  #claim(kind: FrameKind): [RecordingPlan, Recording] {
    const { out, flyback, serpentine, calibration } = this.#settings;
    const taken = readdirSync(out).map((name) => Number(/^scan_(\d{1,9})(?!\d)/i.exec(name)?.[1] ?? 0));
    const known = { from: this.#from, flyback, serpentine, calibration, kind, series: this.#series };
    for (let number = taken.reduce((a, b) => Math.max(a, b), 0) + 1; ; number++) {
      const plan = {
        ...known,
        ...this.#cut,
        stem: join(out, `scan_${String(number).padStart(4, "0")}`),
      } as RecordingPlan;
      try {
        return [plan, (this.#isDectris ? arinaRecording : merlinRecording)(plan)];
      } catch (error) {
        if (systemCodeOf(error) !== "EEXIST") throw error;
      }
    }
  }

  #beginScan(kind: FrameKind, index: number, frameBytes: number): OpenScan {
    const [plan, recording] = this.#claim(kind);
    const { frameCount, series, stem, scanShape } = plan;
    const { file, frameFiles, framesPerFile } = recording;
    const mask = maskOf(plan);
    if (series.pixelMasks?.size && !mask)
      this.#warn("The detector's pixel mask does not fit its frames, and is left out.");
    this.#warn(this.#room.warning(frameBytes * frameCount, 0));
    this.#scan = new OpenScan(plan, recording, index, this.#now);
    this.#times = { ...this.#times, frame: this.#now, longestPause: 0, commit: this.#now };
    this.#wasLostInScan = false;
    const { energyEv, saturation } = series;
    const pixelMask = mask && new Uint8Array(mask.map((bits) => Number(bits !== 0)));
    const files = { name: basename(stem), file, frameFiles, framesPerFile };
    const scan = { ...files, kind, frameCount, isShaped: Boolean(scanShape), pixelMask, energyEv, saturation };
    this.#emit({ type: "begun", scan });
    return this.#scan;
  }

  #announceFrames(scan: OpenScan): void {
    const arrivals = scan.arrivals();
    if (arrivals.numbers.length > 0) this.#emit({ type: "frames", arrivals, lost: scan.reach - scan.frames });
  }

  #endScan(cause: string): void {
    const scan = this.#scan;
    if (!scan) return;
    this.#scan = undefined;
    try {
      this.#announceFrames(scan);
      scan.finish();
    } finally {
      this.#emit({ type: "ended", tally: scan.close(cause) });
    }
    if (++this.#scansDone === this.#settings.scans) this.stop();
  }

  #patienceMs(scan: OpenScan): number {
    if (scan.reach === scan.plan.frameCount) return STRAGGLER_MS;
    // An end may go astray as frames do.
    const willSayEnd = this.#isDectris && this.#link === "up" && !this.#wasLostInScan && scan.gaps === 0;
    return willSayEnd ? Number.POSITIVE_INFINITY : Math.max(PATIENCE_MS, PATIENCE_PAUSES * this.#times.longestPause);
  }

  /** To be called many times a second, with the time in milliseconds. */
  tick(now: number): void {
    this.#now = now;
    if (now - this.#times.said > REPEAT_MS) {
      this.#said.clear();
      this.#recentConnections = 0;
      this.#times.said = now;
    }
    const scan = this.#scan;
    if (!scan) return;
    this.#announceFrames(scan);
    if (now - this.#times.frame > this.#patienceMs(scan))
      this.#endScan(this.#link === "up" ? "no more frames came" : "the connection was lost");
    else if (now - this.#times.commit >= COMMIT_MS) {
      this.#times.commit = now;
      scan.commit();
      const scanBytes = (scan.bytes / scan.frames) * scan.plan.frameCount;
      this.#warn(this.#room.warning(scanBytes, (1000 * scan.bytes) / (now - scan.beganAt)));
    }
  }

  fail(error: unknown): void {
    this.stop(error);
  }

  /** Ends the recording of any open scan. */
  stop(error?: unknown): void {
    if (this.#link === "closed") return;
    this.#link = "closed";
    let cause = error;
    try {
      this.#endScan(error ? "recording failed" : "stemkit was stopped");
    } catch (later) {
      cause ??= later;
    }
    const known = cause && writeFailure(this.#settings.out, cause);
    const failure =
      known instanceof StemkitError
        ? { code: known.code, reason: known.reason, file: known.file, nextStep: known.nextStep }
        : { reason: messageOf(known) };
    this.#emit({ type: "stopped", failure: cause ? failure : undefined });
  }
}
