// sk_gpu (native/api/gpu.h) on Metal. One queue keeps the work in order, and each command buffer holds on to
// the buffers that it uses. `kernelSource` is kernels.metal, which the build puts beside this file.
import Metal

private let (ok, pending, noMemory, unsupported): (Int32, Int32, Int32, Int32) = (0, 1, 3, 6)

private struct Failure: Error {
  let status: Int32
  let message: String
}

private final class CString {
  let pointer: UnsafeMutablePointer<CChar>

  init(_ text: String) {
    let bytes = Array(text.utf8CString)
    pointer = .allocate(capacity: bytes.count)
    pointer.initialize(from: bytes, count: bytes.count)
  }

  deinit { pointer.deallocate() }
}

// One thread makes every call.
nonisolated(unsafe) private var lastStatus = ok
nonisolated(unsafe) private var lastError = CString("")

private func status(of work: () throws -> Void) -> Int32 {
  do {
    // A JavaScript runtime has no pool of its own to drain Metal's temporary objects.
    try autoreleasepool(invoking: work)
    return ok
  } catch {
    let failure = error as? Failure ?? Failure(status: unsupported, message: "\(error)")
    (lastStatus, lastError) = (failure.status, CString(failure.message))
    return failure.status
  }
}

private func handle(of make: () throws -> AnyObject) -> UnsafeMutableRawPointer? {
  var made: UnsafeMutableRawPointer?
  _ = status { made = Unmanaged.passRetained(try make()).toOpaque() }
  return made
}

private func object<Kind: AnyObject>(_ handle: UnsafeMutableRawPointer) -> Kind {
  Unmanaged<Kind>.fromOpaque(handle).takeUnretainedValue()
}

private func granted<Value>(_ value: Value?) throws -> Value {
  guard let value else { throw Failure(status: noMemory, message: "the GPU is out of memory") }
  return value
}

private final class Gpu {
  let device: any MTLDevice
  let name: CString
  private let queue: any MTLCommandQueue
  private let library: any MTLLibrary
  private var pipelines: [String: any MTLComputePipelineState] = [:]
  private var running: [any MTLCommandBuffer] = []
  private var fault: String?

  init() throws {
    guard let found = MTLCreateSystemDefaultDevice() ?? MTLCopyAllDevices().first else {
      throw Failure(status: unsupported, message: "there is no Metal GPU")
    }
    let options = MTLCompileOptions()
    options.fastMathEnabled = false
    // 64-bit integers in buffers need 2.3, and the default depends on the program that loads us.
    options.languageVersion = .version2_4
    device = found
    name = CString(found.name)
    queue = try granted(found.makeCommandQueue())
    library = try found.makeLibrary(source: kernelSource, options: options)
  }

  func pipeline(_ kernel: String) throws -> any MTLComputePipelineState {
    if let known = pipelines[kernel] { return known }
    guard let function = library.makeFunction(name: "kernel_\(kernel)") else {
      throw Failure(status: unsupported, message: "there is no kernel \(kernel)")
    }
    let made = try device.makeComputePipelineState(function: function)
    guard made.threadExecutionWidth == warpThreads, made.maxTotalThreadsPerThreadgroup >= groupThreads else {
      throw Failure(status: unsupported, message: "this GPU's SIMD groups are not 32 threads wide")
    }
    pipelines[kernel] = made
    return made
  }

  @discardableResult
  func submit(_ encode: (any MTLCommandBuffer) throws -> Void) throws -> any MTLCommandBuffer {
    try checkFinishedWork()
    let commands = try granted(queue.makeCommandBuffer())
    try encode(commands)
    commands.commit()
    running.append(commands)
    return commands
  }

  @discardableResult
  func copy(from source: any MTLBuffer, offset: Int = 0, to target: any MTLBuffer, bytes: Int) throws -> any MTLCommandBuffer {
    try submit { commands in
      let encoder = try granted(commands.makeBlitCommandEncoder())
      encoder.copy(from: source, sourceOffset: offset, to: target, destinationOffset: 0, size: bytes)
      encoder.endEncoding()
    }
  }

  /// After one failure no later result can be trusted.
  func checkFinishedWork() throws {
    running.removeAll { commands in
      let state = commands.status
      if state == .error { fault = commands.error.map { "\($0)" } ?? "the GPU failed" }
      return state == .error || state == .completed
    }
    if let fault { throw Failure(status: unsupported, message: fault) }
  }
}

private final class Buffer {
  let gpu: Gpu
  let memory: any MTLBuffer

  init(_ gpu: Gpu, bytes: Int) throws {
    self.gpu = gpu
    memory = try granted(gpu.device.makeBuffer(length: bytes, options: .storageModeShared))
  }
}

private final class Pinned {
  let memory: any MTLBuffer
  var lastCopy: (any MTLCommandBuffer)?

  init(_ gpu: Gpu, _ pages: UnsafeMutableRawPointer, bytes: Int) throws {
    memory = try granted(gpu.device.makeBuffer(bytesNoCopy: pages, length: bytes, options: .storageModeShared, deallocator: nil))
  }
}

private final class Reading {
  let staging: Buffer
  let commands: any MTLCommandBuffer

  init(_ source: Buffer, bytes: Int) throws {
    let copy = try Buffer(source.gpu, bytes: bytes)
    staging = copy
    commands = try source.gpu.copy(from: source.memory, to: copy.memory, bytes: bytes)
  }
}

@_cdecl("sk_last_status") public func skLastStatus() -> Int32 { lastStatus }

@_cdecl("sk_last_error") public func skLastError() -> UnsafePointer<CChar> { UnsafePointer(lastError.pointer) }

@_cdecl("sk_gpu_open") public func skGpuOpen() -> UnsafeMutableRawPointer? { handle { try Gpu() } }

@_cdecl("sk_gpu_name") public func skGpuName(_ gpu: UnsafeMutableRawPointer) -> UnsafePointer<CChar> {
  UnsafePointer((object(gpu) as Gpu).name.pointer)
}

@_cdecl("sk_gpu_free_bytes") public func skGpuFreeBytes(_ gpu: UnsafeMutableRawPointer) -> UInt64 {
  (object(gpu) as Gpu).device.recommendedMaxWorkingSetSize
}

// Metal clears every new buffer.
@_cdecl("sk_gpu_buffer_create")
public func skGpuBufferCreate(_ gpu: UnsafeMutableRawPointer, _ bytes: UInt64, _ zeroed: Int32) -> UnsafeMutableRawPointer? {
  handle { try Buffer(object(gpu), bytes: Int(bytes)) }
}

@_cdecl("sk_gpu_buffer_free") public func skGpuBufferFree(_ buffer: UnsafeMutableRawPointer) {
  Unmanaged<Buffer>.fromOpaque(buffer).release()
}

@_cdecl("sk_gpu_write")
public func skGpuWrite(_ buffer: UnsafeMutableRawPointer, _ source: UnsafeRawPointer, _ bytes: UInt64) -> Int32 {
  status {
    let target: Buffer = object(buffer)
    let staging = try granted(target.gpu.device.makeBuffer(bytes: source, length: Int(bytes), options: .storageModeShared))
    try target.gpu.copy(from: staging, to: target.memory, bytes: Int(bytes))
  }
}

@_cdecl("sk_gpu_pin")
public func skGpuPin(_ gpu: UnsafeMutableRawPointer, _ memory: UnsafeMutableRawPointer, _ bytes: UInt64) -> UnsafeMutableRawPointer? {
  handle { try Pinned(object(gpu), memory, bytes: Int(bytes)) }
}

@_cdecl("sk_gpu_send")
public func skGpuSend(_ buffer: UnsafeMutableRawPointer, _ pinned: UnsafeMutableRawPointer, _ offset: UInt64, _ bytes: UInt64) -> Int32 {
  status {
    let target: Buffer = object(buffer)
    let source: Pinned = object(pinned)
    source.lastCopy = try target.gpu.copy(from: source.memory, offset: Int(offset), to: target.memory, bytes: Int(bytes))
  }
}

@_cdecl("sk_gpu_unpin") public func skGpuUnpin(_ pinned: UnsafeMutableRawPointer) {
  (object(pinned) as Pinned).lastCopy?.waitUntilCompleted()
  Unmanaged<Pinned>.fromOpaque(pinned).release()
}

@_cdecl("sk_gpu_launch")
public func skGpuLaunch(
  _ gpuHandle: UnsafeMutableRawPointer, _ kernel: UnsafePointer<CChar>, _ groups: UInt32, _ parameters: UnsafeRawPointer,
  _ buffers: UnsafePointer<UnsafeMutableRawPointer>, _ bufferCount: UInt32
) -> Int32 {
  status {
    let gpu: Gpu = object(gpuHandle)
    let pipeline = try gpu.pipeline(String(cString: kernel))
    try gpu.submit { commands in
      let encoder = try granted(commands.makeComputeCommandEncoder())
      encoder.setComputePipelineState(pipeline)
      encoder.setBytes(parameters, length: parameterBytes, index: 0)
      for slot in 0..<Int(bufferCount) {
        encoder.setBuffer((object(buffers[slot]) as Buffer).memory, offset: 0, index: slot + 1)
      }
      encoder.dispatchThreadgroups(
        MTLSize(width: Int(groups), height: 1, depth: 1), threadsPerThreadgroup: MTLSize(width: groupThreads, height: 1, depth: 1))
      encoder.endEncoding()
    }
  }
}

@_cdecl("sk_gpu_read") public func skGpuRead(_ buffer: UnsafeMutableRawPointer, _ bytes: UInt64) -> UnsafeMutableRawPointer? {
  handle { try Reading(object(buffer), bytes: Int(bytes)) }
}

@_cdecl("sk_gpu_collect")
public func skGpuCollect(_ readingHandle: UnsafeMutableRawPointer, _ destination: UnsafeMutableRawPointer) -> Int32 {
  let reading: Reading = object(readingHandle)
  let state = reading.commands.status
  if state != .completed && state != .error { return pending }
  defer { Unmanaged<Reading>.fromOpaque(readingHandle).release() }
  return status {
    try reading.staging.gpu.checkFinishedWork()
    destination.copyMemory(from: reading.staging.memory.contents(), byteCount: reading.staging.memory.length)
  }
}
