// The thread that receives and records, so that no analysis and no script can hold up the detector.
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { Connection } from "../../../io/streams/connection.ts";
import type { RecorderSettings } from "./events.ts";
import { Recorder } from "./recorder.ts";

/** How long a frame may wait before analysis hears of it. */
const TICK_MS = 20;

/** Time in which this thread was held up, as by a slow disk, is no silence of the detector's. */
const LONGEST_TICK_MS = 200;

const parent = parentPort as MessagePort;
const settings: RecorderSettings = workerData;

const recorder = new Recorder(settings, (event) => {
  if (event.type === "stopped") {
    clearInterval(timer);
    connection[Symbol.dispose]();
  }
  parent.postMessage(event);
});
let [clock, lastTick] = [0, performance.now()];
const connection = new Connection(settings.address, recorder);
const timer = setInterval(() => {
  clock += Math.min(performance.now() - lastTick, LONGEST_TICK_MS);
  lastTick = performance.now();
  try {
    recorder.tick(clock);
  } catch (error) {
    recorder.stop(error);
  }
}, TICK_MS);
parent.once("message", () => recorder.stop());
