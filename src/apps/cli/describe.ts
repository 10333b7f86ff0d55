// The commands as JSON, from which the Python package makes its functions.
import type { Command } from "commander";
import { analysisNamed } from "../../analyses/registry.ts";
import { print } from "./terminal.ts";

/** What the other commands that Python offers give back. */
const TOOLS: Readonly<Record<string, "json" | "file">> = {
  inspect: "json",
  convert: "json",
  figure: "file",
  movie: "file",
};

function describe(command: Command): object[] {
  const name = command.name();
  const analysis = analysisNamed(name);
  const gives = analysis ? (analysis.hasParts ? "json" : "bundle") : TOOLS[name];
  const flags = command.options
    .filter(({ long }) => long !== "--json")
    .map(({ long, flags, description, argChoices }) => ({
      name: long,
      placeholder: /<(.*)>/.exec(flags)?.[1] ?? "",
      help: argChoices ? `${description} (one of ${argChoices.join(", ")})` : description,
    }));
  const given = command.registeredArguments.map((each) => `${each.name()}${each.variadic ? "..." : ""}`);
  return gives ? [{ name, summary: command.description(), arguments: given, flags, gives }] : [];
}

export function addDescribe(program: Command): void {
  program.command("describe", { hidden: true }).action(() => print(JSON.stringify(program.commands.flatMap(describe))));
}
