// Finds or builds our native library, and declares its functions. native/api documents them.

import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { cacheFolder } from "./cache.ts";
import { inExecutable, packageRoot } from "./package.ts";
import { type Functions, functionAsText, Library, librarySuffix, type Signature } from "./runtime.ts";
import { withRealPath } from "./unpack.ts";

// biome-ignore format: one function a line, in the header's order
export const SYMBOLS = {
  sk_last_status: [[], "i32"],
  sk_last_error: [[], "text"],
  sk_device_open: [["u32", "text"], "handle"],
  sk_device_kernels: [["handle"], "text"],
  sk_device_decodes: [["handle", "i32", "u32"], "i32"],
  sk_device_free: [["handle"], "void"],
  sk_buffer_create: [["handle", "u64"], "handle"],
  sk_buffer_read: [["handle", "u64", "u64", "bytes"], "i32"],
  sk_buffer_write: [["handle", "u64", "u64", "bytes"], "i32"],
  sk_buffer_free: [["handle"], "void"],
  sk_job_wait: [["handle", "u32"], "i32"],
  sk_job_failed_chunk: [["handle"], "i32"],
  sk_job_free: [["handle"], "void"],
  sk_pass_create: [["handle", "i32", "u32", "u32", "u32"], "handle"],
  sk_pass_set_bad_pixels: [["handle", "bytes", "i32"], "i32"],
  sk_pass_set_flat_field: [["handle", "i32", "bytes", "bytes"], "i32"],
  sk_pass_set_window: [["handle", "u32", "u32", "u32", "u32", "u32"], "i32"],
  sk_pass_set_count_limit: [["handle", "u64"], "i32"],
  sk_pass_set_threads: [["handle", "u32"], "i32"],
  sk_pass_want_mask: [["handle", "bytes", "handle"], "i32"],
  sk_pass_want_weights: [["handle", "bytes", "handle"], "i32"],
  sk_pass_want_moments: [["handle", "handle", "handle"], "i32"],
  sk_pass_want_pattern: [["handle", "handle"], "i32"],
  sk_pass_want_extremes: [["handle", "handle"], "i32"],
  sk_pass_want_frames: [["handle", "i32", "i32", "handle"], "i32"],
  sk_pass_want_pixel_images: [["handle", "bytes", "u32", "i32", "handle"], "i32"],
  sk_pass_submit: [["handle", "text", "bytes", "u64", "bytes", "u32", "i32", "u32", "u64", "bytes", "bytes", "bytes", "bytes", "bytes", "bytes", "bytes"], "handle"],
  sk_pass_finish: [["handle", "bytes"], "i32"],
  sk_pass_free: [["handle"], "void"],
  sk_pixel_images_bytes: [["handle", "u32", "u32", "i32"], "u64"],
  sk_pixel_images_read: [["handle", "u32", "u32", "i32", "u32", "bytes"], "i32"],
  sk_spectra_create: [["handle", "u32", "u32", "bytes", "u32", "u32"], "handle"],
  sk_spectra_transform: [["handle", "handle", "u32", "i32", "u32", "u32", "bytes", "bytes"], "handle"],
  sk_spectra_interleave: [["handle", "u32"], "void"],
  sk_spectra_read: [["handle", "u32", "bytes"], "i32"],
  sk_spectra_power: [["handle", "handle"], "handle"],
  sk_spectra_shifted_sum: [["handle", "bytes", "bytes", "bytes", "u32", "handle"], "handle"],
  sk_spectra_overlap: [["handle", "bytes", "bytes", "bytes", "u32", "bytes", "u32", "i32", "handle"], "handle"],
  sk_spectra_phase_moments: [["handle", "bytes", "bytes", "bytes", "bytes", "u32", "bytes", "bytes", "u64", "u64", "handle"], "handle"],
  sk_spectra_free: [["handle"], "void"],
  sk_work_exists: [["text"], "i32"],
  sk_work_create: [["text", "i32"], "handle"],
  sk_work_set: [["handle", "text", "bytes", "u64"], "i32"],
  sk_pass_set_correction: [["handle", "handle"], "i32"],
  sk_pass_want_work: [["handle", "handle", "u32"], "i32"],
  sk_work_totals: [["handle", "bytes", "u32"], "i32"],
  sk_work_lengths: [["handle", "bytes", "u32"], "i32"],
  sk_work_take_results: [["handle", "bytes", "u64"], "i32"],
  sk_work_free: [["handle"], "void"],
  sk_image_fft: [["handle", "bytes", "u32", "u32", "i32"], "i32"],
  sk_loop: [["text", "bytes", "u32", "bytes", "bytes", "bytes", "bytes", "bytes"], "i32"],
  sk_widen: [["handle", "i32", "bytes", "u32", "u32", "bytes"], "void"],
  sk_array_launch: [["handle", "text", "u32", "bytes", "bytes", "u32"], "handle"],
  sk_array_fft_create: [["handle", "u32", "u32"], "handle"],
  sk_array_fft_along: [["handle", "handle", "u32", "u32", "i32"], "handle"],
  sk_array_fft_free: [["handle"], "void"],
  sk_multislice_create: [["handle", "u32", "u32", "u32", "u32", "u32", "u32"], "handle"],
  sk_multislice_set_propagator: [["handle", "bytes"], "i32"],
  sk_multislice_set_detector: [["handle", "u32", "u32", "u32", "u32", "u32", "i32", "bytes"], "i32"],
  sk_multislice_set_response: [["handle", "bytes", "bytes"], "i32"],
  sk_multislice_set_blur: [["handle", "bytes", "bytes"], "i32"],
  sk_multislice_set_state: [["handle", "handle", "handle", "handle", "handle", "handle", "handle"], "i32"],
  sk_multislice_set_background: [["handle", "handle", "handle"], "i32"],
  sk_multislice_add: [["handle", "handle", "bytes", "u32", "u32", "i32"], "handle"],
  sk_multislice_free: [["handle"], "void"],
  sk_object_step: [["handle", "bytes", "bytes"], "handle"],
  sk_resident_create: [["i32", "u32", "u32", "u32"], "handle"],
  sk_resident_bytes: [["handle"], "u64"],
  sk_resident_free: [["handle"], "void"],
  sk_buffer_share: [["handle", "u64", "text"], "handle"],
  sk_buffer_borrow: [["handle", "u64", "bytes"], "handle"],
  sk_buffer_address: [["handle"], "handle"],
  sk_gather_create: [["handle", "handle", "u32"], "handle"],
  sk_gather_add: [["handle", "text", "bytes", "u64", "u32", "bytes", "bytes", "u32"], "handle"],
  sk_gather_block_count: [["handle"], "u32"],
  sk_gather_blocks: [["handle", "bytes"], "void"],
  sk_gather_free: [["handle"], "void"],
  sk_coder_create: [["handle", "handle", "u32", "handle", "handle"], "handle"],
  sk_coder_encode: [["handle", "handle", "u32", "u32"], "handle"],
  sk_coder_takes_chunks: [["handle"], "i32"],
  sk_coder_add_chunks: [["handle", "text", "u32", "bytes", "bytes", "bytes"], "i32"],
  sk_coder_encode_chunks: [["handle"], "handle"],
  sk_coder_keep: [["handle"], "i32"],
  sk_coder_free: [["handle"], "void"],
  sk_resident_block_bytes: [["handle", "u32"], "u64"],
  sk_resident_read_block: [["handle", "u32", "u64", "u64", "bytes"], "i32"],
  sk_resident_drop_block: [["handle", "u32"], "i32"],
  sk_resident_codebooks: [["handle", "bytes"], "u32"],
  sk_resident_attach: [["handle", "text", "u32", "bytes", "bytes", "u32"], "i32"],
  sk_resident_fetch: [["handle", "handle", "u32", "u32"], "handle"],
  sk_resident_frames: [["handle", "handle", "u32", "bytes", "u32", "bytes", "handle"], "handle"],
  sk_resident_sums: [["handle", "handle", "bytes", "bytes", "bytes", "bytes", "u64", "u64", "u64", "u64", "handle"], "handle"],
  sk_resident_pattern: [["handle", "handle", "bytes", "handle"], "handle"],
  sk_resident_pixel_images: [["handle", "handle", "bytes", "u32", "u32", "bytes", "u64", "u64", "handle"], "handle"],
  sk_encode_bound: [["u64"], "u64"],
  sk_encode: [["handle", "handle", "u32", "u64", "u32", "handle", "handle"], "handle"],
  sk_poisson: [["handle", "handle", "u32", "bytes", "u32", "u64", "u64", "i32", "handle"], "handle"],
} as const satisfies Record<string, Signature>;

export type Native = Functions<typeof SYMBOLS>;

/** The files at a path in the package, in a fixed order. */
export function sourceFiles(path: string): string[] {
  const whole = join(packageRoot, path);
  if (!statSync(whole).isDirectory()) return [whole];
  return readdirSync(whole)
    .sort()
    .flatMap((name) => sourceFiles(join(path, name)));
}

const SOURCES = {
  cpu: ["stemkit.h", "stemkit_map.h", "constants.h", "api", "arrays", "cpu", "webgpu"],
  cuda: ["stemkit.h", "constants.h", "api", "arrays", "cpu/device/failure.h", "gpu", "cuda"],
  metal: ["constants.h", "arrays", "gpu", "metal"],
};

/** The name holds a checksum of the sources, so a library built from other sources is never loaded. */
export function libraryName(
  backend: keyof typeof SOURCES = "cpu",
  system: string = process.platform,
  arch: string = process.arch,
): string {
  const files = SOURCES[backend].flatMap((path) => sourceFiles(join("native", path)));
  const checksum = files
    .reduce((sum, file) => crc32(readFileSync(file), sum), 0)
    .toString(16)
    .padStart(8, "0");
  return `libstemkit-${backend}-${system}-${arch}-${checksum}${librarySuffix(system)}`;
}

interface Loaded {
  readonly native: Native;
  readonly path: string;
  /** One of its functions, as the text of an expression for another thread. */
  textOf(name: keyof Native): string;
}

function openLibrary(path: string): Loaded {
  const library = new Library(path);
  return {
    native: library.bind(SYMBOLS),
    path: library.path,
    textOf: (name) => functionAsText(library.address(name), SYMBOLS[name]),
  };
}

/** The checkout's command is built for this machine and defines it, which saves reading the sources at each start. */
declare const BUILT_LIBRARY_NAME: string | undefined;

function openBuilt(): Loaded | undefined {
  if (process.env.STEMKIT_NATIVE) return openLibrary(process.env.STEMKIT_NATIVE);
  const name = typeof BUILT_LIBRARY_NAME === "string" ? BUILT_LIBRARY_NAME : libraryName();
  if (inExecutable) return withRealPath(join(packageRoot, "prebuilt", name), openLibrary);
  const paths = [join(packageRoot, "prebuilt", name), join(cacheFolder(), name)];
  for (const path of paths.filter((path) => existsSync(path))) {
    try {
      return openLibrary(path);
    } catch {
      // Built against a newer system than this one; compiling here will work.
    }
  }
  return undefined;
}

async function compile(): Promise<Loaded> {
  const cached = join(cacheFolder(), libraryName());
  process.stderr.write(`stemkit: compiling the native library into ${cacheFolder()} (once, in a minute or two)\n`);
  await (await import("./build.ts")).buildNative(cached);
  return openLibrary(cached);
}

let loaded: Loaded | undefined;
let compiling: Promise<Loaded> | undefined;
let sought = false;

export async function loadNative(): Promise<Loaded> {
  if (!compiling) loaded ??= openBuilt();
  if (loaded) return loaded;
  compiling ??= compile();
  loaded = await compiling;
  return loaded;
}

/** The library, if it can be had without compiling. For work that has another way: loadNative says what is wrong. */
export function builtNative(): Native | undefined {
  try {
    if (!sought) loaded ??= openBuilt();
  } catch {
    // No permission to load it, or STEMKIT_NATIVE names something else.
  }
  sought = true;
  return loaded?.native;
}
