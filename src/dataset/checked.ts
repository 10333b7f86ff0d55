// Refuses a script's unknown or wrong options. Inside the library, functions pass their options on whole, so the check
// is made here, once, at the door.
import { invalidOption } from "../core/errors.ts";
import { firstFault, isRecord, type OptionTable } from "../core/options.ts";
import { CALIBRATION, READING, RUNNING, SELECTION } from "./options.ts";

const HOMES: readonly (readonly [OptionTable, string])[] = [
  [{ ...SELECTION, ...CALIBRATION }, "open() and select()"],
  [READING, "open()"],
  [RUNNING, "the functions that read the frames"],
];

export function checkCall(name: string, table: OptionTable, options: unknown = {}): void {
  if (!isRecord(options)) throw invalidOption(`${name}() takes its options as an object`);
  const fault = firstFault(table, options, true);
  if (!fault) return;
  if (fault.option) throw invalidOption(`${fault.path} ${fault.problem}`);
  const home = HOMES.find(([names]) => Object.hasOwn(names, fault.path))?.[1];
  const problem = home ? `is not known here. It is an option of ${home}` : fault.problem;
  throw invalidOption(`${name}(): ${fault.path} ${problem}`);
}

type AnyFunction = (...given: never[]) => unknown;

/** Stops the compiler if the function's type has an option that its table lacks. */
type Covering<Table, Run extends AnyFunction, At extends number> = [
  Exclude<keyof NonNullable<Parameters<Run>[At]>, keyof Table>,
] extends [never]
  ? unknown
  : { addToTable: Exclude<keyof NonNullable<Parameters<Run>[At]>, keyof Table> };

/** For a function that returns at once. `at` is the place of the options among its arguments. */
export function checkedNow<Table extends OptionTable, Run extends AnyFunction, At extends number>(
  name: string,
  table: Table,
  run: Run,
  at: At & Covering<Table, Run, At>,
): Run {
  function call(...given: never[]): unknown {
    checkCall(name, table, given[at]);
    return run(...given);
  }
  return Object.defineProperty(call, "name", { value: name }) as Run;
}

/** For a function that returns a promise, which a wrong option rejects. */
export function checked<
  Table extends OptionTable,
  Run extends (...given: never[]) => Promise<unknown>,
  At extends number,
>(name: string, table: Table, run: Run, at: At & Covering<Table, Run, At>): Run {
  const call = checkedNow<Table, Run, At>(name, table, run, at);
  return Object.defineProperty(async (...given: never[]) => await call(...given), "name", { value: name }) as Run;
}
