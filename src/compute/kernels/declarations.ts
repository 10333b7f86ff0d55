// A kernel's declaration as WGSL, which WebGPU puts before its shader, and as C++, which `bun run kernels` saves.
import {
  COMMON_CONSTANTS,
  type Constants,
  type Element,
  type Fields,
  type Kernel,
  type Scalar,
  type Struct,
  wordsIn,
} from "./kernel.ts";

type Type = Element | Scalar;
type Spellings = Readonly<Record<Exclude<Type, Struct>, string>>;

// biome-ignore format: a row for each language
const SPELLINGS = {
  wgsl: { u8: "u32", u32: "u32", i32: "i32", u64: "vec2u", f32: "f32", bool: "u32", complex: "vec2f", counter: "atomic<u32>" },
  cpp: { u8: "u8", u32: "u32", i32: "i32", u64: "u64", f32: "float", bool: "u32", complex: "Complex", counter: "COUNTER" },
} as const satisfies Record<string, Spellings>;

function spell(type: Type, spellings: Spellings): string {
  return typeof type === "string" ? spellings[type] : type.name;
}

/** `bin` has the struct `BinParameters`. */
function parametersOf({ name, parameters }: Kernel): Struct {
  return { name: `${name[0].toUpperCase()}${name.slice(1)}Parameters`, fields: parameters };
}

function slotsOf({ reads, writes }: Kernel): { name: string; element: Element; slot: number; written: boolean }[] {
  return Object.entries({ ...reads, ...writes }).map(([name, element], index) => ({
    name,
    element,
    slot: index + 1,
    written: name in writes,
  }));
}

/** Each comes after those that it holds. */
function structsIn(types: readonly Type[]): Struct[] {
  const found = types.flatMap((type) =>
    typeof type === "string" ? [] : [...structsIn(Object.values(type.fields)), type],
  );
  return [...new Set(found)];
}

/** Each has a literal that is spelt alike in both languages. */
function listConstants({ u32 = {}, f32 = {} }: Constants = {}): { name: string; literal: string; isFloat: boolean }[] {
  return [
    ...Object.entries(u32).map(([name, value]) => ({ name, literal: `${value}u`, isFloat: false })),
    ...Object.entries(f32).map(([name, value]) => ({ name, literal: `${value.toExponential()}f`, isFloat: true })),
  ];
}

export function wgslDeclaration(kernel: Kernel): string {
  const slots = slotsOf(kernel);
  const parameters = parametersOf(kernel);
  const members = (fields: Fields): string[] =>
    Object.entries(fields).map(([name, type]) => `${name}: ${spell(type, SPELLINGS.wgsl)}`);
  return [
    ...[COMMON_CONSTANTS, kernel.constants]
      .flatMap(listConstants)
      .map(({ name, literal }) => `const ${name} = ${literal};`),
    ...structsIn([parameters, ...slots.map(({ element }) => element)]).map(
      ({ name, fields }) => `struct ${name} { ${members(fields).join(", ")} }`,
    ),
    `@group(0) @binding(0) var<storage, read> p: ${parameters.name};`,
    ...slots.map(
      ({ name, element, slot, written }) =>
        `@group(0) @binding(${slot}) var<storage, ${written ? "read_write" : "read"}> ${name}: array<${spell(element, SPELLINGS.wgsl)}>;`,
    ),
    "",
  ].join("\n");
}

/** Metal wants an address space for a variable, so these are enumerators and macros. */
export function cppConstants(kernels: readonly Kernel[]): string {
  const all = [COMMON_CONSTANTS, ...kernels.map(({ constants }) => constants)].flatMap(listConstants);
  const lines = [...Map.groupBy(all, ({ name }) => name)].map(([name, [{ literal, isFloat }, ...others]]) => {
    if (others.some((other) => other.literal !== literal)) throw new Error(`two kernels disagree on ${name}`);
    const spelt = `k${name.toLowerCase().replace(/(?:^|_)(.)/g, (_, first) => first.toUpperCase())}`;
    return isFloat ? `#define ${spelt} (${literal})` : `enum : unsigned { ${spelt} = ${literal} };`;
  });
  return lines.join("\n");
}

/** `KERNEL(name)` expands to the kernel's `SIGNATURE_name`. */
export function cppDeclarations(kernels: readonly Kernel[]): string {
  const elements = kernels.flatMap((kernel) => slotsOf(kernel).map(({ element }) => element));
  const structs = structsIn([...elements, ...kernels.map(parametersOf)]).map((struct) => {
    const members = Object.entries(struct.fields).map(([name, type]) => `${spell(type, SPELLINGS.cpp)} ${name};`);
    // So that a GPU loads such an element at once.
    const alignment = elements.includes(struct) && wordsIn(struct.fields) % 4 === 0 ? "alignas(16) " : "";
    return `struct ${alignment}${struct.name} { ${members.join(" ")} };`;
  });
  const signatures = kernels.map((kernel) => {
    const buffers = slotsOf(kernel).map(
      ({ name, element, slot, written }) =>
        `${written ? "OUT" : "IN"}(${spell(element, SPELLINGS.cpp)}, ${name}, ${slot})`,
    );
    return `#define SIGNATURE_${kernel.name} SIGNATURE(${[kernel.name, parametersOf(kernel).name, ...buffers].join(", ")})`;
  });
  return [...structs, "", ...signatures, ""].join("\n");
}
