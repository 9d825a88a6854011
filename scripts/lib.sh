# shellcheck shell=bash
# Shared by the scripts beside it: where things are, and which Debian packages each job needs.
# shellcheck disable=SC2034 # the scripts that source this file use its variables

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build

build_packages=(cmake curl g++ ninja-build pci.ids pkg-config libcap-dev libcli11-dev libcrypt-dev libfmt-dev
  libgmock-dev libgnutls28-dev libgtest-dev libhwy-dev libibverbs-dev
  libjs-dygraphs libmicrohttpd-dev libncurses-dev libpfm4-dev
  libspdlog-dev libsystemd-dev libyaml-cpp-dev nlohmann-json3-dev opencl-c-headers prometheus-cpp-dev
  zlib1g-dev)
packaging_packages=(dpkg-dev file rpm)
test_packages=("${packaging_packages[@]}" chromium libopenmpi-dev
  linux-perf ocl-icd-libopencl1 openmpi-bin openssl pocl-opencl-icd
  procps prometheus prometheus-alertmanager python3-pytest python3-pytest-timeout python3-yaml tmux)
xeon_packages=(qemu-system-x86 busybox-static cpio fio kmod xz-utils make gcc-12 libelf1 python3 linux-perf systemd
  dmsetup mdadm ibverbs-providers iproute2 perftest)
lint_packages=(clang clang-format clang-tidy flake8 git mypy python3-typeshed shellcheck)

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

is_installed() { [ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]; }

# Installs those of the named packages that are missing, and says so.
need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian; install the equivalents of these yourself: $*" >&2
    return 0
  fi
  local package missing=() servers=()
  for package; do
    is_installed "$package" || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  for package in prometheus prometheus-{alertmanager,node-exporter} civetweb; do
    is_installed "$package" || servers+=("$package")
  done
  echo "Installing with apt-get: ${missing[*]}" >&2
  as_root apt-get update -qq >&2
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
  # Debian starts a server when it installs one. The tests start their own on loopback, and civetweb comes only as a
  # dependency of prometheus-cpp-dev.
  for package in "${servers[@]}"; do
    if is_installed "$package" && systemctl is-active --quiet "$package" 2>/dev/null; then
      as_root systemctl disable --now "$package" >&2
    fi
  done
}

# configure FOLDER [CMAKE OPTIONS]
configure() {
  local folder=$1 generator=(-G Ninja)
  shift
  [ ! -e "$folder/CMakeCache.txt" ] || generator=()
  cmake -S "$root" -B "$folder" "${generator[@]}" --log-level=WARNING "$@" >&2
}

# From npm: the schemas of Grafana and Kubernetes, and Playwright, which drives Chromium in the report's test.
need_schemas() {
  command -v npm >/dev/null || need_packages npm
  local folder=$build/schemas
  mkdir -p "$folder"
  cmp -s "$root/tests/schemas/package.json" "$folder/package.json" || rm -rf "$folder/node_modules"
  cp "$root"/tests/schemas/* "$folder"
  [ ! -d "$folder/node_modules" ] || return 0
  echo "Installing with npm, into $folder: the Grafana and Kubernetes schemas, and Playwright" >&2
  npm install --prefix "$folder" --loglevel=error --ignore-scripts --no-audit --no-fund >&2
}

need_grafana_view() {
  command -v npm >/dev/null || need_packages npm
  local folder=$build/grafana-view
  cmp -s {"$root/tests/dashboards/grafana-view","$folder"}/package-lock.json || rm -rf "$folder"
  cp -rT "$root/tests/dashboards/grafana-view" "$folder"
  [ ! -d "$folder/node_modules" ] || return 0
  echo "Installing with npm, into $folder: Grafana's front-end packages" >&2
  npm ci --prefix "$folder" --loglevel=error --ignore-scripts --no-audit --no-fund >&2
}

# Debian 12 has no Helm, and conda-forge does. Without either, the chart's tests say that they cannot run.
need_helm() {
  if command -v helm >/dev/null || [ -x "$build/helm/bin/helm" ] || ! command -v micromamba >/dev/null; then return 0; fi
  echo "Installing with micromamba, into $build/helm: Helm" >&2
  micromamba create --quiet --yes --prefix "$build/helm" --channel conda-forge kubernetes-helm >&2
}

# Only for the test that holds our declarations against NVIDIA's. The product neither needs nor ships it.
need_nvml_header() {
  if [ -d "$build/nvml" ] || ! command -v micromamba >/dev/null; then return 0; fi
  echo "Installing with micromamba, into $build/nvml: nvml.h" >&2
  micromamba create --quiet --yes --no-deps --prefix "$build/nvml" --channel conda-forge cuda-nvml-dev >&2
}

need_xeon() {
  need_packages "${xeon_packages[@]}"
  local series
  for series in 6.1 6.12; do
    "$root/tests/virtual-xeon/fetch-kernel" "$series" "$build/xeon-kernels" && continue
    echo "Updating apt's package lists, and trying again" >&2
    as_root apt-get update -qq
    "$root/tests/virtual-xeon/fetch-kernel" "$series" "$build/xeon-kernels"
  done
}
