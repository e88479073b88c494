#!/bin/bash
# Gets the last commit in each of the ways that a user may, and uses it. Nothing is installed in the machine.
# Arguments go to CMake. With ccache as the launcher and those of tests/run.sh, little is compiled again.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
source "$root/cmake/packages.sh"
install_packages "${build_packages[@]}" dpkg-dev file git pocl-opencl-icd

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'tail -n 40 "$scratch/log" >&2; echo "$0:$LINENO failed" >&2' ERR
set -o errtrace
cd "$scratch"
exec 3>&1 >log
export CCACHE_BASEDIR=$scratch CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

step() { echo "Checking $*" >&3; }

# Arguments: the prefix, the manual's name and the folder of zsh's completions.
check_installation() {
  local prefix=$1 device
  ls "$prefix"/share/{man/man1/"$2",zsh/"$3"/_vastsort,bash-completion/completions/vastsort} \
    "$prefix"/share/{fish/vendor_completions.d/vastsort.fish,doc/vastsort/docs/library.md}
  seq 1000000 1099999 >sorted
  for device in cpu opencl; do
    tac sorted | "$prefix/bin/vastsort" -t u64be --from raw --device $device --stats=json 2>stats | cmp - sorted
  done
  grep -E '"device_records": ?100000\b' stats

  rm -rf consumer
  cmake -S "$root/samples/library" -B consumer -DCMAKE_PREFIX_PATH="$prefix"
  grep -F "vastsort_DIR:PATH=$prefix/" consumer/CMakeCache.txt
  cmake --build consumer
  bash "$root/tests/samples/library.sh" consumer 2>&1
}

step "the quick start, in a clone"
git clone --quiet "file://$root" clone 2>&1
clone/samples/quickstart.sh "$@" 2>&1
cmake --install clone/build --prefix "$scratch/prefix"
cpack --config clone/build/CPackConfig.cmake
cmake --build clone/build --target archive
mv clone/build/vastsort-*.tar.gz .
rm -rf clone _CPack_Packages

step "cmake --install"
check_installation "$scratch/prefix" vastsort.1 site-functions

step "that the library exports its interface and nothing else"
nm --dynamic --defined-only --demangle --just-symbols "$(find prefix -name libvastsort.so)" |
  sed 's/[[(].*//' | grep -Ev '^(typeinfo|typeinfo name|vtable) for vastsort::(Error|DeviceError|Cancelled)$' |
  LC_ALL=C sort -u | diff "$root/tests/install/exports.txt" -
rm -r prefix

step "the Debian package"
depends=$(dpkg-deb --field vastsort_*.deb Depends)
[[ $depends == *libtbb* && $depends == *libhwy* && $depends == *libopencl1* && $depends != *mpi* ]]
dpkg-deb --extract vastsort_*.deb package
check_installation "$scratch/package/usr" vastsort.1.gz vendor-completions
rm -r package

step "the portable archive"
mkdir "any where"
tar --extract --file vastsort-*.tar.gz --directory "any where" --strip-components=1
ls "any where"/share/doc/vastsort/licences/{libtbb12,ocl-icd-libopencl1,Apache-2.0}
ldd "any where/bin/vastsort" | grep -F ' => ' | grep -Fv "/any where/" | awk '{print $1}' | LC_ALL=C sort |
  diff <(printf '%s\n' libc.so.6 libgcc_s.so.1 libm.so.6 libstdc++.so.6) -
ln -s "any where/bin/vastsort" link
tac sorted | env -i ./link -t u64be --from raw | cmp - sorted
tac sorted | env -i OCL_ICD_VENDORS="$(mktemp -d -p .)" ./link | cmp - sorted
rm -r "any where"

step "FetchContent"
cmake -S "$root/tests/install/parent" -B parent -DREPOSITORY="file://$root" \
  -DCOMMIT="$(git -C "$root" rev-parse HEAD)" "$@"
cmake --build parent --verbose | tee commands
grep -E -- ' -O3 .*/vastsort_sort.dir/' commands
bash "$root/tests/samples/library.sh" parent/samples 2>&1
