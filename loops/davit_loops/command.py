"""Reads a compiler's command line, as far as translation needs to."""

import os
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from .source import Form

_FIXED = (".f", ".for", ".ftn", ".fpp", ".f77")
_FREE = (".f90", ".f95", ".f03", ".f08", ".f18")
_TAKES_VALUE = frozenset(
    """-o -I -J -D -U -L -l -x -u -z -T -B -MF -MT -MQ -include -imacros -isystem -idirafter -iquote
    -module -module-dir -Xlinker -Xpreprocessor -Xassembler -Xflang -mllvm --param -dumpbase
    -dumpdir -fintrinsic-modules-path""".split()
)
_JOINED = re.compile(r"(-MF|-[oIJDUx])(.+)", re.DOTALL)
_NOT_FOR_PREPROCESSING = re.compile(r"-c|-S|-o|-M.*|-l.*|-L.*|-Wl,.*|-Xlinker|-P|-save-temps.*|-x")


@dataclass(eq=False)
class Word:
    """An option with its value, or a file."""

    words: list[str]
    option: str = ""
    value: str = ""


@dataclass
class Source:
    word: Word
    language: str  # from -x

    @property
    def path(self) -> Path:
        return Path(self.word.words[0])


@dataclass
class Command:
    compiler: list[str]
    arguments: list[Word] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)

    @staticmethod
    def read(words: list[str]) -> "Command":
        command, language = Command([]), "none"
        rest = iter(_expanded(words))
        for text in rest:
            word = Word([text], text if text.startswith("-") else "")
            if text in _TAKES_VALUE:
                word.value = next(rest, "")
                word.words.append(word.value)
            elif joined := _JOINED.fullmatch(text):
                word.option, word.value = joined[1], joined[2]
            language = word.value if word.option == "-x" else language
            suffix = os.path.splitext(text)[1].lower()
            is_fortran = suffix in _FIXED + _FREE if language == "none" else language[:1] == "f"
            if not word.option and is_fortran and os.path.isfile(text):
                command.sources.append(Source(word, language))
            elif not word.option and not command.arguments and (not suffix or not command.compiler):
                command.compiler.append(text)  # which may have a launcher before it
                continue
            command.arguments.append(word)
        return command

    def values(self, *options: str) -> list[str]:
        return [word.value for word in self.arguments if word.option in options]

    def last(self, pattern: str) -> re.Match[str] | None:
        found = (re.fullmatch(pattern, word.option) for word in reversed(self.arguments))
        return next(filter(None, found), None)

    @property
    def compiles(self) -> bool:
        return not self.last("-E|-###")

    @property
    def module_output(self) -> Path:
        return Path([".", *self.values("-J", "-module", "-module-dir")][-1])

    def search_path(self, source: Source) -> list[Path]:
        """For modules and include files, in gfortran's order."""
        return [Path(), source.path.parent, *map(Path, self.values("-I")), self.module_output]

    def form(self, source: Source) -> Form:
        chosen = self.last(r"-f(fixed|free)-form|-(?:M|)(fixed|free)")
        by_name = source.language.startswith("f77") or source.path.suffix.lower() in _FIXED
        length = self.last(r"-ffixed-line-length[-=](\d+|none)")
        openmp = self.last(r"-[fq](no-)?openmp|-mp")
        simd = self.last(r"-f(no-)?openmp-simd")
        debug = self.last(r"-fd-lines-as-(code|comments)|-d[-_]lines|-Mdlines")
        threads = bool(openmp and not openmp[1])
        return Form(
            fixed="fixed" in chosen[0] if chosen else by_name,
            columns=int(length[1].replace("none", "0")) if length else 72,
            openmp=threads,
            conditional=threads or bool(simd and not simd[1]),
            debug_lines=bool(debug and debug[1] != "comments"),
            include_path=[*self.search_path(source)[1:], Path()],
        )

    def preprocesses(self, source: Source) -> bool:
        if self.last("-fpreprocessed"):
            return False
        if chosen := self.last("-cpp|-fpp|-nocpp"):
            return chosen[0] != "-nocpp"
        if source.language != "none":
            return source.language.endswith("cpp-input")
        return source.path.suffix[1:2] == "F" or source.path.suffix == ".fpp"

    def preprocessor(self, source: Source) -> list[str]:
        options = [
            w for w in self.arguments if w.option and not _NOT_FOR_PREPROCESSING.fullmatch(w.option)
        ]
        language = ["-x", source.language] if source.language != "none" else []
        words = [text for word in options for text in word.words]
        return [*self.compiler, *words, "-E", *language, *source.word.words]

    def words(self, copies: list[tuple[Source, Path]]) -> list[str]:
        """The arguments, with copies for those sources."""
        instead = {source.word: [str(copy)] for source, copy in copies}
        return [text for word in self.arguments for text in instead.get(word, word.words)]

    def dependency_file(self, source: Source) -> Path | None:
        if not self.last("-MM?D?"):
            return None
        outputs = [Path(name).with_suffix(".d") for name in self.values("-o")]
        return [Path(source.path.stem + ".d"), *outputs, *map(Path, self.values("-MF"))][-1]


def _expanded(words: list[str]) -> list[str]:
    expanded = []
    for word in words:
        listed = word.startswith("@") and os.path.isfile(word[1:])
        expanded += shlex.split(os.fsdecode(Path(word[1:]).read_bytes())) if listed else [word]
    return expanded
