#!/usr/bin/env bash
# The runs behind docs/benchmarks.md. Run it again to resume.
#
#     benchmarks/published.sh DATA OUT [options of `surefoot eval`, such as --base-url URL]
set -euo pipefail
data=$1 out=$2
shift 2
options=("$@")
sets="hotpotqa 2wikimultihopqa musique"

# run NAME METHOD QUESTIONS [options]; $data, $sets and $split say what it is run on.
run() {
    for set in $sets; do
        surefoot eval "$data/$set/${split:-test}.jsonl" --docs "$data/$set/corpus.jsonl" \
            --model local --tool-calls 2 --output-tokens 300 --cache "$out/calls.db" \
            --out "$out/$1/$set" --method "$2" --limit "$3" "${@:4}" "${options[@]}"
    done
}

run main/surefoot surefoot 400
run main/rag rag 100
run main/self-reflection self-reflection 50
for method in iter-rag react bavt; do run main/$method $method 25; done
for method in search-o1 cot-sc bats voi auq; do run main/$method $method 10; done

run levels/surefoot-1-100 surefoot 50 --tool-calls 1 --output-tokens 100
run levels/surefoot-2-200 surefoot 50 --output-tokens 200
run levels/surefoot-3-500 surefoot 50 --tool-calls 3 --output-tokens 500
for method in react bavt; do
    run levels/$method-3-500 $method 10 --tool-calls 3 --output-tokens 500
done

for change in penalty=false 'guards=[]' finalizer=false free_hop=false narrow=false compare=false; do
    run "ablations/${change%=*}" surefoot 50 --set "$change"
done
split=tune run gate/never surefoot 400
split=tune run gate/always surefoot 20 --set reflection=true --set confidence_threshold=1

here=$(dirname "$0")
python "$here/variants.py" "$out/data" "$data"/{hotpotqa,2wikimultihopqa,musique}
for method in surefoot rag; do
    data=$out/data/chunks run chunks/$method $method 15
    data=$out/data/lower run lower/$method $method 15
    data=$here sets=korean run korean/$method $method 12
    sets=bamboogle run bamboogle/$method $method 40
done
