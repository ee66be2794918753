# Reads the fenced blocks of Markdown pages; local.mk describes their kinds.
#
# With only=KIND it prints the text of those blocks. With into=DIRECTORY it writes each block to a
# file there, and prints "KIND LANGUAGE PAGE LINE FILE [SOURCE]".

function kind_of() {
    if (language !~ /^(c|c\+\+|fortran)$/)
        return language ~ /^(|cmake|output|sh|tcl|text)$/ ? "text" : "unknown"
    if (source != "")
        return "excerpt"
    if (text ~ /\n(program |int main\()/)
        return "program"
    if (language == "c++" || text ~ /\nDAVIT_(KERNEL|FUNCTION|GLOBAL|CONSTANT)/)
        return "kernel"
    return "fragment"
}

function end_block(    file) {
    if (only == kind_of())
        print substr(text, 2)
    if (into != "") {
        file = into "/block" ++blocks
        print substr(text, 2) >file
        close(file)
        print kind_of(), (language == "" ? "text" : language), FILENAME, first, file, source
    }
}

/^ *```/ {
    if (inside) {
        end_block()
    } else {
        language = $0
        sub(/^ *```/, "", language)
        source = before ~ /^<!-- from [^ ]+ -->$/ ? substr(before, 11, length(before) - 14) : ""
        first = FNR + 1
        text = ""
    }
    inside = !inside
    before = ""
    next
}
inside { text = text "\n" $0 }
{ before = $0 }
