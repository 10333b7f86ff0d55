// The options of a user's own analysis, as the table from which every door takes its flags, fields and checks.
import type { NdArray } from "../../core/arrays.ts";
import { invalidOption } from "../../core/errors.ts";
import {
  checkOptions,
  choice,
  firstFault,
  isRecord,
  type Kind,
  kindOf,
  type Option,
  type OptionTable,
  plainOption,
  SWITCH,
  TEXT,
  whole,
} from "../../core/options.ts";
import { OPENING, RUNNING } from "../../dataset/options.ts";

interface Types {
  number: number;
  integer: number;
  text: string;
  switch: boolean;
  array: NdArray;
}

export interface OwnOption {
  readonly help?: string;
  /** It also shows the type. */
  readonly default?: number | string | boolean;
  readonly type?: keyof Types;
  readonly choices?: readonly string[];
  readonly least?: number;
  readonly most?: number;
}

type Widened<Value> = Value extends number ? number : Value extends boolean ? boolean : string;
type TypeOf<Own> = Own extends { choices: readonly (infer Choice)[] }
  ? Choice
  : Own extends { type: infer Type extends keyof Types }
    ? Types[Type]
    : Own extends { default: infer Value }
      ? Widened<Value>
      : never;

export type OwnValues<Options> = {
  readonly [Name in keyof Options]:
    | TypeOf<Options[Name]>
    | (Options[Name] extends { default: unknown } ? never : undefined);
};
export type TableOf<Options> = { readonly [Name in keyof Options]: Option<TypeOf<Options[Name]>> };

const LIMIT = plainOption(kindOf("a number", Number.isFinite));
const FIELDS: OptionTable = {
  help: plainOption(TEXT),
  default: plainOption(kindOf("a value", () => true)),
  type: plainOption(choice(["number", "integer", "text", "switch", "array"])),
  choices: plainOption(kindOf("a list of words", (words) => Array.isArray(words) && words.every(TEXT.accepts))),
  least: LIMIT,
  most: LIMIT,
};

const COMMON: OptionTable = { ...OPENING, ...RUNNING };
/** What a command, a batch's step or a request takes beside the common options. */
const TAKEN = "out json tiff refresh overwrite random seed help version name run select inputs with flags".split(" ");

const ARRAY = kindOf("an array", (value) => typeof value === "string" || ArrayBuffer.isView(Object(value).data));

function numberBetween(least = Number.NEGATIVE_INFINITY, most = Number.POSITIVE_INFINITY): Kind {
  const limits = [Number.isFinite(least) && `at least ${least}`, Number.isFinite(most) && `at most ${most}`];
  const accepts = (value: unknown): boolean =>
    Number.isFinite(value) && Number(value) >= least && Number(value) <= most;
  return kindOf(["a number", ...limits.filter(Boolean)].join(", "), accepts);
}

function formOf(own: OwnOption, flag: string): Omit<Option, "help"> | undefined {
  const { choices, least, most, default: usual } = own;
  if (choices) return { kind: choice(choices), flag: `${flag} <CHOICE>` };
  const type = own.type ?? Object({ number: "number", string: "text", boolean: "switch" })[typeof usual];
  if (type === "number") return { kind: numberBetween(least, most), flag: `${flag} <X>`, parse: "number" };
  if (type === "integer") return { kind: whole(least ?? -(2 ** 31), most), flag: `${flag} <N>`, parse: "number" };
  if (type === "text") return { kind: TEXT, flag: `${flag} <TEXT>` };
  if (type === "array") return { kind: ARRAY, flag: `${flag} <FILE.npy>`, namesArrays: "one" };
  return type && { kind: SWITCH, flag, negated: usual ? `turn ${flag} off` : undefined };
}

function optionOf(name: string, own: OwnOption): Option {
  const flag = `--${name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`;
  if (!/^[a-z][a-zA-Z\d]*$/.test(name) || flag.startsWith("--no-"))
    throw invalidOption(`an option's name is written like innerRadius, and does not start with "no", unlike ${name}`);
  const isCommon = name in COMMON || Object.values(COMMON).some((option) => option.flag?.split(" ")[0] === flag);
  if (isCommon || TAKEN.includes(name))
    throw invalidOption(`every analysis already has an option ${name}. Rename yours`);
  const fault = isRecord(own) ? firstFault(FIELDS, own, true, `options.${name}.`) : undefined;
  if (fault) throw invalidOption(`${fault.path} ${fault.problem}`);
  const form = isRecord(own) && formOf(own, flag);
  if (!form) throw invalidOption(`options.${name} needs a default or a type, as in { default: 5, help: "..." }`);
  const help = [own.help, own.default !== undefined && `(default: ${own.default})`].filter(Boolean).join(" ");
  const option = { ...form, help };
  checkOptions({ [`the default of ${name}`]: option }, { [`the default of ${name}`]: own.default });
  return option;
}

export function tableOf<Options extends Readonly<Record<string, OwnOption>>>(options: Options): TableOf<Options> {
  return Object.fromEntries(
    Object.entries(options).map(([name, own]) => [name, optionOf(name, own)]),
  ) as TableOf<Options>;
}
