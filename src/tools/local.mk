## Installed programs. Each sets its _LDADD to $(davit_ldadd), and its _LDFLAGS to nothing.
bin_PROGRAMS +=
