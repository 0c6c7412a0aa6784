// Endpoints on MPI's non-blocking sends and receives. Connection c's messages have the tag 2c, and
// its credits, which are empty messages, have the tag 2c + 1.
#include <deque>
#include <map>

#include "validation/backends/mpi_support.hpp"

namespace collsim::real {
namespace {

class MpiEndpoints final : public Endpoints {
 public:
  MpiEndpoints(MPI_Comm communicator, const Schedule& schedule)
      : communicator_(communicator), schedule_(schedule) {}

  void send(ConnectionId connection, MemorySpans message) override {
    const std::span<std::byte> bytes = message.empty() ? std::span<std::byte>() : message.front();
    check_mpi(MPI_Isend(bytes.data(), mpi_count(bytes.size(), "use more slices"), MPI_BYTE,
                        schedule_.connections[connection].to.value, 2 * connection.value,
                        communicator_, &sends_[connection].emplace_back()));
    ++credits_awaited_;
  }

  void free_slot(ConnectionId connection) override {
    check_mpi(MPI_Isend(nullptr, 0, MPI_BYTE, schedule_.connections[connection].from.value,
                        (2 * connection.value) + 1, communicator_,
                        &credits_[connection].emplace_back()));
  }

  bool progress(EventHandler& handler, bool /*may_sleep*/) override {
    bool moved = probe(handler);
    moved = test_requests(receives_, [&](ConnectionId id) { handler.received(id); }) || moved;
    moved = test_requests(sends_, [&](ConnectionId id) { handler.sent(id); }) || moved;
    return test_requests(credits_, [](ConnectionId /*id*/) {}) || moved;
  }

  // MPI moves a message only while both ranks call it, so early receives must complete too.
  bool flushed() const override { return sends_.empty() && credits_.empty() && receives_.empty(); }
  bool may_close() const override { return credits_awaited_ == 0; }

 private:
  using Requests = std::map<ConnectionId, std::deque<MPI_Request>>;

  /// Takes one credit, or starts to receive one message. Returns false if neither has arrived.
  bool probe(EventHandler& handler) {
    int found = 0;
    MPI_Message message{};
    MPI_Status status{};
    check_mpi(MPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, communicator_, &found, &message, &status));
    if (found == 0) return false;
    const ConnectionId connection(status.MPI_TAG / 2);
    if (status.MPI_TAG % 2 == 1) {
      check_mpi(MPI_Mrecv(nullptr, 0, MPI_BYTE, &message, MPI_STATUS_IGNORE));
      --credits_awaited_;
      handler.freed(connection);
      return true;
    }
    int bytes = 0;
    check_mpi(MPI_Get_count(&status, MPI_BYTE, &bytes));
    const MemorySpans target = handler.incoming(connection, bytes);
    check_mpi(MPI_Imrecv(target.empty() ? nullptr : target.front().data(), bytes, MPI_BYTE,
                         &message, &receives_[connection].emplace_back()));
    return true;
  }

  /// Tests each connection's oldest request, and calls `done`, which may add requests, for each
  /// that has completed. Returns true if any had.
  template <class Done>
  static bool test_requests(Requests& requests, const Done& done) {
    bool any = false;
    for (auto entry = requests.begin(); entry != requests.end();) {
      int finished = 0;
      check_mpi(MPI_Test(&entry->second.front(), &finished, MPI_STATUS_IGNORE));
      if (finished != 0) {
        entry->second.pop_front();
        done(entry->first);
        any = true;
      }
      entry = entry->second.empty() ? requests.erase(entry) : std::next(entry);
    }
    return any;
  }

  MPI_Comm communicator_;
  const Schedule& schedule_;
  Requests sends_;
  Requests receives_;
  Requests credits_;
  std::int64_t credits_awaited_ = 0;
};

}  // namespace

std::unique_ptr<Endpoints> open_mpi_endpoints(MPI_Comm communicator, const Schedule& schedule) {
  return std::make_unique<MpiEndpoints>(communicator, schedule);
}

}  // namespace collsim::real
