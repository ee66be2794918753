## The source of both GPU plugins.
plugin_sources += src/backend/gpu/gpu.h
