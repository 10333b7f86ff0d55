// A GPU through the WebGPU API, running the core WGSL in shaders/.
/// <reference types="@webgpu/types" />
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { packageRoot } from "../../../ffi/package.ts";
import type { Adapter } from "../../../ffi/wgpu.ts";
import { messageOf } from "../../core/errors.ts";
import { wgslDeclaration } from "../kernels/declarations.ts";
import { type Kernel, PARAMETER_WORDS } from "../kernels/kernel.ts";
import type { Gpu, GpuBuffer } from "./gpu.ts";
import { gpuFailure } from "./native-gpu.ts";

const MAP_READ = 1;
const COPY_SRC = 4;
const COPY_DST = 8;
const STORAGE = 128;
const MOST_GROUPS_ALONG = 65_535;
/** In one submission: the GPU should not wait long for the first of them. */
const MOST_LAUNCHES = 32;
const LEAST_STAGING_BYTES = 4096;
const MOST_KEPT_STAGING_BYTES = 16 * 2 ** 20;

/** A shader, after the common files that it names. */
function sourceOf(name: string, included: Set<string>): string {
  if (included.has(name)) return "";
  included.add(name);
  const text = readFileSync(join(packageRoot, "shaders", `${name}.wgsl`), "utf8");
  const needed = ["base", ...(/^\/\/! (.*)$/m.exec(text)?.[1].trim().split(" ") ?? [])];
  return needed.map((each) => sourceOf(`common/${each}`, included)).join("") + text;
}

function failure(error: unknown): Error {
  return gpuFailure(
    `WebGPU failed: ${messageOf(error).replace(/\s+/g, " ")}`,
    /out of memory|not enough memory/i.test(messageOf(error)),
  );
}

function guarded<Value>(work: () => Value): Value {
  try {
    return work();
  } catch (error) {
    throw failure(error);
  }
}

export function webGpu({ device, writeFrom, name, type, mostBindingBytes, freeBytes }: Adapter): Gpu {
  const pipelines = new Map<Kernel, GPUComputePipeline>();
  const raw = new WeakMap<GpuBuffer, GPUBuffer>();
  /** By size. Making one can take a driver 10 ms. */
  const idleStaging = new Map<number, GPUBuffer[]>();
  const parameterBuffers: GPUBuffer[] = [];
  /** Launches that have been recorded, and the buffers that they use. A submission costs far more than a small kernel. */
  let pending: { encoder: GPUCommandEncoder; launches: number; uses: Set<GPUBuffer> } | undefined;

  function recording(): NonNullable<typeof pending> {
    pending ??= { encoder: device.createCommandEncoder(), launches: 0, uses: new Set() };
    return pending;
  }

  function submit(): void {
    const { encoder } = recording();
    pending = undefined;
    device.queue.submit([encoder.finish()]);
  }

  /** A write takes effect before the next submission, so launches that came before it must go first. */
  function writable(buffer: GPUBuffer): GPUBuffer {
    if (pending?.uses.has(buffer)) submit();
    return buffer;
  }

  async function read(buffer: GPUBuffer, bytes: number): Promise<Uint8Array> {
    const size = 2 ** Math.ceil(Math.log2(Math.max(bytes, LEAST_STAGING_BYTES)));
    const isKept = size <= MOST_KEPT_STAGING_BYTES;
    const staging =
      idleStaging.get(size)?.pop() ?? device.createBuffer({ size: isKept ? size : bytes, usage: MAP_READ | COPY_DST });
    using unlessKept = new DisposableStack();
    unlessKept.defer(() => staging.destroy());
    recording().encoder.copyBufferToBuffer(buffer, 0, staging, 0, bytes);
    submit();
    await staging.mapAsync(MAP_READ);
    // Our getMappedRange gives a copy, which outlives the mapping.
    const copy = new Uint8Array(staging.getMappedRange(0, bytes));
    staging.unmap();
    if (isKept) {
      unlessKept.move();
      idleStaging.set(size, [...(idleStaging.get(size) ?? []), staging]);
    }
    return copy;
  }

  function create(size: number): GpuBuffer {
    const buffer = guarded(() => device.createBuffer({ size, usage: STORAGE | COPY_SRC | COPY_DST }));
    const made: GpuBuffer = {
      write: (bytes) => guarded(() => device.queue.writeBuffer(writable(buffer), 0, bytes)),
      read: (length) => read(buffer, length).catch((error) => Promise.reject(failure(error))),
      [Symbol.dispose]: () => buffer.destroy(),
    };
    raw.set(made, buffer);
    return made;
  }

  function pipelineOf(kernel: Kernel): GPUComputePipeline {
    const pipeline =
      pipelines.get(kernel) ??
      device.createComputePipeline({
        layout: "auto",
        compute: {
          module: device.createShaderModule({ code: wgslDeclaration(kernel) + sourceOf(kernel.name, new Set()) }),
          entryPoint: "main",
        },
      });
    pipelines.set(kernel, pipeline);
    return pipeline;
  }

  const launch: Gpu["launch"] = (kernel, groups, words, buffers) => {
    const pipeline = pipelineOf(kernel);
    const batch = recording();
    parameterBuffers[batch.launches] ??= device.createBuffer({ size: 4 * PARAMETER_WORDS, usage: STORAGE | COPY_DST });
    const bound = [parameterBuffers[batch.launches++], ...buffers.map((buffer) => raw.get(buffer) as GPUBuffer)];
    const entries = bound.map((buffer, binding) => ({ binding, resource: { buffer } }));
    const group = device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
    const rows = Math.ceil(groups / MOST_GROUPS_ALONG);
    device.queue.writeBuffer(bound[0], 0, words);
    const pass = batch.encoder.beginComputePass();
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, group);
    pass.dispatchWorkgroups(Math.ceil(groups / rows), rows);
    pass.end();
    for (const buffer of bound) batch.uses.add(buffer);
    if (batch.launches === MOST_LAUNCHES) submit();
  };

  return {
    device: type === "software" ? `${name}, a software adapter` : name,
    kind: type === "discrete" ? "hardware" : type === "software" ? "software" : "shared",
    mostBufferBytes: Math.min(mostBindingBytes, 2 ** 30),
    // Where the driver does not tell, a card surely holds one binding; any other adapter shares the host's memory.
    freeBytes: freeBytes ?? (type === "discrete" ? mostBindingBytes : Number.POSITIVE_INFINITY),
    threadsPerBlock: 1,
    create,
    // WebGPU copies whatever it is sent.
    pin: (address) => ({
      send: (buffer, offset, bytes) =>
        guarded(() => writeFrom(writable(raw.get(buffer) as GPUBuffer), address + BigInt(offset), bytes)),
      [Symbol.dispose]: () => {},
    }),
    launch: (...values) => guarded(() => launch(...values)),
  };
}
