/* MPI calls without a stream follow the queued work on their arrays, and open ones hold them. */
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

TEST(an_open_exchange_holds_its_arrays_and_its_finish_follows_them)
{
    const davit_view u = VIEW(ON_DEVICE(zeros), INT32, 3), v = VIEW(ON_DEVICE(zeros), INT32, 3);
    const int rank = world_rank(), size = world_size();
    const davit_halo_options ring = {
        .size = sizeof ring, .neighbours = (int[]){(rank + size - 1) % size, (rank + 1) % size}};
    const davit_box box = {.first = {0, rank, 0}, .extent = {3, 1, 1}};
    const davit_view from = VIEW(u.data, INT32, 3, 1, 1), to = VIEW(v.data, INT32, 3, 1, 1);
    void *moved = u.data;
    davit_stream stream;
    davit_comm comm;
    davit_halo halo;
    davit_gs gs;
    davit_transpose transpose;

    assert_ok(davit_stream_create(&stream, NULL));
    assert_ok(davit_comm_create(&comm, MPI_COMM_WORLD));
    assert_ok(davit_halo_create(&halo, comm, 1, (int[]){1}, &ring));
    assert_ok(
        davit_gs_create(&gs, comm, AT(VIEW(((int[]){0, 1 + rank, 1 + rank}), INT32, 3)), NULL));
    assert_ok(davit_transpose_create(&transpose, comm, &box, &box, NULL));

    assert_ok(davit_halo_start(halo, &u, 1, NULL, NULL));
    assert_error(davit_halo_start(halo, &v, 1, NULL, NULL), DAVIT_ERROR_STATE, "finished");
    assert_error(davit_free(u.data, NULL), DAVIT_ERROR_STATE, "open exchange");
    assert_error(davit_resize(&moved, 64, NULL), DAVIT_ERROR_STATE, "open exchange");
    assert_ok(davit_halo_finish(halo, NULL));

    assert_ok(davit_gs_start(gs, &u, 1, DAVIT_FLOW_BOTH, DAVIT_OP_SUM, stream));
    assert_error(davit_free(u.data, stream), DAVIT_ERROR_STATE, "open exchange");
    assert_ok(davit_fill(AT(sliced(u, 0, 1, 2, 1)), &(int){1}, DAVIT_TYPE_INT32, stream));
    assert_ok(davit_gs_finish(gs, NULL));
    assert_holds(u.data, (int[]){0, 2, 2}, sizeof zeros);

    assert_ok(davit_transpose_start(transpose, &to, &from, DAVIT_FLOW_FORWARD, NULL));
    assert_error(davit_free(v.data, NULL), DAVIT_ERROR_STATE, "open exchange");
    assert_ok(davit_transpose_finish(transpose, NULL));
    assert_ok(davit_free(v.data, NULL));

    assert_ok(davit_halo_start(halo, &u, 1, NULL, NULL));
    assert_ok(davit_halo_destroy(halo));
    assert_ok(davit_free(u.data, NULL));
    assert_ok(davit_transpose_destroy(transpose));
    assert_ok(davit_gs_destroy(gs));
    assert_ok(davit_comm_destroy(comm));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_follow_queued_work_and_requests_hold_their_arrays),
        cmocka_unit_test(an_open_exchange_holds_its_arrays_and_its_finish_follows_them),
    };

    return RUN_UNDER_MPI(tests);
}
