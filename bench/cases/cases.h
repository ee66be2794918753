/* The cases. Each sets up its data on one side, and returns the seconds of one operation.
 * The sweeps and the footprint report points instead, and return 0. */
#ifndef BENCH_CASES_H
#define BENCH_CASES_H

#include "../worker.h"

/* step.c */
double case_step_recorded(const struct side *side);
double case_step_large_recorded(const struct side *side);
double case_step_queued(const struct side *side);
double case_step_staged(const struct side *side);
double case_step_blocking(const struct side *side);
double case_step_by_hand(const struct side *side);
double case_step_large_by_hand(const struct side *side);
double case_step_ccl(const struct side *side);
double case_step_by_hand_staged(const struct side *side);

/* halo.c */
double case_halo_davit(const struct side *side);
double case_halo_davit_staged(const struct side *side);
double case_halo_davit_aware(const struct side *side);
double case_halo_fused(const struct side *side);
double case_halo_fused_staged(const struct side *side);
double case_halo_subarrays(const struct side *side);

/* walls.c */
double case_walls_davit(const struct side *side);
double case_walls_by_hand(const struct side *side);

/* traffic.c */
double case_send_davit(const struct side *side);
double case_send_davit_staged(const struct side *side);
double case_send_aware(const struct side *side);
double case_send_pinned(const struct side *side);
double case_allreduce_davit(const struct side *side);
double case_allreduce_aware(const struct side *side);
double case_allreduce_staging(const struct side *side);
double case_allreduce_small_davit(const struct side *side);
double case_allreduce_small_mpi(const struct side *side);
double case_transpose_davit(const struct side *side);
double case_transpose_aware(const struct side *side);
double case_gather_scatter_davit(const struct side *side);
double case_gather_scatter_aware(const struct side *side);

/* mesh.c */
double case_mesh_davit(const struct side *side);
double case_mesh_loops(const struct side *side);

/* kernel.c */
double case_kernel_2d(const struct side *side);

/* ../sides/davit_loops.c */
double case_loops(const struct side *side);

/* sum.c */
double case_sum(const struct side *side);

/* sweep.c */
double case_sweep_upload(const struct side *side);
double case_sweep_upload_queued(const struct side *side);
double case_sweep_download(const struct side *side);
double case_sweep_upload_pinned(const struct side *side);
double case_sweep_download_pinned(const struct side *side);
double case_sweep_device(const struct side *side);
double case_sweep_send_davit(const struct side *side);
double case_sweep_send_davit_staged(const struct side *side);
double case_sweep_send_davit_host(const struct side *side);
double case_sweep_send_aware(const struct side *side);
double case_sweep_send_staging(const struct side *side);
double case_sweep_send_host(const struct side *side);

/* footprint.c */
double case_footprint(const struct side *side);

/* copy.c */
double case_upload(const struct side *side);
double case_download(const struct side *side);
double case_face_upload(const struct side *side);
double case_face_device(const struct side *side);
double case_interior(const struct side *side);
double case_convert(const struct side *side);
double case_permute(const struct side *side);
/* Contiguous copies that read and write as many bytes as a copy of doubles, or their conversion. */
double case_like_copy(const struct side *side);
double case_like_convert(const struct side *side);

/* alloc.c */
double case_alloc_device(const struct side *side);
double case_alloc_pinned(const struct side *side);

/* latency.c */
double case_small_copy(const struct side *side);
double case_launch(const struct side *side);

#endif
