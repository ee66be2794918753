/* Queued work on its way to the table: at once, or as a step with a copy of its parameters. */
#include "backend/texture.h"
#include "core/copy/private.h"
#include "core/copy/workers.h"
#include "core/graph/graph.h"
#include <string.h>

static davit_status submit(dvt_step_kind kind, dvt_issue issue, const void *job, size_t bytes,
                           dvt_stream *stream)
{
    if (!dvt_lists(stream))
        return issue(job, stream->queue);

    void *kept = davit__heap_alloc(1, bytes);

    return dvt_record_work(kind, issue, kept ? memcpy(kept, job, bytes) : NULL, stream);
}

/* For work that would ruin the program's capture. */
static davit_status submit_apart(const char *what, dvt_issue issue, const void *job, size_t bytes,
                                 dvt_stream *stream)
{
    if (dvt_records(stream) && !dvt_lists(stream))
        return dvt_record_forbid(what, "record it with davit_graph_begin");
    return submit(DVT_STEP_HOST_WORK, issue, job, bytes, stream);
}

typedef struct copy_job {
    void *dst;
    const void *src;
    size_t bytes;
} copy_job;

static davit_status issue_copy(const void *data, dvt_queue queue)
{
    const copy_job *job = data;

    return dvt_table->memory->copy(job->dst, job->src, job->bytes, queue);
}

davit_status dvt_submit_copy(void *dst, const void *src, size_t bytes, dvt_stream *stream)
{
    return submit(DVT_STEP_WORK, issue_copy, &(copy_job){dst, src, bytes}, sizeof(copy_job),
                  stream);
}

/* The launch's addresses follow its parameters. */
typedef struct launch_job {
    void *kernel;
    dvt_launch launch;
    max_align_t parameters[];
} launch_job;

static davit_status issue_launch(const void *data, dvt_queue queue)
{
    const launch_job *job = data;

    return dvt_table->module->launch(job->kernel, &job->launch, queue);
}

davit_status dvt_submit_launch(void *kernel, const dvt_launch *launch, dvt_stream *stream)
{
    if (!dvt_lists(stream))
        return dvt_table->module->launch(kernel, launch, stream->queue);

    const size_t offset = dvt_round_up(launch->parameter_bytes, sizeof(max_align_t));
    const size_t address_bytes = launch->address_count * sizeof(dvt_address);
    launch_job *job = davit__heap_alloc(1, sizeof *job + offset + address_bytes);

    if (job) {
        job->kernel = kernel;
        job->launch = *launch;
        job->launch.parameters =
            memcpy(job->parameters, launch->parameters, launch->parameter_bytes);
        job->launch.addresses =
            memcpy((char *)job->parameters + offset, launch->addresses, address_bytes);
    }
    return dvt_record_work(DVT_STEP_WORK, issue_launch, job, stream);
}

typedef struct moves_job {
    size_t count;
    dvt_move moves[];
} moves_job;

static davit_status run_moves(const dvt_move *moves, size_t count, dvt_queue queue)
{
    if (!dvt_table->synchronous)
        return dvt_table->move->run(moves, count, queue);
    dvt_workers_run(moves, count);
    return DAVIT_SUCCESS;
}

static davit_status issue_moves(const void *data, dvt_queue queue)
{
    const moves_job *job = data;

    return run_moves(job->moves, job->count, queue);
}

davit_status dvt_submit_moves(const dvt_move *moves, size_t count, dvt_stream *stream)
{
    if (!dvt_lists(stream))
        return run_moves(moves, count, stream->queue);

    moves_job *job = davit__heap_alloc(1, sizeof *job + count * sizeof *moves);

    if (job) {
        job->count = count;
        memcpy(job->moves, moves, count * sizeof *moves);
    }
    return dvt_record_work(DVT_STEP_WORK, issue_moves, job, stream);
}

static davit_status issue_program(const void *program, dvt_queue queue)
{
    return dvt_table->move->run_encoded(program, queue);
}

davit_status dvt_submit_program(const dvt_program *program, dvt_stream *stream)
{
    return submit(DVT_STEP_WORK, issue_program, program, sizeof *program, stream);
}

static davit_status issue_index(const void *job, dvt_queue queue)
{
    return dvt_table->move->index(job, queue);
}

/* A recorded call works on the CPU only where that is the back end, here and in a reduction. */
davit_status dvt_submit_index(const dvt_move_ops *ops, const dvt_indexing *job, dvt_stream *stream)
{
    return dvt_lists(stream) ? submit(DVT_STEP_WORK, issue_index, job, sizeof *job, stream)
                             : ops->index(job, stream->queue);
}

static davit_status issue_reduce(const void *job, dvt_queue queue)
{
    return dvt_table->move->reduce(job, queue);
}

davit_status dvt_submit_reduce(const dvt_move_ops *ops, const dvt_reduction *job,
                               dvt_stream *stream)
{
    return dvt_lists(stream) ? submit(DVT_STEP_WORK, issue_reduce, job, sizeof *job, stream)
                             : ops->reduce(job, stream->queue);
}

static davit_status issue_merge(const void *job, dvt_queue queue)
{
    return dvt_table->move->merge(job, queue);
}

davit_status dvt_submit_merge(const dvt_merging *job, dvt_stream *stream)
{
    return submit(DVT_STEP_WORK, issue_merge, job, sizeof *job, stream);
}

static davit_status issue_migrate(const void *job, dvt_queue queue)
{
    return dvt_table->move->migrate(job, queue);
}

davit_status davit__migrate(const dvt_migrating *job, dvt_stream *stream)
{
    return submit(DVT_STEP_WORK, issue_migrate, job, sizeof *job, stream);
}

typedef struct texture_job {
    void *array;
    davit_texture_data data;
} texture_job;

static davit_status issue_texture(const void *data, dvt_queue queue)
{
    const texture_job *job = data;

    return dvt_table->texture->upload(job->array, &job->data, queue);
}

davit_status dvt_submit_texture(void *array, const davit_texture_data *data, dvt_stream *stream)
{
    return submit(DVT_STEP_HOST_WORK, issue_texture, &(texture_job){array, *data},
                  sizeof(texture_job), stream);
}

typedef struct prefetch_job {
    const void *address;
    size_t bytes;
    bool to_host;
} prefetch_job;

static davit_status issue_prefetch(const void *data, dvt_queue queue)
{
    const prefetch_job *job = data;

    return dvt_table->memory->prefetch(job->address, job->bytes, job->to_host, queue);
}

davit_status dvt_submit_prefetch(const void *address, size_t bytes, bool to_host,
                                 dvt_stream *stream)
{
    return submit_apart("a prefetch", issue_prefetch, &(prefetch_job){address, bytes, to_host},
                        sizeof(prefetch_job), stream);
}

typedef struct call_job {
    davit_callback callback;
    void *data;
} call_job;

static davit_status issue_call(const void *data, dvt_queue queue)
{
    const call_job *job = data;

    return dvt_table->stream->call(queue, job->callback, job->data);
}

davit_status dvt_submit_call(davit_callback callback, void *data, dvt_stream *stream)
{
    return submit_apart("a callback", issue_call, &(call_job){callback, data}, sizeof(call_job),
                        stream);
}

/* On a stream of its own, since the default one would wait for, or ruin, work on others. */
davit_status davit__upload_aside(void *dst, const void *src, size_t bytes, int device)
{
    dvt_stream aside = {.queue = {NULL, device}};

    DVT_TRY(dvt_pins_review(dvt_range_of(src, bytes)));
    DVT_TRY(dvt_table->stream->create(&aside.queue.native, 0, false, device));

    const davit_status status =
        dvt_stream_await(dvt_table->memory->copy(dst, src, bytes, aside.queue), &aside);

    dvt_table->stream->destroy(aside.queue);
    return status;
}
