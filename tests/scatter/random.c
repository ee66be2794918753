/* Seeded random meshes, fields and flows, against a serial reference. Every rank knows the whole
 * mesh. */
#include "tests/scatter/plans.h"

enum { MOST_RANKS = 8, MOST_ENTRIES = 48, MOST_LISTED = 12, MOST_COMPONENTS = 3, FIELDS = 3 };

typedef struct mesh {
    bool from_ids, mutual, marked, components_first;
    int entries[MOST_RANKS];
    int64_t ids[MOST_RANKS][MOST_ENTRIES];
    bool owned[MOST_RANKS][MOST_ENTRIES];
    /* What goes forward from the first rank to the second. */
    int counts[MOST_RANKS][MOST_RANKS];
    int sent[MOST_RANKS][MOST_RANKS][MOST_LISTED];
    int received[MOST_RANKS][MOST_RANKS][MOST_LISTED];
} mesh;

typedef struct field {
    void *memory;
    davit_view view;
    int components;
    uint64_t salt;
} field;

/* One component of one field in one exchange. */
typedef struct job {
    const mesh *m;
    davit_flow flow;
    davit_op op;
    uint64_t salt;
} job;

/* Picks one copy of an id: each as likely, or the first. */
static void choose_owner(mesh *m, int64_t id)
{
    bool *chosen = NULL;
    int seen = 0;

    for (int rank = 0; rank < world_size(); rank++) {
        for (int k = 0; k < m->entries[rank]; k++) {
            if (m->ids[rank][k] != id)
                continue;
            m->owned[rank][k] = false;
            if (roll(++seen) == 0 && (m->marked || !chosen))
                chosen = &m->owned[rank][k];
        }
    }
    if (chosen)
        *chosen = true;
}

static void make_ids(mesh *m)
{
    const int distinct = 1 + roll(30 * world_size());
    const int64_t spread = roll(2) ? 1 : INT64_C(1) << 53;
    /* Consecutive ids go from one home rank to the next, or end with the last that there is. */
    const int64_t first = spread > 1 ? 0
                          : roll(2)  ? 1024 - distinct / 2
                                     : INT64_MAX - (distinct - 1);

    for (int rank = 0; rank < world_size(); rank++)
        for (int k = 0; k < m->entries[rank]; k++)
            m->ids[rank][k] = roll(10) ? first + roll(distinct) * spread : -1;
    for (int rank = 0; rank < world_size(); rank++)
        for (int k = 0; k < m->entries[rank]; k++)
            choose_owner(m, m->ids[rank][k]);
}

static void make_lists(mesh *m)
{
    for (int a = 0; a < world_size(); a++) {
        for (int b = 0; b < world_size(); b++) {
            const bool mirrored = m->mutual && b < a;
            const int count = m->entries[a] && m->entries[b] && roll(3) ? roll(MOST_LISTED) : 0;
            m->counts[a][b] = mirrored ? m->counts[b][a] : count;
            for (int k = 0; k < m->counts[a][b]; k++) {
                m->sent[a][b][k] = mirrored ? m->received[b][a][k] : roll(m->entries[a]);
                m->received[a][b][k] = m->mutual && b <= a ? m->sent[b][a][k] : roll(m->entries[b]);
            }
        }
    }
}

static davit_gs plan_lists(const mesh *m, davit_comm comm, const davit_gs_options *options)
{
    const int me = world_rank();
    const int shift = roll_own(world_size());
    int ranks[MOST_RANKS];
    int64_t counts[2][MOST_RANKS];
    int32_t indices[2][MOST_RANKS * MOST_LISTED];
    davit_gs_lists lists[2];
    davit_gs gs = NULL;

    for (int way = 0; way < 2; way++) {
        int64_t total = 0;
        for (int k = 0; k < world_size(); k++) {
            const int other = ranks[k] = (k + shift) % world_size();
            const int *list = way ? m->received[other][me] : m->sent[me][other];
            counts[way][k] = way ? m->counts[other][me] : m->counts[me][other];
            for (int at = 0; at < counts[way][k]; at++)
                indices[way][total++] = list[at] + (int)options->base;
        }
        lists[way].counts = counts[way];
        assert_ok(davit_view_init(&lists[way].indices, indices[way], DAVIT_TYPE_INT32, 1, &total));
    }
    assert_ok(davit_gs_create_lists(&gs, comm, m->entries[me], world_size(), ranks, &lists[0],
                                    m->mutual ? NULL : &lists[1], options));
    return gs;
}

static davit_gs make_plan(mesh *m, davit_comm comm)
{
    const int me = world_rank();
    davit_gs_options options = {.size = sizeof options, .base = roll_own(3) - 1};
    davit_gs gs = NULL;
    davit_view ids;

    m->from_ids = roll(2);
    m->mutual = roll(3) == 0;
    m->marked = roll(2);
    options.components_first = m->components_first = roll_own(2);
    for (int rank = 0; rank < world_size(); rank++)
        m->entries[rank] = roll(8) ? 1 + roll(MOST_ENTRIES) : 0;
    (m->from_ids ? make_ids : make_lists)(m);
    if (!m->from_ids)
        return plan_lists(m, comm, &options);
    options.owned = m->marked ? m->owned[me] : NULL;
    assert_ok(davit_view_init(&ids, m->ids[me], DAVIT_TYPE_INT64, 1, (int64_t[]){m->entries[me]}));
    assert_ok(davit_gs_create(&gs, comm, &ids, &options));
    return gs;
}

/* Whole numbers, so that every type holds every sum exactly, and so every product. */
static double before(const job *j, int rank, int entry)
{
    if (j->op == DAVIT_OP_PRODUCT)
        return hashed(j->salt + (uint64_t)(rank * MOST_ENTRIES + entry)) % 2 ? 1 : -1;
    return (double)(hashed(j->salt + (uint64_t)(rank * MOST_ENTRIES + entry)) % 101) - 50;
}

static double apply(davit_op op, double old, double x)
{
    if (op == DAVIT_OP_SUM)
        return old + x;
    if (op == DAVIT_OP_PRODUCT)
        return old * x;
    return op == DAVIT_OP_REPLACE || (op == DAVIT_OP_MIN) == (x < old) ? x : old;
}

static double after_ids(const job *j, int entry)
{
    const mesh *m = j->m;
    const int me = world_rank();
    const bool owner = m->owned[me][entry];
    double value = before(j, me, entry);

    if (m->ids[me][entry] < 0 || j->flow == (owner ? DAVIT_FLOW_FORWARD : DAVIT_FLOW_REVERSE))
        return value;
    for (int rank = 0; rank < world_size(); rank++) {
        for (int k = 0; k < m->entries[rank]; k++) {
            const bool itself = rank == me && k == entry;
            const bool counts = j->flow == DAVIT_FLOW_BOTH ? !itself || j->op == DAVIT_OP_REPLACE
                                                           : m->owned[rank][k] != owner;
            if (m->ids[rank][k] == m->ids[me][entry] && counts)
                value = apply(j->op, value, before(j, rank, k));
        }
    }
    return value;
}

static double after_lists(const job *j, int entry)
{
    const mesh *m = j->m;
    const int me = world_rank();
    const bool back = j->flow == DAVIT_FLOW_REVERSE;
    double value = before(j, me, entry);

    for (int rank = 0; rank < world_size(); rank++) {
        const int *here = back ? m->sent[me][rank] : m->received[rank][me];
        const int *there = back ? m->received[me][rank] : m->sent[rank][me];
        for (int k = 0; k < (back ? m->counts[me][rank] : m->counts[rank][me]); k++)
            if (here[k] == entry)
                value = apply(j->op, value, before(j, rank, there[k]));
    }
    return value;
}

/* Its entries lie on one axis or on two, which may be padded, reversed or misaligned. */
static void make_field(field *f, const mesh *m, davit_op op)
{
    static const davit_type types[] = {DAVIT_TYPE_DOUBLE,         DAVIT_TYPE_FLOAT,
                                       DAVIT_TYPE_INT16,          DAVIT_TYPE_INT64,
                                       DAVIT_TYPE_COMPLEX_DOUBLE, DAVIT_TYPE_COMPLEX_FLOAT};
    const davit_type type = types[roll(op == DAVIT_OP_MIN || op == DAVIT_OP_MAX ? 4 : 6)];
    const int entries = m->entries[world_rank()];
    const int rows = roll_own(2) && entries % 2 == 0 ? 2 : 1;
    const int axis = m->components_first; /* the first of the entries' */
    const int padding = roll_own(3) == 0;
    const int shift = roll_own(8) == 0;
    const bool reversed = roll_own(4) == 0;
    int64_t extent[3];

    f->components = 1 + roll(MOST_COMPONENTS);
    f->salt = hashed(++dice);
    extent[axis ? 0 : 2] = f->components;
    extent[axis] = rows + padding;
    extent[axis + 1] = entries / rows;
    f->memory = alloc_anywhere((size_t)(extent[0] * extent[1] * extent[2]) * 16);
    assert_ok(davit_view_init(&f->view, (char *)f->memory + shift, type, 3, extent));
    assert_ok(davit_view_slice(&f->view, &f->view, axis, 0, rows, 1));
    if (reversed && entries > 0)
        assert_ok(
            davit_view_slice(&f->view, &f->view, axis + 1, entries / rows - 1, entries / rows, -1));
}

/* Sets the field, or checks it. */
static void visit(const field *f, job j, bool checking, davit_stream stream)
{
    const int entries = j.m->entries[world_rank()];
    double image[MOST_ENTRIES * MOST_COMPONENTS];
    davit_view line;

    assert_ok(davit_view_init(&line, image, DAVIT_TYPE_DOUBLE, 1,
                              (int64_t[]){(int64_t)entries * f->components}));
    if (checking)
        assert_ok(davit_copy(&line, &f->view, NULL));
    for (int c = 0; c < f->components; c++) {
        j.salt = f->salt + 1000 * (uint64_t)c;
        for (int k = 0; k < entries; k++) {
            double *at = &image[j.m->components_first ? k * f->components + c : c * entries + k];
            if (!checking) {
                *at = before(&j, world_rank(), k);
                continue;
            }
            const double wanted = j.m->from_ids ? after_ids(&j, k) : after_lists(&j, k);
            if (*at != wanted)
                fail_msg("case %d, rank %d, ids %d, flow %d, op %d, type %d: entry %d, component "
                         "%d is %g, not %g",
                         (int)(dice >> 24), world_rank(), j.m->from_ids, j.flow, j.op, f->view.type,
                         k, c, *at, wanted);
        }
    }
    if (!checking)
        assert_ok(davit_copy(&f->view, &line, stream));
}

static void run_exchange(const mesh *m, davit_gs gs, davit_stream stream)
{
    static const davit_op ops[] = {DAVIT_OP_SUM, DAVIT_OP_REPLACE, DAVIT_OP_MIN, DAVIT_OP_MAX,
                                   DAVIT_OP_PRODUCT};
    const davit_flow flow = (davit_flow)roll(m->from_ids || m->mutual ? 3 : 2);
    const job j = {m, flow, ops[roll(5)], 0};
    const int count = 1 + roll(FIELDS);
    field fields[FIELDS];
    davit_view views[FIELDS];

    for (int k = 0; k < count; k++) {
        make_field(&fields[k], m, j.op);
        visit(&fields[k], j, false, stream);
        views[k] = fields[k].view;
    }
    if (roll_own(3)) {
        assert_ok(davit_gs_exchange(gs, views, count, flow, j.op, stream));
    } else {
        assert_ok(davit_gs_start(gs, views, count, flow, j.op, stream));
        assert_ok(davit_gs_finish(gs, stream));
    }
    for (int k = 0; k < count; k++) {
        visit(&fields[k], j, true, NULL);
        assert_ok(davit_free(fields[k].memory, NULL));
    }
}

static void run_case(davit_comm comm, davit_stream stream)
{
    mesh m = {0};

    if (world_size() > MOST_RANKS)
        skip_because("the reference has room for 8 ranks");
    davit_gs gs = make_plan(&m, comm);
    for (int round = 0; round < 5; round++)
        run_exchange(&m, gs, stream);
    assert_ok(davit_gs_destroy(gs));
}

int main(void)
{
    random_case *run = run_case;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(on_each_transport, (void *)&run),
        cmocka_unit_test_prestate(across_imitated_nodes, (void *)&run),
    };

    start_mpi_with_threads();
    return RUN_UNDER_MPI(tests);
}
