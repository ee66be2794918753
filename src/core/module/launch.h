/* The steps of a launch: pack the arguments, shape the grid, run. */
#ifndef DVT_LAUNCH_H
#define DVT_LAUNCH_H

#include "core/graph/record.h"
#include "core/module/module.h"

/* shape.c: pure functions. */

typedef struct dvt_shape {
    davit__range range; /* all of it */
    int64_t points;
    unsigned threads[3];
    int64_t span[3];   /* the indices that one block covers */
    int64_t blocks[3]; /* in all */
    int64_t most[3];   /* blocks in one launch */
    size_t shared_bytes;
    bool given; /* the caller has chosen the threads */
} dvt_shape;

/* `grid` or `range` may be NULL. */
davit_status dvt_shape_choose(dvt_shape *shape, const davit_grid *grid, const davit_range *range,
                              const dvt_kernel *kernel, bool on_cpu);

/* The launch that starts with block `at`: its grid, and its part of the range. Moves `at` on, and
 * returns whether another follows. All three are kept between calls, and start zeroed. */
bool dvt_shape_cut(unsigned grid[3], davit__range *part, int64_t at[3], const dvt_shape *shape);

/* arguments.c */

/* The size of the largest result. */
enum { DVT_RESULT_BYTES = sizeof(davit_exact_sum) };

typedef struct dvt_result {
    size_t offset; /* of the address of its parts, which the result's own address follows */
    size_t bytes;
    void *destination;
    bool pageable; /* out of the kernel's reach */
    int role;
} dvt_result;

typedef struct dvt_packed {
    _Alignas(max_align_t) char parameters[DAVIT__MAX_PARAMETER_BYTES];
    size_t bytes;
    dvt_address addresses[2 * DAVIT__MAX_PARAMETERS];
    size_t address_count;
    dvt_result results[DAVIT__MAX_PARAMETERS];
    int result_count;
    bool fast;           /* the arrays suit the kernel's fast entry */
    uint64_t indirect;   /* a bit for each value that the kernel reads from memory */
    uint64_t endangered; /* and for each of those within the span of an array that it writes */
} dvt_packed;

/* Checks the arguments, and lays out all but the range and the results' addresses. A call with
 * no stream is `blocking`, and comes after the default streams that may write its arguments. */
davit_status dvt_arguments_pack(dvt_packed *packed, const dvt_kernel *kernel, const davit_arg *args,
                                int count, dvt_stream *stream, bool blocking);

/* Puts an address among the parameters. */
void dvt_packed_address(dvt_packed *packed, size_t offset, const void *address, int64_t low,
                        int64_t high);

/* Fails unless kernels on `device` reach the bytes. */
davit_status dvt_reach_check(const void *address, size_t bytes, int device);

/* value.c: who reads a scalar. `blocking` is as above. */

/* Makes a scalar ready for the host to read, or refuses it. */
davit_status dvt_value_await(const davit_view *given, dvt_stream *stream, bool blocking);

/* Does that, or else finds that the kernel must read it, and sets `*indirect`. */
davit_status dvt_value_choose(bool *indirect, const davit_view *given,
                              const davit__parameter *parameter, dvt_stream *stream, bool blocking);

/* alias.c, for a declared kernel whose arguments have been checked. */

typedef struct dvt_aliases {
    davit_arg args[DAVIT__MAX_PARAMETERS];
    davit_view copies[DAVIT__MAX_PARAMETERS];
} dvt_aliases;

/* Sets a bit for each input or indirect value that shares elements with an output, and refuses
 * other overlaps. */
davit_status dvt_aliases_find(uint64_t *inputs, const dvt_kernel *kernel, const davit_arg *args,
                              const dvt_packed *packed);

/* Queues copies of those inputs, and gives arguments that name them. Close it, also after a
 * failure. */
davit_status dvt_aliases_open(dvt_aliases **aliases, uint64_t inputs, const davit_arg *args,
                              int count, dvt_stream *stream);
void dvt_aliases_close(dvt_aliases *aliases, dvt_stream *stream);

/* No argument shows which of its module's variables a kernel uses. So launches note one address of
 * the module's as used, and reads and writes of symbols another, and each follows the other's. */
static inline dvt_range dvt_module_token(const dvt_module *module, int device, bool symbols)
{
    return dvt_range_of((const char *)&module->loaded[device] + symbols, 1);
}

/* scalar.c. A parameter's type is a davit_type or DAVIT__TYPE_BOOL. */

/* Whether elements of one size can stand for each other as they are. */
bool dvt_type_passes(davit_type given, int type);

/* The size of a parameter that can hold logicals, or 0. */
size_t dvt_logical_size(const davit__parameter *parameter);

/* The error for a view of another type than the parameter's. */
davit_status dvt_type_refuse(const davit_view *given, const davit__parameter *parameter);

/* Whether a scalar needs no conversion. */
bool dvt_scalar_is_exact(const davit_view *given, const davit__parameter *parameter);

/* Converts as an assignment does, or fails if the value is out of the type's range. */
davit_status dvt_scalar_convert(void *value, const davit_view *given,
                                const davit__parameter *parameter);

/* What a result is over an empty range. `value` arrives zeroed. */
void dvt_result_start(void *value, const davit__parameter *parameter);

/* texture.c: davit_texture_bind() for a kernel on `device`, or on the texture's own if -1. */
davit_status dvt_texture_bind(davit_texture_data *data, davit_texture handle, davit_type type,
                              int rank, int device);

#endif
