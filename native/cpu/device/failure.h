// How C++ code fails, and how that becomes a status at the C interface.
#pragma once

#include <cstdint>
#include <new>
#include <string>
#include <system_error>

#include "../../stemkit.h"

namespace sk {

struct Failure {
  int32_t status = SK_OK;
  std::string message;
  int32_t chunk = -1;
};

[[noreturn]] inline void fail(int32_t status, std::string message) { throw Failure{status, std::move(message)}; }

inline void require(bool holds, const char *message) {
  if (!holds) fail(SK_BAD_ARGUMENT, message);
}

template <class Work>
Failure attempt(Work &&work) {
  try {
    work();
    return {};
  } catch (const Failure &failure) {
    return failure;
  } catch (const std::bad_alloc &) {
    return {SK_NO_MEMORY, "out of memory"};
  } catch (const std::exception &error) {
    return {SK_NO_MEMORY, error.what()};
  }
}

// Keeps a failure for sk_last_error and returns its status.
int32_t report(Failure failure);

template <class Work>
int32_t statusOf(Work &&work) {
  return report(attempt(work));
}

template <class Make>
auto handleOf(Make &&make) -> decltype(make()) {
  decltype(make()) handle = nullptr;
  statusOf([&] { handle = make(); });
  return handle;
}

}  // namespace sk
