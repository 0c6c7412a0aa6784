// The communicator of the stand-in for NCCL: messages between processes, through shared memory.
#pragma once

#include <nccl.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace stand_in {

inline constexpr int most_ranks = 16;

/// Holds one piece of a message from one rank to another.
struct Slot {
  std::atomic<std::size_t> filled;
  std::size_t message_bytes;
  std::array<std::byte, 65'536> data;
};

/// Starts as zeros.
struct SharedState {
  std::atomic<int> joined;
  std::array<std::size_t, most_ranks> devices;  ///< a hash of each rank's host and GPU
  std::array<std::array<Slot, most_ranks>, most_ranks> slots;
};

struct Message {
  bool sends;
  int peer;
  std::span<std::byte> bytes;
  std::size_t moved = 0;
};

}  // namespace stand_in

struct ncclComm {
  stand_in::SharedState& shared;
  int ranks;
  int rank;
  std::atomic<ncclResult_t> async_error = ncclSuccess;
  bool aborted = false;

  /// Moves what it can of one group's messages, and returns true once all are done. Messages
  /// between two ranks match in order. A send ends only when all of it has been received, so groups
  /// that do not match hang. So does everything after an error, until the communicator is aborted.
  bool progress(std::vector<stand_in::Message>& messages) {
    std::set<std::pair<bool, int>> busy;
    for (auto message = messages.begin();
         message != messages.end() && async_error == ncclSuccess;) {
      const std::pair direction(message->sends, message->peer);
      if (!busy.contains(direction) && (message->sends ? send(*message) : receive(*message))) {
        message = messages.erase(message);
      } else {
        busy.insert(direction);
        ++message;
      }
    }
    return messages.empty();
  }

 private:
  bool send(stand_in::Message& message) {
    stand_in::Slot& slot = shared.slots.at(rank).at(message.peer);
    if (slot.filled > 0) return false;
    const std::size_t piece = std::min(message.bytes.size() - message.moved, slot.data.size());
    if (piece == 0) return true;
    std::memcpy(slot.data.data(), &message.bytes[message.moved], piece);
    slot.message_bytes = message.bytes.size();
    message.moved += piece;
    slot.filled = piece;
    return false;
  }

  bool receive(stand_in::Message& message) {
    stand_in::Slot& slot = shared.slots.at(message.peer).at(rank);
    const std::size_t piece = slot.filled;
    if (piece == 0) return false;
    if (slot.message_bytes != message.bytes.size()) {
      async_error = ncclInvalidUsage;
      return false;
    }
    std::memcpy(&message.bytes[message.moved], slot.data.data(), piece);
    message.moved += piece;
    slot.filled = 0;
    return message.moved == message.bytes.size();
  }
};
