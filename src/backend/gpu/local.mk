## The source of both GPU plugins.
plugin_sources += src/backend/gpu/gpu.h src/backend/gpu/vendor.h \
    src/backend/gpu/map_cuda.h src/backend/gpu/map_hip.h \
    src/backend/gpu/nvidia.h src/backend/gpu/amd.h \
    src/backend/gpu/locate_amd.h src/backend/gpu/locate_nvidia.h \
    src/backend/gpu/range.c src/backend/gpu/range_nvtx.h src/backend/gpu/range_roctx.h \
    src/backend/gpu/plugin.c src/backend/gpu/context.c src/backend/gpu/device.c \
    src/backend/gpu/memory.c src/backend/gpu/stream.c src/backend/gpu/compile.c \
    src/backend/gpu/image.h src/backend/gpu/image.c src/backend/gpu/module.c \
    src/backend/gpu/exchange.c src/backend/gpu/graph.c \
    src/backend/gpu/completion.c src/backend/gpu/library.c src/backend/gpu/move.c \
    src/backend/gpu/texture.c src/backend/gpu/texture_amd.h src/backend/gpu/texture_nvidia.h
