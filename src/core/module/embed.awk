# Prints a header as the initialiser of a C string, with the headers that it includes in quotes
# written out in place, since a run-time compiler is given one text. It is an array of characters
# because C limits the length of a string literal.
BEGIN {
    for (n = 1; n < 127; n++)
        code[sprintf("%c", n)] = n
    embed(ARGV[1])
    print "0"
    exit
}

function embed(path,    directory, line, parts, got, k) {
    if (path in seen)
        return
    seen[path] = 1
    directory = path
    sub(/[^\/]*$/, "", directory)
    while ((got = (getline line < path)) > 0) {
        if (line ~ /^#include "/) {
            split(line, parts, "\"")
            embed(directory parts[2])
            continue
        }
        for (k = 1; k <= length(line); k++)
            printf "%d,", code[substr(line, k, 1)]
        print "10,"
    }
    if (got < 0) {
        print "cannot read " path > "/dev/stderr"
        exit 1
    }
}
