#!/bin/sh
# A strict parser reads the timeline and davit-info's JSON, with awkward text in both.
set -eu
command -v python3 >/dev/null || { echo "python3 was not found"; exit 77; }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
info=${top_builddir:?}/src/tools/davit-info

for rank in 0 1; do
    OMPI_COMM_WORLD_RANK=$rank DAVIT_TIMELINE=$work/run "$top_builddir/tests/trace/sample"
done
DAVIT_TIMELINE=$(printf 'a"b\\\nc\377') "$info" --json >"$work/info"
DAVIT_BACKEND=check DAVIT_CHECK_DEVICES=3 DAVIT_CHECK_PEERS=pairs "$info" --json >"$work/peers"
if DAVIT_SCHEDULE='"x' "$info" --json >"$work/bad"; then exit 1; fi

python3 - "$work" "$DAVIT_BACKEND" <<'PYTHON'
import json
import sys

work, backend = sys.argv[1:]


def load(name):
    with open(f"{work}/{name}", encoding="utf-8") as file:
        return json.load(file)


def values(report):
    return {row["name"]: row["value"] for row in report["settings"]}


for rank in 0, 1:
    events = load(f"run.{rank}.json")
    assert {event["pid"] for event in events} == {rank}, events
    assert "".join(event["ph"] for event in events) == "M" + "BXE" * 5, events
    names = [event["name"] for event in events if event["ph"] == "B"]
    assert names[:3] == ['"},{"a\\', "tab\t\n\x01\x7f", "\xe9\u20ac\U0001f6a4"], names
    assert names[3] == "\ufffd" * 12 and set(names[4]) == {"\u20ac"}, names

report = load("info")
assert report["backend"] == backend and report["error"] is None, report
assert values(report)["DAVIT_TIMELINE"] == 'a"b\\\nc\ufffd', report
assert report["devices"][0]["memory_bytes"] > 0, report
for row in report["backends"]:
    assert row["available"] == (row["devices"] > 0) == (not row["reason"]), row
    assert row["name"] != backend or row["devices"] == len(report["devices"]), row

assert load("peers")["peers"] == [[True, True, False], [True, True, False], [False, False, True]]

report = load("bad")
assert report["backend"] is None and "DAVIT_SCHEDULE" in report["error"], report
assert values(report)["DAVIT_SCHEDULE"] is None, report
PYTHON
