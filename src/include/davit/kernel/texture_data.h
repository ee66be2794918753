/* A texture as a kernel holds it. Part of davit.h and of davit_kernel.h. */
#ifndef DAVIT_KERNEL_TEXTURE_DATA_H
#define DAVIT_KERNEL_TEXTURE_DATA_H

/* What a coordinate outside the texture reads. */
typedef enum davit_address {
    DAVIT_ADDRESS_CLAMP = 0,  /* the nearest edge */
    DAVIT_ADDRESS_WRAP = 1,   /* the texture repeats */
    DAVIT_ADDRESS_MIRROR = 2, /* the texture repeats, reversed every other time */
    DAVIT_ADDRESS_BORDER = 3  /* zero */
} davit_address;

typedef enum davit_filter {
    DAVIT_FILTER_NEAREST = 0, /* the element that holds the point */
    DAVIT_FILTER_LINEAR = 1   /* interpolated between the centres of the elements around it */
} davit_filter;

/* The fields are Davit's own. Callers hold it by value, so its size never changes. */
typedef struct davit_texture_data {
    unsigned long long object; /* the vendor's texture object, or 0 for the software path */
    const void *elements;      /* contiguous */
    long long extent[3];
    unsigned char address[3];
    unsigned char filter;
    unsigned char normalized;
} davit_texture_data;

/* The parameter of a kernel. davit_texture_bind() fills in `data`. */
typedef struct davit_texture_int {
    davit_texture_data data;
} davit_texture_int;

typedef struct davit_texture_float {
    davit_texture_data data;
} davit_texture_float;

typedef struct davit_texture_double {
    davit_texture_data data;
} davit_texture_double;

#endif
