import type { Command } from "commander";
import { checkWhole } from "../../../core/checks.ts";
import { invalidOption } from "../../../core/errors.ts";
import { formatCount, formatNumber, plural } from "../../../core/text.ts";
import { formatRuns } from "../../../io/note.ts";
import type { FinishedScan } from "../../live/analyst.ts";
import { FRAMES, LIVE_OPTIONS, type LiveOptions, type Notice, OWN, SCREENING } from "../../live/options.ts";
import { recordOf } from "../../live/summary.ts";
import { addCalibrationFlags, addFlags, addRunFlags, optionsFrom } from "../flags.ts";
import { print, printError, untilStopped } from "../terminal.ts";
import * as parse from "../values.ts";

interface Flags {
  json?: boolean;
  serve?: boolean;
  port?: number;
  token?: boolean;
}

/** Next to that of `serve`, so that both can run. */
const PORT = 4748;

function describe(scan: FinishedScan): string {
  const { name, file, bundle, frames, missing, missingRuns, stopped, problem, countsPerFrame, focus, warnings } =
    recordOf(scan);
  const loss = missing > 0 ? `, and ${formatCount(missing)} missing (${formatRuns(missingRuns)})` : "";
  const dose = countsPerFrame === undefined ? "" : `, ${formatNumber(countsPerFrame)} counts a frame`;
  const lines = [
    stopped && `It ended early, because ${stopped}.`,
    focus &&
      `Defocus C10 ${formatNumber(focus.C10)} nm, astigmatism C12 ${formatNumber(focus.C12)} nm at ${Math.round(focus.phi12Deg)}° (confidence ${focus.confidence})`,
    bundle && `Report: ${bundle}/report.html`,
    problem && `Not analysed: ${problem}`,
    ...warnings.map((warning) => `Warning: ${warning}`),
  ];
  return [`${name}: ${plural(frames, "frame")}${loss}${dose}, in ${file}`, ...lines.filter(Boolean)].join("\n  ");
}

async function run(source: string, flags: Flags): Promise<void> {
  const { live } = await import("../../live/live.ts");
  if (!flags.serve && (flags.port !== undefined || flags.token === false))
    throw invalidOption("--port and --no-token go with --serve. A detector's port is part of its address");
  const options = optionsFrom(LIVE_OPTIONS, flags) as LiveOptions;
  const say = flags.json ? printError : print;
  const port = checkWhole("the port", flags.port ?? PORT, 0, 65535);
  const served = flags.serve
    ? (await import("../../live/serve.ts")).serveLive(source, port, flags.token !== false)
    : undefined;
  if (served) say(`Showing ${source} at ${served.link}`);
  function onNotice(notice: Notice): void {
    if (notice.isWarning) printError(`Warning: ${notice.text}`);
    else say(notice.text);
    served?.monitor.notice(notice);
  }
  function report(scan: FinishedScan): void {
    print(flags.json ? JSON.stringify(recordOf(scan)) : describe(scan));
  }
  await untilStopped(async (signal) => {
    for await (const scan of live(source, { ...options, signal, onNotice })) {
      if (!flags.json) print(`${scan.name} has begun.`);
      served?.monitor.watch(scan);
      scan.done.then(report);
    }
  });
}

export function addLive(program: Command): void {
  const command = program
    .command("live")
    .description("record scans as the detector sends them, show them as they arrive, and screen each")
    .argument(
      "<SOURCE>",
      "dectris://HOST[:PORT] (Stream V2), dectris1://HOST[:PORT], merlin://HOST[:PORT], or a file or folder that is being written",
    );
  addFlags(command, OWN)
    .option("--serve", "show the scans in a browser as they arrive, which only this computer can reach")
    .option(
      "--port <N>",
      `with --serve, the port to listen on; 0 takes any that is free (default: ${PORT})`,
      parse.number,
    )
    .option("--no-token", "with --serve, ask for no token, which lets every account on this computer watch")
    .option("--json", "print one line of JSON for each scan, and all else to standard error");
  addFlags(addFlags(command, FRAMES, "Reading the frames:"), SCREENING, "Screening:");
  addRunFlags(addCalibrationFlags(command)).action(run);
}
