/* The sum over the shared points of 4 x 4 x 4 spectral elements of 8^3 points, on the CPU. */
#include "../sides/traffic.h"
#include "cases.h"

#include <stdlib.h>
#include <string.h>

enum {
    ACROSS = 4,
    ORDER = 7,
    EDGE = ORDER + 1,
    POINTS = EDGE * EDGE * EDGE,
    ENTRIES = ACROSS * ACROSS * ACROSS * POINTS,
    MESH_EDGE = ACROSS * ORDER + 1,
    SUMS = 16 /* in a sample. Each multiplies the values by up to 8, and they must stay exact. */
};

struct mesh {
    const struct method *method;
    struct load load;
};

static int64_t id_of(int entry)
{
    int64_t id = 0;
    int element = entry / POINTS, point = entry % POINTS;
    for (int weight = 1; weight < MESH_EDGE * MESH_EDGE * MESH_EDGE; weight *= MESH_EDGE) {
        id += (int64_t)weight * (element % ACROSS * ORDER + point % EDGE);
        element /= ACROSS;
        point /= EDGE;
    }
    return id;
}

static void restart(void *context)
{
    double *field = ((const struct mesh *)context)->load.dst;
    for (int i = 0; i < ENTRIES; i++)
        field[i] = i + 1;
}

static void run(void *context)
{
    const struct mesh *mesh = context;
    for (int i = 0; i < SUMS; i++)
        mesh->method->run(&mesh->load);
}

/* After the first sum an id's copies are equal, so each further one multiplies by their number. */
static void check(void *context)
{
    const struct load *load = &((const struct mesh *)context)->load;
    const double *field = load->dst;
    const size_t bytes = (size_t)MESH_EDGE * MESH_EDGE * MESH_EDGE * sizeof(double[2]);
    double(*ids)[2] = memset(host_scratch(bytes), 0, bytes); /* the sum, and the copies */
    for (int i = 0; i < ENTRIES; i++) {
        ids[load->ids[i]][0] += i + 1;
        ids[load->ids[i]][1]++;
    }
    for (int i = 0; i < ENTRIES; i++) {
        double right = ids[load->ids[i]][0];
        for (int sum = 1; sum < SUMS; sum++)
            right *= ids[load->ids[i]][1];
        if (field[i] != right)
            fail("wrong result: entry %d is %.17g and should be %.17g", i, field[i], right);
    }
}

/* Both sides work on one array, since its place in the caches moves the time. */
static double measure(const struct method *method)
{
    const int count = partner ? 2 : 1;
    int64_t *ids = host_alloc(ENTRIES * sizeof *ids);
    const struct load load = {
        .dst = host_alloc(ENTRIES * sizeof(double)), .ids = ids, .entries = ENTRIES};
    struct mesh meshes[2] = {{method, load}, {&gather_scatter_loops, load}};
    struct trial trials[2];
    double seconds[2] = {0};
    for (int i = 0; i < ENTRIES; i++)
        ids[i] = id_of(i);
    for (int i = 0; i < count; i++) {
        meshes[i].method->create(&load);
        trials[i] =
            (struct trial){.prepare = restart, .run = run, .check = check, .context = &meshes[i]};
    }
    trial_measure_in_turns(seconds, trials, count);
    for (int i = 0; i < count; i++)
        meshes[i].method->destroy();
    free(load.dst);
    free(ids);
    partner_result(seconds[1] / SUMS);
    return seconds[0] / SUMS;
}

double case_mesh_davit(const struct side *side)
{
    (void)side;
    return measure(&gather_scatter_davit);
}

double case_mesh_loops(const struct side *side)
{
    (void)side;
    return measure(&gather_scatter_loops);
}
