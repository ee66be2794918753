/* What a test may ask of the imitation of NCCL, through its variable `ccl_next_fate`. */
#ifndef DVT_TESTS_MPI_CCL_IMITATION_H
#define DVT_TESTS_MPI_CCL_IMITATION_H

/* Of this rank's next group. */
typedef enum ccl_fate {
    CCL_ARRIVES,
    CCL_STALLS,    /* its stream waits in it until this rank aborts */
    CCL_STAYS_OUT, /* its peers never take part, and the call returns all the same */
    CCL_BREAKS_OFF /* its senders abort after the first part */
} ccl_fate;

#endif
