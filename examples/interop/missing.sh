#!/bin/sh
# Stands in for the examples that lack the tool $TOOL, so that make check says why it skips them.
case ${TOOL:?} in
openmp | openacc) echo "configure found no flags that compile $TOOL; see docs/interop.md" ;;
*-offload) echo "${TOOL%-*} needs a compiler that offloads to run on a GPU; see docs/interop.md" ;;
cuda) echo "$CUDA_MISSING" ;;
cublas) echo "${CUDA_MISSING:-cuBLAS was not found beside the CUDA runtime}" ;;
fftw) echo "FFTW was not found: install libfftw3-dev, or set CPPFLAGS and LDFLAGS" ;;
cufft) echo "${CUDA_MISSING:-cuFFT was not found beside the CUDA runtime}" ;;
hipfft) echo "${HIP_MISSING:-hipFFT was not found beside the HIP runtime}" ;;
esac
exit 77
