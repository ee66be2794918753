## Device code: kernels.cu and every file that it includes.
kernel_sources += \
    kernels/allreduce.cuh \
    kernels/exchange.cuh \
    kernels/kernels.cu \
    kernels/marked.cuh \
    kernels/move.h \
    kernels/move_access.h \
    kernels/move_combine.h \
    kernels/move_merge.h \
    kernels/move_migrate.h \
    kernels/move_table.h \
    kernels/move_total.h \
    src/backend/mailbox.h \
    src/backend/move_merge.h \
    src/backend/move_migrate.h \
    src/backend/move_number.h \
    src/backend/move_total.h \
    src/include/davit/copy.h \
    src/include/davit/kernel/terms.h \
    src/include/davit/total.h \
    src/include/davit/view.h
