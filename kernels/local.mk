## Device code: kernels.cu and every file that it includes.
kernel_sources +=
