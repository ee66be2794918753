/* The part of the table that drives texture units. A back end without any leaves it NULL. */
#ifndef DVT_BACKEND_TEXTURE_H
#define DVT_BACKEND_TEXTURE_H

#include "backend/backend.h"
#include "davit/texture.h"

enum {
    DVT_TEXEL_BYTES = 4,        /* of an array's elements; a double is two of them */
    DVT_TEXTURE_ALIGNMENT = 512 /* of linear memory, enough for every device */
};

typedef struct dvt_texture_units {
    unsigned long long object; /* what a kernel fetches from */
    void *array;               /* the units' own copy of the elements, for ranks 2 and 3 */
} dvt_texture_units;

/* `data` describes the texture, whose elements are in the device's own memory. */
typedef struct dvt_texture_ops {
    /* Succeeds with a zero `object` if the units cannot give what the software path would. */
    davit_status (*create)(dvt_texture_units *units, const davit_texture_data *data,
                           davit_type type, int rank, int device);
    /* Queues a copy of the elements into `array`, which is not NULL. */
    davit_status (*upload)(void *array, const davit_texture_data *data, dvt_queue queue);
    void (*destroy)(const dvt_texture_units *units, int device);
} dvt_texture_ops;

extern const dvt_texture_ops dvt_gpu_texture_ops;

#endif
