/* Live allocations, summed by label. */
#include "core/memory/pool.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LEAKS_AUTO, LEAKS_ON, LEAKS_OFF }; /* the words of DAVIT_LEAKS */
enum { LINE_BYTES = 160 };

/* Lists the live blocks if `blocks` is not NULL, and counts them. */
static size_t list_live(const dvt_block **blocks)
{
    size_t count = 0;

    for (size_t k = 0; k < dvt_slab_count(); k++) {
        for (const dvt_block *block = dvt_slab_at(k)->first; block; block = block->after) {
            if (!block->live)
                continue;
            if (blocks)
                blocks[count] = block;
            count++;
        }
    }
    return count;
}

static int by_label(const void *left, const void *right)
{
    const dvt_block *a = *(const dvt_block *const *)left;
    const dvt_block *b = *(const dvt_block *const *)right;
    const int order = strcmp(a->label, b->label);

    return order ? order : (int)a->slab->memory - (int)b->slab->memory;
}

static davit_status each_line(void (*take)(const char *line, void *data), void *data)
{
    const size_t count = list_live(NULL);

    if (count == 0)
        return DAVIT_SUCCESS;
    const dvt_block **blocks = davit__heap_alloc(count, sizeof(const dvt_block *));
    if (!blocks)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    list_live(blocks);
    qsort((void *)blocks, count, sizeof(const dvt_block *), by_label);
    for (size_t first = 0, end = 0; first < count; first = end) {
        const dvt_block *block = blocks[first];
        char line[LINE_BYTES];
        size_t bytes = 0;
        for (; end < count && by_label(&blocks[first], &blocks[end]) == 0; end++)
            bytes += blocks[end]->bytes;
        snprintf(line, sizeof line, "%s: %zu bytes of %s memory in %zu allocation%s\n",
                 *block->label ? block->label : "(no label)", bytes,
                 dvt_memory_name(block->slab->memory), end - first, end - first == 1 ? "" : "s");
        take(line, data);
    }
    davit__heap_free((void *)blocks);
    return DAVIT_SUCCESS;
}

static void print_leak(const char *line, void *data)
{
    (void)data;
    fprintf(stderr, "davit: leak: %s", line);
}

void dvt_leaks_report(void)
{
    const int64_t choice = davit__setting(DVT_SETTING_LEAKS);

    if (choice == LEAKS_ON || (choice == LEAKS_AUTO && dvt_table->watch))
        each_line(print_leak, NULL);
}

typedef struct page {
    char *text; /* NULL while only measuring */
    size_t length;
} page;

static void write_line(const char *line, void *data)
{
    page *onto = data;
    const size_t length = strlen(line);

    if (onto->text)
        memcpy(onto->text + onto->length, line, length);
    onto->length += length;
}

static davit_status report(char *text, size_t size)
{
    page measured = {0};
    page written = {text, 0};

    DVT_NEED(text);
    DVT_TRY(each_line(write_line, &measured));
    if (measured.length >= size)
        return davit__fail(DAVIT_ERROR_TRUNCATED, "the report needs %zu bytes, not %zu",
                           measured.length + 1, size);
    DVT_TRY(each_line(write_line, &written));
    text[written.length] = '\0';
    return DAVIT_SUCCESS;
}

static davit_status report_locked(char *text, size_t size)
{
    dvt_memory_lock();
    const davit_status status = report(text, size);
    dvt_memory_unlock();
    return status;
}

davit_status davit_memory_report(char *text, size_t size)
{
    return DVT_CALL(report_locked(text, size), "size=%zu", size);
}
