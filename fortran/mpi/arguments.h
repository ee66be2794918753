/* Reading the arguments that several kinds of plan take. */
#ifndef DVT_FORTRAN_MPI_ARGUMENTS_H
#define DVT_FORTRAN_MPI_ARGUMENTS_H

#include "join.h"

enum { DVT_MOST_FIELDS = 16 };

#define DVT_FIELDS f1, f2, f3, f4, f5, f6, f7, f8, f9, f10, f11, f12, f13, f14, f15, f16
#define DVT_FIELD_PARAMETERS                                                                  \
    dvt_actual f1, dvt_actual f2, dvt_actual f3, dvt_actual f4, dvt_actual f5, dvt_actual f6, \
        dvt_actual f7, dvt_actual f8, dvt_actual f9, dvt_actual f10, dvt_actual f11,          \
        dvt_actual f12, dvt_actual f13, dvt_actual f14, dvt_actual f15, dvt_actual f16

typedef struct dvt_fields {
    int count;
    davit_view *views; /* `room`, or from the heap for a long list */
    davit_view room[DVT_MOST_FIELDS];
} dvt_fields;

/* Reads the DVT_MOST_FIELDS plain arguments, or else the list of views that fields= gave. Release
 * the result after a failure too. */
davit_status dvt_fields_read(dvt_fields *read, const dvt_actual *plain, dvt_actual list);
void dvt_fields_release(dvt_fields *fields);

/* Reads dimensions, which count from 1, into `room` as axes, which count from 0. `list` then points
 * there, or is NULL if the argument is absent. */
davit_status dvt_axes_read(const int **list, int *room, int count, dvt_actual actual,
                           const char *what);

#endif
