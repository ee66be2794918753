/* Large copies: between pageable and device memory, and of sections. The cube's edge is 512 at the
 * full size, which makes 1 GiB of doubles. */
#include "cases.h"

#include <string.h>

enum { GHOSTS = 2 };

struct copy {
    const struct side *side;
    enum direction direction;
    struct pattern source, result;
    void *dst, *src;
};

static int64_t cube_edge(void)
{
    return 2 * (int64_t)options.size;
}

static void poison_result(void *context)
{
    const struct copy *copy = context;
    if (copy->direction == DOWNLOAD)
        memset(copy->dst, POISON, pattern_bytes(&copy->result));
    else
        copy->side->poison(copy->dst, pattern_bytes(&copy->result));
}

static void check_result(void *context)
{
    const struct copy *copy = context;
    pattern_check(&copy->result, copy->dst, copy->direction == DOWNLOAD ? NULL : copy->side);
}

static void make_arrays(struct copy *copy)
{
    const struct side *side = copy->side;
    const size_t in = pattern_bytes(&copy->source), out = pattern_bytes(&copy->result);
    copy->src = copy->direction == UPLOAD ? host_scratch(in) : side->alloc(DEVICE, in);
    copy->dst = copy->direction == DOWNLOAD ? host_scratch(out) : side->alloc(DEVICE, out);
    pattern_write(&copy->source, copy->src, copy->direction == UPLOAD ? NULL : side);
}

/* Copies on the device are queued in batches; the others hold the host, and are timed singly. A
 * second copy is the partner's. */
static double measure_and_release(struct copy *copies, int count, void (*run)(void *))
{
    struct trial trials[2];
    double seconds[2] = {0};
    for (int i = 0; i < count; i++)
        trials[i] =
            (struct trial){.run = run,
                           .wait = copies[i].direction == ON_DEVICE ? copies[i].side->wait : NULL,
                           .reset = poison_result,
                           .check = check_result,
                           .context = &copies[i]};
    trial_measure_in_turns(seconds, trials, count);
    for (const struct copy *copy = copies; copy < copies + count; copy++) {
        if (copy->direction != UPLOAD)
            copy->side->release(DEVICE, copy->src);
        if (copy->direction != DOWNLOAD)
            copy->side->release(DEVICE, copy->dst);
    }
    partner_result(seconds[1]);
    return seconds[0];
}

static void run_contiguous(void *context)
{
    const struct copy *copy = context;
    const size_t bytes = pattern_bytes(&copy->result);
    if (copy->direction == ON_DEVICE)
        copy->side->queue_copy(copy->dst, copy->src, bytes, ON_DEVICE);
    else
        copy->side->copy(copy->dst, copy->src, bytes, copy->direction);
}

static double measure_contiguous(const struct side *side, enum direction direction, int64_t nx)
{
    const struct pattern data = pattern_contiguous(nx, cube_edge(), cube_edge());
    struct copy copy = {.side = side, .direction = direction, .source = data, .result = data};
    make_arrays(&copy);
    return measure_and_release(&copy, 1, run_contiguous);
}

double case_upload(const struct side *side)
{
    return measure_contiguous(side, UPLOAD, cube_edge());
}

double case_download(const struct side *side)
{
    return measure_contiguous(side, DOWNLOAD, cube_edge());
}

double case_like_copy(const struct side *side)
{
    return measure_contiguous(side, ON_DEVICE, cube_edge());
}

double case_like_convert(const struct side *side)
{
    /* Reading 8 bytes and writing 4 is the traffic of copying 6. */
    return measure_contiguous(side, ON_DEVICE, cube_edge() / 4 * 3);
}

static void run_section(void *context)
{
    const struct copy *copy = context;
    copy->side->queue_section();
    if (copy->direction != ON_DEVICE)
        copy->side->wait();
}

static struct copy section_open(const struct side *side, struct section section)
{
    const int64_t n = section.edge, plane = n * n;
    const int64_t stride[3] = {section.swap_xz ? plane : 1, n, section.swap_xz ? 1 : plane};
    struct copy copy = {.side = side,
                        .direction = section.direction,
                        .source = pattern_contiguous(n, n, n),
                        .result = pattern_strided(section.extent,
                                                  section.to_float ? sizeof(float) : sizeof(double),
                                                  section.first * (1 + n + plane), stride)};
    make_arrays(&copy);
    side->set_section(copy.dst, copy.src, &section);
    return copy;
}

static double measure_section(const struct side *side, struct section section)
{
    struct copy copies[2] = {section_open(side, section)};
    if (partner)
        copies[1] = section_open(partner, section);
    return measure_and_release(copies, partner ? 2 : 1, run_section);
}

/* The first `nx` layers along x of a cube that has `ghosts` layers around it. */
static struct section layers(int64_t nx, int64_t ghosts, enum direction direction)
{
    const int64_t n = cube_edge();
    return (struct section){
        .edge = n + 2 * ghosts, .first = ghosts, .extent = {nx, n, n}, .direction = direction};
}

double case_face_upload(const struct side *side)
{
    return measure_section(side, layers(GHOSTS, GHOSTS, UPLOAD));
}

double case_face_device(const struct side *side)
{
    return measure_section(side, layers(GHOSTS, GHOSTS, ON_DEVICE));
}

double case_interior(const struct side *side)
{
    return measure_section(side, layers(cube_edge(), GHOSTS, ON_DEVICE));
}

double case_convert(const struct side *side)
{
    struct section cube = layers(cube_edge(), 0, ON_DEVICE);
    cube.to_float = true;
    return measure_section(side, cube);
}

double case_permute(const struct side *side)
{
    struct section cube = layers(cube_edge(), 0, ON_DEVICE);
    cube.swap_xz = true;
    return measure_section(side, cube);
}
