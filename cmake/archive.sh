#!/bin/bash
# archive.sh PROGRAM NAME.tar.gz: packs the program with its manual, its libraries and their licences.
set -euo pipefail
program=$1 archive=$2
root=$(realpath "$(dirname "$0")/..")
name=$(basename "$archive" .tar.gz)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
umask 022
top=$scratch/$name
licences=$top/share/doc/vastsort/licences

# Copies the licence of the package that has a file, and the standard texts to which it refers.
copy_licence() {
  local package text
  # A package may list a file under /lib that is found under /usr/lib, or the other way round.
  if ! package=$(dpkg-query --search "*/${1##*/}" | sed -n '1s/:.*//p'); then
    echo "$0: cannot find the licence of $1, as no Debian or Ubuntu package has it" >&2
    exit 1
  fi
  cp "/usr/share/doc/$package/copyright" "$licences/$package"
  for text in /usr/share/common-licenses/*; do
    if grep -qwF "$text" "$licences/$package"; then cp -L "$text" "$licences"; fi
  done
}

mkdir -p "$top"/{bin,lib,share/man/man1} "$licences"
strip -o "$top/bin/vastsort" "$program"
cp "$root/man/vastsort.1" "$top/share/man/man1"
cp -r "$root"/*.md "$root"/{docs,samples} "$top/share/doc/vastsort"

# The C and C++ runtimes stay the machine's own, since its GPU driver may need newer ones than these.
libraries=$(ldd "$program" | sed -En 's|.* => (/.*) \(0x.*|\1|p' |
  grep -Ev '/(lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s)\.so|ld-linux)[^/]*$')
while read -r library; do
  cp -L "$library" "$top/lib"
  copy_licence "$(realpath "$library")"
done <<<"$libraries"
copy_licence cxxopts.hpp # It is compiled in.

tar --create --gzip --file "$archive" --directory "$scratch" --owner=0 --group=0 --numeric-owner "$name"
echo "Made $archive"
