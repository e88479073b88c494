#!/bin/bash
# Checks what the programs of samples/library do. Usage: library.sh FOLDER_OF_THE_PROGRAMS
set -euxo pipefail
PATH=$(realpath "$1"):$PATH
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"

sort_memory >printed
diff - printed <<<$'dearest first: 2 4 1 3\nreadings by time: 1.5 3.5 2.5 0.5'
sort_buffer >printed
diff - printed <<<$'permuted: -3.5 -1 0 2.5 7\nsorted: -3.5 -1 0 2.5 7'

# Each line becomes a key of eight bytes. With its line feed, it would be refused as text.
seq -w 1000000 1699999 >lines
tr '\n' '\0' <lines >keys
sort_file keys sorted 600 >printed 2>progress
diff - printed <<<'sorted 700000 keys'
grep -q ' bytes$' progress
# A key's last byte is the most significant.
rev lines | LC_ALL=C sort | rev | tr '\n' '\0' | cmp - sorted

echo old >sorted
sort_file keys sorted 0 >printed 2>progress && exit 1
diff - printed <<<'out of time: the output is as it was'
diff - sorted <<<old
