# Part of tests/run: reads the output of one run, and prints a PASS, FAIL or SKIP line for each
# cmocka case, or one for the whole of any other program. Needs label, kind, status and limit.
#
# Every rank may report a case, so cases are told apart by name, and a failure anywhere wins.

function ending() {
    if (status == 124)
        return "no end after " limit " s"
    return status > 128 ? "killed by signal " (status - 128) : "exit status " status
}

function verdict(word, text) {
    print word ": " label (text == "" ? "" : ": " text)
}

{ name = substr($0, 14) }

/^\[=+\] rank / { framed = 0 }
/^\[ RUN      \] / {
    if (!(name in started))
        order[++cases] = name
    started[name]++
    said = ""
    next
}
/^\[       OK \] / { ended[name]++; passed[name] = 1; next }
/^\[  SKIPPED \] / { ended[name]++; if (reason[name] == "") reason[name] = said; next }
/^\[  (FAILED |ERROR  ) \] / {
    failed[name] = 1
    # cmocka leaves a failed group teardown out of its exit status.
    if (name ~ /^GROUP (SETUP|TEARDOWN)/)
        group = name
    next
}
/[^ \t]/ && !/^\[(=+|  PASSED  )\]/ && !/^ *(STOP 77|[0-9]+ SKIPPED TEST)/ && !launcher_notice() {
    said = $0
    sub(/^ *(skipped: )?/, "", said)
}

# Open MPI frames its remarks on a non-zero exit with dashes.
function launcher_notice() {
    if ($0 ~ /^-----------*$/) {
        framed = !framed
        return 1
    }
    return framed
}

END {
    for (i = 1; i <= cases; i++) {
        name = order[i]
        if (name in failed || (status != 0 && ended[name] < started[name])) {
            verdict("FAIL", name (name in failed ? "" : " (" ending() ")"))
            failures++
        } else if (name in passed) {
            verdict("PASS", name)
        } else if (name in ended) {
            verdict("SKIP", name (reason[name] == "" ? "" : ": " reason[name]))
        } else {
            verdict("FAIL", name " (the program ended inside it)")
        }
    }
    if (group != "")
        verdict("FAIL", group)
    else if (status == 77 && !cases)
        verdict("SKIP", said)
    else if (status != 0 && !failures)
        verdict("FAIL", ending())
    else if (!cases && (kind == "c" || kind == "c_mpi"))
        verdict("FAIL", "no cmocka case ran")
    else if (!cases)
        verdict("PASS", "")
}
