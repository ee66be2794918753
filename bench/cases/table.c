/* Every case, with its baseline. */
#include "cases.h"

#ifdef BENCH_MPI
#define MPI(name) case_##name
#else
#define MPI(name) NULL
#endif

#ifdef BENCH_LOOPS
#define LOOPS(name) case_##name
#else
#define LOOPS(name) NULL
#endif

#if DAVIT_HAVE_CUDA
#define CUDA_MPI(name) MPI(name)
#else
#define CUDA_MPI(name) NULL
#endif

/* clang-format off */
const struct bench_case bench_cases[] = {
    {"step-32", 1, GPU_RANKS, {MPI(step_recorded), CUDA_MPI(step_by_hand)},
     "host-driven by hand", CASES, APART},
    {"step-32-ccl", 1, GPU_RANKS, {MPI(step_recorded), CUDA_MPI(step_ccl)},
     "NCCL with a graph", CASES, APART},
    {"step-32-queued", 1, GPU_RANKS, {MPI(step_queued), CUDA_MPI(step_by_hand)},
     "host-driven by hand", CASES, IN_TURNS},
    {"step-32-blocking", 1, GPU_RANKS, {MPI(step_blocking), CUDA_MPI(step_by_hand)},
     "host-driven by hand", CASES, IN_TURNS},
    {"step-128", 1, GPU_RANKS, {MPI(step_large_recorded), CUDA_MPI(step_large_by_hand)},
     "host-driven by hand", CASES, APART},
    {"step-shared", 2, GPU_RANKS, {MPI(step_queued), CUDA_MPI(step_by_hand)},
     "host-driven by hand", CASES, APART},
    {"step-staged", 1, THREADED_RANKS, {MPI(step_staged), CUDA_MPI(step_by_hand_staged)},
     "host-driven by hand through pinned buffers", CASES, APART},
    {"kernel-2d", 1, ONE_PROCESS, {case_kernel_2d, case_kernel_2d},
     "the same kernel by hand", CASES, APART},
    {"loops", 1, ONE_PROCESS, {LOOPS(loops), case_kernel_2d},
     "the same kernel by hand", CASES, APART},
    {"halo-walls", 1, GPU_RANKS, {MPI(walls_davit), CUDA_MPI(walls_by_hand)},
     "one wall kernel by hand", CASES, IN_TURNS},
    {"halo-self", 1, GPU_RANKS, {MPI(halo_davit), CUDA_MPI(halo_fused)},
     "fused, which needs no message here", CASES, APART},
    {"halo-node-2", 2, AWARE_RANKS, {MPI(halo_davit), CUDA_MPI(halo_fused)},
     "fused over GPU-aware MPI", CASES, APART},
    {"halo-node-4", 4, AWARE_RANKS, {MPI(halo_davit), CUDA_MPI(halo_fused)},
     "fused over GPU-aware MPI", CASES, APART},
    {"halo-staged", 2, THREADED_RANKS, {MPI(halo_davit_staged), CUDA_MPI(halo_fused_staged)},
     "fused and packed straight into pinned memory", CASES, APART},
    {"halo-aware", 2, BOTH_AWARE, {MPI(halo_davit_aware), CUDA_MPI(halo_fused)},
     "fused over GPU-aware MPI", CASES, APART},
    {"halo-host", 2, HOST_RANKS, {MPI(halo_davit), MPI(halo_subarrays)},
     "MPI subarray datatypes", CASES, APART},
    {"send-node", 2, AWARE_RANKS, {MPI(send_davit), CUDA_MPI(send_aware)},
     "GPU-aware MPI", CASES, APART},
    {"send-staged", 2, GPU_RANKS, {MPI(send_davit_staged), CUDA_MPI(send_pinned)},
     "MPI between pinned host buffers", CASES, APART},
    {"allreduce-node", 2, AWARE_RANKS,
     {MPI(allreduce_davit), CUDA_MPI(allreduce_aware), CUDA_MPI(allreduce_staging)},
     "the faster of pinned staging and GPU-aware MPI", CASES, APART},
    {"allreduce-small", 4, ANY_RANKS, {MPI(allreduce_small_davit), MPI(allreduce_small_mpi)},
     "MPI_Allreduce", CASES, IN_TURNS},
    {"transpose-node", 4, AWARE_RANKS, {MPI(transpose_davit), CUDA_MPI(transpose_aware)},
     "pack + GPU-aware MPI_Alltoallv + unpack", CASES, APART},
    {"gather-scatter-node", 2, AWARE_RANKS,
     {MPI(gather_scatter_davit), CUDA_MPI(gather_scatter_aware)},
     "pack + GPU-aware MPI + unpack", CASES, APART},
    {"gather-scatter-host", 1, HOST_RANKS, {MPI(mesh_davit), MPI(mesh_loops)},
     "plain loops over index lists", CASES, IN_TURNS},
    {"sum-exact", 1, ONE_PROCESS, {case_sum, case_sum},
     "an ordinary sum by hand", CASES, APART},
    {"upload-pageable", 1, ONE_PROCESS, {case_upload, case_upload},
     "cudaMemcpy", CASES, APART},
    {"download-pageable", 1, ONE_PROCESS, {case_download, case_download},
     "cudaMemcpy", CASES, APART},
    {"upload-one-core", 1, ONE_CORE, {case_upload, case_upload},
     "cudaMemcpy", CASES, APART},
    {"face-upload", 1, ONE_PROCESS, {case_face_upload, case_face_upload},
     "cudaMemcpy3D", CASES, APART},
    {"face-device", 1, ONE_PROCESS, {case_face_device, case_face_device},
     "a pack kernel by hand", CASES, IN_TURNS},
    {"interior", 1, ONE_PROCESS, {case_interior, case_like_copy},
     "contiguous copy", CASES, APART},
    {"convert", 1, ONE_PROCESS, {case_convert, case_like_convert},
     "contiguous copy", CASES, APART},
    {"permute", 1, ONE_PROCESS, {case_permute, case_like_copy},
     "contiguous copy", CASES, APART},
    {"alloc-device", 1, ONE_PROCESS, {case_alloc_device, case_alloc_device},
     "cudaMallocAsync with no release threshold", CASES, IN_TURNS},
    {"alloc-pinned", 1, ONE_PROCESS, {case_alloc_pinned, case_alloc_pinned},
     "cudaMallocHost", CASES, APART},
    {"small-copy", 1, ONE_PROCESS, {case_small_copy, case_small_copy},
     "cudaMemcpyAsync and a wait", CASES, IN_TURNS},
    {"launch", 1, ONE_PROCESS, {case_launch, case_launch},
     "a native launch and a wait", CASES, IN_TURNS},

    {"sweep-upload", 1, ONE_PROCESS,
     {case_sweep_upload, case_sweep_upload},
     "cudaMemcpy and a wait", SWEEPS, IN_TURNS},
    {"sweep-upload-queued", 1, ONE_PROCESS,
     {case_sweep_upload_queued, case_sweep_upload_queued},
     "cudaMemcpyAsync and a wait", SWEEPS, IN_TURNS},
    {"sweep-download", 1, ONE_PROCESS,
     {case_sweep_download, case_sweep_download},
     "cudaMemcpy", SWEEPS, IN_TURNS},
    {"sweep-upload-pinned", 1, ONE_PROCESS,
     {case_sweep_upload_pinned, case_sweep_upload_pinned},
     "cudaMemcpyAsync and a wait", SWEEPS, IN_TURNS},
    {"sweep-download-pinned", 1, ONE_PROCESS,
     {case_sweep_download_pinned, case_sweep_download_pinned},
     "cudaMemcpyAsync and a wait", SWEEPS, IN_TURNS},
    {"sweep-device", 1, ONE_PROCESS,
     {case_sweep_device, case_sweep_device},
     "cudaMemcpyAsync and a wait", SWEEPS, IN_TURNS},
    {"sweep-send-node", 2, AWARE_RANKS,
     {MPI(sweep_send_davit), CUDA_MPI(sweep_send_aware)},
     "GPU-aware MPI", SWEEPS, APART},
    {"sweep-send-staged", 2, GPU_RANKS,
     {MPI(sweep_send_davit_staged), CUDA_MPI(sweep_send_staging)},
     "MPI with pinned staging", SWEEPS, IN_TURNS},
    {"sweep-send-host", 2, HOST_RANKS,
     {MPI(sweep_send_davit_host), MPI(sweep_send_host)},
     "MPI", SWEEPS, IN_TURNS},

    {"footprint", 1, NEW_PROCESS, {case_footprint, case_footprint},
     "the CUDA runtime alone", FOOTPRINT, APART},
};
/* clang-format on */

const int bench_case_count = sizeof bench_cases / sizeof *bench_cases;
_Static_assert(sizeof bench_cases / sizeof *bench_cases <= MAX_CASES, "raise MAX_CASES");
