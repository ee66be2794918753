/* The description in a READY note: where the peer may write in this rank's own views and, if this
 * rank hands its copies over, where it may read. */
#include "mpi/engine/link.h"
#include <string.h>

enum { WORD_SLOT, WORD_OFFSET, WORD_SIZE, WORD_RANK, HEAD_WORDS };

/* The lists that a description holds, in their order. */
typedef struct listing {
    const dvt_items *lists[4];
    size_t count;
} listing;

static const dvt_part *own_part(const dvt_engine *engine)
{
    return &engine->current->parts[engine->link_count];
}

static size_t count_words(const listing *all)
{
    size_t words = 0;

    for (size_t list = 0; list < all->count; list++)
        for (size_t k = 0; k < all->lists[list]->count; k++)
            words += HEAD_WORDS + 2 * (size_t)all->lists[list]->at[k].piece.view.rank;
    return words;
}

/* Foreign memory is never exported, and rounding needs the inbox. */
static bool may_describe(const listing *all)
{
    dvt_place slab;

    for (size_t list = 0; list < all->count; list++) {
        const dvt_items *items = all->lists[list];
        for (size_t k = 0; k < items->count; k++)
            if (items->converts || !davit__ipc_slab(&slab, items->at[k].piece.view.data))
                return false;
    }
    return count_words(all) <= DVT_TARGET_WORDS;
}

/* A flat piece of one axis joins any shape that the helper may have. */
static bool joins_anything(const dvt_items *sends)
{
    for (size_t k = 0; k < sends->count; k++)
        if (sends->at[k].piece.flat && sends->at[k].piece.view.rank > 1)
            return false;
    return true;
}

static listing list_for(const dvt_engine *engine, const dvt_part *part, bool handing)
{
    const dvt_part *own = own_part(engine);
    const listing all = {{&part->receives, &part->sends, &own->receives, &own->sends},
                         part == engine->current->parts ? 4 : 2};

    if (handing && joins_anything(&part->sends) && may_describe(&all))
        return all;
    return (listing){{&part->receives}, 1};
}

static bool write_views(dvt_part *part, const listing *all, const dvt_engine *engine,
                        dvt_link *link)
{
    int64_t *words = part->targets;

    for (size_t list = 0; list < all->count; list++) {
        for (size_t k = 0; k < all->lists[list]->count; k++) {
            const davit_view *view = &all->lists[list]->at[k].piece.view;
            const size_t rank = (size_t)view->rank;
            const int slot = dvt_export_find(&words[WORD_OFFSET], engine, link, view->data);
            if (slot < 0)
                return false;
            part->target_slots |= UINT64_C(1) << slot;
            words[WORD_SLOT] = slot;
            words[WORD_SIZE] = (int64_t)view->element_size;
            words[WORD_RANK] = view->rank;
            memcpy(words + HEAD_WORDS, view->extent, rank * sizeof *words);
            memcpy(words + HEAD_WORDS + rank, view->stride, rank * sizeof *words);
            words += HEAD_WORDS + 2 * rank;
        }
    }
    return true;
}

/* Handing over pays only if it leaves this rank nothing to launch. */
static bool would_hand_over(const dvt_engine *engine)
{
    for (size_t k = 0; k < engine->link_count; k++) {
        const dvt_link *link = &engine->links[k];
        if (link->transport != DAVIT_TRANSPORT_IPC || !link->same_gpu ||
            link->rank > engine->comm->rank)
            return false;
    }
    return !engine->current->own.data && !engine->stages.before;
}

static void describe(dvt_engine *engine, dvt_link *link, dvt_part *part, bool handing)
{
    const listing all = list_for(engine, part, handing);

    davit__heap_free(part->targets);
    part->targets = NULL;
    part->target_serial = part->target_slots = part->target_epoch = 0;
    part->target_words = count_words(&all);
    part->has_sources = false;
    if (may_describe(&all)) {
        part->targets = davit__heap_alloc(part->target_words, sizeof(int64_t));
        /* A lack of memory or of slots may pass, so the next exchange tries again. */
        if (!part->targets || !write_views(part, &all, engine, link))
            return;
        part->target_serial = ++engine->serial;
        part->has_sources = all.count > 1;
    }
    part->target_epoch = link->mappings->export_epoch + 1;
    part->handing = handing;
}

void dvt_ready_write(dvt_engine *engine, dvt_link *link, dvt_part *part)
{
    const bool handing = would_hand_over(engine);
    dvt_note *note = link->ready;

    if (part->target_epoch != link->mappings->export_epoch + 1 || part->handing != handing)
        describe(engine, link, part, handing);
    /* A helper cannot decline, so it gets only slabs that it is known to map. */
    note->hands_over = dvt_exports_touch(engine, link, part->target_slots) && part->has_sources;
    note->own_pairs = part == engine->current->parts ? own_part(engine)->sends.count : 0;
    note->helps = !part->receives.converts;
    note->targets = part->target_serial;
}

const int64_t *dvt_target_read(davit_view *view, const int64_t *words, const dvt_link *link,
                               davit_type type)
{
    char *anchor = link->mappings->imports[words[WORD_SLOT]];
    const size_t rank = (size_t)words[WORD_RANK];

    view->data = anchor ? anchor + words[WORD_OFFSET] : NULL;
    view->type = type;
    view->element_size = (size_t)words[WORD_SIZE];
    view->rank = (int)rank;
    memcpy(view->extent, words + HEAD_WORDS, rank * sizeof *words);
    memcpy(view->stride, words + HEAD_WORDS + rank, rank * sizeof *words);
    return words + HEAD_WORDS + 2 * rank;
}

bool dvt_targets_reachable(const dvt_link *link, const dvt_items *sends)
{
    if (!link->got_ready || !link->in->targets)
        return false;
    const int64_t *words = dvt_note_text(link->in);
    for (const dvt_item *item = sends->at; item < sends->at + sends->count; item++) {
        davit_view target;
        words = dvt_target_read(&target, words, link, item->piece.wire);
        if (!target.data || !dvt_item_joins(item, &target))
            return false;
    }
    return true;
}

bool dvt_ready_hands_over(const dvt_note *giver, const dvt_note *helper)
{
    return giver->hands_over && helper->helps && dvt_totals_agree(giver->sends, helper->receives) &&
           dvt_totals_agree(helper->sends, giver->receives);
}
