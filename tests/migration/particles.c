/* Migration against a model in which every rank follows all particles, in their order. */
#include "tests/scatter/plans.h"

#include "tests/mpi/queued.h"

enum { MOST_RANKS = 64, MOST = 40000, MOST_FIELDS = 18, STRAY = 1000 };

typedef struct world {
    int32_t *ids[MOST_RANKS];
    int count[MOST_RANKS];
    int length[MOST_RANKS];
    int reach;   /* along the ring */
    int moving;  /* of 16 particles */
    bool strays; /* some name no rank */
    uint64_t salt;
    davit_migration_options options;

    /* What the last step must have told this rank. */
    davit_status status;
    int64_t needed_length, needed_room;
} world;

typedef struct swarm {
    davit_migration plan;
    davit_view count, destinations;
    davit_view fields[MOST_FIELDS];
    void *memory[MOST_FIELDS];
    int field_count;
    uint64_t kinds;
} swarm;

static int destination_of(const world *w, int rank, int32_t id)
{
    const uint64_t h = hashed(w->salt + (uint64_t)id * 977 + (uint64_t)rank);
    const int size = world_size();

    if ((int)(h % 16) >= w->moving)
        return rank;
    if (h / 16 % 11 == 0)
        return w->strays && h / 256 % 2 ? STRAY : MPI_PROC_NULL;
    return (rank + 8 * size + (int)(h / 256 % (2 * (uint64_t)w->reach + 1)) - w->reach) % size;
}

/* The model. */

static int32_t *outbox[MOST_RANKS][MOST_RANKS];
static int sent[MOST_RANKS][MOST_RANKS], wanted[MOST_RANKS][MOST_RANKS];

static void pick_leavers(world *w, int rank, int *dropped, bool *strayed)
{
    for (int to = 0; to < world_size(); to++) {
        outbox[rank][to] = malloc((size_t)(w->count[rank] + 1) * sizeof(int32_t));
        sent[rank][to] = wanted[rank][to] = 0;
    }
    for (int k = 0; k < w->count[rank]; k++) {
        const int to = destination_of(w, rank, w->ids[rank][k]);

        *strayed |= to == STRAY;
        if (to == rank || to == STRAY)
            continue;
        if (to == MPI_PROC_NULL)
            ++*dropped;
        else if (wanted[rank][to]++ < w->options.room || w->options.room == 0)
            outbox[rank][to][sent[rank][to]++] = w->ids[rank][k];
        else
            continue;
        w->ids[rank][k] = -1;
    }
}

static void take_in(world *w, int rank, const int32_t *ids, int count, int *place)
{
    for (int k = 0; k < count; k++) {
        while (*place < w->count[rank] && w->ids[rank][*place] >= 0)
            ++*place;
        w->count[rank] += *place == w->count[rank];
        w->ids[rank][*place] = ids[k];
    }
}

static void close_holes(world *w, int rank)
{
    int32_t *ids = w->ids[rank];

    for (int place = 0; place < w->count[rank];) {
        if (ids[place] >= 0)
            place++;
        else
            ids[place] = ids[--w->count[rank]];
    }
}

static void expect_status(world *w, const int *needed, const bool *full, bool strayed)
{
    const int me = world_rank();
    bool refused = false;

    w->needed_room = 0;
    for (int to = 0; to < world_size(); to++) {
        refused |= full[to] && sent[me][to] > 0;
        if (wanted[me][to] > sent[me][to] && wanted[me][to] > w->needed_room)
            w->needed_room = wanted[me][to];
    }
    w->needed_length = full[me] ? needed[me] : w->count[me] > w->length[me] ? w->count[me] : 0;
    w->status = strayed ? DAVIT_ERROR_ARGUMENT : refused ? DAVIT_ERROR_REMOTE : DAVIT_SUCCESS;
    if (full[me] || w->needed_room > 0)
        w->status = DAVIT_ERROR_TRUNCATED;
}

static void model_step(world *w)
{
    const int size = world_size();
    int needed[MOST_RANKS] = {0};
    bool full[MOST_RANKS] = {0};
    bool strayed[MOST_RANKS] = {0};

    for (int rank = 0; rank < size; rank++) {
        int dropped = 0;

        pick_leavers(w, rank, &dropped, &strayed[rank]);
        needed[rank] += w->count[rank] - dropped;
        for (int to = 0; to < size; to++)
            needed[to] += sent[rank][to];
    }
    for (int rank = 0; rank < size; rank++)
        full[rank] = w->options.room > 0 && needed[rank] > w->length[rank];
    for (int rank = 0; rank < size; rank++) {
        int place = 0;

        for (int from = 0; from < size && !full[rank]; from++)
            take_in(w, rank, outbox[from][rank], sent[from][rank], &place);
        for (int to = 0; to < size; to++)
            take_in(w, rank, outbox[rank][to], full[to] ? sent[rank][to] : 0, &place);
        close_holes(w, rank);
    }
    expect_status(w, needed, full, strayed[world_rank()]);
    for (int k = 0; k < size * size; k++)
        free(outbox[k / size][k % size]);
}

static void populate(world *w, int most, int spare)
{
    for (int rank = 0; rank < world_size(); rank++) {
        w->count[rank] = roll(5) ? roll(most + 1) : 0;
        w->length[rank] = w->count[rank] + (roll(3) ? spare : roll(3));
        w->ids[rank] = malloc(((size_t)most * (size_t)world_size() + 1) * sizeof(int32_t));
        for (int k = 0; k < w->count[rank]; k++)
            w->ids[rank][k] = rank * MOST + k;
    }
}

/* The arrays. A field's type and components follow from `kinds`, and its layout from the rank. */

static void field_make(swarm *s, int k, const world *w)
{
    static const davit_type types[] = {DAVIT_TYPE_INT32, DAVIT_TYPE_DOUBLE, DAVIT_TYPE_INT8,
                                       DAVIT_TYPE_COMPLEX_DOUBLE, DAVIT_TYPE_INT16};
    static const davit_memory places[] = {DAVIT_MEMORY_PINNED, DAVIT_MEMORY_MANAGED};
    const uint64_t kind = hashed(s->kinds + (uint64_t)k);
    const uint64_t own = hashed(kind + (uint64_t)world_rank());
    const int64_t length = w->length[world_rank()];
    const int64_t components = k == 0 ? 1 : 1 + (int64_t)(kind / 8 % 3);
    const int axis = (int)(own % 2);
    const int64_t step = 1 + (int64_t)(own / 2 % 2);
    davit_view *view = &s->fields[k];
    int64_t extent[2];

    extent[axis] = length * step;
    extent[!axis] = components;
    assert_ok(davit_alloc(&s->memory[k], (size_t)(16 * length * step * components + 1),
                          own / 4 % 9 < 2 ? places[own / 4 % 9] : DAVIT_MEMORY_DEVICE, NULL));
    assert_ok(davit_view_init(view, s->memory[k], types[k == 0 ? 0 : kind % 5], 2, extent));
    assert_ok(davit_view_slice(view, view, axis, 0, length, step));
    if (axis != w->options.components_first)
        assert_ok(davit_view_permute(view, view, (int[]){1, 0}));
}

static davit_view first_of(const davit_view *field, const world *w, int64_t count)
{
    davit_view part;

    assert_ok(davit_view_slice(&part, field, w->options.components_first, 0, count, 1));
    return part;
}

static int32_t value_of(int32_t id, int field, int64_t component)
{
    return field == 0 ? id
                      : (int32_t)(hashed((uint64_t)(id * 64LL + field * 3LL + component)) % 127);
}

/* Writes the model's particles to the arrays, or checks that those hold them. */
static void swarm_visit(const swarm *s, const world *w, bool checking)
{
    const int32_t *ids = w->ids[world_rank()];
    int32_t count = w->count[world_rank()];
    int32_t *image = malloc((3 * (size_t)count + 1) * sizeof *image);
    davit_view host;

    assert_ok(davit_view_init(&host, &count, DAVIT_TYPE_INT32, 0, NULL));
    assert_ok(checking ? davit_copy(&host, &s->count, NULL) : davit_copy(&s->count, &host, NULL));
    assert_int_equal(count, w->count[world_rank()]);
    for (int f = 0; f < s->field_count; f++) {
        const bool inner = w->options.components_first;
        const davit_view part = first_of(&s->fields[f], w, count);
        const int64_t components = part.extent[!inner];

        assert_ok(davit_view_init(&host, image, DAVIT_TYPE_INT32, 2, part.extent));
        if (checking)
            assert_ok(davit_copy(&host, &part, NULL));
        for (int64_t k = 0; k < count * components; k++) {
            const int32_t value = value_of(ids[inner ? k / components : k % count], f,
                                           inner ? k % components : k / count);
            if (checking && image[k] != value)
                fail_msg("case %d, rank %d: element %d of field %d is %d, not %d",
                         (int)(dice >> 24), world_rank(), (int)k, f, image[k], value);
            image[k] = value;
        }
        if (!checking)
            assert_ok(davit_copy(&part, &host, NULL));
    }
    free(image);
}

static void arrays_make(swarm *s, const world *w)
{
    s->destinations =
        line_in(DAVIT_MEMORY_DEVICE, s->kinds % 2 ? DAVIT_TYPE_INT32 : DAVIT_TYPE_INT64,
                w->length[world_rank()]);
    for (int k = 0; k < s->field_count; k++)
        field_make(s, k, w);
}

static void arrays_free(const swarm *s)
{
    assert_ok(davit_free(s->destinations.data, NULL));
    for (int k = 0; k < s->field_count; k++)
        assert_ok(davit_free(s->memory[k], NULL));
}

/* Each rank names only those to its right. */
static swarm swarm_open(const world *w, davit_comm comm, int field_count)
{
    swarm s = {.field_count = field_count, .kinds = (uint64_t)roll(1 << 20)};
    int ranks[9] = {MPI_PROC_NULL};

    for (int k = 1; k <= w->reach; k++)
        ranks[k] = (world_rank() + k) % world_size();
    assert_ok(davit_migration_create(&s.plan, comm, w->reach + 1, ranks, &w->options));
    s.count = line_in(roll_own(2) ? DAVIT_MEMORY_DEVICE : DAVIT_MEMORY_PINNED,
                      roll_own(2) ? DAVIT_TYPE_INT32 : DAVIT_TYPE_INT64, 1);
    arrays_make(&s, w);
    swarm_visit(&s, w, false);
    return s;
}

static void swarm_close(const swarm *s, const world *w)
{
    assert_ok(davit_migration_destroy(s->plan));
    arrays_free(s);
    assert_ok(davit_free(s->count.data, NULL));
    for (int rank = 0; rank < world_size(); rank++)
        free(w->ids[rank]);
}

static void aim(const swarm *s, world *w, davit_stream stream)
{
    const int me = world_rank();
    int32_t *ranks = malloc(((size_t)w->count[me] + 1) * sizeof *ranks);
    const davit_view part = part_of(&s->destinations, 0, w->count[me], 1);
    davit_view host;

    w->salt = (uint64_t)roll(1 << 30);
    for (int k = 0; k < w->count[me]; k++)
        ranks[k] = destination_of(w, me, w->ids[me][k]);
    assert_ok(davit_view_init(&host, ranks, DAVIT_TYPE_INT32, 1, part.extent));
    assert_ok(davit_copy(&part, &host, stream));
    free(ranks);
}

static davit_status exchange(const swarm *s, davit_stream stream)
{
    return davit_migration_exchange(s->plan, &s->count, &s->destinations, s->fields, s->field_count,
                                    stream);
}

static davit_status awaited(davit_status status, davit_stream stream)
{
    return status || !stream ? status : davit_stream_sync(stream);
}

static davit_status grow_and_collect(swarm *s, world *w, davit_stream stream)
{
    const swarm old = *s;
    const int length = w->length[world_rank()];

    assert_error(davit_migration_collect(s->plan, &s->count, s->fields, s->field_count, stream),
                 DAVIT_ERROR_TRUNCATED, "need a length");
    w->length[world_rank()] = (int)w->needed_length;
    arrays_make(s, w);
    for (int k = 0; k < s->field_count; k++) {
        const davit_view part = first_of(&s->fields[k], w, length);

        assert_ok(davit_copy(&part, &old.fields[k], NULL));
    }
    arrays_free(&old);
    return davit_migration_collect(s->plan, &s->count, s->fields, s->field_count, stream);
}

static void judge(swarm *s, world *w, davit_status status, davit_stream stream)
{
    int64_t length = -1;
    int64_t room = -1;

    if (w->needed_length > 0 || w->needed_room > 0) {
        assert_int_equal(status, DAVIT_ERROR_TRUNCATED);
        assert_ok(davit_migration_needed(&length, &room, s->plan));
        assert_int_equal(length, w->needed_length);
        assert_int_equal(room, w->needed_room);
        if (w->options.room == 0)
            status = grow_and_collect(s, w, stream);
    }
    if (status != w->status)
        fail_msg("case %d: %s, and not %s: %s", (int)(dice >> 24), davit_status_name(status),
                 davit_status_name(w->status), davit_last_error());
    swarm_visit(s, w, true);
}

static void step(swarm *s, world *w, davit_stream stream)
{
    aim(s, w, stream);

    const davit_status status = awaited(exchange(s, stream), stream);
    model_step(w);
    judge(s, w, status, stream);
}

static world world_with(int64_t room)
{
    return (world){.reach = 1, .moving = 8, .options = {sizeof(davit_migration_options), room}};
}

static void random_cases(const rig *r)
{
    static uint64_t number;
    const char *seed = getenv("DAVIT_CHECK_SEED");

    for (int k = 0; k < (on_gpu() ? 4 : 12 / world_size() + 3); k++) {
        dice = (++number + 1000 * (seed ? strtoull(seed, NULL, 10) : 0)) << 24;

        const int most = k == 0 ? MOST / world_size() + 9000 * (world_size() > 1) : 1 + roll(300);
        world w = world_with(roll(2) ? 0 : 1 + roll(most / 2 + 1));
        w.reach = roll(5);
        w.strays = roll(4) == 0;
        w.options.components_first = roll(2);
        populate(&w, most, roll(most + 1));

        swarm s = swarm_open(&w, r->ring.comm, k > 0 && roll(6) == 0 ? MOST_FIELDS : 1 + roll(3));
        for (int n = 0; n < 3; n++) {
            w.moving = roll(17);
            step(&s, &w, roll_own(3) ? r->stream : NULL);
        }
        swarm_close(&s, &w);
    }
}

static void random_migrations_follow_the_model(void **unused)
{
    (void)unused;
    on_setups(random_cases, NULL, "no set-up");
}

/* Several launches are queued before the host looks, and the last ones find errors. */
static void replay(const rig *r)
{
    world w = world_with(100);
    davit_graph graph = NULL;

    dice = UINT64_C(900) << 24;
    populate(&w, 100, 0);
    for (int rank = 0; rank < world_size(); rank++)
        w.length[rank] = 400;

    swarm s = swarm_open(&w, r->ring.comm, 2);
    assert_ok(davit_graph_begin(r->stream));
    assert_ok(exchange(&s, r->stream));
    assert_ok(davit_graph_end(&graph, r->stream));
    for (int n = 0; n < 10; n++) {
        w.strays = n > 7;
        aim(&s, &w, r->stream);
        assert_ok(n == 4 ? exchange(&s, r->stream) : davit_graph_launch(graph, r->stream));
        model_step(&w);
        if (n > 6)
            judge(&s, &w, davit_stream_sync(r->stream), r->stream);
    }
    assert_ok(davit_graph_destroy(graph));
    swarm_close(&s, &w);
}

static void a_plan_with_a_room_runs_in_a_graph(void **unused)
{
    (void)unused;
    on_setups(replay, NULL, "no set-up");
}

static int compare(const void *a, const void *b)
{
    return *(const int32_t *)a - *(const int32_t *)b;
}

/* Whatever has happened, the ranks have the model's particles between them, whole. The model then
 * goes on from where they are. */
static void assert_conserved(const swarm *s, world *w)
{
    enum { ALL = 64 * MOST_RANKS };
    int32_t before[ALL], after[ALL];
    int total = 0;
    int found = 0;
    davit_view host;

    for (int rank = 0; rank < world_size(); total += w->count[rank++])
        memcpy(before + total, w->ids[rank], (size_t)w->count[rank] * sizeof *before);
    assert_ok(davit_view_init(&host, &w->count[world_rank()], DAVIT_TYPE_INT32, 0, NULL));
    assert_ok(davit_copy(&host, &s->count, NULL));

    const davit_view ids = first_of(s->fields, w, w->count[world_rank()]);
    assert_ok(davit_view_init(&host, w->ids[world_rank()], DAVIT_TYPE_INT32, 2, ids.extent));
    assert_ok(davit_copy(&host, &ids, NULL));
    for (int rank = 0; rank < world_size(); found += w->count[rank++]) {
        MPI_Bcast(&w->count[rank], 1, MPI_INT, rank, MPI_COMM_WORLD);
        MPI_Bcast(w->ids[rank], w->count[rank], MPI_INT32_T, rank, MPI_COMM_WORLD);
        memcpy(after + found, w->ids[rank], (size_t)w->count[rank] * sizeof *after);
    }
    assert_int_equal(found, total);
    qsort(before, (size_t)total, sizeof *before, compare);
    qsort(after, (size_t)total, sizeof *after, compare);
    assert_memory_equal(before, after, (size_t)total * sizeof *after);
    swarm_visit(s, w, true);
}

/* All particles go right, while the last rank makes a mistake. */
static void blunder(const swarm *s, const swarm *bad, world *w, davit_status expected,
                    davit_stream stream)
{
    const int32_t right = (world_rank() + 1) % world_size();

    assert_ok(davit_fill(&s->destinations, &right, DAVIT_TYPE_INT32, stream));

    const davit_status status = awaited(exchange(last() ? bad : s, stream), stream);
    if (last())
        assert_int_equal(status, expected);
    else if (right == world_size() - 1)
        assert_int_not_equal(status, DAVIT_SUCCESS);
    assert_conserved(s, w);
}

static void blunders(const rig *r)
{
    for (int room = 0; room <= 600; room += 600) {
        world w = world_with(room);

        dice = UINT64_C(901) << 24;
        populate(&w, 60, 0);
        for (int rank = 0; rank < world_size(); rank++) {
            w.length[rank] = 64 * world_size();
            for (; w.count[rank] < 10; w.count[rank]++)
                w.ids[rank][w.count[rank]] = rank * MOST + w.count[rank];
        }

        swarm s = swarm_open(&w, r->ring.comm, 2);
        swarm bad = s;
        step(&s, &w, r->stream);
        bad.fields[1].extent[0]--;
        blunder(&s, &bad, &w, DAVIT_ERROR_SHAPE, r->stream);
        step(&s, &w, r->stream);

        bad = s;
        bad.count = line_in(DAVIT_MEMORY_DEVICE, DAVIT_TYPE_INT32, 1);
        assert_ok(davit_fill(&bad.count, &(int32_t){-1}, DAVIT_TYPE_INT32, NULL));
        blunder(&s, &bad, &w, DAVIT_ERROR_BOUNDS, r->stream);
        assert_ok(davit_free(bad.count.data, NULL));
        step(&s, &w, r->stream);

        /* The same bytes as another type. */
        bad = s;
        bad.fields[0].type = DAVIT_TYPE_FLOAT;
        if (world_size() > 1)
            blunder(&s, &bad, &w, DAVIT_ERROR_MISMATCH, r->stream);
        step(&s, &w, r->stream);
        swarm_close(&s, &w);
    }
}

static void no_mistake_loses_or_doubles_a_particle(void **unused)
{
    (void)unused;
    on_setups(blunders, NULL, "no set-up");
}

static void what_cannot_be_is_refused(void **unused)
{
    davit_comm comm = comm_over("auto");
    world w = world_with(last());
    davit_migration plan = NULL;
    davit_stream stream = NULL;
    davit_graph graph = NULL;

    (void)unused;
    assert_error(davit_migration_create(&plan, comm, last(), (int[]){world_size()}, NULL),
                 DAVIT_ERROR_ARGUMENT, "there is no rank");
    if (world_size() > 1)
        assert_error(davit_migration_create(&plan, comm, 0, NULL, &w.options), DAVIT_ERROR_MISMATCH,
                     "room");
    w.options.room = 0;
    populate(&w, 10, 10);

    const swarm s = swarm_open(&w, comm, 1);
    davit_transport_info info = {.size = sizeof info};

    assert_error(davit_migration_query(&info, NULL, 0), DAVIT_ERROR_HANDLE, "null");
    assert_ok(davit_migration_query(&info, s.plan, world_rank()));
    assert_int_equal(info.transport, DAVIT_TRANSPORT_LOCAL);
    assert_ok(davit_migration_query(&info, s.plan, MPI_PROC_NULL));
    assert_int_equal(info.transport, DAVIT_TRANSPORT_NONE);
    assert_error(davit_migration_collect(s.plan, &s.count, s.fields, 1, NULL), DAVIT_ERROR_STATE,
                 "holds no particles");
    assert_ok(davit_stream_create(&stream, NULL));
    assert_ok(davit_graph_begin(stream));
    assert_error(exchange(&s, stream), DAVIT_ERROR_STATE, "a room");
    assert_ok(davit_graph_end(&graph, stream));
    assert_ok(davit_graph_destroy(graph));
    assert_ok(davit_stream_destroy(stream));
    swarm_close(&s, &w);
    assert_ok(davit_comm_destroy(comm));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_migrations_follow_the_model),
        cmocka_unit_test(a_plan_with_a_room_runs_in_a_graph),
        cmocka_unit_test(no_mistake_loses_or_doubles_a_particle),
        cmocka_unit_test(what_cannot_be_is_refused),
    };

    start_mpi(true);
    return RUN_UNDER_MPI(tests);
}
