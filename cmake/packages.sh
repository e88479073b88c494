# shellcheck shell=bash disable=SC2034
# The Debian and Ubuntu packages that the project needs, for its scripts to source.

build_packages=(
  g++ make cmake pkg-config libcxxopts-dev libdeflate-dev libfmt-dev libhwy-dev libisal-dev liblzma-dev
  libsimdjson-dev libtbb-dev libxxhash-dev libzstd-dev ocl-icd-opencl-dev zlib1g-dev
)
mpi_packages=(libopenmpi-dev openmpi-bin)
peer_packages=(libips4o-dev libstxxl-dev locales)
test_packages=(
  "${build_packages[@]}" "${mpi_packages[@]}" 'libcatch2-dev|catch2' pocl-opencl-icd oclgrind python3-numpy
  mesa-opencl-icd mandoc zsh fish tabix xz-utils zstd
)

# Succeeds if NAME, or one of NAME|NAME, is installed.
is_installed() {
  local names
  IFS='|' read -ra names <<<"$1"
  [[ $(dpkg-query --show --showformat='${db:Status-Status},' "${names[@]}" 2>/dev/null) =~ (^|,)installed ]]
}

# Installs those of its arguments that are missing. Of NAME|NAME, it takes the first that the release has.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so install the equivalents of these yourself: $*" >&2
    return
  fi
  local package missing=() sudo=()
  for package; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}"
  ((EUID == 0)) || sudo=(sudo)
  # One unreachable source fails the update, though the others may have all that is needed.
  "${sudo[@]}" apt-get update -qq || true
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get satisfy -qq --no-install-recommends "${missing[@]}"
}
