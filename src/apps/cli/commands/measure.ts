import type { Command } from "commander";
import { favoursGpu, keepMeasurements, type Measurement } from "../../../compute/measured.ts";
import { StemkitError } from "../../../core/errors.ts";
import { formatBytes, formatNumber, plural } from "../../../core/text.ts";
import { RUNNING } from "../../../dataset/options.ts";
import { addFlags, addSourceFlags, type OutputFlags, openOptions, optionsFrom } from "../flags.ts";
import { ProgressBar, printOutcome, untilStopped } from "../terminal.ts";

const OPTIONS = { threads: RUNNING.threads, memoryBytes: RUNNING.memoryBytes };

export function describeMeasurement(measurement: Measurement): string {
  const { kind, payloadBytes, threads, backend, device, cpuMs, gpuMs, agrees } = measurement;
  const seconds = (ms: number): string => `${formatNumber(ms / 1e3)} s`;
  const onGpu = agrees ? seconds(gpuMs) : "failed or broke a gate";
  const times = `cpu ${seconds(cpuMs)}, ${backend} (${device}) ${onGpu}`;
  const taken = favoursGpu(measurement) ? backend : "cpu";
  return `${kind}, from ${formatBytes(payloadBytes)}, ${plural(threads, "thread")}: ${times}; favours ${taken}`;
}

async function run(file: string, flags: OutputFlags): Promise<void> {
  const { open } = await import("../../../dataset/dataset.ts");
  const { measureAnalyses, openGpus } = await import("../../parity/measure.ts");
  using dataset = await open(file, openOptions(flags));
  const { gpus, refusals } = await openGpus();
  if (gpus.length === 0) {
    const nextStep = "Nothing need be done: auto takes the CPU";
    throw new StemkitError("backend-unavailable", `there is no GPU to measure (${refusals.join("; ")})`, { nextStep });
  }
  using progress = new ProgressBar();
  const all: Measurement[] = [];
  await untilStopped(async (signal) => {
    const options = { ...optionsFrom(OPTIONS, flags), signal, onProgress: progress.show };
    for await (const measurements of measureAnalyses(dataset, gpus, options)) {
      keepMeasurements(measurements);
      all.push(...measurements);
    }
  });
  progress[Symbol.dispose]();
  printOutcome(flags.json, all, all.map(describeMeasurement).join("\n"));
}

export function addMeasure(program: Command): void {
  const command = program
    .command("measure")
    .description("time the analyses on the CPU and on each GPU, so that --backend auto can choose the faster")
    .argument("<FILE>", "an acquisition that is typical of your work")
    .option("--json", "print the measurements as JSON, and nothing else");
  addSourceFlags(addFlags(command, OPTIONS)).action(run);
}
