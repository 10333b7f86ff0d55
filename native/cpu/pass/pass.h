// One pass over frames: shares chunks out to the threads, and merges what they found.
#pragma once

#include <map>
#include <memory>

#include "chunk_list.h"
#include "frame_reducer.h"
#include "plane_reducer.h"
#include "tiles.h"

struct sk_pass {
  sk_pass(sk_device &device, sk::Plan plan);
  ~sk_pass();

  sk::Plan &planToChange();
  sk_job *submit(std::shared_ptr<const sk::ChunkList> list);
  void finish(double *notes);
  const sk::Kernels &kernels() const { return device.kernels; }
  size_t elementSize() const { return sk::sizeOf(plan.dtype); }

 private:
  struct Worker;

  sk_job *submitTiles(std::shared_ptr<const sk::ChunkList> list);
  template <class Work>
  void runItem(size_t turn, unsigned thread, Work &&work);
  void decodeTiles(const sk::ChunkList &list, const sk::TileSchedule &schedule, const sk::TileStep &step,
                   Worker &worker);
  void reduceTiles(const sk::ChunkList &list, const sk::TileSchedule &schedule, const sk::TileStep &step,
                   Worker &worker);
  uint8_t *shelfFor(const sk::TileSchedule &schedule);
  void reduceChunks(const sk::ChunkList &list, size_t first, size_t end, Worker &worker);
  bool takeAsPlanes(const sk::ChunkList &list, size_t chunk, sk::ByteReader &reader);
  void reduceFrames(const sk::ChunkList &list, size_t chunk, sk::ByteRange stored, Worker &worker);
  void addFloatShare(size_t turn, sk::FloatShare share);

  sk_device &device;
  sk::Plan plan;
  size_t itemsQueued = 0;
  std::vector<std::unique_ptr<Worker>> workers;
  std::vector<std::mutex> workerLocks;
  sk::PositionLocks positionLocks;

  std::mutex shelfLock;
  sk::Scratch shelf;

  std::once_flag tablesMade;
  std::unique_ptr<sk::PlaneTables> tables;

  std::mutex floatLock;
  std::map<size_t, sk::FloatShare> floatShares;
  size_t floatTurn = 0;
};
