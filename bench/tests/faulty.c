/* Linked into a second davit-bench in the place of Davit's calls, to show that a wrong result fails
 * the run. Each call works only the first time, as if it later relied on what that left behind. */
#include <davit.h>

davit_status __real_davit_copy(const davit_view *dst, const davit_view *src, davit_stream stream);
davit_status __wrap_davit_copy(const davit_view *dst, const davit_view *src, davit_stream stream);

davit_status __wrap_davit_copy(const davit_view *dst, const davit_view *src, davit_stream stream)
{
    static long calls;
    /* In a static link, the library's own contiguous copies come here too. */
    return dst->rank == 3 && calls++ ? DAVIT_SUCCESS : __real_davit_copy(dst, src, stream);
}

#ifdef BENCH_MPI
#include <davit_mpi.h>

davit_status __real_davit_halo_exchange(davit_halo halo, const davit_view *fields, int count,
                                        const davit_halo_exchange_options *options,
                                        davit_stream stream);
davit_status __wrap_davit_halo_exchange(davit_halo halo, const davit_view *fields, int count,
                                        const davit_halo_exchange_options *options,
                                        davit_stream stream);

davit_status __wrap_davit_halo_exchange(davit_halo halo, const davit_view *fields, int count,
                                        const davit_halo_exchange_options *options,
                                        davit_stream stream)
{
    static davit_halo known;
    const bool again = halo == known;
    known = halo;
    return again ? DAVIT_SUCCESS : __real_davit_halo_exchange(halo, fields, count, options, stream);
}
#endif
