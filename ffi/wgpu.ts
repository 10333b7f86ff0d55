// The part of the WebGPU API that we use, on wgpu-native 27. Where WebGPU would report an error later, these throw.
// Objects that serve one submission (encoders, passes, bind groups) are released by it.
/// <reference types="@webgpu/types" />
import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { loadNative } from "./native.ts";
import { addOnFolder, packageRoot } from "./package.ts";
import { untilDone } from "./polling.ts";
import {
  type Address,
  type Functions,
  Library,
  librarySuffix,
  readBytes,
  type Signature,
  setNativeVariable,
} from "./runtime.ts";
import { type AdapterFacts, chooseAdapter, parseAdapters } from "./wgpu-adapters.ts";

// biome-ignore format: native/webgpu/shim.cpp
const SHIM = {
  sk_wgpu_take_error: [[], "text"],
  sk_wgpu_is_lost: [[], "i32"],
  sk_wgpu_adapters: [["text"], "text"],
  sk_wgpu_open: [["u32"], "handle"],
  sk_wgpu_buffer: [["handle", "u64", "u64"], "handle"],
  sk_wgpu_shader: [["handle", "text"], "handle"],
  sk_wgpu_pipeline: [["handle", "handle", "text"], "handle"],
  sk_wgpu_bind_group: [["handle", "handle", "bytes", "u32"], "handle"],
  sk_wgpu_layout: [["handle", "u32"], "handle"],
  sk_wgpu_submit: [["handle", "u64", "bytes"], "void"],
  sk_wgpu_poll: [["handle"], "void"],
  sk_wgpu_mapped: [["handle", "u64"], "handle"],
  sk_wgpu_write: [["handle", "handle", "handle", "u64"], "void"],
  sk_wgpu_map: [["handle", "u64"], "handle"],
  sk_wgpu_map_state: [["handle"], "i32"],
} as const satisfies Record<string, Signature>;

// biome-ignore format: one function a line
const WGPU = {
  wgpuDeviceGetQueue: [["handle"], "handle"],
  wgpuDeviceDestroy: [["handle"], "void"],
  wgpuDeviceCreateCommandEncoder: [["handle", "handle"], "handle"],
  wgpuQueueWriteBuffer: [["handle", "handle", "u64", "bytes", "u64"], "void"],
  wgpuBufferUnmap: [["handle"], "void"],
  wgpuBufferRelease: [["handle"], "void"],
  wgpuBindGroupLayoutRelease: [["handle"], "void"],
  wgpuBindGroupRelease: [["handle"], "void"],
  wgpuCommandEncoderBeginComputePass: [["handle", "handle"], "handle"],
  wgpuCommandEncoderCopyBufferToBuffer: [["handle", "handle", "u64", "handle", "u64", "u64"], "void"],
  wgpuCommandEncoderFinish: [["handle", "handle"], "handle"],
  wgpuCommandEncoderRelease: [["handle"], "void"],
  wgpuCommandBufferRelease: [["handle"], "void"],
  wgpuComputePassEncoderSetPipeline: [["handle", "handle"], "void"],
  wgpuComputePassEncoderSetBindGroup: [["handle", "u32", "handle", "u64", "handle"], "void"],
  wgpuComputePassEncoderDispatchWorkgroups: [["handle", "u32", "u32", "u32"], "void"],
  wgpuComputePassEncoderEnd: [["handle"], "void"],
  wgpuComputePassEncoderRelease: [["handle"], "void"],
} as const satisfies Record<string, Signature>;

export interface Adapter extends AdapterFacts {
  readonly device: GPUDevice;
  /** As `writeBuffer`, from native memory. */
  writeFrom(buffer: GPUBuffer, address: Address, bytes: number): void;
}

/** `STEMKIT_WGPU` names the library, or a prefix that holds it. */
export function findWgpu(system: string = process.platform): string | undefined {
  const name = `${system === "win32" ? "" : "lib"}wgpu_native${librarySuffix(system)}`;
  // On Windows a conda prefix has its libraries in the first, and wgpu's own archive in the second.
  const folders = system === "win32" ? [join("Library", "bin"), "lib"] : ["lib"];
  const within = (prefix?: string): string[] => (prefix ? folders.map((folder) => join(prefix, folder, name)) : []);
  const named = process.env.STEMKIT_WGPU;
  if (named) return within(named).find((path) => existsSync(path)) ?? named;
  // On Windows these would be folders of the current drive, which any account may make.
  const systemWide = system === "win32" ? [] : ["/usr/local", "/usr"];
  const prefixes = [join(packageRoot, ".tools", "wgpu"), process.env.CONDA_PREFIX, ...systemWide];
  return [join(addOnFolder, name), ...prefixes.flatMap(within)].find((path) => existsSync(path));
}

/** A conda prefix may bring its own Vulkan loader and drivers, which are on no search path. */
function offerVulkanOf(prefix: string): void {
  const loader = join(prefix, "lib", "libvulkan.so.1");
  const drivers = join(prefix, "share", "vulkan", "icd.d");
  // Its drivers need its C++ runtime, and the first one to be loaded serves the whole process.
  for (const path of [join(prefix, "lib", "libstdc++.so.6"), loader]) if (existsSync(path)) new Library(path);
  // Mesa's layer for choosing a display's GPU complains on stderr where there is no display.
  setNativeVariable("NODEVICE_SELECT", "1");
  if (!existsSync(drivers) || prefix === "/usr" || process.env.VK_ADD_DRIVER_FILES) return;
  setNativeVariable(
    "VK_ADD_DRIVER_FILES",
    readdirSync(drivers)
      .map((name) => join(drivers, name))
      .join(":"),
  );
}

/** After a loss wgpu may hold its locks, so every call is refused. */
function untilLost<Calls extends object>(calls: Calls, isLost: () => number): Calls {
  const refuseIfLost = (): void => {
    if (isLost()) throw new Error("the device was lost; only a new process can use it again");
  };
  const guard =
    (name: keyof Calls) =>
    (...values: unknown[]): unknown => {
      refuseIfLost();
      const result = (calls[name] as (...values: unknown[]) => unknown)(...values);
      refuseIfLost();
      return result;
    };
  return Object.fromEntries(
    Object.getOwnPropertyNames(calls).map((name) => [name, guard(name as keyof Calls)]),
  ) as Calls;
}

function deviceOf(
  device: Address,
  plainShim: Functions<typeof SHIM>,
  plainWgpu: Functions<typeof WGPU>,
): Pick<Adapter, "device" | "writeFrom"> {
  const isLost = plainShim.sk_wgpu_is_lost;
  const shim = untilLost(plainShim, isLost);
  const wgpu = untilLost(plainWgpu, isLost);
  const queue = wgpu.wgpuDeviceGetQueue(device);
  const passing: (() => void)[] = [];
  const handleOf = (object: unknown): Address =>
    (object as { handle?: Address }).handle ?? fail("a buffer was used after it was destroyed");
  function fail(message: string): never {
    throw new Error(message);
  }
  function checked<Value>(value: Value): Value {
    const error = shim.sk_wgpu_take_error();
    return error ? fail(error) : value;
  }
  function untilSubmitted(handle: Address, release: (handle: Address) => void): { handle: Address } {
    passing.push(() => release(handle));
    return checked({ handle });
  }
  /** An object of which only some members exist, each checked against WebGPU's type for it. */
  const partOf = <Whole>(members: Partial<NoInfer<Whole>> & { handle?: Address }): Whole => members as Whole;

  function createBuffer({ size, usage }: GPUBufferDescriptor): GPUBuffer {
    const buffer: GPUBuffer & { handle?: Address } = partOf<GPUBuffer>({
      handle: checked(shim.sk_wgpu_buffer(device, usage, size)),
      async mapAsync() {
        const mapping = shim.sk_wgpu_map(handleOf(buffer), size);
        await untilDone(() => {
          shim.sk_wgpu_poll(device);
          const state = shim.sk_wgpu_map_state(mapping);
          return state < 0 ? checked(true) && fail("a buffer could not be read") : state > 0;
        });
        return undefined;
      },
      getMappedRange: (_, bytes = size) =>
        readBytes(shim.sk_wgpu_mapped(handleOf(buffer), size), bytes).buffer as ArrayBuffer,
      unmap: () => checked(wgpu.wgpuBufferUnmap(handleOf(buffer))),
      destroy() {
        // Queued work keeps its own hold on the memory.
        if (buffer.handle && !isLost()) wgpu.wgpuBufferRelease(buffer.handle);
        buffer.handle = undefined;
        return undefined;
      },
    });
    return buffer;
  }

  function createCommandEncoder(): GPUCommandEncoder {
    const { handle } = untilSubmitted(wgpu.wgpuDeviceCreateCommandEncoder(device, 0n), wgpu.wgpuCommandEncoderRelease);
    return partOf<GPUCommandEncoder>({
      copyBufferToBuffer: (...[from, start, to, place, size]: unknown[]) =>
        wgpu.wgpuCommandEncoderCopyBufferToBuffer(
          handle,
          handleOf(from),
          Number(start),
          handleOf(to),
          Number(place),
          Number(size),
        ),
      finish: () => partOf(untilSubmitted(wgpu.wgpuCommandEncoderFinish(handle, 0n), wgpu.wgpuCommandBufferRelease)),
      beginComputePass() {
        const pass = untilSubmitted(
          wgpu.wgpuCommandEncoderBeginComputePass(handle, 0n),
          wgpu.wgpuComputePassEncoderRelease,
        ).handle;
        return partOf<GPUComputePassEncoder>({
          setPipeline: (pipeline) => wgpu.wgpuComputePassEncoderSetPipeline(pass, handleOf(pipeline)),
          setBindGroup: (index: number, group: unknown) =>
            wgpu.wgpuComputePassEncoderSetBindGroup(pass, index, handleOf(group), 0, 0n),
          dispatchWorkgroups: (x, y = 1, z = 1) => wgpu.wgpuComputePassEncoderDispatchWorkgroups(pass, x, y, z),
          end: () => checked(wgpu.wgpuComputePassEncoderEnd(pass)),
        });
      },
    });
  }

  const made = partOf<GPUDevice>({
    destroy: () => wgpu.wgpuDeviceDestroy(device),
    createBuffer,
    createCommandEncoder,
    createShaderModule: ({ code }) => partOf({ handle: checked(shim.sk_wgpu_shader(device, code)) }),
    createComputePipeline({ compute: { module, entryPoint = "main" } }) {
      const handle = checked(shim.sk_wgpu_pipeline(device, handleOf(module), entryPoint));
      const layoutAt = (index: number): Address => shim.sk_wgpu_layout(handle, index);
      return partOf<GPUComputePipeline>({
        handle,
        getBindGroupLayout: (index) => partOf(untilSubmitted(layoutAt(index), wgpu.wgpuBindGroupLayoutRelease)),
      });
    },
    createBindGroup({ layout, entries }) {
      const pairs = [...entries].flatMap(({ binding, resource }) => [
        BigInt(binding),
        handleOf((resource as GPUBufferBinding).buffer),
      ]);
      return partOf(
        untilSubmitted(
          shim.sk_wgpu_bind_group(device, handleOf(layout), BigUint64Array.from(pairs), pairs.length / 2),
          wgpu.wgpuBindGroupRelease,
        ),
      );
    },
    queue: partOf<GPUQueue>({
      writeBuffer: (buffer, offset, data) =>
        checked(wgpu.wgpuQueueWriteBuffer(queue, handleOf(buffer), offset, data as ArrayBufferView, data.byteLength)),
      submit(commands) {
        const handles = BigUint64Array.from(commands, handleOf);
        shim.sk_wgpu_submit(queue, handles.length, handles);
        for (const release of passing.splice(0).reverse()) release();
        return checked(undefined);
      },
    }),
  });
  return {
    device: made,
    writeFrom: (buffer, address, bytes) => checked(shim.sk_wgpu_write(queue, handleOf(buffer), address, bytes)),
  };
}

export async function openAdapter(): Promise<Adapter> {
  const path = findWgpu();
  if (!path)
    throw new Error(
      "wgpu-native was not found (install wgpu-native=27 from conda-forge, and name its prefix in STEMKIT_WGPU)",
    );
  offerVulkanOf(dirname(dirname(path)));
  const library = new Library(path);
  // Later versions, whose structs differ, no longer have this function; the package reports no version number.
  if (!library.address("wgpuGetInstanceCapabilities")) throw new Error(`${path} is not wgpu-native 27`);
  const shim = new Library((await loadNative()).path).bind(SHIM);
  const adapters = parseAdapters(shim.sk_wgpu_adapters(path));
  if (adapters.length === 0)
    throw new Error(shim.sk_wgpu_take_error() || "there is no GPU, or no Vulkan driver for it");
  const chosen = chooseAdapter(adapters);
  const device = shim.sk_wgpu_open(adapters.indexOf(chosen));
  if (device === 0n) throw new Error(shim.sk_wgpu_take_error());
  return { ...chosen, ...deviceOf(device, shim, library.bind(WGPU)) };
}
