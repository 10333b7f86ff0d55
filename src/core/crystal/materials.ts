// Common materials, by name, at room temperature.

/** A space group, and the places of the elements in turn. */
type Prototype = readonly [group: string, ...places: string[]];

const FCC: Prototype = ["Fm-3m", "0 0 0"];
const BCC: Prototype = ["Im-3m", "0 0 0"];
const HCP: Prototype = ["P63/mmc", "1/3 2/3 1/4"];
const DIAMOND: Prototype = ["Fd-3m:1", "0 0 0"];
const ROCK_SALT: Prototype = ["Fm-3m", "0 0 0", "1/2 1/2 1/2"];
const ZINC_BLENDE: Prototype = ["F-43m", "0 0 0", "1/4 1/4 1/4"];
const wurtzite = (z: number): Prototype => ["P63mc", "1/3 2/3 0", `1/3 2/3 ${z}`];

/** The elements, their arrangement, and a and c in Å. */
const MATERIALS: Readonly<Record<string, readonly [elements: string, prototype: Prototype, a: number, c?: number]>> = {
  Ag: ["Ag", FCC, 4.0853],
  Al: ["Al", FCC, 4.0495],
  Au: ["Au", FCC, 4.0782],
  Cu: ["Cu", FCC, 3.6149],
  Ni: ["Ni", FCC, 3.524],
  Pd: ["Pd", FCC, 3.8907],
  Pt: ["Pt", FCC, 3.9242],
  austenite: ["Fe", FCC, 3.59],
  ferrite: ["Fe", BCC, 2.8665],
  Cr: ["Cr", BCC, 2.8848],
  Mo: ["Mo", BCC, 3.147],
  Nb: ["Nb", BCC, 3.3004],
  Ta: ["Ta", BCC, 3.3013],
  W: ["W", BCC, 3.1652],
  Co: ["Co", HCP, 2.5071, 4.0695],
  Mg: ["Mg", HCP, 3.2094, 5.2108],
  Ti: ["Ti", HCP, 2.9508, 4.6855],
  Zn: ["Zn", HCP, 2.6649, 4.9468],
  Zr: ["Zr", HCP, 3.232, 5.147],
  Si: ["Si", DIAMOND, 5.431],
  Ge: ["Ge", DIAMOND, 5.6575],
  diamond: ["C", DIAMOND, 3.567],
  graphite: ["C C", ["P63/mmc", "0 0 1/4", "1/3 2/3 1/4"], 2.464, 6.711],
  MgO: ["Mg O", ROCK_SALT, 4.212],
  NiO: ["Ni O", ROCK_SALT, 4.177],
  TiN: ["Ti N", ROCK_SALT, 4.242],
  CeO2: ["Ce O", ["Fm-3m", "0 0 0", "1/4 1/4 1/4"], 5.4116],
  GaAs: ["Ga As", ZINC_BLENDE, 5.6533],
  InP: ["In P", ZINC_BLENDE, 5.8687],
  GaN: ["Ga N", wurtzite(0.377), 3.189, 5.185],
  ZnO: ["Zn O", wurtzite(0.382), 3.2496, 5.2065],
  SrTiO3: ["Sr Ti O", ["Pm-3m", "0 0 0", "1/2 1/2 1/2", "1/2 1/2 0"], 3.905],
  rutile: ["Ti O", ["P42/mnm", "0 0 0", "0.305 0.305 0"], 4.594, 2.959],
  anatase: ["Ti O", ["I41/amd:1", "0 0 0", "0 0 0.208"], 3.785, 9.514],
};

export const MATERIAL_NAMES: readonly string[] = Object.keys(MATERIALS);

/** As it is spelt here, whatever its case. */
export function materialNamed(name: string): string | undefined {
  return MATERIAL_NAMES.find((known) => known.toLowerCase() === name.trim().toLowerCase());
}

/** `name` is one of `MATERIAL_NAMES`. */
export function cifOfMaterial(name: string): string {
  const [elements, [group, ...places], a, c = a] = MATERIALS[name];
  return `_cell_length_a ${a} _cell_length_b ${a} _cell_length_c ${c} _cell_angle_gamma ${group.startsWith("P6") ? 120 : 90}
    _space_group_name_H-M_alt ${group}
    loop_ _atom_site_label _atom_site_fract_x _atom_site_fract_y _atom_site_fract_z
    ${elements
      .split(" ")
      .map((element, i) => `${element} ${places[i]}`)
      .join(" ")}`;
}
