## Tests of messages.
EXTRA_DIST += tests/message/cargo.h

c_mpi_tests += tests/message/schedule
tests_message_schedule_CPPFLAGS = $(mpi_cppflags)
tests_message_schedule_LDADD = $(mpi_test_ldadd)
test_options += tests/message/schedule:ranks=1,2,3,4,8
