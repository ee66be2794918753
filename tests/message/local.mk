## Tests of messages.
EXTRA_DIST += tests/message/support.h

c_mpi_tests += tests/message/ends
tests_message_ends_CPPFLAGS = $(mpi_cppflags)
tests_message_ends_LDADD = $(mpi_test_ldadd)
test_options += tests/message/ends:ranks=3

c_mpi_tests += tests/message/faults
tests_message_faults_CPPFLAGS = $(mpi_cppflags)
tests_message_faults_LDADD = $(mpi_test_ldadd)
test_options += tests/message/faults:ranks=2
test_options += tests/message/faults:backends=check

c_mpi_tests += tests/message/memory
tests_message_memory_CPPFLAGS = $(mpi_cppflags)
tests_message_memory_LDADD = $(mpi_test_ldadd)
test_options += tests/message/memory:ranks=2

c_mpi_tests += tests/message/order
tests_message_order_CPPFLAGS = $(mpi_cppflags)
tests_message_order_LDADD = $(mpi_test_ldadd)
test_options += tests/message/order:ranks=1,2

c_mpi_tests += tests/message/progress
tests_message_progress_CPPFLAGS = $(mpi_cppflags)
tests_message_progress_LDADD = $(mpi_test_ldadd)
test_options += tests/message/progress:ranks=2,3

c_mpi_tests += tests/message/rules
tests_message_rules_CPPFLAGS = $(mpi_cppflags)
tests_message_rules_LDADD = $(mpi_test_ldadd)
test_options += tests/message/rules:ranks=1,3

c_mpi_tests += tests/message/schedule
tests_message_schedule_CPPFLAGS = $(mpi_cppflags)
tests_message_schedule_LDADD = $(mpi_test_ldadd)
test_options += tests/message/schedule:ranks=1,2,3,4,8

c_mpi_tests += tests/message/threads
tests_message_threads_CPPFLAGS = $(mpi_cppflags)
tests_message_threads_LDADD = $(mpi_test_ldadd)
test_options += tests/message/threads:ranks=1,2
