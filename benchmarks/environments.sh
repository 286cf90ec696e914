#!/usr/bin/env bash
# The runs behind docs/environments.md. Run it again to resume.
#
#     benchmarks/environments.sh ALFWORLD_SPLIT WEBSHOP_FOLDER OUT [options of `surefoot eval`]
set -euo pipefail
alfworld=$1 webshop=$2 out=$3
shift 3
options=(--model local --cache "$out/calls.db" "$@")

# shop NAME METHOD GOALS [options]
shop() {
    surefoot eval "$webshop" --environment webshop --tool-calls 10 \
        --out "$out/$1" --method "$2" --limit "$3" "${@:4}" "${options[@]}"
}

for method in surefoot react auq; do
    shop webshop/$method $method 40
    surefoot eval "$alfworld" --environment alfworld --tool-calls 30 \
        --out "$out/alfworld/$method" --method $method --limit 24 "${options[@]}"
    for window in 1 5 null; do
        shop windows/$method-$window $method 10 --set keep_evidence=false --set memory_window=$window
    done
done
