/* The gather-scatter baseline of one rank on the CPU: plain loops over lists of 32-bit indices.
 * The groups of copies are sorted by size, so that branches are predictable, and then by place in
 * memory. Pairs, which most are, have a loop of their own. */
#include "../worker.h"
#include "traffic.h"

#include <stdlib.h>

enum { MOST_COPIES = 8 };

static int *entries; /* of all groups, one after the other */
static int *firsts;  /* where each starts among them, and where the last ends */
static int pairs, groups;

/* Ids are below the number of entries. */
static void create(const struct load *load)
{
    const size_t count = (size_t)load->entries;
    struct copies {
        int count, entry[MOST_COPIES];
    } *ids = host_alloc(count * sizeof *ids);
    for (size_t id = 0; id < count; id++)
        ids[id].count = 0;
    for (int i = 0; i < load->entries; i++) {
        struct copies *copies = &ids[load->ids[i]];
        copies->entry[copies->count++] = i;
    }
    entries = host_alloc(count * sizeof *entries);
    firsts = host_alloc((count + 1) * sizeof *firsts);
    firsts[0] = pairs = groups = 0;
    for (int size = 2; size <= MOST_COPIES; size++)
        for (int i = 0; i < load->entries; i++) {
            const struct copies *copies = &ids[load->ids[i]];
            if (copies->count != size || copies->entry[0] != i)
                continue;
            for (int k = 0; k < size; k++)
                entries[firsts[groups] + k] = copies->entry[k];
            firsts[groups + 1] = firsts[groups] + size;
            groups++;
            pairs += size == 2;
        }
    free(ids);
}

static void run(const struct load *load)
{
    double *field = load->dst;
    for (const int *pair = entries; pair < entries + firsts[pairs]; pair += 2)
        field[pair[0]] = field[pair[1]] = field[pair[0]] + field[pair[1]];
    for (int g = pairs; g < groups; g++) {
        double sum = field[entries[firsts[g]]];
        for (int k = firsts[g] + 1; k < firsts[g + 1]; k++)
            sum += field[entries[k]];
        for (int k = firsts[g]; k < firsts[g + 1]; k++)
            field[entries[k]] = sum;
    }
}

static void destroy(void)
{
    free(entries);
    free(firsts);
}

const struct method gather_scatter_loops = {create, run, destroy};
