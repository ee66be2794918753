/* What the C behind the Fortran modules shares. A procedure that takes an array is a bind(C)
 * interface straight to an entry here: a Fortran wrapper in between would make the compiler copy
 * some sections, which reads device memory on the host. Each needs an interface body of its own:
 * through procedure(name), gfortran 12 passes no C descriptors. */
#ifndef DVT_FORTRAN_BINDING_H
#define DVT_FORTRAN_BINDING_H

#include "core/private.h"
#include <ISO_Fortran_binding.h>

/* An absent optional argument is NULL. */
typedef const CFI_cdesc_t *dvt_actual;

/* Starts an entry, whose only declaration is its Fortran interface. */
#define DVT_ENTRY(name, ...)                                                \
    void davit_fortran_##name(__VA_ARGS__, int *stat, CFI_cdesc_t *errmsg); \
    void davit_fortran_##name(__VA_ARGS__, int *stat, CFI_cdesc_t *errmsg)

/* Ends an entry as ALLOCATE ends: sets stat= and errmsg=, or stops the job. */
#define DVT_FINISH(name, status) davit__fortran_finish("davit_" #name, status, stat, errmsg)

void davit__fortran_finish(const char *call, davit_status status, int *stat, CFI_cdesc_t *errmsg);

/* Prints the error line and stops the job. It is Fortran, so that it can flush Fortran's output. */
void davit__fortran_stop(void);

/* How to stop the other ranks, once there are any. */
void davit__fortran_on_stop(void (*abort_job)(void));
void davit__fortran_abort_job(void);

#define DVT_STREAM(stream) ((stream) ? *(stream) : NULL)

/* Fortran's types that a view calls opaque, and that must not be mixed. */
typedef enum dvt_family {
    DVT_FAMILY_NUMBER,
    DVT_FAMILY_LOGICAL,
    DVT_FAMILY_CHARACTER,
    DVT_FAMILY_DERIVED,
    DVT_FAMILY_OTHER_NUMBER /* of a kind that devices lack */
} dvt_family;

/* An actual argument, read. */
typedef struct dvt_array {
    davit_view view;
    int64_t lower[DAVIT_MAX_RANK];
    dvt_family family;
    int code;         /* the compiler's, for the type */
    unsigned unknown; /* a bit for each dimension whose lower bound is in doubt; see bounds.c */
    bool unstated;    /* because it is in a twin that was given no bounds */
    bool given;       /* the caller has stated the bounds, which then stay */
} dvt_array;

/* Reads an array, a scalar or a type(davit_view). Lower bounds are 1 unless the view states them.
 * `what` names the argument in the error line. */
davit_status davit__fortran_array(dvt_array *array, dvt_actual actual, const char *what);

/* The same, with the bounds that Davit knows of. */
davit_status davit__fortran_bounded(dvt_array *array, dvt_actual actual, const char *what);

/* Fails unless the axes from `first` up to `end` are known to count from 1. `cure` ends the error
 * line. */
davit_status davit__fortran_from_one(const dvt_array *array, int first, int end, const char *what,
                                     const char *cure);

/* As davit__fortran_array(), for a call that needs the view alone. */
davit_status davit__fortran_view(davit_view *view, dvt_actual actual, const char *what);

/* Reads one element, counted from 0, of an array of type(davit_view). */
davit_status davit__fortran_list_item(dvt_array *array, dvt_actual list, int64_t index,
                                      const char *what);

/* Reads the two sides of an assignment, which Fortran must allow. */
davit_status davit__fortran_pair(davit_view *dst, davit_view *src, dvt_actual dst_actual,
                                 dvt_actual src_actual);
davit_status davit__fortran_assignable(const dvt_array *dst, const dvt_array *src);

/* Counts the optional arguments that are present, which must be the first ones. */
davit_status davit__fortran_present(int *count, const dvt_actual *actuals, int most,
                                    const char *what);

/* Reads `count` integers of any kind from a scalar, a list or a table on the host. An absent
 * argument leaves `values` alone. */
davit_status davit__fortran_integers(int64_t *values, int count, dvt_actual actual,
                                     const char *what);

/* The same for values from `lowest` to INT_MAX. */
davit_status davit__fortran_ints(int *values, int count, dvt_actual actual, int lowest,
                                 const char *what);

/* Reads a scalar logical of any kind. An absent argument is false. */
davit_status davit__fortran_flag(bool *flag, dvt_actual actual, const char *what);

/* For an argument that must be logical: says whether it can be, and then makes it so. ifx describes
 * a logical as the integer of its size, and such an array is first read as integers. */
bool davit__fortran_as_logical(dvt_array *array);

/* The first is Fortran, and calls the second with a logical of each kind. */
void davit__fortran_show_logicals(void);
void davit__fortran_learn_logical(dvt_actual sample);

/* Refuses strides that no array can have. `actual` may be NULL. */
davit_status davit__fortran_strides_check(dvt_actual actual, const char *what);

/* The rest is for this library alone. */
#pragma GCC visibility push(hidden)

/* Reads its type alone. */
davit_status dvt_type_read(dvt_array *array, dvt_actual actual, const char *what);

/* Reads the descriptor itself, and takes a type(davit_view) for any other derived type. */
davit_status dvt_descriptor_read(dvt_array *array, dvt_actual actual, const char *what);

/* A type(davit_view). A function cannot have stat=, so it keeps its failure for the call that is
 * given it. views.f90 has its size and its mark, which tells it from a user's derived type. */
typedef struct dvt_fortran_view {
    int64_t mark;
    dvt_array array;
    davit_status status;
    bool made;
    char cause[187];
} dvt_fortran_view;

dvt_fortran_view dvt_view_wrap(const dvt_array *array, davit_status status);

/* Records the bounds of an allocation or a twin, whose elements lie as in `layout`. */
davit_status dvt_bounds_keep(dvt_bounds bounds, const davit_view *layout);

/* Sets an array's lower bounds from those records, or marks them unknown. */
void dvt_bounds_recover(dvt_array *array);

/* Replaces them with lbounds=, if that is present. */
davit_status dvt_bounds_state(dvt_array *array, dvt_actual lbounds);

/* Fails if any is unknown. `cure` ends the error line. */
davit_status dvt_bounds_need(const dvt_array *array, const char *what, const char *cure);

/* Makes an array of wider logicals one of `size` bytes an element, and leaves any other alone. If
 * it is to be written, this clears the other bytes on the stream. */
davit_status dvt_logicals_narrow(dvt_array *array, size_t size, bool written, davit_stream stream);

/* Reads an array whose elements lie side by side, as its bytes. */
davit_status dvt_bytes_read(void **address, size_t *bytes, dvt_actual actual, const char *what);

/* Whether the host can read what is at `address`. */
bool dvt_on_host(const void *address);

/* The value of a logical on the host. */
bool dvt_logical_value(const davit_view *scalar);

/* Reads lbounds= and ubounds= of a shape of that rank. */
davit_status dvt_bounds_read(dvt_bounds *bounds, int rank, dvt_actual ubounds, dvt_actual lbounds);

/* The same for new bounds, whose lower ones stay unless they are given. */
davit_status dvt_bounds_update(dvt_bounds *bounds, dvt_actual ubounds, dvt_actual lbounds);

/* Copies a string without its trailing blanks, cut to fit. An absent one is empty. */
void dvt_text_read(char *text, size_t size, dvt_actual actual);

#pragma GCC visibility pop

#endif
