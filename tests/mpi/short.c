/* Short halo exchanges between ranks that have a GPU each, which have a kernel of their own. */
#include "tests/mpi/queued.h"

enum { ROUNDS = 8, HEIGHT = 4 }; /* a ghost row, two of the rank's own, and a ghost row */

typedef enum manner { QUEUED, IN_HALVES, BLOCKING, RECORDED } manner;

/* With `mixed`, rank 0 knows that it shares its GPU, and so takes the ordinary kernels. */
static ring ring_of_gpus(bool mixed)
{
    const davit_comm_options options = {.size = sizeof options, .queued = true};
    ring r = ring_place();

    assert_ok((world_size() == 1 ? davit__comm_create_looped
                                 : davit_comm_create_with)(&r.comm, MPI_COMM_WORLD, &options));
    if (!mixed || world_rank() > 0)
        davit__comm_deny_sharing(r.comm);
    assert_ok(ring_plan(&r));
    return r;
}

static int32_t cell(int rank, int round, int row, int64_t column)
{
    return (int32_t)(((column * ROUNDS + round) * HEIGHT + row) * world_size() + rank);
}

static davit_view rows_at(void *data, int64_t width)
{
    davit_view view;

    assert_ok(davit_view_init(&view, data, DAVIT_TYPE_INT32, 2, (int64_t[]){width, HEIGHT}));
    return view;
}

static void exchange(const ring *r, const davit_view *field, manner how, davit_stream stream)
{
    davit_graph graph = NULL;

    if (how == IN_HALVES) {
        assert_ok(davit_halo_start(r->halo, field, 1, NULL, stream));
        assert_ok(davit_halo_finish(r->halo, stream));
        return;
    }
    if (how == RECORDED)
        assert_ok(davit_graph_begin(stream));
    assert_ok(davit_halo_exchange(r->halo, field, 1, NULL, how == BLOCKING ? NULL : stream));
    if (how != RECORDED)
        return;
    assert_ok(davit_graph_end(&graph, stream));
    for (int again = 0; again < 3; again++) /* the later ones are captured */
        assert_ok(davit_graph_launch(graph, stream));
    assert_ok(davit_stream_sync(stream));
    assert_ok(davit_graph_destroy(graph));
}

/* Each round has a field of its own, so that all can be queued before one wait. */
static void exchange_rounds(const ring *r, int64_t width, manner how)
{
    const int64_t each = width * HEIGHT;
    const davit_view all = line_in(DAVIT_MEMORY_DEVICE, DAVIT_TYPE_INT32, ROUNDS * each);
    int32_t *cells = calloc((size_t)(ROUNDS * each), sizeof *cells);
    davit_stream stream;

    assert_non_null(cells);
    for (int64_t k = 0; k < ROUNDS * each; k++)
        cells[k] = cell(world_rank(), (int)(k / each), (int)(k / width % HEIGHT), k % width);
    assert_ok(davit_memcpy(all.data, cells, (size_t)(ROUNDS * each) * sizeof *cells, NULL));
    assert_ok(davit_stream_create(&stream, NULL));
    for (int round = 0; round < ROUNDS; round++) {
        const davit_view field = rows_at((int32_t *)all.data + round * each, width);

        exchange(r, &field, how, stream);
    }
    assert_ok(davit_stream_destroy(stream));
    assert_ok(davit_memcpy(cells, all.data, (size_t)(ROUNDS * each) * sizeof *cells, NULL));
    for (int64_t k = 0; k < ROUNDS * each; k++) {
        const int row = (int)(k / width % HEIGHT);
        const int owner = row == 0 ? r->left : row == HEIGHT - 1 ? r->right : world_rank();
        const int source = row == 0 ? 2 : row == HEIGHT - 1 ? 1 : row;

        assert_int_equal(cells[k], cell(owner, (int)(k / each), source, k % width));
    }
    free(cells);
    assert_ok(davit_free(all.data, NULL));
}

/* Odd widths are moved cell by cell: by 2 blocks, 4, the most that the kernel takes, and more. */
static void every_length_arrives_whatever_the_peers_do(void **unused)
{
    static const int64_t widths[] = {1, 1025, 16383, 16385};

    (void)unused;
    for (int mixed = 0; mixed < 2; mixed++) {
        const ring r = ring_of_gpus(mixed);

        for (size_t k = 0; k < sizeof widths / sizeof *widths; k++) {
            exchange_rounds(&r, widths[k], QUEUED);
            exchange_rounds(&r, widths[k], world_rank() == 1 ? IN_HALVES : QUEUED);
            exchange_rounds(&r, widths[k], world_rank() == 2 ? QUEUED : BLOCKING);
        }
        exchange_rounds(&r, widths[1], RECORDED);
        ring_close(&r);
    }
}

static void a_narrower_field_on_one_rank_changes_no_ghost(void **unused)
{
    enum { WIDTH = 1025 };
    static int32_t cells[HEIGHT * WIDTH];

    (void)unused;
    if (world_size() != 2 && world_size() != 3)
        skip_because("every other rank must be a neighbour of the first");
    for (int blocking = 0; blocking < 2; blocking++) {
        const ring r = ring_of_gpus(false);
        const davit_view line = line_in(DAVIT_MEMORY_DEVICE, DAVIT_TYPE_INT32, HEIGHT * WIDTH);
        const davit_view field = rows_at(line.data, WIDTH - 2 * (world_rank() == 0));
        const int32_t own = world_rank() + 1;
        davit_stream stream;

        exchange_rounds(&r, WIDTH, QUEUED);
        assert_ok(davit_fill(&line, &own, DAVIT_TYPE_INT32, NULL));
        assert_ok(davit_stream_create(&stream, NULL));

        const davit_status status =
            davit_halo_exchange(r.halo, &field, 1, NULL, blocking ? NULL : stream);
        const davit_status waited = davit_stream_destroy(stream);

        assert_int_equal(status ? status : waited, DAVIT_ERROR_MISMATCH);
        assert_ok(davit_memcpy(cells, line.data, sizeof cells, NULL));
        for (int k = 0; k < HEIGHT * WIDTH; k++)
            assert_int_equal(cells[k], own);
        exchange_rounds(&r, WIDTH, QUEUED);
        assert_ok(davit_free(line.data, NULL));
        ring_close(&r);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_length_arrives_whatever_the_peers_do),
        cmocka_unit_test(a_narrower_field_on_one_rank_changes_no_ghost),
    };

    start_mpi(false);
    return run_under_mpi(tests, sizeof tests / sizeof *tests);
}
