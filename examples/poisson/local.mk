## The Poisson solver, once for each FFT library that m4/davit_interop.m4 has found. Only make check
## builds it, and examples/interop/missing.sh reports the libraries that are not there.

poisson_sources = examples/poisson/poisson.c examples/poisson/fft.h
test_options += examples/poisson/*:ranks=1,4,6 examples/poisson/fftw:backends=host,check \
    examples/poisson/cufft:backends=cuda examples/poisson/hipfft:backends=hip

if HAVE_FFTW
plain_mpi_tests += examples/poisson/fftw
endif
examples_poisson_fftw_SOURCES = $(poisson_sources)
examples_poisson_fftw_CPPFLAGS = $(mpi_cppflags)
examples_poisson_fftw_LDADD = $(mpi_ldadd) -lfftw3 -lm

if HAVE_CUFFT
plain_mpi_tests += examples/poisson/cufft
endif
examples_poisson_cufft_SOURCES = $(poisson_sources)
examples_poisson_cufft_CPPFLAGS = $(mpi_cppflags) $(CUDA_CPPFLAGS) -DWITH_CUFFT
examples_poisson_cufft_LDADD = $(mpi_ldadd) $(CUDA_RUNTIME_LIBS) -lcufft -lm

if HAVE_HIPFFT
plain_mpi_tests += examples/poisson/hipfft
endif
examples_poisson_hipfft_SOURCES = $(poisson_sources)
examples_poisson_hipfft_CPPFLAGS = $(mpi_cppflags) $(HIP_CPPFLAGS) -DWITH_HIPFFT
examples_poisson_hipfft_LDADD = $(mpi_ldadd) $(HIP_LIBS) -lhipfft -lm
