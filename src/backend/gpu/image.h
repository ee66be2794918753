/* A look at a code object before the vendor gets it. */
#ifndef DVT_GPU_IMAGE_H
#define DVT_GPU_IMAGE_H

#include <stddef.h>

/* The vendors' loaders are given no length, so they read past the end of an image that was cut
 * short, and HIP 5 aborts on a bundle without the device's architecture. Returns what is wrong
 * with the image, or NULL. `target` is an architecture, with or without features. */
const char *dvt_gpu_image_fault(const void *image, size_t bytes, const char *target);

#endif
