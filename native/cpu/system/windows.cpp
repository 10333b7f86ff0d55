// system.h on Windows.
#ifdef _WIN32
#define NOMINMAX
#define WIN32_LEAN_AND_MEAN
#include <malloc.h>
#include <windows.h>

#include <algorithm>
#include <memory>

#include "../device/failure.h"
#include "system.h"

namespace sk {
namespace {

using OwnedHandle = std::unique_ptr<void, decltype(&CloseHandle)>;

std::string lastErrorText() {
  const DWORD code = GetLastError();
  wchar_t wide[512];
  const DWORD flags = FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS;
  const int length = int(FormatMessageW(flags, nullptr, code, 0, wide, DWORD(std::size(wide)), nullptr));
  std::string text(3 * size_t(length), '\0');
  text.resize(size_t(WideCharToMultiByte(CP_UTF8, 0, wide, length, text.data(), int(text.size()), nullptr, nullptr)));
  text.erase(text.find_last_not_of(" .\r\n") + 1);
  return text.empty() ? "error " + std::to_string(code) : text;
}

std::wstring widen(const char *utf8) {
  std::wstring wide(size_t(MultiByteToWideChar(CP_UTF8, 0, utf8, -1, nullptr, 0)), L'\0');
  MultiByteToWideChar(CP_UTF8, 0, utf8, -1, wide.data(), int(wide.size()));
  wide.pop_back();
  return wide;
}

// Only a whole path with the prefix \\?\ may be longer than 260 characters.
std::wstring longPath(const char *utf8Path) {
  const std::wstring given = widen(utf8Path);
  std::wstring whole(GetFullPathNameW(given.c_str(), 0, nullptr, nullptr), L'\0');
  whole.resize(GetFullPathNameW(given.c_str(), DWORD(whole.size()), whole.data(), nullptr));
  if (whole.rfind(LR"(\\?\)", 0) == 0 || whole.rfind(LR"(\\.\)", 0) == 0) return whole;
  const bool onShare = whole.rfind(LR"(\\)", 0) == 0;
  return onShare ? LR"(\\?\UNC)" + whole.substr(1) : LR"(\\?\)" + whole;
}

}  // namespace

void *allocateAligned(size_t bytes) {
  void *memory = _aligned_malloc(std::max<size_t>(bytes, 1), 64);
  if (!memory) throw std::bad_alloc();
  return memory;
}

void freeAligned(void *memory) { _aligned_free(memory); }

void *mapZeros(size_t bytes) {
  void *memory = VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  if (!memory) throw std::bad_alloc();
  return memory;
}

void unmapZeros(void *memory, size_t) { VirtualFree(memory, 0, MEM_RELEASE); }

void preferHugePages(void *, size_t) {}

void shareThroughFile(void *, size_t, const char *) { fail(SK_UNSUPPORTED, "buffers cannot be shared on Windows"); }

// Without FILE_FLAG_OVERLAPPED, Windows makes the threads that share a handle take turns.
InputFile::InputFile(const char *utf8Path) {
  const DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
  const std::wstring path = longPath(utf8Path);
  const HANDLE file =
      CreateFileW(path.c_str(), GENERIC_READ, sharing, nullptr, OPEN_EXISTING, FILE_FLAG_OVERLAPPED, nullptr);
  if (file == INVALID_HANDLE_VALUE) fail(SK_UNREADABLE, lastErrorText());
  handle = intptr_t(file);
}

InputFile::~InputFile() { CloseHandle(HANDLE(handle)); }

size_t InputFile::read(uint64_t offset, size_t bytes, uint8_t *out) const {
  thread_local const OwnedHandle ended(CreateEventW(nullptr, TRUE, FALSE, nullptr), CloseHandle);
  if (!ended) throw std::bad_alloc();
  size_t got = 0;
  while (got < bytes) {
    OVERLAPPED request{};
    request.Offset = DWORD(offset + got);
    request.OffsetHigh = DWORD((offset + got) >> 32);
    request.hEvent = ended.get();
    // Network shares refuse much larger reads.
    const DWORD wanted = DWORD(std::min<size_t>(bytes - got, 16 << 20));
    DWORD step = 0;
    const bool began =
        ReadFile(HANDLE(handle), out + got, wanted, nullptr, &request) || GetLastError() == ERROR_IO_PENDING;
    const bool succeeded = began && GetOverlappedResult(HANDLE(handle), &request, &step, TRUE);
    if (!succeeded && GetLastError() != ERROR_HANDLE_EOF) fail(SK_UNREADABLE, lastErrorText());
    if (step == 0) break;
    got += step;
  }
  return got;
}

const uint8_t *InputFile::map(size_t bytes) const {
  const OwnedHandle mapping(CreateFileMappingW(HANDLE(handle), nullptr, PAGE_READONLY, 0, 0, nullptr), CloseHandle);
  const void *memory = mapping ? MapViewOfFile(mapping.get(), FILE_MAP_READ, 0, 0, bytes) : nullptr;
  if (!memory) fail(SK_UNREADABLE, lastErrorText());
  return static_cast<const uint8_t *>(memory);
}

void unmapFile(const uint8_t *memory, size_t) { UnmapViewOfFile(memory); }

// Never from the current folder, which may be a share that holds other people's files.
void *openLibrary(const char *utf8Path) {
  const std::wstring name = widen(utf8Path);
  if (name.find_first_of(L"/\\") == name.npos)
    return LoadLibraryExW(name.c_str(), nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  const DWORD search = LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR;
  return LoadLibraryExW(longPath(utf8Path).c_str(), nullptr, search);
}

std::string libraryError() { return lastErrorText(); }

void *findSymbol(void *library, const char *name) {
  return reinterpret_cast<void *>(GetProcAddress(HMODULE(library), name));
}

}  // namespace sk
#endif
