#include <gloo/allgather.h>
#include <gloo/allreduce.h>
#include <gloo/alltoall.h>
#include <gloo/broadcast.h>
#include <gloo/common/error.h>
#include <gloo/config.h>
#include <gloo/reduce.h>
#include <gloo/rendezvous/context.h>
#include <gloo/transport/tcp/device.h>

#include <cstring>

#include "validation/backends/backend.hpp"

namespace collsim::real {
namespace {

/// Gloo's ranks all set a key before they get the others', so each setting is one sharing.
class TeamStore : public gloo::rendezvous::Store {
 public:
  explicit TeamStore(Team& team) : team_(team) {}

  void set(const std::string& key, const std::vector<char>& data) override {
    share(key + '\n' + std::string(data.begin(), data.end()));
  }
  std::vector<char> get(const std::string& key) override { return values_.at(key); }
  using Store::wait;
  void wait(const std::vector<std::string>& /*keys*/) override {}

  /// Keeps in step until no rank has more to set.
  void finish() {
    while (share("")) {
    }
  }

 private:
  bool share(const std::string& own) {
    bool any = false;
    for (const std::string& entry : team_.share(own)) {
      const std::size_t end = entry.find('\n');
      if (end == std::string::npos) continue;
      values_[entry.substr(0, end)].assign(entry.begin() + end + 1, entry.end());
      any = true;
    }
    return any;
  }

  Team& team_;
  std::map<std::string, std::vector<char>> values_;
};

template <class Action>
void guarded(const Action& action) {
  try {
    action();
  } catch (const gloo::Exception& error) {
    throw PeerLost("Gloo failed: {}", error.what());
  }
}

class GlooBackend : public Backend {
 public:
  explicit GlooBackend(const Member& member) : member_(member) {
    const auto store = std::make_shared<TeamStore>(member.team);
    if (member.rank.valid()) {
      gloo::transport::tcp::attr where{};
      where.hostname = member.team.own_address().host();
      context_ =
          std::make_shared<gloo::rendezvous::Context>(member.rank.value, member.group.size());
      context_->setTimeout(std::chrono::hours(24));  // the team keeps the time, and names the cause
      guarded([&] {
        auto device = gloo::transport::tcp::CreateDevice(where);
#ifdef GLOO_SHARED_STORE  // Gloo since April 2025 keeps the store
        context_->connectFullMesh(store, device);
#else
        context_->connectFullMesh(*store, device);
#endif
      });
    }
    store->finish();
  }

  std::string description() const override {
    return fmt::format("Gloo {}.{}.{}", GLOO_VERSION_MAJOR, GLOO_VERSION_MINOR, GLOO_VERSION_PATCH);
  }

  void exchange(const std::vector<Transfer>& sends,
                const std::vector<Transfer>& receives) override {
    guarded([&] {
      std::vector<std::unique_ptr<gloo::transport::UnboundBuffer>> buffers;
      const auto wrap = [&](const Transfer& transfer) {
        return buffers
            .emplace_back(
                context_->createUnboundBuffer(transfer.bytes.data(), transfer.bytes.size()))
            .get();
      };
      // Gloo's own collectives use slots whose top byte is not 0.
      for (const Transfer& one : receives) wrap(one)->recv(one.peer.value, one.connection.value);
      for (const Transfer& one : sends) wrap(one)->send(one.peer.value, one.connection.value);
      for (std::size_t i = 0; i < buffers.size(); ++i) {
        const bool done = i < receives.size() ? buffers[i]->waitRecv() : buffers[i]->waitSend();
        if (!done) throw PeerLost("Gloo gave up a transfer");
      }
    });
  }

  void run_native(const NativeCall& call) override {
    if (call.block_elements == 0) return;
    guarded([&] {
      const std::size_t bytes = size_of(call.reduction.type);
      if (bytes == 2) run_as<std::uint16_t>(call);
      if (bytes == 4) run_as<std::uint32_t>(call);
      if (bytes == 8) run_as<std::uint64_t>(call);
    });
  }

 private:
  /// Gloo needs only the size of an element, and leaves the arithmetic to its caller.
  template <class Element>
  void run_as(const NativeCall& call) {
    const Shape& shape = call.shape;
    const std::size_t block = call.block_elements;
    const std::size_t whole = block * shape.blocks();
    auto* input = reinterpret_cast<Element*>(call.input);
    auto* output = reinterpret_cast<Element*>(call.output);
    const auto kernel = [reduction = call.reduction](void* out, const void* a, const void* b,
                                                     std::size_t count) {
      reduce_on_host(reduction, static_cast<std::byte*>(out), static_cast<const std::byte*>(a),
                     static_cast<const std::byte*>(b), count);
    };
    const auto spare = [&] {
      spare_.resize(whole * sizeof(Element));
      return reinterpret_cast<Element*>(spare_.data());
    };
    if (shape.collective == Collective::allgather) {
      gloo::AllgatherOptions options(context_);
      options.setInput(input, block);
      options.setOutput(output, whole);
      gloo::allgather(options);
    } else if (shape.collective == Collective::alltoall) {
      gloo::AlltoallOptions options(context_);
      options.setInput(input, whole);
      options.setOutput(output, whole);
      gloo::alltoall(options);
    } else if (shape.collective == Collective::broadcast) {
      gloo::BroadcastOptions options(context_);
      if (member_.rank == shape.root) options.setInput(input, whole);
      options.setOutput(output, whole);
      options.setRoot(shape.root.value);
      gloo::broadcast(options);
    } else if (shape.collective == Collective::reduce) {
      gloo::ReduceOptions options(context_);
      options.setInput(input, whole);
      options.setOutput(member_.rank == shape.root ? output : spare(), whole);
      options.setRoot(shape.root.value);
      options.setReduceFunction(kernel);
      gloo::reduce(options);
    } else {
      // This interface of Gloo has no reducescatter, so that is an allreduce of which a block is
      // kept.
      const bool scatters = shape.collective == Collective::reducescatter;
      gloo::AllreduceOptions options(context_);
      options.setInput(input, whole);
      options.setOutput(scatters ? spare() : output, whole);
      options.setReduceFunction(kernel);
      gloo::allreduce(options);
      if (scatters)
        std::memcpy(output, spare() + (block * member_.rank.value), block * sizeof(Element));
    }
  }

  Member member_;
  std::shared_ptr<gloo::rendezvous::Context> context_;
  std::vector<std::byte> spare_;
};

}  // namespace

std::unique_ptr<Backend> make_gloo_backend(const Member& member) {
  return std::make_unique<GlooBackend>(member);
}

}  // namespace collsim::real
