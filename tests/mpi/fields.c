/* Fields that are padded, staggered or overlapping: the right values, or an error. */
#include "tests/mpi/grid.h"

enum { PITCH = 256 / sizeof(double), UNSET = -1 };

static davit_view doubles(void *data, int64_t count, int64_t step)
{
    return (davit_view){data,           DAVIT_TYPE_DOUBLE, 1,
                        sizeof(double), {count},           {step * (int64_t)sizeof(double)}};
}

static double *device_doubles(int64_t count)
{
    void *data = NULL;

    assert_ok(davit_alloc(&data, (size_t)count * sizeof(double), DAVIT_MEMORY_DEVICE, NULL));
    return data;
}

/* One axis of width 1, as a ring or between two walls. `cells` is the plan's block, if not 0. */
static ring row_open(bool periodic, int64_t cells)
{
    ring r = ring_place();

    if (!periodic && world_rank() == 0)
        r.left = MPI_PROC_NULL;
    if (!periodic && world_rank() == world_size() - 1)
        r.right = MPI_PROC_NULL;
    const davit_halo_options options = {.size = sizeof options,
                                        .neighbours = (const int[]){r.left, r.right},
                                        .block = cells ? &cells : NULL};
    assert_ok(davit_comm_create(&r.comm, MPI_COMM_WORLD));
    assert_ok(davit_halo_create(&r.halo, r.comm, 1, (const int[]){1}, &options));
    return r;
}

/* Numbers the `own` points after the lower ghost by their place among all ranks' `cells`. */
static void number(const davit_view *field, int cells, int own)
{
    double values[PITCH];
    const davit_view host = doubles(values, field->extent[0], 1);

    for (int k = 0; k < PITCH; k++)
        values[k] =
            k >= 1 && k <= own ? (world_rank() * cells + k - 1) % (world_size() * cells) : UNSET;
    assert_ok(davit_copy(field, &host, NULL));
}

static void check_ghosts(const davit_view *field, const ring *r, int cells, int own)
{
    const int total = world_size() * cells;
    double values[PITCH];
    const davit_view host = doubles(values, field->extent[0], 1);

    assert_ok(davit_copy(&host, field, NULL));
    for (int k = 0; k < field->extent[0]; k++) {
        const bool unset = k > own + 1 || (k == 0 && r->left == MPI_PROC_NULL) ||
                           (k == own + 1 && r->right == MPI_PROC_NULL);
        assert_int_equal((int)values[k],
                         unset ? UNSET : (world_rank() * cells + k - 1 + total) % total);
    }
}

static double *pitched_rows(int length)
{
    void *data = NULL;
    size_t pitch = 0;

    assert_ok(davit_alloc_pitched(&data, &pitch, (size_t)length * sizeof(double), 3,
                                  DAVIT_MEMORY_DEVICE, NULL, NULL));
    assert_int_equal(pitch, PITCH * sizeof(double));
    return data;
}

/* Exchanges `passed`, of which `meant` is the part that holds the ghosts and the cells. */
static void exchange_row(const ring *r, davit_view passed, davit_view meant, int cells)
{
    number(&meant, cells, cells);
    assert_ok(ring_exchange(r, &passed, false, NULL));
    check_ghosts(&meant, r, cells, cells);
}

static void padding_is_no_part_of_the_block(void **unused)
{
    /* A plan refuses blocks that differ by one cell. */
    const ring r = row_open(true, 0), shifted = row_open(true, 0), halved = row_open(true, 0);

    (void)unused;
    /* So that each allocation takes the last one's place, and only the padding differs. */
    assert_ok(davit_setting_set("CHECK_QUARANTINE", "0"));
    for (int length = PITCH; length >= 8; length -= 6) {
        double *rows = pitched_rows(length);
        double *row = rows + PITCH;
        davit_view whole = doubles(rows, PITCH, 1);
        whole.rank = 2;
        whole.extent[1] = 3;
        whole.stride[1] = PITCH * sizeof(double);
        exchange_row(&r, whole, doubles(row, PITCH, 1), length - 2);
        exchange_row(&shifted, doubles(row + 1, PITCH - 1, 1), doubles(row + 1, PITCH - 1, 1),
                     length - 3);
        exchange_row(&halved, doubles(row, PITCH / 2, 2), doubles(row, PITCH / 2, 2),
                     length / 2 - 2);
        exchange_row(&r, doubles(row + PITCH - 1, PITCH, -1), doubles(row + length - 1, length, -1),
                     length - 2);
        exchange_row(&r, doubles(row, 10, 1), doubles(row, 10, 1), 8); /* it says where it ends */

        void *copy = NULL;
        assert_ok(davit_clone(&copy, rows, NULL));
        exchange_row(&r, doubles(copy, PITCH, 1), doubles(copy, PITCH, 1), length - 2);
        assert_ok(davit_free(copy, NULL));
        assert_ok(davit_free(rows, NULL));
    }
    double *plain = device_doubles(3L * PITCH);
    exchange_row(&r, doubles(plain, PITCH, 1), doubles(plain, PITCH, 1), PITCH - 2);
    assert_ok(davit_free(plain, NULL));
    assert_ok(davit_setting_set("CHECK_QUARANTINE", NULL));
    ring_close(&r);
    ring_close(&shifted);
    ring_close(&halved);
}

static void faces_beside_cells_need_shared(void **unused)
{
    const davit_halo_exchange_options stated = {.size = sizeof stated,
                                                .shared = (const int[]){0, 1}};
    const davit_halo_exchange_options swapped = {.size = sizeof swapped,
                                                 .shared = (const int[]){1, 0}};
    double *data = device_doubles(PITCH);
    double *padded = pitched_rows(7);

    (void)unused;
    for (int variant = 0; variant < 4; variant++) {
        const ring r = row_open(true, variant % 2 ? 4 : 0);
        const davit_view fields[] = {doubles(data, 6, 1), variant < 2 ? doubles(data + 6, 7, 1)
                                                                      : doubles(padded, PITCH, 1)};
        number(&fields[0], 4, 4);
        number(&fields[1], 4, 5);
        assert_error(davit_halo_exchange(r.halo, fields, 2, NULL, NULL), DAVIT_ERROR_SHAPE,
                     "`shared`");
        assert_error(davit_halo_exchange(r.halo, fields, 2, &swapped, NULL), DAVIT_ERROR_SHAPE,
                     NULL);
        if (variant % 2)
            assert_error(davit_halo_exchange(r.halo, &fields[1], 1, NULL, NULL), DAVIT_ERROR_SHAPE,
                         "one plane more than the block");
        assert_ok(davit_halo_exchange(r.halo, fields, 2, &stated, NULL));
        check_ghosts(&fields[0], &r, 4, 4);
        check_ghosts(&fields[1], &r, 4, 5);
        ring_close(&r);
    }
    assert_ok(davit_free(data, NULL));
    assert_ok(davit_free(padded, NULL));
}

static void faces_and_cells_in_separate_calls_need_shared(void **unused)
{
    const davit_halo_exchange_options stated[] = {
        {.size = sizeof *stated, .shared = (const int[]){0}},
        {.size = sizeof *stated, .shared = (const int[]){1}}};
    double *data = device_doubles(PITCH);
    const davit_view fields[] = {doubles(data, 6, 1), doubles(data + 6, 7, 1)};

    (void)unused;
    for (int first = 0; first < 2; first++) {
        const ring r = row_open(true, 0);
        number(&fields[0], 4, 4);
        number(&fields[1], 4, 5);
        assert_ok(davit_halo_exchange(r.halo, &fields[first], 1, NULL, NULL));
        assert_error(davit_halo_exchange(r.halo, &fields[!first], 1, NULL, NULL), DAVIT_ERROR_SHAPE,
                     "an earlier exchange");
        for (int k = 0; k < 2; k++) {
            assert_ok(davit_halo_exchange(r.halo, &fields[k], 1, &stated[k], NULL));
            check_ghosts(&fields[k], &r, 4, 4 + k);
        }
        ring_close(&r);
    }

    const ring r = row_open(true, 0);
    for (int fine = 21; fine > 1; fine = (fine + 1) / 2) { /* the levels of a multigrid */
        const davit_view level = doubles(data, (fine + 1) / 2 + 2, 1);
        exchange_row(&r, level, level, (fine + 1) / 2);
    }
    ring_close(&r);
    assert_ok(davit_free(data, NULL));
}

static void one_plane_of_padding_must_be_stated(void **unused)
{
    const davit_halo_exchange_options stated = {.size = sizeof stated,
                                                .shared = (const int[]){0, 0}};
    const ring r = row_open(true, 4);
    double *data = device_doubles(PITCH);
    const davit_view fields[] = {doubles(data, 8, 1), doubles(data + 8, 9, 1)};

    (void)unused;
    number(&fields[1], 4, 4);
    assert_error(davit_halo_exchange(r.halo, fields, 2, NULL, NULL), DAVIT_ERROR_SHAPE,
                 "one plane more than another field");
    assert_ok(davit_halo_exchange(r.halo, fields, 2, &stated, NULL));
    check_ghosts(&fields[1], &r, 4, 4);
    exchange_row(&r, fields[0], fields[0], 4);
    assert_ok(davit_free(data, NULL));
    ring_close(&r);
}

static void last_rank_may_hold_the_face_on_the_wall(void **unused)
{
    const ring r = row_open(false, 0);
    const int faces = 4 + (r.right == MPI_PROC_NULL);
    double *data = device_doubles(PITCH);
    davit_view fields[] = {doubles(data, 6, 1), doubles(data + 6, faces + 2, 1)};

    (void)unused;
    number(&fields[0], 4, 4);
    number(&fields[1], 4, faces);
    assert_ok(davit_halo_exchange(r.halo, fields, 2, NULL, NULL));
    check_ghosts(&fields[1], &r, 4, faces);
    fields[1].extent[0] = 7;
    if (world_size() > 1)
        assert_error(davit_halo_exchange(r.halo, fields, 2, NULL, NULL),
                     r.right == MPI_PROC_NULL ? DAVIT_ERROR_REMOTE : DAVIT_ERROR_SHAPE, "`shared`");
    assert_ok(davit_free(data, NULL));
    ring_close(&r);
}

enum { ENTRIES = 6, ARENA = 48 };

static unsigned draw(unsigned *seed, unsigned count)
{
    *seed = *seed * 1664525U + 1013904223U;
    return (*seed >> 16) % count;
}

/* Draws sections of an arena, and says whether two of them have an element in common. */
static bool draw_fields(davit_view *fields, int count, double *arena, unsigned *seed)
{
    bool taken[ARENA] = {false};
    bool overlap = false;

    for (int k = 0; k < count; k++) {
        const int step = 1 + (int)draw(seed, 4);
        const int low = (int)draw(seed, (unsigned)(ARENA - (ENTRIES - 1) * step));
        const int high = low + (ENTRIES - 1) * step;
        fields[k] = draw(seed, 2) ? doubles(arena + low, ENTRIES, step)
                                  : doubles(arena + high, ENTRIES, -step);
        for (int at = low; at <= high; at += step) {
            overlap = overlap || taken[at];
            taken[at] = true;
        }
    }
    return overlap;
}

static void check_sums(const davit_view *field)
{
    double values[ENTRIES];
    const davit_view host = doubles(values, ENTRIES, 1);

    assert_ok(davit_copy(&host, field, NULL));
    for (int k = 0; k < ENTRIES; k++)
        assert_int_equal((int)values[k], world_size());
}

static void fields_are_refused_just_if_they_overlap(void **unused)
{
    const ring r = row_open(true, 0);
    double *arena = device_doubles(ARENA);
    const davit_view all = doubles(arena, ARENA, 1);
    davit_view ids;
    davit_gs gs = NULL;
    unsigned seed = 1;
    int seen[2] = {0};

    (void)unused;
    assert_ok(davit_view_init(&ids, (int[]){0, 1, 2, 3, 4, 5}, DAVIT_TYPE_INT32, 1,
                              (int64_t[]){ENTRIES}));
    assert_ok(davit_gs_create(&gs, r.comm, &ids, NULL));
    for (int round = 0; round < 60; round++) {
        davit_view fields[3];
        const int count = 2 + round % 2;
        const bool overlap = draw_fields(fields, count, arena, &seed);
        const davit_status expected = overlap ? DAVIT_ERROR_ARGUMENT : DAVIT_SUCCESS;
        const char *words = overlap ? "overlap in memory" : NULL;
        seen[overlap]++;
        for (int k = 0; k < count; k++)
            number(&fields[k], ENTRIES - 2, ENTRIES - 2);
        assert_error(davit_halo_exchange(r.halo, fields, count, NULL, NULL), expected, words);
        for (int k = 0; k < count && !overlap; k++)
            check_ghosts(&fields[k], &r, ENTRIES - 2, ENTRIES - 2);
        for (int again = 0; again < 2; again++) {
            assert_ok(davit_fill(&all, &(double){1}, DAVIT_TYPE_DOUBLE, NULL));
            assert_error(davit_gs_exchange(gs, fields, count, DAVIT_FLOW_BOTH, DAVIT_OP_SUM, NULL),
                         expected, words);
        }
        for (int k = 0; k < count && !overlap; k++)
            check_sums(&fields[k]);
    }
    assert_true(seen[0] > 10 && seen[1] > 10);
    assert_ok(davit_gs_destroy(gs));
    assert_ok(davit_free(arena, NULL));
    ring_close(&r);
}

static void many_interleaved_fields_lie_apart(void **unused)
{
    enum { MANY = 70 };
    const ring r = row_open(true, 0);
    double *data = device_doubles(4L * MANY);
    davit_view *fields = calloc(MANY, sizeof *fields);

    (void)unused;
    for (int k = 0; k < MANY; k++) {
        fields[k] = doubles(data + k, 4, MANY);
        number(&fields[k], 2, 2);
    }
    assert_ok(davit_halo_exchange(r.halo, fields, MANY, NULL, NULL));
    check_ghosts(&fields[MANY - 1], &r, 2, 2);
    fields[MANY - 1] = fields[2];
    assert_error(davit_halo_exchange(r.halo, fields, MANY, NULL, NULL), DAVIT_ERROR_ARGUMENT,
                 "fields 3 and 70 of 70");
    free(fields);
    assert_ok(davit_free(data, NULL));
    ring_close(&r);
}

/* From a row of a square to a column, between the two components of one array. */
static void transpose_goes_between_components(void **unused)
{
    const ring r = row_open(true, 0);
    const int ranks = world_size();
    const davit_box row = {{0, world_rank(), 0}, {ranks, 1, 1}};
    const davit_box column = {{world_rank(), 0, 0}, {1, ranks, 1}};
    double *data = device_doubles(2L * ranks + 2);
    double *values = calloc((size_t)ranks, sizeof *values);
    const davit_view host = doubles(values, ranks, 1);
    const davit_view src = {data, DAVIT_TYPE_DOUBLE, 3, 8, {ranks, 1, 1}, {16, 16, 16}};
    davit_view dst = {data, DAVIT_TYPE_DOUBLE, 3, 8, {1, ranks, 1}, {16, 16, 16}};
    davit_transpose plan = NULL;

    (void)unused;
    assert_ok(davit_transpose_create(&plan, r.comm, &row, &column, NULL));
    for (int k = 0; k < ranks; k++)
        values[k] = 100 * world_rank() + k;
    assert_ok(davit_copy(&src, &host, NULL));
    dst.data = data + 1;
    assert_ok(davit_transpose_exchange(plan, &dst, &src, DAVIT_FLOW_FORWARD, NULL));
    assert_ok(davit_copy(&host, &dst, NULL));
    for (int k = 0; k < ranks; k++)
        assert_int_equal((int)values[k], 100 * k + world_rank());
    free(values);
    assert_ok(davit_transpose_destroy(plan));
    assert_ok(davit_free(data, NULL));
    ring_close(&r);
}

enum { GATHER, SCATTER, ALLGATHER, ALLTOALL, MOVES };

static davit_status move(int kind, double *dst, double *src, int64_t each, davit_comm comm)
{
    const davit_view to = doubles(dst, kind == SCATTER ? each : each * world_size(), 1);
    const davit_view from =
        doubles(src, kind == GATHER || kind == ALLGATHER ? each : each * world_size(), 1);

    return kind == GATHER      ? davit_gather_to(&to, &from, 0, comm, NULL)
           : kind == SCATTER   ? davit_scatter_from(&to, &from, 0, comm, NULL)
           : kind == ALLGATHER ? davit_allgather(&to, &from, comm, NULL)
                               : davit_alltoall(&to, &from, comm, NULL);
}

/* `dst` begins `shift` elements after `src`, or before it. */
static void check_move(int kind, int64_t each, int shift, davit_memory memory, davit_comm comm)
{
    const int64_t count = each * world_size() + 2;
    const size_t bytes = (size_t)count * sizeof(double);
    const int64_t own = kind == SCATTER || kind == ALLTOALL ? world_rank() * each : 0;
    const int senders = kind == SCATTER ? 1 : kind == GATHER && world_rank() > 0 ? 0 : world_size();
    double *values = malloc(bytes);
    void *data = NULL;

    assert_ok(davit_alloc(&data, bytes, memory, NULL));
    for (int64_t k = 0; k < count; k++)
        values[k] = (double)(world_rank() * count + k - 1);
    assert_ok(davit_memcpy(data, values, bytes, NULL));
    assert_ok(move(kind, (double *)data + 1 + shift, (double *)data + 1, each, comm));
    assert_ok(davit_memcpy(values, data, bytes, NULL));
    for (int64_t k = 0; k < senders * each; k++)
        assert_int_equal((int64_t)values[1 + shift + k], k / each * count + own + k % each);
    assert_ok(davit_free(data, NULL));
    free(values);
}

static void collectives_read_all_before_they_write(void **unused)
{
    static const int64_t sizes[] = {3, 300, 5000}; /* one for each route */
    const ring r = row_open(true, 0);

    (void)unused;
    for (int kind = 0; kind < MOVES; kind++)
        for (int size = 0; size < 3; size++)
            for (int shift = -1; shift <= 1; shift++) {
                check_move(kind, sizes[size], shift, DAVIT_MEMORY_DEVICE, r.comm);
                check_move(kind, sizes[size], shift, DAVIT_MEMORY_HOST, r.comm);
            }
    ring_close(&r);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(padding_is_no_part_of_the_block),
        cmocka_unit_test(faces_beside_cells_need_shared),
        cmocka_unit_test(faces_and_cells_in_separate_calls_need_shared),
        cmocka_unit_test(one_plane_of_padding_must_be_stated),
        cmocka_unit_test(last_rank_may_hold_the_face_on_the_wall),
        cmocka_unit_test(fields_are_refused_just_if_they_overlap),
        cmocka_unit_test(many_interleaved_fields_lie_apart),
        cmocka_unit_test(transpose_goes_between_components),
        cmocka_unit_test(collectives_read_all_before_they_write),
    };

    return RUN_UNDER_MPI(tests);
}
