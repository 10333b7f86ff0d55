// The commands as data, from which the Python package makes its functions, and a script its type stubs.
import type { Command, Option as Flag } from "commander";
import { ANALYSES, analysisNamed } from "../../analyses/registry.ts";
import * as parse from "../cli/values.ts";
import { commandIn, commandLine, keywordOf, loadCommand, openCommand, sessionCommands } from "./commands.ts";

type Gives = "bundle" | "json" | "file" | "scan" | "session";

export type ValueType = "switch" | "choice" | "number" | "pair" | "region" | "named" | "path" | "array" | "any";

export interface Keyword {
  readonly name: string;
  readonly type: ValueType;
  readonly choices?: readonly string[];
  /** One line for each of its flags. */
  readonly help: readonly string[];
}

export interface Described {
  readonly name: string;
  readonly summary: string;
  /** Such as FILE. One that ends in ... may be repeated. */
  readonly arguments: readonly string[];
  readonly keywords: readonly Keyword[];
  readonly gives: Gives;
  /** It imports users' modules, so each call gets a process that has not yet read them. */
  readonly isApart: boolean;
  /** Of a session: what each of its steps takes. */
  readonly step?: Described;
}

/** What the other commands that Python offers give back. */
const TOOLS: Readonly<Record<string, Gives>> = {
  inspect: "json",
  convert: "json",
  batch: "json",
  figure: "file",
  movie: "file",
};

const PARSERS: Readonly<Partial<Record<ValueType, readonly unknown[]>>> = {
  number: [parse.number, parse.kilovolts, parse.mrad, parse.degrees, parse.nm, parse.seconds, parse.pixels],
  pair: [parse.step, parse.mradPair, parse.pixelPair, parse.shape],
  region: [parse.region],
  named: [parse.aberrations, parse.bounds],
  path: [parse.calibrationBundle],
  array: [parse.file, parse.fileOrNumber, parse.npyFile, parse.patternFile, parse.scanFile],
};

/** By the parser that reads the flag. */
function typeOf({ required, argChoices, parseArg }: Flag): ValueType {
  if (!required) return "switch";
  if (argChoices) return "choice";
  const [type] = Object.entries(PARSERS).find(([, parsers]) => parsers.includes(parseArg)) ?? [];
  return (type as ValueType | undefined) ?? (parseArg ? "any" : "path");
}

function helpOf(flag: Flag): string {
  const form = /<(.*)>/.exec(flag.flags)?.[1] ?? (flag.negate ? "False" : "True");
  const choices = flag.argChoices ? ` (one of ${flag.argChoices.join(", ")})` : "";
  return `${keywordOf(flag)}=${form}: ${flag.description}${choices}`;
}

function described(command: Command, gives: Gives): Described {
  const flags = command.options.filter(({ long }) => long !== "--json");
  const keywords = [...Map.groupBy(flags, keywordOf)].map(([name, forms]) => ({
    name,
    type: typeOf(forms[0]),
    choices: forms[0].argChoices,
    help: forms.map(helpOf),
  }));
  const given = command.registeredArguments.map((each) => `${each.name()}${each.variadic ? "..." : ""}`);
  const isApart = keywords.some(({ name }) => name === "pipeline");
  return { name: command.name(), summary: command.description(), arguments: given, keywords, gives, isApart };
}

/** Given a user's module, only the analysis in that. */
export async function describe({ module }: { module?: string } = {}): Promise<Described[]> {
  if (module) return [described(await commandIn(module), "bundle")];
  const all = [openCommand(), loadCommand()].map((command) => described(command, "scan"));
  for (const command of commandLine()) {
    const analysis = analysisNamed(command.name());
    const gives = analysis ? (analysis.hasParts ? "json" : "bundle") : TOOLS[command.name()];
    if (gives) all.push(described(command, gives));
  }
  for (const session of await Promise.all(ANALYSES.map(sessionCommands)))
    if (session) all.push({ ...described(session.prepare(), "session"), step: described(session.step(), "bundle") });
  return all;
}
