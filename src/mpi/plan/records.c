/* Growing arrays of records, sorting them, and sending each record to a rank of its own. */
#include "mpi/plan/plan.h"

bool dvt_records_reserve(dvt_records *records, size_t more)
{
    if (records->status == DAVIT_SUCCESS && more > records->room - records->count) {
        const size_t usual = records->room + records->room / 2 + 64;
        const size_t room = records->count + more > usual ? records->count + more : usual;
        void *grown = davit__heap_resize(records->at, room, records->size);
        if (grown) {
            records->at = grown;
            records->room = room;
        } else {
            records->status = DAVIT_ERROR_OUT_OF_MEMORY;
        }
    }
    return records->status == DAVIT_SUCCESS;
}

void dvt_records_free(dvt_records *records)
{
    davit__heap_free(records->at);
    *records = (dvt_records){.size = records->size};
}

static int64_t *word_of(const dvt_records *records, size_t k, size_t offset)
{
    return (int64_t *)((char *)records->at + k * records->size + offset);
}

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

static size_t digit_of(int64_t key, int shift)
{
    return ((uint64_t)key ^ (uint64_t)INT64_MIN) >> shift & (DIGITS - 1);
}

/* Copies the records to `sorted` in the order of one digit. */
static void deal(int64_t *sorted, const dvt_records *records, size_t offset, int shift)
{
    const size_t words = records->size / sizeof *sorted;
    const int64_t *first = records->at;
    const int64_t *end = first + records->count * words;
    const size_t key = offset / sizeof *sorted;
    size_t next[DIGITS + 1] = {0};

    for (const int64_t *from = first; from < end; from += words)
        next[digit_of(from[key], shift) + 1] += words;
    for (int digit = 0; digit < DIGITS; digit++)
        next[digit + 1] += next[digit];
    for (const int64_t *from = first; from < end; from += words) {
        size_t *place = &next[digit_of(from[key], shift)];
        for (size_t word = 0; word < words; word++)
            memcpy(sorted + *place + word, from + word, sizeof *from);
        *place += words;
    }
}

/* The bits in which keys differ; none if they are in order. */
static uint64_t bits_to_sort(const dvt_records *records, size_t offset)
{
    uint64_t bits = 0;
    bool ordered = true;

    for (size_t k = 1; k < records->count; k++) {
        const int64_t before = *word_of(records, k - 1, offset);
        const int64_t key = *word_of(records, k, offset);
        bits |= (uint64_t)before ^ (uint64_t)key;
        ordered &= before <= key;
    }
    return ordered ? 0 : bits;
}

/* A radix sort, from the lowest digit up. */
davit_status dvt_records_sort(dvt_records *records, size_t offset)
{
    uint64_t bits = records->status == DAVIT_SUCCESS ? bits_to_sort(records, offset) : 0;

    if (!bits)
        return records->status;
    void *spare = davit__heap_resize(NULL, records->count, records->size);
    if (!spare)
        return records->status = DAVIT_ERROR_OUT_OF_MEMORY;
    while (bits) {
        const int shift = __builtin_ctzll(bits);
        void *sorted = spare;

        deal(sorted, records, offset, shift);
        spare = records->at;
        records->at = sorted;
        bits &= ~((uint64_t)(DIGITS - 1) << shift);
    }
    records->room = records->count;
    davit__heap_free(spare);
    return DAVIT_SUCCESS;
}

static davit_status take(void *context, const dvt_letter *letter)
{
    dvt_records *in = context;
    const size_t count = letter->bytes / in->size;

    if (!dvt_records_reserve(in, count))
        return in->status;
    memcpy(word_of(in, in->count, 0), letter->data, letter->bytes);
    for (size_t k = 0; k < count; k++)
        *word_of(in, in->count++, 0) = letter->rank;
    return DAVIT_SUCCESS;
}

static davit_status address(dvt_records *letters, dvt_records *out)
{
    DVT_TRY(dvt_records_sort(out, 0));
    for (size_t first = 0, end = 0; first < out->count; first = end) {
        const int64_t *rank = word_of(out, first, 0);
        while (end < out->count && *word_of(out, end, 0) == *rank)
            end++;
        DVT_RECORDS_ADD(letters, dvt_letter, (int)*rank, (end - first) * out->size, rank);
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
