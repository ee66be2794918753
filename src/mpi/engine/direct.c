/* The description in a READY note: where the peer may write in this rank's own views. */
#include "mpi/engine/link.h"
#include <string.h>

enum { WORD_SLOT, WORD_OFFSET, WORD_RANK, HEAD_WORDS };

static size_t count_words(const dvt_items *receives)
{
    size_t words = 0;

    for (size_t k = 0; k < receives->count; k++)
        words += HEAD_WORDS + 2 * (size_t)receives->at[k].piece.view.rank;
    return words;
}

static bool write_targets(dvt_part *part, const dvt_engine *engine, dvt_link *link)
{
    int64_t *words = part->targets;

    for (size_t k = 0; k < part->receives.count; k++) {
        const davit_view *view = &part->receives.at[k].piece.view;
        const size_t rank = (size_t)view->rank;
        const int slot = dvt_export_find(&words[WORD_OFFSET], engine, link, view->data);
        if (slot < 0)
            return false;
        part->target_slots |= UINT64_C(1) << slot;
        words[WORD_SLOT] = slot;
        words[WORD_RANK] = view->rank;
        memcpy(words + HEAD_WORDS, view->extent, rank * sizeof *words);
        memcpy(words + HEAD_WORDS + rank, view->stride, rank * sizeof *words);
        words += HEAD_WORDS + 2 * rank;
    }
    return true;
}

/* Foreign memory is never exported, and rounding needs the inbox. */
static bool may_describe(const dvt_part *part)
{
    dvt_place slab;

    for (size_t k = 0; k < part->receives.count; k++)
        if (!davit__ipc_slab(&slab, part->receives.at[k].piece.view.data))
            return false;
    return part->receives.count > 0 && !part->receives.converts &&
           part->target_words <= DVT_TARGET_WORDS;
}

void dvt_targets_describe(dvt_engine *engine, dvt_link *link, dvt_part *part)
{
    dvt_mappings *mappings = link->mappings;

    if (part->target_epoch == mappings->export_epoch + 1) {
        for (uint64_t rest = part->target_slots; rest; rest &= rest - 1)
            mappings->exports[__builtin_ctzll(rest)].used = engine->exchange;
        return;
    }
    part->target_serial = part->target_slots = 0;
    part->target_words = count_words(&part->receives);
    if (may_describe(part)) {
        if (!part->targets)
            part->targets = davit__heap_alloc(part->target_words, sizeof(int64_t));
        /* A lack of memory or of slots may pass, so the next exchange tries again. */
        if (!part->targets || !write_targets(part, engine, link))
            return;
        part->target_serial = ++engine->serial;
    }
    part->target_epoch = mappings->export_epoch + 1;
}

const int64_t *dvt_target_read(davit_view *view, const int64_t *words, const dvt_link *link,
                               const dvt_item *item)
{
    char *anchor = link->mappings->imports[words[WORD_SLOT]];
    const size_t rank = (size_t)words[WORD_RANK];

    if (!anchor)
        return NULL;
    view->data = anchor + words[WORD_OFFSET];
    view->type = item->piece.wire;
    view->element_size = item->wire_size;
    view->rank = (int)rank;
    memcpy(view->extent, words + HEAD_WORDS, rank * sizeof *words);
    memcpy(view->stride, words + HEAD_WORDS + rank, rank * sizeof *words);
    return words + HEAD_WORDS + 2 * rank;
}

bool dvt_targets_reachable(const dvt_link *link, const dvt_items *sends)
{
    if (!link->got_ready || link->got_sent || link->closed || !link->in->targets)
        return false;
    const int64_t *words = dvt_note_text(link->in);
    for (const dvt_item *item = sends->at; item < sends->at + sends->count; item++) {
        davit_view target;
        words = dvt_target_read(&target, words, link, item);
        if (!words || !dvt_item_joins(item, &target))
            return false;
    }
    return true;
}
