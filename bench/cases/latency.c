/* The smallest pieces of work, each with its own wait. */
#include "cases.h"

struct word {
    const struct side *side;
    double *device, *pinned;
};

static void poison_word(void *context)
{
    const struct word *word = context;
    word->side->poison(word->device, sizeof *word->device);
}

static void check_word(void *context)
{
    const struct word *word = context;
    const struct pattern one = pattern_contiguous(1, 1, 1);
    pattern_check(&one, word->device, word->side);
}

static double measure_word(const struct side *side, void (*run)(void *), void (*check)(void *))
{
    const int count = partner ? 2 : 1;
    struct word words[2] = {{.side = side}, {.side = partner}};
    struct trial trials[2];
    double seconds[2] = {0};
    for (int i = 0; i < count; i++) {
        words[i].device = words[i].side->alloc(DEVICE, sizeof(double));
        words[i].pinned = words[i].side->alloc(PINNED, sizeof(double));
        *words[i].pinned = pattern_value(0);
        trials[i] =
            (struct trial){.run = run, .reset = poison_word, .check = check, .context = &words[i]};
    }
    trial_measure_in_turns(seconds, trials, count);
    for (int i = 0; i < count; i++) {
        words[i].side->release(PINNED, words[i].pinned);
        words[i].side->release(DEVICE, words[i].device);
    }
    partner_result(seconds[1]);
    return seconds[0];
}

static void upload_word(void *context)
{
    const struct word *word = context;
    word->side->queue_copy(word->device, word->pinned, sizeof *word->device, UPLOAD);
    word->side->wait();
}

double case_small_copy(const struct side *side)
{
    return measure_word(side, upload_word, check_word);
}

static void launch_empty(void *context)
{
    const struct word *word = context;
    word->side->queue_empty();
    word->side->wait();
}

/* An empty kernel leaves nothing to check, so a second kernel shows that launches do run. */
static void check_launches(void *context)
{
    const struct word *word = context;
    word->side->queue_store(word->device, *word->pinned);
    word->side->wait();
    check_word(context);
}

double case_launch(const struct side *side)
{
    return measure_word(side, launch_empty, check_launches);
}
