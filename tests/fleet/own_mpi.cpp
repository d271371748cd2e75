// A program that starts MPI itself, for system/test_fleet.py. It measures twice among all ranks but
// the first, while a message of its own is under way, and then goes on using MPI.

#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include <cstdio>

#include <weir/fleet.hpp>

int main() try {
  int provided = 0;
  int rank = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank == 0 ? MPI_UNDEFINED : 0, rank, &part);

  int measured = 0;
  if (rank != 0) {
    int own = rank;
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 2) MPI_Isend(&own, 1, MPI_INT, 0, 0, part, &request);
    weir::Fleet fleet(MPI_Comm_c2f(part));
    weir::FleetOptions options;
    options.pattern = weir::Pattern::pairs;
    options.count = 20;
    options.warmup = weir::Seconds{0};
    for (const bool latency : {false, true}) {
      options.latency = latency;
      for (const weir::Run& run : fleet.measure(options).result.runs) {
        const weir::Value* const pair = run.details.find("pair");
        if (pair == nullptr || pair->fields().at("pass").integer() > 0) continue;
        if (run.metrics.number("sent_packets") == 20.0) ++measured;
      }
    }
    if (rank == 1) MPI_Recv(&own, 1, MPI_INT, 1, 0, part, MPI_STATUS_IGNORE);
    if (rank == 1) std::printf("%d ranks, message from %d\n", fleet.size(), own);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  int runs = 0;
  MPI_Reduce(&measured, &runs, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0) std::printf("%d runs\n", runs);
  return MPI_Finalize();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
