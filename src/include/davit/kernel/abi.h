/* What a compiled kernel and the library agree on. Part of davit_kernel.h; none of it is public. */
#ifndef DAVIT_KERNEL_ABI_H
#define DAVIT_KERNEL_ABI_H

#define DAVIT__ABI 2
#define DAVIT__MAX_PARAMETERS 63
#define DAVIT__MAX_PARAMETER_BYTES 4096
#define DAVIT__MAX_THREADS 1024

/* Whether a thread of a GPU takes several points; loop.h says why. */
#define DAVIT__WALKS(arrays, results) ((arrays) <= 3 || (results) > 0)

/* So many parts of a result are combined by one block of a GPU. */
#define DAVIT__FAN_IN 256

/* The blocks of a GPU share so many states of an exact sum. On the CPU each has its own. */
#define DAVIT__GPU_STATES 32

#define DAVIT__BACKWARDS (1ULL << 63)

/* Extends davit_type. */
#define DAVIT__TYPE_BOOL 13

enum davit__role {
    DAVIT__ROLE_OVER,
    DAVIT__ROLE_IN,
    DAVIT__ROLE_OUT,
    DAVIT__ROLE_VALUE,
    DAVIT__ROLE_SUM,
    DAVIT__ROLE_MINVAL,
    DAVIT__ROLE_MAXVAL,
    DAVIT__ROLE_TEXTURE,
    DAVIT__ROLE_INOUT,
    DAVIT__ROLE_MINLOC,
    DAVIT__ROLE_MAXLOC,
    DAVIT__ROLE_EXACT_SUM
};

/* NAME_davit_signature is an array of these. The first describes over(), and holds the version in
 * `type`, and the size of all the kernel's arguments. NAME_davit_type describes a variable. */
typedef struct davit__parameter {
    unsigned char role;
    unsigned char type;
    unsigned char rank;
    unsigned char alignment; /* of one element */
    unsigned size;           /* of one element */
    char name[63];
    unsigned char declares_bounds; /* 1 for an array whose lower bounds the kernel sets itself */
} davit__parameter;

/* A kernel takes one struct. It starts with the range, and goes on, for each parameter, with
 *
 *   an array      a davit__axis for each axis
 *   a value       the address to read it from or NULL, and itself
 *   a result      the address of its parts, the result's address, and a number's starting value
 *   a texture     a davit_texture_data
 *
 * After the struct comes the address of each array's first element. On a GPU, unless the kernel
 * declares the array's bounds, it is that of the element whose indices would all be 0. */
typedef struct davit__range {
    long long lower[3];
    long long count[3];
    long long chunk[3];   /* how many indices are taken together; loop.h says by whom */
    long long first_part; /* the number of this launch's first block, among those of the range */
    long long parts;      /* the blocks of the range; reduce.h says how their results meet */
    /* On a GPU, it marks this launch's parts. With DAVIT__BACKWARDS, the first blocks take the last
     * indices. */
    unsigned long long davit__key;
} davit__range;

typedef struct davit__axis {
    long long lower;
    long long extent;
    long long stride; /* in bytes */
} davit__axis;

#endif
