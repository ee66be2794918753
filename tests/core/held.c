/* MPI calls without a stream follow the queued work on their arrays, and requests hold them. */
#include "tests/mpi/support.h"

#include "tests/copy/views.h"

static const int zeros[3];

TEST(calls_follow_queued_work_and_requests_hold_their_arrays)
{
    const davit_view u = VIEW(ON_DEVICE(zeros), INT32, 3), v = VIEW(ON_DEVICE(zeros), INT32, 3);
    const int size = world_size(), next = (world_rank() + 1) % size;
    const int previous = (world_rank() + size - 1) % size;
    const davit_halo_options ring = {.size = sizeof ring, .neighbours = (int[]){previous, next}};
    davit_request requests[2];
    davit_stream stream;
    davit_comm comm;
    davit_halo halo;

    assert_ok(davit_comm_create(&comm, MPI_COMM_WORLD));
    assert_ok(davit_halo_create(&halo, comm, 1, (int[]){1}, &ring));
    assert_ok(davit_stream_create(&stream, NULL));

    assert_ok(davit_fill(&u, &(int){1}, DAVIT_TYPE_INT32, stream));
    assert_ok(davit_irecv(&v, previous, 0, comm, &requests[0], NULL));
    assert_ok(davit_isend(&u, next, 0, comm, &requests[1], NULL));
    assert_error(davit_free(v.data, NULL), DAVIT_ERROR_STATE, "request");
    assert_error(davit_free(u.data, stream), DAVIT_ERROR_STATE, "request");
    assert_ok(davit_wait(requests[0], NULL));
    assert_ok(davit_wait(requests[1], NULL));
    assert_holds(v.data, (int[]){1, 1, 1}, sizeof zeros);

    assert_ok(davit_fill(&u, &(int){2}, DAVIT_TYPE_INT32, stream));
    assert_ok(davit_iallreduce(&v, &u, DAVIT_OP_MAX, comm, &requests[0], NULL));
    assert_error(davit_free(v.data, NULL), DAVIT_ERROR_STATE, "request");
    assert_ok(davit_wait(requests[0], NULL));
    assert_holds(v.data, (int[]){2, 2, 2}, sizeof zeros);

    assert_ok(davit_fill(AT(sliced(u, 0, 1, 1, 1)), &(int){3}, DAVIT_TYPE_INT32, stream));
    assert_ok(davit_halo_exchange(halo, &u, 1, NULL, NULL));
    assert_holds(u.data, (int[]){3, 3, 3}, sizeof zeros);

    assert_ok(davit_free(u.data, NULL));
    assert_ok(davit_free(v.data, NULL));
    assert_ok(davit_halo_destroy(halo));
    assert_ok(davit_comm_destroy(comm));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_follow_queued_work_and_requests_hold_their_arrays)};

    return RUN_UNDER_MPI(tests);
}
