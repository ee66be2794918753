/* Every case, with the ratios to its baseline that Davit must reach and aims for. */
#include "cases.h"

#ifdef BENCH_MPI
#define MPI(name) case_##name
#else
#define MPI(name) NULL
#endif

#if DAVIT_HAVE_CUDA
#define CUDA_MPI(name) MPI(name)
#else
#define CUDA_MPI(name) NULL
#endif

/* clang-format off */
const struct bench_case bench_cases[] = {
    {"halo-self", 1, AWARE_RANKS, {MPI(halo_davit), CUDA_MPI(halo_sweeps_aware)}, 8, 14,
     "three sweeps over GPU-aware MPI", TARGETS, APART},
    {"halo-node-2", 2, AWARE_RANKS, {MPI(halo_davit), CUDA_MPI(halo_fused)}, 2.5, 3,
     "fused over GPU-aware MPI", TARGETS, APART},
    {"halo-node-4", 4, AWARE_RANKS, {MPI(halo_davit), CUDA_MPI(halo_fused)}, 2.4, 3,
     "fused over GPU-aware MPI", TARGETS, APART},
    {"halo-staged", 2, GPU_RANKS, {MPI(halo_davit_staged), CUDA_MPI(halo_sweeps_staged)}, 2, 3,
     "three sweeps with pinned staging", TARGETS, APART},
    {"halo-host", 2, HOST_RANKS, {MPI(halo_davit), MPI(halo_subarrays)}, 1, 2,
     "MPI subarray datatypes", TARGETS, APART},
    {"send-node", 2, AWARE_RANKS, {MPI(send_davit), CUDA_MPI(send_aware)}, 0.9, 1.1,
     "GPU-aware MPI", TARGETS, APART},
    {"send-staged", 2, GPU_RANKS, {MPI(send_davit_staged), CUDA_MPI(send_pinned)}, 0.9, 1,
     "MPI between pinned host buffers", TARGETS, APART},
    {"allreduce-node", 2, AWARE_RANKS,
     {MPI(allreduce_davit), CUDA_MPI(allreduce_aware), CUDA_MPI(allreduce_staging)}, 30, 80,
     "the faster of pinned staging and GPU-aware MPI", TARGETS, APART},
    {"transpose-node", 4, AWARE_RANKS, {MPI(transpose_davit), CUDA_MPI(transpose_aware)}, 1.5, 3,
     "pack + GPU-aware MPI_Alltoallv + unpack", TARGETS, APART},
    {"gather-scatter-node", 2, AWARE_RANKS,
     {MPI(gather_scatter_davit), CUDA_MPI(gather_scatter_aware)}, 1.3, 2,
     "pack + GPU-aware MPI + unpack", TARGETS, APART},
    {"upload-pageable", 1, ONE_PROCESS, {case_upload, case_upload}, 5, 9,
     "cudaMemcpy", TARGETS, APART},
    {"download-pageable", 1, ONE_PROCESS, {case_download, case_download}, 3, 5,
     "cudaMemcpy", TARGETS, APART},
    {"upload-one-core", 1, ONE_CORE, {case_upload, case_upload}, 0.95, 1.3,
     "cudaMemcpy", TARGETS, APART},
    {"face-upload", 1, ONE_PROCESS, {case_face_upload, case_face_upload}, 10, 30,
     "cudaMemcpy3D", TARGETS, APART},
    {"face-device", 1, ONE_PROCESS, {case_face_device, case_face_device}, 8, 12,
     "cudaMemcpy3D", TARGETS, APART},
    {"interior", 1, ONE_PROCESS, {case_interior, case_like_copy}, 0.85, 0.97,
     "contiguous copy", TARGETS, APART},
    {"convert", 1, ONE_PROCESS, {case_convert, case_like_convert}, 0.9, 1,
     "contiguous copy", TARGETS, APART},
    {"permute", 1, ONE_PROCESS, {case_permute, case_like_copy}, 0.8, 0.95,
     "contiguous copy", TARGETS, APART},
    {"alloc-device", 1, ONE_PROCESS, {case_alloc_device, case_alloc_device}, 12, 40,
     "cudaMallocAsync with no release threshold", TARGETS, APART},
    {"alloc-pinned", 1, ONE_PROCESS, {case_alloc_pinned, case_alloc_pinned}, 1000, 20000,
     "cudaMallocHost", TARGETS, APART},
    {"small-copy", 1, ONE_PROCESS, {case_small_copy, case_small_copy}, 0.95, 1.1,
     "cudaMemcpyAsync and a wait", TARGETS, IN_TURNS},
    {"launch", 1, ONE_PROCESS, {case_launch, case_launch}, 0.95, 1,
     "a native launch and a wait", TARGETS, IN_TURNS},

    {"sweep-upload", 1, ONE_PROCESS,
     {case_sweep_upload, case_sweep_upload}, 0, 0,
     "cudaMemcpy and a wait", SWEEPS, IN_TURNS},
    {"sweep-upload-queued", 1, ONE_PROCESS,
     {case_sweep_upload_queued, case_sweep_upload_queued}, 0, 0,
     "cudaMemcpyAsync and a wait", SWEEPS, IN_TURNS},
    {"sweep-download", 1, ONE_PROCESS,
     {case_sweep_download, case_sweep_download}, 0, 0,
     "cudaMemcpy", SWEEPS, IN_TURNS},
    {"sweep-upload-pinned", 1, ONE_PROCESS,
     {case_sweep_upload_pinned, case_sweep_upload_pinned}, 0, 0,
     "cudaMemcpyAsync and a wait", SWEEPS, IN_TURNS},
    {"sweep-download-pinned", 1, ONE_PROCESS,
     {case_sweep_download_pinned, case_sweep_download_pinned}, 0, 0,
     "cudaMemcpyAsync and a wait", SWEEPS, IN_TURNS},
    {"sweep-device", 1, ONE_PROCESS,
     {case_sweep_device, case_sweep_device}, 0, 0,
     "cudaMemcpyAsync and a wait", SWEEPS, IN_TURNS},
    {"sweep-send-node", 2, AWARE_RANKS,
     {MPI(sweep_send_davit), CUDA_MPI(sweep_send_aware)}, 0, 0,
     "GPU-aware MPI", SWEEPS, APART},
    {"sweep-send-staged", 2, GPU_RANKS,
     {MPI(sweep_send_davit_staged), CUDA_MPI(sweep_send_staging)}, 0, 0,
     "MPI with pinned staging", SWEEPS, IN_TURNS},
    {"sweep-send-host", 2, HOST_RANKS,
     {MPI(sweep_send_davit_host), MPI(sweep_send_host)}, 0, 0,
     "MPI", SWEEPS, IN_TURNS},
    {"sweep-halo-self", 1, GPU_RANKS,
     {MPI(sweep_halo_davit), CUDA_MPI(sweep_halo_fused)}, 0, 0,
     "a pack and an unpack kernel", SWEEPS, APART},
    {"sweep-halo-node-2", 2, AWARE_RANKS,
     {MPI(sweep_halo_davit), CUDA_MPI(sweep_halo_fused)}, 0, 0,
     "fused over GPU-aware MPI", SWEEPS, APART},

    {"footprint", 1, NEW_PROCESS, {case_footprint, case_footprint}, 0, 0,
     "the CUDA runtime alone", FOOTPRINT, APART},
};
/* clang-format on */

const int bench_case_count = sizeof bench_cases / sizeof *bench_cases;
_Static_assert(sizeof bench_cases / sizeof *bench_cases <= MAX_CASES, "raise MAX_CASES");
