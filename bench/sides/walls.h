/* The ways to set the walls of a staggered 2D solver's fields. */
#ifndef BENCH_WALLS_H
#define BENCH_WALLS_H

#include <stdbool.h>

enum { WALLED_FIELDS = 8, WALL_WIDTH = 2 };

/* Along an axis, a field has n points, or n + 1 if it lies on the faces, between its ghosts. */
struct walled {
    int n;
    struct walled_field {
        double *data;
        bool faces[2];
        bool odd[2]; /* its mirror image changes sign */
    } field[WALLED_FIELDS];
};

/* After `run` the ghosts are there for the next work on the side's stream. */
struct walls {
    void (*create)(const struct walled *fields);
    void (*run)(void);
    void (*destroy)(void);
};

extern const struct walls walls_davit, walls_by_hand;

#endif
