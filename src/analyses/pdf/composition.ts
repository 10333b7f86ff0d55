// A composition as people type it: Zr2Cu, Zr65Cu27.5Al7.5, Ca3(PO4)2, (Fe50Co50)80B20, CaSO4·2H2O or a-SiO₂.
import { ELEMENTS } from "../../core/crystal/scattering.ts";
import { invalidOption } from "../../core/errors.ts";
import { sum } from "../../core/maths.ts";
import { commaAdvice } from "../../core/options.ts";

/** Each element's share of the atoms. */
export type Composition = Readonly<Record<string, number>>;

type Amounts = [element: string, amount: number][];

const CLOSING: Readonly<Record<string, string>> = { "(": ")", "[": "]", "{": "}" };
const TOKEN = /[A-Z][a-z]?|\d*\.?\d+|\S/gu;
/** The amounts in a bracket are percentages if they add up to 100 within this, as three times 33.3 do. */
const ROUNDING = 0.5;
const LONGEST = 1000;

const totalOf = (amounts: Amounts): number => sum(amounts.map(([, amount]) => amount));

export function parseComposition(text: string): Composition {
  const refusal = (reason: string): Error =>
    invalidOption(`--composition takes a formula such as Zr2Cu or Ca3(PO4)2, but ${JSON.stringify(text)} ${reason}`);
  if (text.length > LONGEST) throw invalidOption(`--composition is longer than ${LONGEST} characters`);
  const plain = text.normalize("NFKC").replace(/^\s*(?:a|c|nc)-/, "");
  if (/^[^-–]*[-–]\s*\d|%/.test(plain)) throw refusal("may be by weight. Give the number of atoms after each element");
  const tokens: string[] = plain.replace(/[-–_]/g, " ").match(TOKEN) ?? [];

  function amountOr1(): number {
    if (!/\d$/.test(tokens[0] ?? "")) return 1;
    if (/^0\d/.test(tokens[0])) throw refusal("has a zero where the letter O may be meant");
    return Number(tokens.shift());
  }
  function unit(token: string): Amounts {
    if (Object.hasOwn(CLOSING, token)) {
      const inner = formula();
      if (tokens.shift() !== CLOSING[token]) throw refusal(`does not close its ${token}`);
      const total = totalOf(inner);
      return Math.abs(total - 100) < ROUNDING ? inner.map(([element, amount]) => [element, amount / total]) : inner;
    }
    const element = token === "D" ? "H" : token;
    if (ELEMENTS.includes(element)) return [[element, 1]];
    const advice = /^\p{L}/u.test(token) ? ". Mind the capitals, since Co is not CO" : commaAdvice(text);
    throw refusal(`has ${JSON.stringify(token)}, which is no element${advice}`);
  }
  function formula(): Amounts {
    const amounts: Amounts = [];
    // What follows a raised dot is multiplied by the number that it starts with.
    let times = 1;
    while (tokens.length > 0 && !/[)\]}]/.test(tokens[0])) {
      const token = tokens.shift() as string;
      if (/[·•⋅*]/.test(token)) times = amountOr1();
      else {
        const [inner, amount] = [unit(token), amountOr1()];
        for (const [element, own] of inner) amounts.push([element, own * amount * times]);
      }
    }
    return amounts;
  }

  const amounts = formula().filter(([, amount]) => amount > 0);
  if (tokens.length > 0) throw refusal(`has a ${tokens[0]} that closes nothing`);
  const total = totalOf(amounts);
  if (!(total > 0 && Number.isFinite(total))) throw refusal("has no atoms that can be counted");
  const shares: Record<string, number> = {};
  for (const [element, amount] of amounts) shares[element] = (shares[element] ?? 0) + amount / total;
  return shares;
}
