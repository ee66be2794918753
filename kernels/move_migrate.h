/* One item of each pass of a migration. The CPU runs this same text. */
#ifndef DVT_KERNELS_MOVE_MIGRATE_H
#define DVT_KERNELS_MOVE_MIGRATE_H

#include "backend/move_migrate.h"
#include "kernels/move_access.h"

/* A thread that works alone loads this many before it uses one, and so waits for memory once. */
enum { DVT_AHEAD = 8 };

DVT_INLINE int64_t *dvt_row(const dvt_migrating *job, int row)
{
    return job->ledger + dvt_row_at(job, row);
}

DVT_INLINE bool dvt_count_is_sound(const dvt_migrating *job)
{
    return job->ledger[DVT_OLD_COUNT] >= 0 && job->ledger[DVT_OLD_COUNT] <= job->length;
}

/* How many of some ascending numbers are below `value`. */
DVT_INLINE int64_t dvt_count_below(const int64_t *numbers, int64_t count, int64_t value)
{
    int64_t low = 0;

    while (low < count) {
        const int64_t middle = (low + count) / 2;

        if (numbers[middle] < value)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

DVT_INLINE int64_t dvt_destination(const dvt_migrating *job, int64_t particle)
{
    const char *address = job->destinations + particle * job->destination_stride;

    DVT_EXPECT_ALIGNED(address, job->destination_size);
    return job->destination_size == 4 ? *(const int32_t *)address : *(const int64_t *)address;
}

DVT_INLINE int64_t dvt_bucket_of(const dvt_migrating *job, int64_t destination)
{
    if (destination == job->no_rank)
        return job->neighbours;
    for (int32_t low = 0, high = job->neighbours; low < high;) {
        const int32_t middle = low + (high - low) / 2;
        const int32_t rank = job->ranks[middle];

        if (rank == destination)
            return middle;
        if (rank < destination)
            low = middle + 1;
        else
            high = middle;
    }
    return job->neighbours + 1;
}

/* How many of a bucket's first `count` particles leave. */
DVT_INLINE int64_t dvt_leaving(const dvt_migrating *job, int64_t bucket, int64_t count)
{
    if (bucket > job->neighbours)
        return 0;
    return bucket < job->neighbours && job->room > 0 && count > job->room ? job->room : count;
}

DVT_INLINE int64_t dvt_first_slot(const dvt_migrating *job, int row, int64_t neighbour)
{
    return job->room > 0 ? neighbour * job->room : dvt_row(job, row)[neighbour];
}

DVT_INLINE int64_t *dvt_group_sums(const dvt_migrating *job, int64_t bucket)
{
    return job->sums + dvt_buckets(job) * job->tiles + bucket * dvt_tile_groups(job);
}

/* Lists a particle that is number `place` of its bucket. Says whether it leaves a hole. */
DVT_INLINE bool dvt_particle_list(const dvt_migrating *job, int64_t particle, int64_t bucket,
                                  int64_t place)
{
    if (bucket > job->neighbours && place == 0)
        job->ledger[DVT_A_STRAY] = dvt_destination(job, particle);
    if (dvt_leaving(job, bucket, place + 1) <= place)
        return false;
    if (bucket < job->neighbours)
        job->leavers[dvt_first_slot(job, DVT_ROW_OUTBOX, bucket) + place] = particle;
    return true;
}

/* Goes through a tile, to count it or to list it. */
DVT_INLINE void dvt_tile_sort(const dvt_migrating *job, int64_t tile, bool listing)
{
    const int64_t count = dvt_count_is_sound(job) ? job->ledger[DVT_OLD_COUNT] : 0;
    const int64_t each = (count + job->tiles - 1) / job->tiles;
    const int64_t end = (tile + 1) * each < count ? (tile + 1) * each : count;
    const int64_t group = tile / DVT_GROUP_TILES;
    int64_t *sums = job->sums + tile;
    int64_t hole = 0;

    for (int64_t bucket = 0; bucket < dvt_buckets(job); bucket++) {
        if (listing)
            hole += dvt_leaving(job, bucket,
                                sums[bucket * job->tiles] + dvt_group_sums(job, bucket)[group]);
        else
            sums[bucket * job->tiles] = 0;
    }
    for (int64_t first = tile * each; first < end; first += DVT_AHEAD) {
        unsigned moving = 0;

        DVT_UNROLL
        for (int k = 0; k < DVT_AHEAD; k++) {
            const int64_t particle = first + k < end ? first + k : first;

            moving |= (unsigned)(dvt_destination(job, particle) != job->own_rank) << k;
        }
        for (int64_t particle = first; moving && particle < end; particle++, moving >>= 1) {
            if (!(moving & 1))
                continue;

            const int64_t bucket = dvt_bucket_of(job, dvt_destination(job, particle));
            const int64_t place = sums[bucket * job->tiles]++;

            if (listing && dvt_particle_list(job, particle, bucket,
                                             place + dvt_group_sums(job, bucket)[group]))
                job->holes[hole++] = particle;
        }
    }
}

/* Replaces each number by the sum of those before it, and gives the sum of all. */
DVT_INLINE int64_t dvt_sum_from_left(int64_t *numbers, int64_t count)
{
    int64_t sum = 0;

    for (int64_t first = 0; first < count; first += DVT_AHEAD) {
        int64_t ahead[DVT_AHEAD];

        DVT_UNROLL
        for (int k = 0; k < DVT_AHEAD; k++)
            ahead[k] = first + k < count ? numbers[first + k] : 0;
        DVT_UNROLL
        for (int k = 0; k < DVT_AHEAD; k++) {
            if (first + k < count)
                numbers[first + k] = sum;
            sum += ahead[k];
        }
    }
    return sum;
}

DVT_INLINE void dvt_tiles_sum(const dvt_migrating *job, int64_t item)
{
    const int64_t bucket = item / dvt_tile_groups(job);
    const int64_t group = item % dvt_tile_groups(job);
    const int64_t first = group * DVT_GROUP_TILES;
    const int64_t rest = job->tiles - first;

    dvt_group_sums(job, bucket)[group] =
        dvt_sum_from_left(job->sums + bucket * job->tiles + first,
                          rest < DVT_GROUP_TILES ? rest : (int64_t)DVT_GROUP_TILES);
}

DVT_INLINE void dvt_groups_sum(const dvt_migrating *job, int64_t bucket)
{
    const int64_t total = dvt_sum_from_left(dvt_group_sums(job, bucket), dvt_tile_groups(job));

    dvt_row(job, DVT_ROW_TOTALS)[bucket] = total;
    dvt_row(job, DVT_ROW_OFFERS)[bucket] = dvt_leaving(job, bucket, total) + 1;
    dvt_row(job, DVT_ROW_RECEIPTS_OUT)[bucket] = 0;
    dvt_row(job, DVT_ROW_RECEIPTS_IN)[bucket] = 0;
}

/* Each side is a particle of the arrays, or else, if its slot is not NULL, that. */
DVT_INLINE void dvt_particle_copy(const dvt_migrating *job, int64_t to, char *to_slot, int64_t from,
                                  const char *from_slot)
{
    DVT_KEEP_LOOP
    for (int k = 0; k < job->field_count; k++) {
        const dvt_particle_field field = job->fields[k];
        char *dst = to_slot ? to_slot + field.offset : field.data + to * field.stride;
        const char *src = from_slot ? from_slot + field.offset : field.data + from * field.stride;
        const int64_t dst_step = to_slot ? field.size : field.component_stride;
        const int64_t src_step = from_slot ? field.size : field.component_stride;

        DVT_KEEP_LOOP
        for (int64_t c = 0; c < field.components; c++) {
            DVT_KEEP_LOOP
            for (int64_t at = 0; at < field.size; at += field.unit)
                dvt_store(dst + c * dst_step + at, dvt_load(src + c * src_step + at, field.unit),
                          field.unit);
        }
    }
}

DVT_INLINE void dvt_slot_pack(const dvt_migrating *job, int64_t slot)
{
    const int64_t neighbour =
        job->room > 0
            ? slot / job->room
            : dvt_count_below(dvt_row(job, DVT_ROW_OUTBOX), job->neighbours, slot + 1) - 1;
    const int64_t place = slot - dvt_first_slot(job, DVT_ROW_OUTBOX, neighbour);

    if (place < dvt_row(job, DVT_ROW_OFFERS)[neighbour] - 1)
        dvt_particle_copy(job, 0, job->outbox + slot * job->slot_bytes, job->leavers[slot], NULL);
}

DVT_INLINE void dvt_migration_fault(const dvt_migrating *job, int fault, int64_t value)
{
    *(volatile int64_t *)&job->faults[fault] = (int64_t)((uint64_t)value << 1 | 1);
}

/* Any leaver may yet come back, so none makes room. */
DVT_INLINE void dvt_arrivals_judge(const dvt_migrating *job)
{
    int64_t *receipts = dvt_row(job, DVT_ROW_RECEIPTS_OUT);

    if (dvt_count_is_sound(job)) {
        int64_t needed = job->ledger[DVT_OLD_COUNT] - dvt_row(job, DVT_ROW_TOTALS)[job->neighbours];

        for (int k = 0; k < job->neighbours; k++)
            needed += receipts[k] > 0 ? receipts[k] - 1 : 0;
        if (needed <= job->length)
            return;
        dvt_migration_fault(job, DVT_FAULT_LENGTH, needed);
    } else {
        dvt_migration_fault(job, DVT_FAULT_COUNT, job->ledger[DVT_OLD_COUNT]);
    }
    for (int k = 0; k < job->neighbours; k++)
        receipts[k] = 0;
}

/* Leavers for which no receipt has come arrive again, from the outbox. */
DVT_INLINE void dvt_ledger_settle(const dvt_migrating *job)
{
    const int neighbours = job->neighbours;
    const int64_t *totals = dvt_row(job, DVT_ROW_TOTALS);
    const int64_t *offers = dvt_row(job, DVT_ROW_OFFERS);
    const int64_t *given = dvt_row(job, DVT_ROW_RECEIPTS_OUT);
    const int64_t *got = dvt_row(job, DVT_ROW_RECEIPTS_IN);
    int64_t *arrivals = dvt_row(job, DVT_ROW_ARRIVALS);
    int64_t holes = totals[neighbours];
    int64_t most = 0;

    for (int k = 0; k < neighbours; k++) {
        const int64_t sent = offers[k] - 1;
        const int64_t returned = got[k] > 0 ? 0 : sent;

        arrivals[k] = given[k] > 0 ? given[k] - 1 : 0;
        arrivals[neighbours + k] = returned;
        holes += sent;
        most = totals[k] > most ? totals[k] : most;
        /* A rank that takes nothing has an error already, and a second would fail a later wait. */
        if (returned > 0 && given[k] > 0)
            dvt_migration_fault(job, DVT_FAULT_REFUSED, job->ranks[k]);
    }

    const int64_t arrived = dvt_sum_from_left(arrivals, 2 * (int64_t)neighbours);

    job->ledger[DVT_HOLES] = holes;
    job->ledger[DVT_ARRIVALS] = arrived;
    job->ledger[DVT_NEW_COUNT] = job->ledger[DVT_OLD_COUNT] - holes + arrived;
    if (job->room > 0 && most > job->room)
        dvt_migration_fault(job, DVT_FAULT_ROOM, most);
    if (totals[neighbours + 1] > 0)
        dvt_migration_fault(job, DVT_FAULT_STRAY, job->ledger[DVT_A_STRAY]);
}

/* Arrivals take the holes from the lowest up, and then the end. The holes that are left go to the
 * particles past the new end, the last one first. So nothing that is written is also read. */
DVT_INLINE void dvt_hole_fill(const dvt_migrating *job, int64_t item)
{
    const int64_t count = job->ledger[DVT_OLD_COUNT];
    const int64_t holes = job->ledger[DVT_HOLES];
    const int64_t arrivals = job->ledger[DVT_ARRIVALS];

    if (item < arrivals) {
        const int64_t *firsts = dvt_row(job, DVT_ROW_ARRIVALS);
        const int64_t source = dvt_count_below(firsts, 2 * (int64_t)job->neighbours, item + 1) - 1;
        const bool returns = source >= job->neighbours;
        const int64_t slot =
            item - firsts[source] +
            (returns ? dvt_first_slot(job, DVT_ROW_OUTBOX, source - job->neighbours)
                     : dvt_first_slot(job, DVT_ROW_INBOX, source));

        dvt_particle_copy(job, item < holes ? job->holes[item] : count + item - holes, NULL, 0,
                          (returns ? job->outbox : job->inbox) + slot * job->slot_bytes);
        return;
    }

    const int64_t particle = count - holes + item;
    const int64_t below = dvt_count_below(job->holes, holes, particle);

    if (below == holes || job->holes[below] != particle)
        dvt_particle_copy(job, job->holes[arrivals + count - 1 - particle - (holes - below)], NULL,
                          particle, NULL);
}

DVT_INLINE int64_t dvt_pass_items(const dvt_migrating *job)
{
    const int64_t *ledger = job->ledger;

    if (job->pass != DVT_PASS_FILL)
        return dvt_pass_most_items(job);
    if (ledger[DVT_NEW_COUNT] > job->length)
        return 0;
    return ledger[DVT_HOLES] > ledger[DVT_ARRIVALS] ? ledger[DVT_HOLES] : ledger[DVT_ARRIVALS];
}

DVT_INLINE void dvt_pass_item(const dvt_migrating *job, int64_t item)
{
    switch (job->pass) {
    case DVT_PASS_COUNT:
        dvt_tile_sort(job, item, false);
        break;
    case DVT_PASS_SUM_TILES:
        dvt_tiles_sum(job, item);
        break;
    case DVT_PASS_SUM_GROUPS:
        dvt_groups_sum(job, item);
        break;
    case DVT_PASS_LIST:
        dvt_tile_sort(job, item, true);
        break;
    case DVT_PASS_PACK:
        dvt_slot_pack(job, item);
        break;
    case DVT_PASS_JUDGE:
        dvt_arrivals_judge(job);
        break;
    case DVT_PASS_SETTLE:
        dvt_ledger_settle(job);
        break;
    default:
        dvt_hole_fill(job, item);
    }
}

#endif
