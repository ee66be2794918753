#!/bin/sh
# What davit-loops refuses, what stops a run, and its place in a build.
# shellcheck source=tests/loops/common.sh
. "${top_srcdir:?}/tests/loops/common.sh"

DAVIT_CC_FLAGS=-O1 "$PYTHON" -B "$here/test_tool.py"
