/* Allocation on a stream. One operation frees a live block and allocates another in its place. */
#include "cases.h"

#include <stdlib.h>

enum { MAX_BLOCKS = 1000, STEPS = 1 << 14, LEAST_BYTES = 256 };

struct block {
    char *start;
    size_t bytes;
};

struct churn {
    const struct side *side;
    enum place place;
    int count;
    struct block live[MAX_BLOCKS];
    /* Drawn ahead, so that both sides replay the same steps and no time goes into drawing. */
    struct {
        uint32_t slot, bytes;
    } steps[STEPS];
    unsigned next;
};

/* Every doubling of the size is as likely as another. */
static uint32_t draw_bytes(uint64_t *state, uint32_t least, uint32_t most)
{
    uint32_t doublings = 0;
    while (least << (doublings + 1) <= most)
        doublings++;
    if (doublings == 0)
        return most;
    const uint32_t base = least << pattern_draw(state) % doublings;
    return base + pattern_draw(state) % base;
}

static void replace_block(void *context)
{
    struct churn *churn = context;
    const unsigned step = churn->next++ % STEPS;
    struct block *block = &churn->live[churn->steps[step].slot];
    churn->side->queue_free(churn->place, block->start);
    block->bytes = churn->steps[step].bytes;
    block->start = churn->side->queue_alloc(churn->place, block->bytes);
}

static int compare_starts(const void *left, const void *right)
{
    const uintptr_t a = (uintptr_t)((const struct block *)left)->start;
    const uintptr_t b = (uintptr_t)((const struct block *)right)->start;
    return (a > b) - (a < b);
}

/* The address of a block's first or last double. */
static char *end_of(const struct block *block, int end)
{
    return block->start + (size_t)end * (block->bytes / sizeof(double) - 1) * sizeof(double);
}

/* No two blocks overlap, and each holds what is written to its two ends. */
static void check_device_blocks(void *context)
{
    struct churn *churn = context;
    const struct side *side = churn->side;
    const struct block *live = churn->live;
    qsort(churn->live, (size_t)churn->count, sizeof *live, compare_starts);
    for (int i = 1; i < churn->count; i++)
        if ((uintptr_t)live[i - 1].start + live[i - 1].bytes > (uintptr_t)live[i].start)
            fail("wrong result: the live blocks at %p and %p overlap", (void *)live[i - 1].start,
                 (void *)live[i].start);

    const int ends = 2 * churn->count;
    const struct pattern stamps = pattern_contiguous(ends, 1, 1);
    double *out = side->alloc(PINNED, 2 * pattern_bytes(&stamps)), *back = out + ends;
    pattern_write(&stamps, out, NULL);
    for (int i = 0; i < ends; i++) {
        back[i] = 0;
        side->queue_copy(end_of(&live[i / 2], i % 2), &out[i], sizeof *out, UPLOAD);
    }
    for (int i = 0; i < ends; i++)
        side->queue_copy(&back[i], end_of(&live[i / 2], i % 2), sizeof *back, DOWNLOAD);
    side->wait();
    pattern_check(&stamps, back, NULL);
    side->release(PINNED, out);
}

/* The block holds data to its end, and is pinned: a kernel can write to it. */
static void check_pinned_block(void *context)
{
    const struct churn *churn = context;
    const struct block *block = &churn->live[0];
    const struct pattern data = pattern_contiguous((int64_t)(block->bytes / sizeof(double)), 1, 1);
    double *first = (double *)(void *)block->start;
    pattern_write(&data, first, NULL);
    *first = 0;
    churn->side->queue_store(first, pattern_value(0));
    churn->side->wait();
    pattern_check(&data, first, NULL);
}

static struct trial churn_open(const struct side *side, enum place place, int count, uint32_t least,
                               uint32_t most)
{
    struct churn *churn = host_alloc(sizeof *churn);
    uint64_t state = 1;
    *churn = (struct churn){.side = side, .place = place, .count = count};
    for (int i = 0; i < STEPS; i++) {
        churn->steps[i].slot = pattern_draw(&state) % (uint32_t)count;
        churn->steps[i].bytes = draw_bytes(&state, least, most);
    }
    for (int i = 0; i < count; i++) {
        churn->live[i].bytes = draw_bytes(&state, least, most);
        churn->live[i].start = side->queue_alloc(place, churn->live[i].bytes);
    }
    return (struct trial){.run = replace_block,
                          .wait = side->wait,
                          .check = place == DEVICE ? check_device_blocks : check_pinned_block,
                          .context = churn};
}

static void churn_close(struct churn *churn)
{
    for (int i = 0; i < churn->count; i++)
        churn->side->queue_free(churn->place, churn->live[i].start);
    churn->side->wait();
    free(churn);
}

static double measure_churn(const struct side *side, enum place place, int count, uint32_t least,
                            uint32_t most)
{
    const int sides = partner ? 2 : 1;
    struct trial trials[2];
    double seconds[2] = {0};
    for (int i = 0; i < sides; i++)
        trials[i] = churn_open(i ? partner : side, place, count, least, most);
    trial_measure_in_turns(seconds, trials, sides);
    for (int i = 0; i < sides; i++)
        churn_close(trials[i].context);
    partner_result(seconds[1]);
    return seconds[0];
}

/* 16 MiB at the full size. */
static uint32_t largest_block(void)
{
    return (uint32_t)(options.size * options.size * options.size);
}

double case_alloc_device(const struct side *side)
{
    return measure_churn(side, DEVICE, MAX_BLOCKS, LEAST_BYTES, largest_block());
}

double case_alloc_pinned(const struct side *side)
{
    return measure_churn(side, PINNED, 1, largest_block() / 16, largest_block() / 16);
}
