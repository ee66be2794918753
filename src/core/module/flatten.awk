# Prints a header, with those that it includes in quotes written out in place, each once.
BEGIN {
    flatten(ARGV[1])
    exit
}

function flatten(path,    directory, line, parts, got) {
    if (path in seen)
        return
    seen[path] = 1
    directory = path
    sub(/[^\/]*$/, "", directory)
    while ((got = (getline line < path)) > 0) {
        if (line ~ /^#include "/) {
            split(line, parts, "\"")
            flatten(directory parts[2])
        } else {
            print line
        }
    }
    if (got < 0) {
        print "cannot read " path > "/dev/stderr"
        exit 1
    }
}
