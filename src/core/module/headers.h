/* The headers of a source. Run-time compilers do not say which they read, so this takes in every
 * file that any #include could mean, whether or not an #if skips it. */
#ifndef DVT_MODULE_HEADERS_H
#define DVT_MODULE_HEADERS_H

#include "backend/module.h"
#include <sys/types.h>

enum { DVT_MOST_HEADERS = 256, DVT_MOST_STANDARD_HEADERS = 16 };

typedef struct dvt_header_file {
    char *path;
    char *text;
    size_t bytes;
    dev_t device;
    ino_t inode;
} dvt_header_file;

/* One file that one #include could mean. */
typedef struct dvt_include {
    int from;         /* the header that has the directive, or -1 for the source */
    const char *name; /* in that text, with its quotes */
    size_t length;
    int to;
    bool chosen; /* of the directive's files, the one that a compiler takes */
} dvt_include;

typedef struct dvt_headers {
    dvt_header_file files[DVT_MOST_HEADERS];
    int file_count;
    dvt_include *includes; /* those of one text are in its order */
    size_t include_count;
    /* The headers of C's that are included, and that the dialect stands for. */
    const char *standard[DVT_MOST_STANDARD_HEADERS];
    int standard_count;
    bool dialect;  /* davit_kernel.h is included */
    bool complete; /* the compiler can read no other file */
} dvt_headers;

/* Release them with dvt_headers_free(), also after a failure. */
davit_status dvt_headers_find(dvt_headers *headers, const dvt_source *source);
void dvt_headers_free(dvt_headers *headers);

#endif
