/* A small periodic grid with one field of doubles, for tests of what happens around an exchange. */
#ifndef DVT_TESTS_MPI_GRID_H
#define DVT_TESTS_MPI_GRID_H

#include "tests/mpi/support.h"

enum { ROWS = 6, COLUMNS = 4, CELLS = ROWS * (COLUMNS + 2) };

/* A ring of ranks along the second axis of a ROWS x (COLUMNS + 2) array. */
typedef struct ring {
    davit_comm comm;
    davit_halo halo;
    int left, right;
} ring;

static inline davit_status ring_plan(ring *r)
{
    const davit_halo_options options = {.size = sizeof options,
                                        .field_axes = (const int[]){1},
                                        .neighbours = (const int[]){r->left, r->right}};

    return davit_halo_create(&r->halo, r->comm, 1, (const int[]){1}, &options);
}

static inline ring ring_place(void)
{
    return (ring){.left = (world_rank() + world_size() - 1) % world_size(),
                  .right = (world_rank() + 1) % world_size()};
}

static inline ring ring_open(const char *transport)
{
    ring r = ring_place();

    assert_ok(davit_setting_set("TRANSPORT", transport));
    assert_ok(davit_comm_create(&r.comm, MPI_COMM_WORLD));
    assert_ok(davit_setting_set("TRANSPORT", NULL));
    assert_ok(ring_plan(&r));
    return r;
}

static inline void ring_close(const ring *r)
{
    assert_ok(davit_halo_destroy(r->halo));
    assert_ok(davit_comm_destroy(r->comm));
}

static inline davit_view field_at(void *data)
{
    davit_view view;

    assert_ok(
        davit_view_init(&view, data, DAVIT_TYPE_DOUBLE, 2, (const int64_t[]){ROWS, COLUMNS + 2}));
    return view;
}

static inline davit_view field_alloc(size_t at_least_bytes)
{
    const size_t bytes = CELLS * sizeof(double);
    void *data = NULL;

    assert_ok(davit_alloc(&data, at_least_bytes > bytes ? at_least_bytes : bytes,
                          DAVIT_MEMORY_DEVICE, NULL));
    return field_at(data);
}

static inline double step_value(int rank, int step)
{
    return 1000.0 * step + rank + 1;
}

/* Fills the whole field with this rank's value of that step. */
static inline davit_status field_stamp(const davit_view *field, int step, davit_stream stream)
{
    const double value = step_value(world_rank(), step);

    return davit_fill(field, &value, DAVIT_TYPE_DOUBLE, stream);
}

static inline void check_cells(const double *cells, const ring *r, int step)
{
    for (int k = 0; k < CELLS; k++) {
        const int owner = k < ROWS ? r->left : k >= CELLS - ROWS ? r->right : world_rank();
        if (cells[k] != step_value(owner, step))
            fail_msg("rank %d, step %d: cell %d is %g, not %g", world_rank(), step, k, cells[k],
                     step_value(owner, step));
    }
}

static inline void field_check(const davit_view *field, const ring *r, int step,
                               davit_stream stream)
{
    double cells[CELLS];

    assert_ok(davit_memcpy(cells, field->data, sizeof cells, stream));
    check_cells(cells, r, step);
}

static inline davit_status ring_exchange(const ring *r, const davit_view *field, bool split,
                                         davit_stream stream)
{
    if (!split)
        return davit_halo_exchange(r->halo, field, 1, NULL, stream);
    DVT_TRY(davit_halo_start(r->halo, field, 1, NULL, stream));
    return davit_halo_finish(r->halo, stream);
}

static inline void ring_step(const ring *r, const davit_view *field, int step, bool split)
{
    assert_ok(field_stamp(field, step, NULL));
    assert_ok(ring_exchange(r, field, split, NULL));
    field_check(field, r, step, NULL);
}

#endif
