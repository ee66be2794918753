## davit-loops, which is installed as one file.
loops_sources = loops/bundle.py \
    loops/davit_loops/__init__.py loops/davit_loops/__main__.py loops/davit_loops/arrays.py \
    loops/davit_loops/build.py loops/davit_loops/clauses.py loops/davit_loops/command.py \
    loops/davit_loops/driver.py loops/davit_loops/flow.py loops/davit_loops/intrinsics.py \
    loops/davit_loops/kernel.py loops/davit_loops/launch.py loops/davit_loops/liveness.py \
    loops/davit_loops/nest.py loops/davit_loops/operands.py loops/davit_loops/outline.py \
    loops/davit_loops/parse.py loops/davit_loops/routine.py loops/davit_loops/scopes.py \
    loops/davit_loops/signatures.py loops/davit_loops/source.py loops/davit_loops/translate.py \
    loops/davit_loops/tree.py loops/davit_loops/uses.py loops/davit_loops/values.py \
    loops/davit_loops/writer.py
EXTRA_DIST += $(loops_sources) loops/davit-loops.1 pyproject.toml
CLEANFILES += loops/davit-loops

if HAVE_LOOPS
bin_SCRIPTS = loops/davit-loops
man1_MANS = loops/davit-loops.1
endif

loops/davit-loops: $(loops_sources)
	@$(MKDIR_P) loops
	$(AM_V_GEN)'$(PYTHON)' $(top_srcdir)/loops/bundle.py '$(FPARSER_PATH)' $@

## Automake has one Fortran compiler for all targets, so the tree's own marked sources are translated
## by rules of their own: $(translate) SOURCE >$@, which depend on loops/davit-loops.
translate = $(AM_V_GEN)$(MKDIR_P) $(@D) && loops/davit-loops --emit
.DELETE_ON_ERROR:
