#include "device.h"

#include <algorithm>
#include <chrono>
#include <cstring>

#include "dtype.h"
#include "../system/processor.h"
#include "../system/system.h"

namespace sk {
namespace {

thread_local Failure lastFailure;
constexpr size_t kHugePage = 2 << 20;

// Large buffers are mapped, so that they cost nothing until written and go back to the system when freed.
bool isMapped(size_t bytes) { return bytes >= kHugePage / 2; }

uint8_t *allocateZeros(size_t bytes) {
  if (!isMapped(bytes)) return static_cast<uint8_t *>(memset(allocateAligned(bytes), 0, bytes));
  void *memory = mapZeros(bytes);
  if (bytes >= 2 * kHugePage) preferHugePages(memory, bytes);
  return static_cast<uint8_t *>(memory);
}

const Kernels &chooseKernels(const std::string &name) {
  std::vector<const Kernels *> usable;
#if defined(__x86_64__)
  if (runsAvx512Kernels()) {
    static const Kernels wide = avx512Kernels();
    usable.push_back(&wide);
  }
  if (runsAvx2Kernels()) usable.push_back(&avx2Kernels);
#elif defined(__aarch64__)
  usable.push_back(&neonKernels);
#endif
  usable.push_back(&portableKernels);
  for (const Kernels *kernels : usable)
    if (name.empty() || name == kernels->name) return *kernels;
  fail(SK_UNSUPPORTED, "this processor cannot run the \"" + name + "\" kernels");
}

uint8_t *rangeOf(sk_buffer *buffer, uint64_t offset, uint64_t bytes) {
  require(offset <= buffer->size && bytes <= buffer->size - offset, "a range lies outside its buffer");
  return buffer->data + offset;
}

}  // namespace

int32_t report(Failure failure) {
  if (failure.status == SK_OK) return SK_OK;
  lastFailure = std::move(failure);
  return lastFailure.status;
}

Scratch::~Scratch() { release(); }

void Scratch::release() {
  if (mapping) unmapZeros(mapping, mappedBytes);
  else freeAligned(data);
  data = mapping = nullptr;
}

// What is large is mapped: the allocator would keep each thread's freed memory, and the process would outgrow its budget.
void Scratch::grow(size_t bytes) {
  release();
  if (isMapped(bytes)) {
    // The room to spare saves mapping again for a chunk that is a little larger.
    capacity = bytes + std::min(bytes / 8, kHugePage);
    mapping = mapZeros(mappedBytes = capacity + kSlack + kHugePage);
    data = reinterpret_cast<void *>(roundUp(reinterpret_cast<uintptr_t>(mapping), kHugePage));
    if (bytes >= kHugePage) preferHugePages(data, bytes);
    return;
  }
  data = allocateAligned(bytes + kSlack);
  memset(data, 0, bytes + kSlack);
  capacity = bytes;
}

}  // namespace sk

using namespace sk;

sk_buffer::sk_buffer(size_t bytes) : data(allocateZeros(bytes)), size(bytes) {}
sk_buffer::~sk_buffer() {
  if (isLent) return;
  if (isMapped(size)) unmapZeros(data, size);
  else freeAligned(data);
}

sk_device::sk_device(unsigned threads, const Kernels &kernels)
    : threads(threads), kernels(kernels), tickets(threads, kIdle) {
  try {
    for (unsigned worker = 0; worker < threads; worker++) workers.emplace_back([this, worker] { serve(worker); });
  } catch (...) {
    stop();
    throw;
  }
}

sk_device::~sk_device() { stop(); }

void sk_device::stop() {
  {
    std::lock_guard guard(lock);
    stopping = true;
  }
  workQueued.notify_all();
  for (std::thread &worker : workers) worker.join();
}

sk_job *sk_device::start(size_t items, sk_job::Work work) {
  sk_job *job = new sk_job{this, std::move(work), items};
  if (items == 0) return job;
  {
    std::lock_guard guard(lock);
    queue.push_back(job);
  }
  workQueued.notify_all();
  return job;
}

bool sk_device::wait(sk_job &job, uint32_t milliseconds) {
  std::unique_lock guard(lock);
  if (milliseconds == 0) return job.ended();
  return jobEnded.wait_for(guard, std::chrono::milliseconds(milliseconds), [&] { return job.ended(); });
}

void sk_device::cancel(sk_job &job) {
  std::unique_lock guard(lock);
  withdraw(job);
  jobEnded.wait(guard, [&] { return job.ended(); });
}

void sk_device::awaitEarlier(unsigned worker, size_t spared) {
  std::unique_lock guard(lock);
  itemEnded.wait(guard, [&] { return *std::min_element(tickets.begin(), tickets.end()) + spared >= tickets[worker]; });
}

void sk_device::withdraw(sk_job &job) {
  job.items = job.started;
  queue.erase(std::remove(queue.begin(), queue.end(), &job), queue.end());
}

void sk_device::serve(unsigned worker) {
  std::unique_lock guard(lock);
  for (;;) {
    workQueued.wait(guard, [&] { return stopping || !queue.empty(); });
    if (stopping) return;
    sk_job &job = *queue.front();
    const size_t item = job.started++;
    job.running++;
    tickets[worker] = nextTicket++;
    if (job.started == job.items) queue.pop_front();

    guard.unlock();
    Failure failure = attempt([&] { job.work(item, worker); });
    guard.lock();

    // The earliest failure is the one reported, whichever thread got there first.
    if (failure.status != SK_OK && item < job.failedItem) {
      job.failedItem = item;
      job.failure = std::move(failure);
      withdraw(job);
    }
    job.running--;
    tickets[worker] = kIdle;
    itemEnded.notify_all();
    if (job.ended()) jobEnded.notify_all();
  }
}

int32_t sk_last_status(void) { return lastFailure.status; }
const char *sk_last_error(void) { return lastFailure.message.c_str(); }

sk_device *sk_device_open(uint32_t threads, const char *kernels) {
  return handleOf([&] {
    require(threads > 0, "a device needs at least one thread");
    return new sk_device(threads, chooseKernels(kernels));
  });
}

const char *sk_device_kernels(sk_device *device) { return device->kernels.name; }
void sk_device_free(sk_device *device) { delete device; }

sk_buffer *sk_buffer_create(sk_device *, uint64_t bytes) {
  return handleOf([&] { return new sk_buffer(bytes); });
}

int32_t sk_buffer_read(sk_buffer *buffer, uint64_t offset, uint64_t bytes, void *destination) {
  return statusOf([&] {
    if (bytes) memcpy(destination, rangeOf(buffer, offset, bytes), bytes);
  });
}

int32_t sk_buffer_write(sk_buffer *buffer, uint64_t offset, uint64_t bytes, const void *source) {
  return statusOf([&] {
    if (bytes) memcpy(rangeOf(buffer, offset, bytes), source, bytes);
  });
}

void sk_buffer_free(sk_buffer *buffer) { delete buffer; }

int32_t sk_job_wait(sk_job *job, uint32_t milliseconds) {
  return job->device->wait(*job, milliseconds) ? report(job->failure) : SK_PENDING;
}

int32_t sk_job_failed_chunk(sk_job *job) { return job->failure.chunk; }

void sk_job_free(sk_job *job) {
  job->device->cancel(*job);
  delete job;
}
