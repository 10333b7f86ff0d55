// The CPU as a device: its memory, and a pool of threads that works through jobs.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "failure.h"
#include "../kernels/kernels.h"

struct sk_buffer {
  explicit sk_buffer(size_t bytes);
  sk_buffer(void *lent, size_t bytes) : data(static_cast<uint8_t *>(lent)), size(bytes), isLent(true) {}
  sk_buffer(const sk_buffer &) = delete;
  ~sk_buffer();

  template <class T>
  T *as(size_t count) const {
    sk::require(count <= size / sizeof(T), "a buffer is too small");
    return reinterpret_cast<T *>(data);
  }

  uint8_t *data;
  size_t size;
  bool isLent = false;
};

struct sk_job {
  using Work = std::function<void(size_t item, unsigned worker)>;

  sk_device *device;
  Work work;
  size_t items, started = 0, running = 0, failedItem = SIZE_MAX;
  sk::Failure failure{};

  bool ended() const { return started == items && running == 0; }
};

struct sk_device {
  sk_device(unsigned threads, const sk::Kernels &kernels);
  ~sk_device();

  sk_job *start(size_t items, sk_job::Work work);
  bool wait(sk_job &job, uint32_t milliseconds);
  void cancel(sk_job &job);
  // From within an item: waits for every item that started before it, but for the latest `spared`.
  void awaitEarlier(unsigned worker, size_t spared);

  const unsigned threads;
  const sk::Kernels &kernels;

 private:
  void serve(unsigned worker);
  void withdraw(sk_job &job);
  void stop();

  std::mutex lock;
  std::condition_variable workQueued, jobEnded, itemEnded;
  std::deque<sk_job *> queue;
  std::vector<std::thread> workers;
  // Items are numbered as they start. For each worker, the number of the one that it is running.
  static constexpr size_t kIdle = SIZE_MAX;
  std::vector<size_t> tickets;
  size_t nextTicket = 0;
  bool stopping = false;
};

namespace sk {

// Aligned working memory that only grows, with kSlack spare bytes for kernels to run over into.
// Growing drops the contents and gives zeros.
class Scratch {
 public:
  Scratch() = default;
  Scratch(const Scratch &) = delete;
  ~Scratch();

  template <class T = uint8_t>
  T *reserve(size_t count) {
    if (!data || count * sizeof(T) > capacity) grow(count * sizeof(T));
    return static_cast<T *>(data);
  }

 private:
  void grow(size_t bytes);
  void release();
  void *data = nullptr, *mapping = nullptr;
  size_t capacity = 0, mappedBytes = 0;
};

}  // namespace sk
