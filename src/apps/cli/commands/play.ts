// `stemkit simulate FILE --play`.
import { type Command, Option } from "commander";
import { checkPositive, checkWhole } from "../../../core/checks.ts";
import { invalidOption } from "../../../core/errors.ts";
import type { OpenOptions } from "../../../dataset/dataset.ts";
import { LAYOUT, RAW, READING } from "../../../dataset/options.ts";
import type { ProtocolName } from "../../../io/streams/table.ts";
import { addFlags, optionsFrom } from "../flags.ts";
import { print, printError } from "../terminal.ts";
import * as parse from "../values.ts";

interface Flags {
  play?: ProtocolName;
  port?: number;
  rate?: number;
  series?: number;
  threads?: number;
  voltage?: number;
}

const RATE = 5000;
/** Those flags of `simulate` itself that mean something for a file that exists. */
const SHARED = ["scan", "voltage", "threads"];
const { scanShape: _scanShape, ...OF_FILE } = { ...LAYOUT, dataset: READING.dataset, ...RAW };

async function run(file: string, protocol: ProtocolName, flags: Flags): Promise<void> {
  const [{ open }, { play }] = await Promise.all([
    import("../../../dataset/dataset.ts"),
    import("../../simulate/play.ts"),
  ]);
  using dataset = await open(file, { ...(optionsFrom(READING, flags) as OpenOptions), voltageKv: flags.voltage });
  const warned = new Set<string>();
  await play(dataset, {
    protocol,
    port: flags.port === undefined ? undefined : checkWhole("the port", flags.port, 0, 65535),
    framesPerSecond: checkPositive("the rate", flags.rate ?? RATE),
    series: checkWhole("the number of scans", flags.series ?? 1, 1),
    threads: flags.threads,
    onListening: (address) =>
      print(
        `Waiting to play ${file}. To receive it: stemkit live ${address} --scan ${dataset.scanShape.join("x")} --out DIR`,
      ),
    onWarning: (text) => void (warned.has(text) || (warned.add(text) && printError(`Warning: ${text}`))),
  });
}

/** Gives the command its action: to play if that is asked for, and otherwise to `simulate`. */
export function withPlaying<Own>(command: Command, simulate: (out: string, flags: Own) => Promise<void>): void {
  const own = command.options.map((option) => option.attributeName());
  const help = "simulate nothing, but take OUT as an acquisition that exists, and play it as this detector's stream";
  command
    .optionsGroup("Playing an acquisition on this computer, to rehearse stemkit live:")
    .addOption(new Option("--play <PROTOCOL>", help).choices(["dectris", "dectris1", "merlin"]))
    .option("--port <N>", "the port to play on; 0 takes any that is free (default: the detector's)", parse.number)
    .option("--rate <N>", `how many frames to send each second (default: ${RATE})`, parse.number)
    .option("--series <N>", "how many times to play the scan (default: 1)", parse.number);
  addFlags(command, OF_FILE).action((path: string, flags: Own & Flags) => {
    const stray = Object.keys(flags).find(
      (name) => !SHARED.includes(name) && own.includes(name) === Boolean(flags.play),
    );
    const flag = command.options.find((option) => option.attributeName() === stray)?.long;
    if (flag) throw invalidOption(`${flag} ${flags.play ? "does not go with" : "needs"} --play`);
    return flags.play ? run(path, flags.play, flags) : simulate(path, flags);
  });
}
