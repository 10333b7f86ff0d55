// Writes the Python package's type stubs, from which an editor completes each function's keywords.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { packageRoot } from "../ffi/package.ts";
import { type Described, describe, type Keyword, type ValueType } from "../src/apps/bridge/describe.ts";

export const STUBS: string = join(packageRoot, "python", "stemkit", "_generated.pyi");

const HEADER = `# Written by scripts/python-stubs.ts.
import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

from numpy.typing import ArrayLike, NDArray

from ._result import Result
from ._scan import Scan
from ._session import Session, SessionResult

_Switch: TypeAlias = bool | None
_Number: TypeAlias = float | str | None
_Pair: TypeAlias = Sequence[float] | NDArray[Any] | _Number
_Region: TypeAlias = slice | Sequence[Any] | str | None
_Named: TypeAlias = Mapping[str, Any] | str | None
_Path: TypeAlias = str | os.PathLike[str] | None
_Array: TypeAlias = Scan | ArrayLike | _Path
_Input: TypeAlias = Scan | ArrayLike | str | os.PathLike[str] | Sequence[Any]
`;

const TYPES: Readonly<Record<Exclude<ValueType, "choice">, string>> = {
  switch: "_Switch",
  number: "_Number",
  pair: "_Pair",
  region: "_Region",
  named: "_Named",
  path: "_Path",
  array: "_Array",
  any: "Any",
};

const RETURNS = { bundle: "Result", json: "Any", file: "None", scan: "Scan" };
const RESERVED = /^(and|as|class|def|del|for|from|global|if|import|in|is|lambda|not|or|pass|return|while|with|yield)$/;
const LINE_LENGTH = 120;

function parameterOf({ name, type, choices = [] }: Keyword): string {
  const literals = choices.map((choice) => (Number.isNaN(Number(choice)) ? `"${choice}"` : choice));
  const annotation = type === "choice" ? `Literal[${literals.join(", ")}] | None` : TYPES[type];
  return `${name.replace(RESERVED, "$1_")}: ${annotation} = None`;
}

function definitionOf({ name, summary, arguments: given, keywords }: Described, returns: string, indent = ""): string {
  const names = given.map((each) => each.toLowerCase().split(/[ .]/)[0]);
  const fixed = names.filter((_, at) => !given[at].endsWith("...")).map((each) => `${each}: _Input`);
  const rest = given.at(-1)?.endsWith("...") ? `*${names.at(-1)}: _Input` : "*";
  const own = keywords.filter((keyword) => !names.includes(keyword.name)).map(parameterOf);
  const lines = [""];
  for (const parameter of [...(indent ? ["self"] : []), ...fixed, ...(fixed.length > 0 ? ["/"] : []), rest, ...own]) {
    if (lines[0].length + parameter.length + 10 > LINE_LENGTH) lines.unshift("");
    lines[0] += ` ${parameter},`;
  }
  const body = `    """${summary[0].toUpperCase()}${summary.slice(1)}."""`;
  const all = [`def ${name}(`, ...lines.reverse().map((line) => `   ${line}`), `) -> ${returns}:`, body];
  return all.map((line) => `${indent}${line}\n`).join("");
}

function stubOf(command: Described): string {
  if (command.gives !== "session") return definitionOf(command, RETURNS[command.gives]);
  const type = `_${command.name.replace(/^prepare_(.)/, (_, first) => first.toUpperCase())}Session`;
  const step = definitionOf(command.step as Described, "SessionResult", "    ");
  return `class ${type}(Session):\n${step}\n${definitionOf(command, type)}`;
}

export async function stubs(): Promise<string> {
  return [HEADER, ...(await describe()).map(stubOf)].join("\n");
}

if (import.meta.main) writeFileSync(STUBS, await stubs());
