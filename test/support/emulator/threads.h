// Runs a GPU's threads on the CPU, each as a fiber that goes on until it has to wait for others.
// Lanes take their turns in an order that changes, so a missing barrier gives a wrong answer.
#pragma once

#include <setjmp.h>
#include <ucontext.h>

#include <cstdint>
#include <functional>
#include <vector>

#include "../../../native/constants.h"

namespace emulator {

enum class State { ready, atWarp, atGroup, done };

struct Fiber {
  jmp_buf place;
  State state;
  uint32_t offered;
  std::vector<char> stack = std::vector<char>(1 << 16);
};

inline std::vector<Fiber> fibers;
inline jmp_buf scheduler;
inline std::function<void()> kernel;
inline unsigned group, member, rounds;

inline void stopAs(State state) {
  fibers[member].state = state;
  if (!_setjmp(fibers[member].place)) _longjmp(scheduler, 1);
}

inline uint32_t shuffleDown(uint32_t value, uint32_t gap) {
  fibers[member].offered = value;
  stopAs(State::atWarp);
  const uint32_t taken = member % kWarp + gap < kWarp ? fibers[member + gap].offered : value;
  stopAs(State::atWarp);
  return taken;
}

// A context starts each fiber, once. After that, jumps switch between them without a system call.
__attribute__((noinline)) inline void start() {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = fibers[member].stack.data();
  context.uc_stack.ss_size = fibers[member].stack.size();
  makecontext(
      &context,
      +[] {
        for (;; kernel()) stopAs(State::done);
      },
      0);
  if (!_setjmp(scheduler)) setcontext(&context);
}

__attribute__((noinline)) inline void resume() {
  if (!_setjmp(scheduler)) _longjmp(fibers[member].place, 1);
}

inline bool allAlike(unsigned first, unsigned count) {
  for (unsigned i = first; i < first + count; i++)
    if (fibers[i].state != fibers[first].state) return false;
  return true;
}

// False if threads that should meet at a barrier did not.
inline bool runGroup() {
  do {
    const unsigned warpOrder = rounds++ % (kGroup / kWarp);
    for (unsigned turn = 0; turn < kGroup / kWarp; turn++) {
      const unsigned first = (turn ^ warpOrder) * kWarp;
      do {
        const unsigned laneOrder = rounds++ * 11 % kWarp;
        for (unsigned lane = 0; lane < kWarp; lane++) {
          member = first + (lane ^ laneOrder);
          resume();
        }
        if (!allAlike(first, kWarp)) return false;
      } while (fibers[first].state == State::atWarp);
    }
    if (!allAlike(0, kGroup)) return false;
  } while (fibers[0].state == State::atGroup);
  return true;
}

inline bool run(unsigned groups, std::function<void()> body) {
  if (fibers.empty()) {
    fibers.resize(kGroup);
    for (member = 0; member < kGroup; member++) start();
  }
  kernel = std::move(body);
  const unsigned backward = rounds % 2;
  for (unsigned i = 0; i < groups; i++) {
    group = backward ? groups - 1 - i : i;
    if (runGroup()) continue;
    fibers.clear();
    return false;
  }
  return true;
}

}  // namespace emulator
