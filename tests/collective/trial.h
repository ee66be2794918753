/* One collective call with random arguments, and the serial reference for it. Every rank draws the
 * call from the same seed, and its own arrays from another. */
#ifndef DVT_TESTS_COLLECTIVE_TRIAL_H
#define DVT_TESTS_COLLECTIVE_TRIAL_H

#include "tests/collective/array.h"

enum { MOST_RANKS = 64 };

typedef enum kind {
    BROADCAST,
    REDUCE,
    ALLREDUCE,
    IALLREDUCE,
    GATHER,
    SCATTER,
    ALLGATHER,
    ALLTOALL,
    GATHERV,
    SCATTERV,
    ALLGATHERV,
    ALLTOALLV,
    KINDS
} kind;

typedef enum scale { TINY, MEDIUM, LARGE, SCALES } scale;

typedef struct operand {
    array array; /* zeroed if the call gets NULL */
    int64_t counts[MOST_RANKS], offsets[MOST_RANKS];
    bool packed; /* the call gets no offsets */
} operand;

typedef struct trial {
    uint64_t seed;
    kind kind;
    kind family; /* the kind, without its v */
    davit_view like;
    davit_op op;
    int root;
    int64_t count; /* of a block, or the most in a v form */
    bool symmetric, in_place;
    operand dst, src;
    davit_stream stream;
} trial;

static inline bool reduces(const trial *run)
{
    return run->kind >= REDUCE && run->kind <= IALLREDUCE;
}

/* What a block depends on: all ranks get the same one, unless it is scattered. */
static inline uint64_t block_key(const trial *run, int sender, int receiver)
{
    const bool personal = run->family == SCATTER || run->family == ALLTOALL;

    return hash(run->seed + (uint64_t)(sender * MOST_RANKS + (personal ? receiver : 0)));
}

static inline int64_t block_count(const trial *run, int sender, int receiver)
{
    const bool swap = run->family == ALLTOALL && run->symmetric && sender > receiver;
    uint64_t key = swap ? block_key(run, receiver, sender) : block_key(run, sender, receiver);

    if (run->kind == run->family)
        return run->count;
    return draw(&key, 4) == 0 ? 0 : run->count - draw(&key, run->count / 4 + 1);
}

/* Small whole numbers, which any order of operations combines exactly. */
typedef struct number {
    int64_t re, im;
} number;

static inline number term_of(const trial *run, uint64_t key, int64_t element)
{
    const davit_type type = run->like.type;
    const uint64_t bits = hash(key + (uint64_t)element);
    const int64_t span = run->op == DAVIT_OP_PRODUCT ? 3 : 200;
    const int64_t least = type >= DAVIT_TYPE_UINT8 && type <= DAVIT_TYPE_UINT64 ? 0 : -span / 2;
    number term = {least + (int64_t)(bits % (uint64_t)span), 0};

    if (run->op == DAVIT_OP_PRODUCT && term.re == 0)
        term.re = 3;
    if (type < DAVIT_TYPE_COMPLEX_FLOAT)
        return term;
    if (run->op == DAVIT_OP_MAX_ABS)
        return bits >> 63 ? term : (number){0, term.re};
    return (number){term.re, (int64_t)(bits >> 62) - 1};
}

static inline number total_of(const trial *run, int64_t element)
{
    number total = {run->op == DAVIT_OP_PRODUCT, 0};

    for (int rank = 0, size = world_size(); rank < size; rank++) {
        const number x = term_of(run, block_key(run, rank, 0), element);
        const int64_t value = run->op == DAVIT_OP_MAX_ABS ? llabs(x.re + x.im) : x.re;

        if (run->op == DAVIT_OP_SUM)
            total = (number){total.re + x.re, total.im + x.im};
        else if (run->op == DAVIT_OP_PRODUCT)
            total = (number){total.re * x.re - total.im * x.im, total.re * x.im + total.im * x.re};
        else if (rank == 0 || (run->op == DAVIT_OP_MIN ? value < total.re : value > total.re))
            total.re = value;
    }
    return total;
}

static inline void put_number(char *place, const davit_view *like, number value)
{
    const float floats[] = {(float)value.re, (float)value.im};
    const double doubles[] = {(double)value.re, (double)value.im};
    const void *bits = doubles;

    if (like->type < DAVIT_TYPE_FLOAT)
        bits = &value.re;
    else if (like->type == DAVIT_TYPE_FLOAT || like->type == DAVIT_TYPE_COMPLEX_FLOAT)
        bits = floats;
    memcpy(place, bits, like->element_size);
}

/* Writes what `sender` has for `receiver` into a model. */
static inline void put_block(const trial *run, const array *into, int64_t first, int sender,
                             int receiver)
{
    const uint64_t key = block_key(run, sender, receiver);

    for (int64_t k = 0, count = block_count(run, sender, receiver); k < count; k++) {
        const uint64_t noise[] = {hash(key + (uint64_t)k), key ^ (uint64_t)k, (uint64_t)k};

        if (reduces(run))
            put_number(array_at(into, first + k), &run->like, term_of(run, key, k));
        else
            memcpy(array_at(into, first + k), noise, run->like.element_size);
    }
}

/* Lays out a block for each rank, in a v form perhaps backwards and with gaps. Gives the extent. */
static inline int64_t draw_blocks(const trial *run, operand *side, uint64_t *seed)
{
    const int size = world_size();
    const int own = world_rank();
    const bool backwards = draw(seed, 2);
    int64_t end = 0;

    side->packed = run->kind == run->family || draw(seed, 3) == 0;
    for (int k = 0; k < size; k++) {
        const int peer = backwards && !side->packed ? size - 1 - k : k;

        side->counts[peer] =
            side == &run->dst ? block_count(run, peer, own) : block_count(run, own, peer);
        side->offsets[peer] = end + (side->packed ? 0 : draw(seed, 3));
        end = side->offsets[peer] + side->counts[peer];
    }
    return run->kind == run->family ? end : (end + 11) / 12 * 12;
}

static inline void draw_call(trial *run, uint64_t *seed, scale size)
{
    static const int64_t bytes[] = {200, 5000, 36000};
    davit_type type = (davit_type)draw(seed, DAVIT_TYPE_COMPLEX_DOUBLE + 1);

    run->family = run->kind >= GATHERV ? run->kind - (GATHERV - GATHER) : run->kind;
    run->root = (int)draw(seed, world_size());
    run->symmetric = draw(seed, 2);
    run->op = (davit_op)draw(seed, DAVIT_OP_MAX_ABS + 1);
    if (reduces(run) &&
        (type == DAVIT_TYPE_OPAQUE || (type >= DAVIT_TYPE_COMPLEX_FLOAT &&
                                       (run->op == DAVIT_OP_MIN || run->op == DAVIT_OP_MAX))))
        type = DAVIT_TYPE_DOUBLE;
    if (type == DAVIT_TYPE_OPAQUE)
        assert_ok(davit_view_init_opaque(&run->like, run, 1 + (size_t)draw(seed, 24), 0, NULL));
    else
        run->like = scalar_of(run, type);

    if (run->like.element_size == 0)
        abort();
    const int64_t count = bytes[size] / (int64_t)run->like.element_size;
    run->count = size == TINY && draw(seed, 2) ? draw(seed, 3) : count + draw(seed, count / 3);
}

static inline bool receives(const trial *run)
{
    if (run->family == REDUCE || run->family == GATHER)
        return world_rank() == run->root;
    return true;
}

static inline bool sends(const trial *run)
{
    return (run->family != BROADCAST && run->family != SCATTER) || world_rank() == run->root;
}

static inline bool has_dst_blocks(const trial *run)
{
    return run->family >= GATHER && run->family != SCATTER;
}

static inline void draw_arrays(trial *run, uint64_t *seed, int where)
{
    const int own = world_rank();
    const bool src_blocks = run->family == SCATTER || run->family == ALLTOALL;
    const bool scatters = run->family == SCATTER;
    const bool may_share = run->family == ALLTOALL ? run->symmetric || run->kind == ALLTOALL
                                                   : sends(run) && (receives(run) || reduces(run));

    run->in_place = run->kind == BROADCAST || (may_share && draw(seed, 3) == 0);
    if (run->in_place ? !scatters : receives(run))
        array_open(&run->dst.array, seed, &run->like,
                   has_dst_blocks(run) ? draw_blocks(run, &run->dst, seed)
                                       : block_count(run, run->root, own),
                   (home)(where < HOMES ? where : draw(seed, HOMES)));
    if (run->in_place ? scatters : sends(run))
        array_open(&run->src.array, seed, &run->like,
                   src_blocks ? draw_blocks(run, &run->src, seed) : block_count(run, own, 0),
                   (home)(where < HOMES ? where : draw(seed, HOMES)));

    const operand *from = run->src.array.base ? &run->src : &run->dst;
    for (int peer = 0; peer < world_size() && sends(run); peer++)
        if (src_blocks || peer == own)
            put_block(run, &from->array, from->offsets[peer], own, peer);
}

/* `where` is the home of every array, or HOMES for any. */
static inline void trial_open(trial *run, uint64_t seed, kind which, scale size, int where,
                              davit_stream stream)
{
    assert_true(world_size() <= MOST_RANKS);
    *run = (trial){.seed = hash(seed), .kind = which, .stream = stream};
    draw_call(run, &seed, size);
    seed += (uint64_t)world_rank();
    draw_arrays(run, &seed, where);
    array_upload(&run->dst.array, stream);
    array_upload(&run->src.array, stream);
}

static inline const davit_view *view_of(const operand *side)
{
    return side->array.base ? &side->array.view : NULL;
}

static inline davit_status trial_start(davit_request *request, const trial *run, davit_comm comm)
{
    return davit_iallreduce(view_of(&run->dst), view_of(&run->src), run->op, comm, request,
                            run->stream);
}

static inline davit_status trial_call(const trial *run, davit_comm comm)
{
    const davit_view *dst = view_of(&run->dst);
    const davit_view *src = view_of(&run->src);
    const int64_t *to = run->dst.packed ? NULL : run->dst.offsets;
    const int64_t *from = run->src.packed ? NULL : run->src.offsets;
    davit_stream stream = run->stream;
    davit_request request = NULL;

    switch (run->kind) {
    case BROADCAST:
        return davit_broadcast(dst, run->root, comm, stream);
    case REDUCE:
        return davit_reduce_to(dst, src, run->op, run->root, comm, stream);
    case ALLREDUCE:
        return davit_allreduce(dst, src, run->op, comm, stream);
    case IALLREDUCE:
        DVT_TRY(trial_start(&request, run, comm));
        return davit_wait(request, NULL);
    case GATHER:
        return davit_gather_to(dst, src, run->root, comm, stream);
    case SCATTER:
        return davit_scatter_from(dst, src, run->root, comm, stream);
    case ALLGATHER:
        return davit_allgather(dst, src, comm, stream);
    case ALLTOALL:
        return davit_alltoall(dst, src, comm, stream);
    case GATHERV:
        return davit_gatherv_to(dst, run->dst.counts, to, src, run->root, comm, stream);
    case SCATTERV:
        return davit_scatterv_from(dst, src, run->src.counts, from, run->root, comm, stream);
    case ALLGATHERV:
        return davit_allgatherv(dst, run->dst.counts, to, src, comm, stream);
    default:
        return davit_alltoallv(dst, run->dst.counts, to, src, run->src.counts, from, comm, stream);
    }
}

/* The sign of a zero in a complex product depends on the order of the factors. */
static inline void drop_signs_of_zeros(char *bytes, size_t count, size_t size)
{
    static const char negative_zero[] = {0, 0, 0, 0, 0, 0, 0, (char)0x80};

    for (size_t at = 0; at < count; at += size)
        if (memcmp(bytes + at, negative_zero + sizeof negative_zero - size, size) == 0)
            bytes[at + size - 1] = 0;
}

static inline void assert_as_model(const trial *run, const array *whole, const char *what)
{
    if (!whole->base)
        return;
    const davit_view line = line_of(whole->base, DAVIT_TYPE_UINT8, (int64_t)whole->bytes);
    char *got = fetch(&line);
    size_t at = 0;

    if (reduces(run) && run->op == DAVIT_OP_PRODUCT && run->like.type >= DAVIT_TYPE_COMPLEX_FLOAT)
        drop_signs_of_zeros(got, whole->bytes, run->like.element_size / 2);
    while (at < whole->bytes && got[at] == whole->model[at])
        at++;
    if (at < whole->bytes)
        fail_msg("rank %d: byte %zu of %zu of %s is %d, not %d. Kind %d, type %d, op %d, root %d, "
                 "count %ld, in place %d, home %d, axes %d, stream %d, transport %s, node ranks %d",
                 world_rank(), at, whole->bytes, what, got[at], whole->model[at], run->kind,
                 run->like.type, run->op, run->root, (long)run->count, run->in_place, whole->home,
                 whole->view.rank, run->stream != NULL,
                 current_setup.transport ? current_setup.transport : "auto",
                 current_setup.node_ranks);
    free(got);
}

static inline void trial_check(const trial *run)
{
    const array *dst = &run->dst.array;
    const bool got = dst->base && receives(run);

    for (int64_t k = 0; got && reduces(run) && k < run->count; k++)
        put_number(array_at(dst, k), &run->like, total_of(run, k));
    for (int peer = 0; got && !reduces(run) && peer < world_size(); peer++)
        if (has_dst_blocks(run) || peer == run->root)
            put_block(run, dst, run->dst.offsets[peer], peer, world_rank());
    assert_as_model(run, dst, "dst");
    assert_as_model(run, &run->src.array, "src");
}

static inline void trial_close(trial *run)
{
    array_close(&run->dst.array);
    array_close(&run->src.array);
}

static inline void try_once(davit_comm comm, uint64_t seed, kind which, scale size, int where,
                            davit_stream stream)
{
    trial run;

    trial_open(&run, seed, which, size, where, stream);
    assert_ok(trial_call(&run, comm));
    trial_check(&run);
    trial_close(&run);
}

#endif
