// Scans as they are recorded, for scripts and for the command.
import { accessSync, constants } from "node:fs";
import type { Mask } from "../../analyses/reductions/masks.ts";
import { chooseBackend, threadsOf } from "../../compute/choose.ts";
import { takingTurns } from "../../core/control.ts";
import { invalidOption, messageOf, writeFailure } from "../../core/errors.ts";
import type { Pair } from "../../core/geometry.ts";
import { checkOptions, defined, within } from "../../core/options.ts";
import { makeFolder } from "../../core/writing/staging.ts";
import { overrideCalibration } from "../../dataset/calibration.ts";
import { acquisitionOf, type Dataset, type OpenOptions } from "../../dataset/dataset.ts";
import { CALIBRATION, LAYOUT, RAW } from "../../dataset/options.ts";
import { View } from "../../dataset/view.ts";
import { addressOf } from "../../io/streams/table.ts";
import { Analyst, type FinishedScan } from "./analyst.ts";
import { type Arriving, News, type Watcher } from "./arriving.ts";
import { follow } from "./follow.ts";
import { FRAMES, type LiveOptions, OWN } from "./options.ts";
import { type Bearings, type PartialResult, Preview } from "./preview.ts";
import { receive, recorderSettings } from "./receive.ts";
import { waitingDataset } from "./waiting-dataset.ts";

/** Iterating it gives its partial results, until the last frame. None is computed unless it is asked for. */
export interface LiveScan extends AsyncIterable<PartialResult> {
  readonly name: string;
  /** The recording. */
  readonly file: string;
  /** Absent if it is not known, and then there are no partial results. */
  readonly scanShape?: Pair;
  /** How many frames have come so far. */
  readonly frames: number;
  readonly hasEnded: boolean;
  /** Replaces the virtual detectors, for the frames that have come, and for all that follow in this scan and later ones. */
  setDetectors(detectors: Readonly<Record<string, Mask>> | undefined): void;
  /** Its frames, for `map` or any other function. Reading one that has not come waits for it. */
  open(): Promise<Dataset>;
  /** Resolves once it has ended and been analysed, whether or not anything waits. A failure is its `problem`. */
  readonly done: Promise<FinishedScan>;
}

const readingIn = (options: LiveOptions): OpenOptions => within({ ...FRAMES, ...CALIBRATION }, options) as OpenOptions;

async function previewOf(scan: Arriving, options: LiveOptions, bearings: Bearings): Promise<Preview | undefined> {
  const { file, source } = scan.facts;
  if (!source) return undefined;
  const reading = readingIn(options);
  const view = new View(await acquisitionOf(file, source, [], reading, {}), reading);
  // One core is left to the recording. A pool of its own size also never queues behind the last scan's analysis.
  const backend = await chooseBackend({ backend: "cpu", threads: Math.max(1, threadsOf(options) - 1) });
  return new Preview(scan, view, backend, bearings);
}

function liveScanOf(
  scan: Arriving,
  done: Promise<FinishedScan>,
  options: LiveOptions,
  bearings: Bearings,
  watcher: Watcher,
): LiveScan {
  const { name, file, source } = scan.facts;
  let prepared: Promise<Preview | undefined> | undefined;
  const inTurn = takingTurns();
  let hasFailed = false;
  // An exception would end the loop over scans, and the recording with it.
  function report(error: unknown): undefined {
    if (!hasFailed) watcher.notice(`${name} cannot be shown in full as it arrives: ${messageOf(error)}`, true);
    hasFailed = true;
  }
  return {
    name,
    file,
    scanShape: source?.scanShape?.value,
    done,
    get frames() {
      return scan.count;
    },
    get hasEnded() {
      return scan.hasEnded;
    },
    open: () => waitingDataset(scan, readingIn(options), watcher.signal),
    setDetectors(detectors) {
      checkOptions(OWN, { detectors });
      bearings.detectors = detectors && { ...detectors };
      scan.news.tell();
    },
    async *[Symbol.asyncIterator]() {
      prepared ??= previewOf(scan, options, bearings).catch(report);
      const preview = await prepared;
      while (!watcher.signal.aborted && (preview?.hasWork || !scan.hasEnded)) {
        if (!preview?.hasWork) {
          await scan.news.next;
          continue;
        }
        const partial = await inTurn(() => preview.step()).catch(report);
        if (partial) yield partial;
      }
    },
  };
}

function orientationIn({ screening, focus }: FinishedScan): Bearings["orientation"] {
  const found = [focus?.results, screening?.results].filter((results) => typeof results?.rotationDeg === "number");
  const best = found.find((results) => results?.confidence === "high") ?? found[0];
  return best && { rotationDeg: best.rotationDeg as number, transposed: best.transposed };
}

function prepareFolder(out: string): void {
  if (!out) throw invalidOption("live needs a folder to write to: give --out DIR (out)");
  makeFolder(out, []);
  try {
    accessSync(out, constants.W_OK);
  } catch (error) {
    throw writeFailure(out, error);
  }
}

/**
 * Records a stream, or follows a file or a folder, and gives each scan as it begins. Recording goes on while the loop's
 * body runs. It ends after `series` scans, once they are analysed; or at once, at the signal or when the loop is left.
 */
export async function* live(source: string, options: LiveOptions): AsyncGenerator<LiveScan, void> {
  if (typeof source !== "string" || !source) throw invalidOption("live needs a stream's address, a file or a folder");
  const address = addressOf(source);
  overrideCalibration({}, options);
  const settings = address && recorderSettings(address, options);
  if (settings && Object.keys(within(RAW, options)).length > 0)
    throw invalidOption("a stream describes its own frames, so leave the --raw options out");
  prepareFolder(options.out);
  const leaving = new AbortController();
  const news = new News();
  const waiting: LiveScan[] = [];
  const { disk, rotationDeg, transposed } = options;

  const bearings: Bearings = { given: defined({ disk, rotationDeg, transposed }), detectors: options.detectors };
  const watcher: Watcher = {
    signal: AbortSignal.any([leaving.signal, ...(options.signal ? [options.signal] : [])]),
    notice: (text, isWarning) => options.onNotice?.({ text, isWarning }),
    begin(scan) {
      const { name, file, reading } = scan.facts;
      const done = analyst.finish(name, file, reading, scan.tally);
      done.then((finished) => {
        bearings.orientation = orientationIn(finished) ?? bearings.orientation;
      });
      waiting.push(liveScanOf(scan, done, options, bearings, watcher));
      news.tell();
    },
  };
  const analyst = await Analyst.of(options, watcher);
  if (watcher.signal.aborted) return;
  let outcome: { error?: unknown } | undefined;
  const feeding = (
    settings
      ? receive(settings, watcher)
      : follow(source, within({ ...LAYOUT, ...RAW }, options), options.series, watcher)
  ).then(
    () => ({}),
    (error) => ({ error }),
  );
  feeding.then((ending) => {
    outcome = ending;
    news.tell();
  });
  try {
    while (waiting.length > 0 || !outcome) {
      if (waiting.length > 0) yield waiting.shift() as LiveScan;
      else await news.next;
    }
    await analyst.drain();
    if (outcome.error) throw outcome.error;
  } finally {
    if (!outcome || waiting.length > 0) leaving.abort();
    await feeding;
    await analyst.drain();
  }
}
