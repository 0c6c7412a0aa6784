// The executor for asynchronous back ends, such as TCP and MPI: each step starts as soon as it can.
#include <deque>

#include "algorithms/interpreter.hpp"
#include "base/text.hpp"
#include "validation/runner/executor.hpp"

namespace collsim::real {
namespace {

/// The interpreter is told of a message when it begins to arrive. If the receiving step is ready
/// and only stores the message, the bytes go straight to their destination. That is safe because
/// the sender's step has begun, so every step that the schedule orders before it is done.
class StreamingExecutor final : public Executor,
                                private Transport,
                                private Endpoints::EventHandler {
 public:
  StreamingExecutor(const RankBuffers& buffers, StepWorker& worker, Endpoints& endpoints,
                    Heartbeat& heartbeat, Seconds spin)
      : buffers_(buffers),
        worker_(worker),
        endpoints_(endpoints),
        heartbeat_(heartbeat),
        spin_(spin),
        interpreter_(buffers.schedule, buffers.rank, buffers.binding.slices, *this) {}

  void run() override {
    interpreter_.restart();
    progress_until([&] { return interpreter_.done() && endpoints_.flushed(); });
  }
  void close() override {
    progress_until([&] { return endpoints_.may_close(); });
  }

 private:
  struct Message {
    std::size_t bytes;
    StepWorker::Staging staging{};
    std::optional<MemorySpans> direct_destination{};
  };
  struct Inbox {
    std::deque<Message> messages;
    std::size_t complete = 0;         ///< how many of the messages have fully arrived
    std::optional<Operation> waiter;  ///< a step that waits for the first message
  };
  struct PendingSend {
    StepWorker::Staging staging;
    LaneId lane;  ///< the lane that waits for this send, if any
  };
  struct DeviceWork {
    Operation operation;
    StepWorker::Work work;
    Device::Event event;
  };

  template <class Done>
  void progress_until(const Done& done) {
    try {
      auto sleep_from = Clock::time_point::max();
      while (!done()) {
        heartbeat_.throw_if_aborted();
        const bool sleeps = queued_.empty() && Clock::now() >= sleep_from;
        const bool worked = collect_device_work();
        if (endpoints_.progress(*this, sleeps) || worked) {
          sleep_from = Clock::time_point::max();
          heartbeat_.beat();
          continue;
        }
        sleep_from = std::min(sleep_from, deadline_after(spin_));
        std::this_thread::yield();  // ranks may outnumber cores
      }
    } catch (const RunError&) {
      if (!heartbeat_.aborted() || interpreter_.done()) throw;
      throw JobAborted("{}. Meanwhile {}", heartbeat_.abort_reason(),
                       listed(interpreter_.waiting(), 2));
    }
  }

  void perform(const Operation& operation) override {
    heartbeat_.begin_step(operation.at);
    const ConnectionId receive = operation.step->receive;
    if (!receive.valid()) return start_local_work(operation, {});
    Inbox& inbox = inboxes_[receive.value];
    Message& message = inbox.messages.front();
    const std::size_t bytes = buffers_.bytes_of(operation.step->payload(), operation.slice);
    if (message.bytes != bytes)
      throw RunError("a message has {} bytes, not {}", message.bytes, bytes);
    if (inbox.complete > 0) return consume(inbox, operation);
    if (!message.staging)
      message.direct_destination = worker_.direct_destination(*operation.step, operation.slice);
    inbox.waiter = operation;
  }

  void release(ConnectionId connection) override { endpoints_.free_slot(connection); }

  MemorySpans incoming(ConnectionId connection, std::size_t bytes) override {
    Inbox& inbox = inboxes_[connection.value];
    if (bytes > worker_.block_bytes() || inbox.messages.size() == connection_slots)
      throw RunError("a peer sent more than the schedule allows");
    Message& message = inbox.messages.emplace_back(Message{bytes});
    interpreter_.message_arrived(connection);
    if (message.direct_destination) return *message.direct_destination;
    message.staging = worker_.take_staging();
    return spans_of(message.staging.get(), bytes);
  }

  void received(ConnectionId connection) override {
    Inbox& inbox = inboxes_[connection.value];
    ++inbox.complete;
    if (const std::optional<Operation> waiter = std::exchange(inbox.waiter, {}))
      consume(inbox, *waiter);
  }

  void sent(ConnectionId connection) override {
    std::deque<PendingSend>& outbox = outboxes_[connection.value];
    const LaneId lane = outbox.front().lane;
    outbox.pop_front();
    if (lane.valid()) interpreter_.finished(lane);
  }

  void freed(ConnectionId connection) override { interpreter_.slot_freed(connection); }

  void consume(Inbox& inbox, const Operation& operation) {
    Message message = std::move(inbox.messages.front());
    inbox.messages.pop_front();
    --inbox.complete;
    if (message.direct_destination)
      return send_and_finish(operation, {*std::move(message.direct_destination), {}});
    start_local_work(operation, std::move(message.staging));
  }

  void start_local_work(const Operation& operation, StepWorker::Staging message) {
    const int queue = operation.at.lane.value % Device::queues;
    StepWorker::Work work =
        worker_.perform(*operation.step, operation.slice, std::move(message), queue);
    if (!work.queued || buffers_.device.is_host())
      return send_and_finish(operation, std::move(work));
    queued_.push_back({operation, std::move(work), buffers_.device.record(queue)});
  }

  bool collect_device_work() {
    bool any = false;
    for (std::size_t left = queued_.size(); left > 0; --left) {
      DeviceWork queued = std::move(queued_.front());
      queued_.pop_front();
      if (buffers_.device.reached(queued.event)) {
        send_and_finish(queued.operation, std::move(queued.work));
        any = true;
      } else {
        queued_.push_back(std::move(queued));
      }
    }
    return any;
  }

  void send_and_finish(const Operation& operation, StepWorker::Work work) {
    const LaneId lane = operation.at.lane;
    const ConnectionId send = operation.step->send;
    // With a GPU, the lane goes on once its message is staged: the next copy overlaps this send.
    const bool waits = send.valid() && worker_.backend_uses_buffers();
    if (send.valid()) {
      outboxes_[send.value].push_back({std::move(work.staging), waits ? lane : LaneId()});
      endpoints_.send(send, std::move(work.outgoing));
    }
    work.staging.reset();
    if (!waits) interpreter_.finished(lane);
  }

  const RankBuffers& buffers_;
  StepWorker& worker_;
  Endpoints& endpoints_;
  Heartbeat& heartbeat_;
  Seconds spin_;
  Interpreter interpreter_;
  std::unordered_map<int, Inbox> inboxes_;
  std::unordered_map<int, std::deque<PendingSend>> outboxes_;
  std::deque<DeviceWork> queued_;
};

}  // namespace

std::unique_ptr<Executor> make_streaming_executor(const RankBuffers& buffers, StepWorker& worker,
                                                  Endpoints& endpoints, Heartbeat& heartbeat,
                                                  Seconds spin) {
  return std::make_unique<StreamingExecutor>(buffers, worker, endpoints, heartbeat, spin);
}

}  // namespace collsim::real
