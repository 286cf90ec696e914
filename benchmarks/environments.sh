#!/bin/sh
# The runs behind docs/environments.md. Run it again to resume.
#   benchmarks/environments.sh ALFWORLD_SPLIT WEBSHOP_FOLDER OUT [flags for surefoot eval]
set -eu
alfworld=$1 webshop=$2 out=$3
shift 3

play() {
    name=$1
    shift
    surefoot eval "$@" --model local --cache "$out/calls.db" --out "$out/$name"
}

for method in surefoot react auq; do
    play "webshop/$method" "$webshop" --environment webshop --method $method \
        --tool-calls 10 --limit 40 "$@"
    play "alfworld/$method" "$alfworld" --environment alfworld --method $method \
        --tool-calls 30 --limit 24 "$@"
done
