// The floor: reads a bitshuffle/LZ4 acquisition and runs liblz4 on every block, and nothing else.
// Input: for each file a line "COUNT PATH", then COUNT lines "OFFSET SIZE"; then an empty line for each run.
// It answers each run with the number of bytes that were decoded.
#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

extern "C" int LZ4_decompress_safe(const char *source, char *out, int sourceSize, int capacity);

struct Chunk {
  int file;
  long offset, size;
};

static uint32_t bigEndian(const char *bytes) {
  uint32_t value = 0;
  for (int i = 0; i < 4; i++) value = value << 8 | uint8_t(bytes[i]);
  return value;
}

int main(int, char **arguments) {
  std::vector<Chunk> chunks;
  std::string line;
  for (size_t count; std::cin >> count && count > 0;) {
    std::getline(std::cin >> std::ws, line);
    for (Chunk chunk{open(line.c_str(), O_RDONLY), 0, 0}; count-- > 0 && std::cin >> chunk.offset >> chunk.size;)
      chunks.push_back(chunk);
  }
  std::getline(std::cin, line);
  std::cout << "@liblz4" << std::endl;
  while (std::getline(std::cin, line)) {
    std::atomic<size_t> next{0}, decoded{0};
    const auto work = [&] {
      std::vector<char> stored, block(1 << 16);
      for (size_t first; (first = next.fetch_add(64)) < chunks.size();) {
        size_t bytes = 0;
        for (size_t i = first; i < std::min(first + 64, chunks.size()); i++) {
          stored.resize(std::max<size_t>(stored.size(), chunks[i].size));
          const long got = pread(chunks[i].file, stored.data(), chunks[i].size, chunks[i].offset);
          for (long at = 12, size; at + 4 < got && at + 4 + (size = bigEndian(&stored[at])) <= got; at += 4 + size)
            bytes += std::max(0, LZ4_decompress_safe(&stored[at + 4], block.data(), size, block.size()));
        }
        decoded += bytes;
      }
    };
    std::vector<std::thread> threads;
    for (int i = 0; i < std::stoi(arguments[1]); i++) threads.emplace_back(work);
    for (std::thread &thread : threads) thread.join();
    std::cout << "@" << decoded << std::endl;
  }
}
