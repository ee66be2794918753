## Tests of migration.
c_mpi_tests += tests/migration/particles
tests_migration_particles_CPPFLAGS = $(mpi_cppflags)
tests_migration_particles_LDADD = $(mpi_test_ldadd)
EXTRA_tests_migration_particles_DEPENDENCIES = tests/mpi/libccl_imitation.la
test_options += tests/migration/particles:ranks=1,2,3,4,8
