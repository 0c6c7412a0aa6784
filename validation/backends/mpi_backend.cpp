// The mpi back end: starts and ends MPI, and runs its own collectives.
#include <cstdlib>
#include <cstring>

#include "base/text.hpp"
#include "validation/backends/mpi_support.hpp"

namespace collsim::real {
namespace {

/// Our reduction as an MPI user function, for the 16-bit floats that MPI lacks.
template <ElementType Type, ReduceOp Op>
void user_reduction(void* in, void* in_out, int* count, MPI_Datatype* /*type*/) {
  auto* result = static_cast<std::byte*>(in_out);
  reduce_on_host({Type, Op}, result, result, static_cast<const std::byte*>(in), *count);
}

template <ElementType Type>
constexpr std::array<MPI_User_function*, 4> user_reductions{
    user_reduction<Type, ReduceOp::sum>, user_reduction<Type, ReduceOp::product>,
    user_reduction<Type, ReduceOp::min>, user_reduction<Type, ReduceOp::max>};

MPI_Datatype mpi_type(ElementType type) {
  const std::array types{MPI_FLOAT,    MPI_DOUBLE,  MPI_UINT16_T,
                         MPI_UINT16_T, MPI_INT32_T, MPI_INT64_T};
  return types.at(static_cast<std::size_t>(type));
}

std::pair<std::vector<int>, std::vector<int>> counts_and_offsets(const NativeCall& call,
                                                                 Buffer buffer) {
  constexpr const char* remedy = "use a smaller size, or one of collsim's algorithms";
  std::pair<std::vector<int>, std::vector<int>> both;
  for (int block = 0; block < call.shape.ranks; ++block) {
    both.first.push_back(mpi_count(call.elements(buffer, block), remedy));
    both.second.push_back(mpi_count(call.binding.block_start(call.rank, buffer, block), remedy));
  }
  return both;
}

class MpiBackend : public Backend {
 public:
  explicit MpiBackend(const RankContext& context) {
    // Open MPI 5 aborts as soon as a peer's socket closes. This leaves time to say which rank died.
    setenv("OMPI_MCA_opal_abort_delay", "1", 0);
    int provided = 0;
    check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided));
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    int size = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size != context.team.size()) {
      throw InputError(
          "MPI sees {} of the job's {} ranks; start them with mpirun, srun --mpi=pmix or --local",
          size, context.team.size());
    }
    check_mpi(MPI_Comm_split(MPI_COMM_WORLD, context.rank.valid() ? 0 : MPI_UNDEFINED,
                             context.rank.value, &group_));
  }
  // After a failure, MPI_Finalize would wait for ranks that have gone.
  ~MpiBackend() override {
    if (std::uncaught_exceptions() == 0) MPI_Finalize();
  }

  std::string description() const override {
    std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
    int length = 0;
    MPI_Get_library_version(text.data(), &length);
    return split(split(text.data(), '\n').front(), ',').front();
  }

  std::unique_ptr<Endpoints> open(const Schedule& schedule) override {
    return open_mpi_endpoints(group_, schedule);
  }

  void run_native(const NativeCall& call) override {
    const int count =
        mpi_count(call.block_elements, "use a smaller size, or one of collsim's algorithms");
    MPI_Datatype type = mpi_type(call.reduction.type);
    MPI_Op op = mpi_op(call.reduction);
    const int root = call.shape.root.value;
    switch (call.shape.collective) {
      case Collective::allreduce:
        return check_mpi(MPI_Allreduce(call.input, call.output, count, type, op, group_));
      case Collective::allgather:
        return check_mpi(MPI_Allgather(call.input, count, type, call.output, count, type, group_));
      case Collective::reducescatter:
        return check_mpi(
            MPI_Reduce_scatter_block(call.input, call.output, count, type, op, group_));
      case Collective::reduce:
        return check_mpi(MPI_Reduce(call.input, call.output, count, type, op, root, group_));
      case Collective::alltoall:
        return check_mpi(MPI_Alltoall(call.input, count, type, call.output, count, type, group_));
      case Collective::alltoallv: {
        const auto [sent, sent_from] = counts_and_offsets(call, Buffer::input);
        const auto [got, got_at] = counts_and_offsets(call, Buffer::output);
        return check_mpi(MPI_Alltoallv(call.input, sent.data(), sent_from.data(), type, call.output,
                                       got.data(), got_at.data(), type, group_));
      }
      case Collective::sendrecv:
        return check_mpi(MPI_Sendrecv(
            call.input, count, type, call.shape.wrap(call.rank.value + 1).value, 0, call.output,
            count, type, call.shape.wrap(call.rank.value - 1).value, 0, group_, MPI_STATUS_IGNORE));
      case Collective::gather:
        return check_mpi(
            MPI_Gather(call.input, count, type, call.output, count, type, root, group_));
      case Collective::scatter:
        return check_mpi(
            MPI_Scatter(call.input, count, type, call.output, count, type, root, group_));
      case Collective::broadcast: {
        if (call.rank == call.shape.root)
          std::memcpy(call.output, call.input, count * size_of(call.reduction.type));
        return check_mpi(MPI_Bcast(call.output, count, type, root, group_));
      }
    }
  }

 private:
  MPI_Op mpi_op(Reduction reduction) {
    const auto index = static_cast<std::size_t>(reduction.op);
    if (size_of(reduction.type) > 2)
      return std::array{MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX}.at(index);
    MPI_User_function* kernel = reduction.type == ElementType::float16
                                    ? user_reductions<ElementType::float16>.at(index)
                                    : user_reductions<ElementType::bfloat16>.at(index);
    if (!user_ops_.contains(kernel)) check_mpi(MPI_Op_create(kernel, 1, &user_ops_[kernel]));
    return user_ops_.at(kernel);
  }

  MPI_Comm group_ = MPI_COMM_NULL;
  std::map<MPI_User_function*, MPI_Op> user_ops_;
};

}  // namespace

std::unique_ptr<Backend> make_mpi_backend(const RankContext& context) {
  return std::make_unique<MpiBackend>(context);
}

}  // namespace collsim::real
