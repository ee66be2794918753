/* The run time of marked loops. davit-loops turns a nest into these calls:
 *
 *     begin                     takes a frame, unless the range is empty
 *     part, text ..., operands  for the nest, and then for each routine that it calls
 *     run                       launches, and gives the frame back
 *
 * The text is C that names its operands and knows none of their types. It is asked for once, and
 * kept in the loop's site. A variant is that text, compiled for one form of each operand: where it
 * is, and which facts about it are constants of the kernel. Facts start as constants where that
 * makes a faster kernel, and become arguments for good once they have been seen to change. So no
 * result depends on what is constant, and a loop has few variants. */
#ifndef DVT_FORTRAN_LOOP_H
#define DVT_FORTRAN_LOOP_H

#include "davit/kernel/abi.h"
#include "fortran/c/binding.h"
#include <stdatomic.h>

#pragma GCC visibility push(hidden)

enum {
    DVT_LOOP_VERSION = 1,           /* of these calls, and of davit/kernel/fortran.h */
    DVT_LOOP_SMALL_BYTES = 2048,    /* the largest array that travels with a launch */
    DVT_LOOP_PRIVATE_BYTES = 65536, /* the largest private array */
    DVT_LOOP_PARTS = 256
};

/* As in loops.f90. */
typedef enum dvt_loop_role {
    DVT_LOOP_READ = 1,
    DVT_LOOP_WRITE,
    DVT_LOOP_READ_ON, /* these two are for arrays of assumed size, and become the first two */
    DVT_LOOP_WRITE_ON,
    DVT_LOOP_PRIVATE,
    DVT_LOOP_TYPE, /* a sample of a type, or an index, which the text declares */
    DVT_LOOP_SUM,
    DVT_LOOP_MAX, /* also .or. */
    DVT_LOOP_MIN  /* also .and. */
} dvt_loop_role;

typedef enum dvt_loop_place {
    DVT_LOOP_NOWHERE, /* absent, not allocated, private or a sample */
    DVT_LOOP_MEMORY,  /* where the kernel reaches it */
    DVT_LOOP_VALUE    /* among the kernel's parameters */
} dvt_loop_place;

/* What lets a kernel work out the addresses in several arrays at once. Operands go by number. */
typedef struct dvt_loop_likeness {
    int strides_of; /* the first with the same strides */
    int lower_of;   /* the first with the same lower bounds, or -1 if those are small, and follow */
    signed char lower[DAVIT_MAX_RANK];
} dvt_loop_likeness;

/* Of a scalar, of an array that is small or private, or of one in memory. */
typedef union dvt_loop_facts {
    char value[16];
    davit__axis axis[DAVIT_MAX_RANK];
    dvt_loop_likeness likeness;
} dvt_loop_facts;

typedef struct dvt_loop_operand {
    dvt_array array;
    const void *address; /* the program's variable; NULL for a constant */
    const char *name;    /* in the text, then a blank, then in Fortran; not terminated */
    int name_length;
    int part;
    dvt_loop_role role;
    dvt_loop_place place;
    bool constant; /* its facts are worth compiling into the kernel */
    bool member;   /* of a family q(:)%f, which ends with an absent one */
    int64_t index; /* in its family */
    int64_t count; /* of its elements */
    size_t table;  /* where the frame keeps a small array's elements */
    size_t fact_bytes;
    dvt_loop_facts facts;
} dvt_loop_operand;

typedef struct dvt_loop_part {
    const char *name, *file; /* not terminated */
    int name_length, file_length, line;
} dvt_loop_part;

/* Grows, and stays terminated. After a failure to allocate it takes no more. */
typedef struct dvt_loop_text {
    char *data;
    size_t length, room;
    bool failed;
} dvt_loop_text;

typedef struct dvt_loop_form {
    dvt_loop_place place;
    bool fixed; /* the facts are constants of the kernel */
    bool member;
    int64_t index;
    int64_t capacity;                       /* in elements, of an array that is small or private */
    size_t facts_at, elements_at, lower_at; /* among the given values, or 0 */
    dvt_loop_facts facts;
} dvt_loop_form;

typedef struct dvt_loop_variant {
    struct dvt_loop_variant *older;
    davit_kernel kernel;
    size_t given_bytes;
    int count;
    dvt_loop_form forms[];
} dvt_loop_variant;

typedef struct dvt_loop_site {
    _Atomic(dvt_loop_variant *) newest;
    dvt_loop_text text; /* of each part in turn, with a zero byte before each */
} dvt_loop_site;

/* How the kernel's given values start. */
typedef struct dvt_loop_origin {
    int64_t first[3], step[3];
} dvt_loop_origin;

typedef struct dvt_loop_frame {
    _Atomic(void *) *handle; /* the program's saved variable */
    dvt_loop_site *site;     /* NULL in a loop's first run, which gives its text */
    dvt_loop_text text;
    davit_stream stream;
    bool copies_tables; /* the CPU reaches small arrays anyway, but a graph must keep them */
    bool assignment;    /* of arrays, whose range is the shape of the one that is written */
    davit_range range;
    dvt_loop_origin origin;
    int part_count, count, room;
    dvt_loop_operand *operands;
    dvt_array inner;     /* of rank 0, unless the next array is p(:)%v(:) and this is one v */
    const void *ends[2]; /* NULL, unless the next array is p(:)%x: its first and last element */
    size_t table_bytes;
    const void *pageable[32]; /* recent answers of the vendor, who is slow to give them */
    dvt_loop_part parts[DVT_LOOP_PARTS];
    char tables[DAVIT__MAX_PARAMETER_BYTES];
} dvt_loop_frame;

/* type(davit_loop_call). The axes are the kernel's, with the fastest first. */
typedef struct dvt_loop_call {
    int64_t first[3], last[3], step[3];
    dvt_loop_frame *frame;
} dvt_loop_call;

/* Stops the program after a failure, which is about `operand` unless that is NULL. */
_Noreturn void dvt_loop_stop(davit_status status, const dvt_loop_frame *frame,
                             const dvt_loop_operand *operand);

static inline void dvt_loop_check(davit_status status, const dvt_loop_frame *frame,
                                  const dvt_loop_operand *operand)
{
    if (status != DAVIT_SUCCESS)
        dvt_loop_stop(status, frame, operand);
}

/* The length of an operand's name in the text. Its Fortran name follows that and a blank. */
int dvt_loop_name_length(const dvt_loop_operand *operand);

static inline bool dvt_loop_is_memory_array(const dvt_loop_operand *operand)
{
    return operand->place == DVT_LOOP_MEMORY && operand->fact_bytes;
}

static inline bool dvt_loop_reduces(const dvt_loop_operand *operand)
{
    return operand->role >= DVT_LOOP_SUM;
}

/* source.c */

void dvt_loop_text_add(dvt_loop_text *text, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Writes the variant's kernel, whose parameters are the given values, each operand that is in
 * memory, and after each reduction its result. */
void dvt_loop_source(dvt_loop_text *source, const dvt_loop_frame *frame,
                     const dvt_loop_variant *variant);

/* variant.c: finds or makes the variant for the frame's operands, and the site if it has none. */
davit_status dvt_loop_variant_get(const dvt_loop_variant **variant, dvt_loop_frame *frame);

/* NULL if the loop has not run since the library started. */
dvt_loop_site *dvt_loop_site_find(void *handle);

#pragma GCC visibility pop

#endif
