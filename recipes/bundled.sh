#!/bin/sh
# Rebuild the bundled English model: a teacher, and then its student. Run it again to resume.
#   recipes/bundled.sh EWT_FOLDER TEXT_FOLDER OUT_FOLDER
# `arcbraid fetch` makes EWT_FOLDER. The model's card lists what TEXT_FOLDER held.
set -eu
ewt=$1/en_ewt texts=$2 out=$3
ls "$texts"/*.txt* >/dev/null  # Fail now, and not after the teacher's hour.

set -- --train "$ewt-ud-train.conllu.gz" --train "propbank=$ewt-propbank-train.sdp.gz" \
    --dev "$ewt-ud-dev.conllu.gz" --dev "propbank=$ewt-propbank-dev.sdp.gz" --resume
[ -d "$out/teacher" ] || arcbraid train "$@" --preset accurate --out "$out/teacher"

for text in "$texts"/*.txt*; do
    set -- "$@" --text "$text"
done
arcbraid distill "$@" --teacher "$out/teacher" --cache "$out/labels" \
    --config "$(dirname "$0")/bundled.toml" --out "$out/en"
