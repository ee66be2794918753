/* Every case, with the ratios to its baseline that Davit must reach and aims for. */
#include "cases.h"

#ifdef BENCH_MPI
#define HALO(name) case_halo_##name
#else
#define HALO(name) NULL
#endif

#if DAVIT_HAVE_CUDA
#define CUDA_HALO(name) HALO(name)
#else
#define CUDA_HALO(name) NULL
#endif

/* clang-format off */
const struct bench_case bench_cases[] = {
    {"halo-self", 1, AWARE_RANKS, {HALO(davit), CUDA_HALO(sweeps_aware)}, 8, 14,
     "three sweeps over GPU-aware MPI"},
    {"halo-node-2", 2, AWARE_RANKS, {HALO(davit), CUDA_HALO(fused)}, 2.5, 3,
     "fused over GPU-aware MPI"},
    {"halo-node-4", 4, AWARE_RANKS, {HALO(davit), CUDA_HALO(fused)}, 2.4, 3,
     "fused over GPU-aware MPI"},
    {"halo-staged", 2, GPU_RANKS, {HALO(davit_staged), CUDA_HALO(sweeps_staged)}, 2, 3,
     "three sweeps with pinned staging"},
    {"halo-host", 2, HOST_RANKS, {HALO(davit), HALO(subarrays)}, 1, 2,
     "MPI subarray datatypes"},
    {"upload-pageable", 1, ONE_PROCESS, {case_upload, case_upload}, 5, 9,
     "cudaMemcpy"},
    {"download-pageable", 1, ONE_PROCESS, {case_download, case_download}, 3, 5,
     "cudaMemcpy"},
    {"upload-one-core", 1, ONE_CORE, {case_upload, case_upload}, 0.95, 1.3,
     "cudaMemcpy"},
    {"face-upload", 1, ONE_PROCESS, {case_face_upload, case_face_upload}, 10, 30,
     "cudaMemcpy3D"},
    {"face-device", 1, ONE_PROCESS, {case_face_device, case_face_device}, 8, 12,
     "cudaMemcpy3D"},
    {"interior", 1, ONE_PROCESS, {case_interior, case_like_copy}, 0.85, 0.97,
     "contiguous copy"},
    {"convert", 1, ONE_PROCESS, {case_convert, case_like_convert}, 0.9, 1,
     "contiguous copy"},
    {"permute", 1, ONE_PROCESS, {case_permute, case_like_copy}, 0.8, 0.95,
     "contiguous copy"},
    {"alloc-device", 1, ONE_PROCESS, {case_alloc_device, case_alloc_device}, 12, 40,
     "cudaMallocAsync with no release threshold"},
    {"alloc-pinned", 1, ONE_PROCESS, {case_alloc_pinned, case_alloc_pinned}, 1000, 20000,
     "cudaMallocHost"},
    {"small-copy", 1, ONE_PROCESS, {case_small_copy, case_small_copy}, 0.95, 1.1,
     "cudaMemcpyAsync and a wait"},
    {"launch", 1, ONE_PROCESS, {case_launch, case_launch}, 0.95, 1,
     "a native launch and a wait"},
};
/* clang-format on */

const int bench_case_count = sizeof bench_cases / sizeof *bench_cases;
_Static_assert(sizeof bench_cases / sizeof *bench_cases <= MAX_CASES, "raise MAX_CASES");
