/* The cases. Each sets up its data on one side, and returns the seconds of one operation. */
#ifndef BENCH_CASES_H
#define BENCH_CASES_H

#include "../worker.h"

/* halo.c */
double case_halo_davit(const struct side *side);
double case_halo_davit_staged(const struct side *side);
double case_halo_sweeps_aware(const struct side *side);
double case_halo_sweeps_staged(const struct side *side);
double case_halo_fused(const struct side *side);
double case_halo_subarrays(const struct side *side);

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
