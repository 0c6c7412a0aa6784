// One allreduce, for SMPI to simulate. Each rank prints its simulated time in seconds.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

// MPI_SUM would really add the buffers, and that work would count as SMPI's CPU time.
// NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature
static void do_nothing(void* in, void* in_out, int* count, MPI_Datatype* type) {
  (void)in, (void)in_out, (void)count, (void)type;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Op nothing = MPI_OP_NULL;
  MPI_Op_create(do_nothing, 1, &nothing);
  const size_t bytes = strtoull(argv[1], NULL, 10);
  void* input = SMPI_SHARED_MALLOC(bytes);
  void* output = SMPI_SHARED_MALLOC(bytes);
  const double start = MPI_Wtime();
  MPI_Allreduce(input, output, (int)(bytes / sizeof(float)), MPI_FLOAT, nothing, MPI_COMM_WORLD);
  printf("%.12g\n", MPI_Wtime() - start);
  SMPI_SHARED_FREE(input);
  SMPI_SHARED_FREE(output);
  MPI_Op_free(&nothing);
  MPI_Finalize();
  return 0;
}
