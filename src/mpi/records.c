/* Growing arrays of records, and sending each record to a rank of its own. */
#include "mpi/front.h"
#include <stdlib.h>
#include <string.h>

void dvt_records_add(dvt_records *records, const void *record)
{
    if (records->status != DAVIT_SUCCESS)
        return;
    if (records->count == records->room) {
        const size_t room = records->room + records->room / 2 + 64;
        void *grown = davit__heap_resize(records->at, room, records->size);
        if (!grown) {
            records->status = DAVIT_ERROR_OUT_OF_MEMORY;
            return;
        }
        records->at = grown;
        records->room = room;
    }
    memcpy((char *)records->at + records->count++ * records->size, record, records->size);
}

void dvt_records_sort(const dvt_records *records, int (*order)(const void *, const void *))
{
    if (records->count > 1)
        qsort(records->at, records->count, records->size, order);
}

void dvt_records_free(dvt_records *records)
{
    davit__heap_free(records->at);
    *records = (dvt_records){.size = records->size};
}

int dvt_by_first(const void *left, const void *right)
{
    return dvt_order(*(const int64_t *)left, *(const int64_t *)right);
}

int dvt_by_first_two(const void *left, const void *right)
{
    const int64_t *a = left;
    const int64_t *b = right;

    return a[0] != b[0] ? dvt_order(a[0], b[0]) : dvt_order(a[1], b[1]);
}

static int64_t *rank_of(const dvt_records *records, size_t k)
{
    return (int64_t *)((char *)records->at + k * records->size);
}

static davit_status take(void *context, const dvt_letter *letter)
{
    dvt_records *in = context;

    for (size_t at = 0; at < letter->bytes; at += in->size) {
        dvt_records_add(in, (const char *)letter->data + at);
        DVT_TRY(in->status);
        *rank_of(in, in->count - 1) = letter->rank;
    }
    return DAVIT_SUCCESS;
}

static davit_status address(dvt_records *letters, const dvt_records *out)
{
    DVT_TRY(out->status);
    dvt_records_sort(out, dvt_by_first);
    for (size_t first = 0, end = 0; first < out->count; first = end) {
        const int64_t *rank = rank_of(out, first);
        while (end < out->count && *rank_of(out, end) == *rank)
            end++;
        dvt_records_add(letters, &(dvt_letter){(int)*rank, (end - first) * out->size, rank});
    }
    return letters->status;
}

davit_status dvt_records_post(dvt_records *in, const dvt_comm *comm, davit_status status,
                              dvt_records *out)
{
    dvt_records letters = DVT_RECORDS(dvt_letter);

    if (status == DAVIT_SUCCESS)
        status = address(&letters, out);
    status = dvt_post(comm, status, letters.at, letters.count, take, in);
    dvt_records_free(&letters);
    dvt_records_free(out);
    return status;
}
