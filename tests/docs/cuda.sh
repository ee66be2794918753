#!/bin/sh
# The manual's CUDA compiles.
# shellcheck source=tests/docs/common.sh
. "${top_srcdir:?}/tests/docs/common.sh"
need "${CUDA_MISSING:+no CUDA: }$CUDA_MISSING"

blocks kernel c++ | while read -r page line file; do
    printf '#line %d "%s"\n' "$line" "$page" && cat "$file"
done >"$work/kernels.cu"

# shellcheck disable=SC2086 # a compiler may be several words
${NVCC:-nvcc} -std=c++17 -Isrc/include -c "$work/kernels.cu" -o "$work/kernels.o" ||
    fault "see above"
verdict
