/* Transforms of contiguous complex lines, in place, by the library that a macro names: WITH_CUFFT,
 * WITH_HIPFFT, or else FFTW. Each follows the earlier work of a stream of Davit's. */
#ifndef FFT_H
#define FFT_H

#include <davit.h>

#if defined(WITH_CUFFT) || defined(WITH_HIPFFT)

#ifdef WITH_CUFFT
#include <cufft.h>
#define FFT(name) cufft##name
#define FFT_CONSTANT(name) CUFFT_##name
#define FFT_BACKEND "cuda"
#else
#include <hipfft/hipfft.h>
#define FFT(name) hipfft##name
#define FFT_CONSTANT(name) HIPFFT_##name
#define FFT_BACKEND "hip"
#endif
#define FFT_MEMORY DAVIT_MEMORY_DEVICE

typedef struct fft {
    FFT(Handle) plan;
    void *data;
} fft;

static bool fft_create(fft *f, void *data, int length, int lines, davit_stream stream)
{
    void *native = NULL;

    f->data = data;
    return davit_stream_native(&native, stream) == DAVIT_SUCCESS &&
           !FFT(PlanMany)(&f->plan, 1, &length, NULL, 1, length, NULL, 1, length, FFT_CONSTANT(Z2Z),
                          lines) &&
           !FFT(SetStream)(f->plan, native);
}

/* The sign is that of the exponent. */
static bool fft_run(const fft *f, int sign)
{
    return !FFT(ExecZ2Z)(f->plan, f->data, f->data, sign);
}

static void fft_destroy(const fft *f)
{
    FFT(Destroy)(f->plan);
}

#else

#include <fftw3.h>
#define FFT_MEMORY DAVIT_MEMORY_PINNED /* which both the CPU and kernels reach */

typedef struct fft {
    fftw_plan plans[2];
    davit_stream stream;
} fft;

static bool fft_create(fft *f, void *data, int length, int lines, davit_stream stream)
{
    f->stream = stream;
    for (int k = 0; k < 2; k++)
        f->plans[k] = fftw_plan_many_dft(1, &length, lines, data, NULL, 1, length, data, NULL, 1,
                                         length, k ? FFTW_BACKWARD : FFTW_FORWARD, FFTW_ESTIMATE);
    return f->plans[0] && f->plans[1];
}

static bool fft_run(const fft *f, int sign)
{
    if (davit_stream_sync(f->stream) != DAVIT_SUCCESS)
        return false;
    fftw_execute(f->plans[sign > 0]);
    return true;
}

static void fft_destroy(const fft *f)
{
    fftw_destroy_plan(f->plans[0]);
    fftw_destroy_plan(f->plans[1]);
}

#endif

#endif
