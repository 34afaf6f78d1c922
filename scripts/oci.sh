# shellcheck shell=bash
# Builds OCI image archives from folders with umoci: no container engine, no base image and no root. Sourced.

# copy_libraries ROOT FILE...: copies the shared libraries that the files load, and names their packages for scanners.
copy_libraries() {
  local root=$1 library package
  shift
  mkdir -p "$root/var/lib/dpkg/status.d"
  while read -r library; do
    [[ $library != "$root"/* ]] || continue
    if [[ $library == /lib* || $library == /usr/lib* ]]; then
      install -D "$library" "$root$library"
    else
      install -D -t "$root/usr/lib" "$library"
    fi
    package=$(dpkg-query -S "$library" "$(realpath "$library")" 2>/dev/null | grep -v '^diversion' | cut -d' ' -f1 | head -n1) || true
    [[ -z $package ]] || dpkg-query -s "${package%:}" >"$root/var/lib/dpkg/status.d/${package%%:*}"
  done < <(ldd "$@" 2>/dev/null | sed -nE 's|^\s+(\S+ => )?(/.*) \(0x[0-9a-f]+\)$|\2|p' | sort -u)
  install -D -m 644 /etc/os-release "$root/etc/os-release"
}

# oci_archive ARCHIVE REFERENCE LAYER_FOLDER... -- UMOCI_CONFIG_FLAG...
oci_archive() {
  local archive=$1 reference=$2 layout=$1.layout
  shift 2
  rm -rf "$layout"
  umoci init --layout "$layout"
  umoci new --image "$layout:$reference"
  while [[ $1 != -- ]]; do
    # Fixed owners and times give the same layer for the same files, so that images share it.
    tar -C "$1" --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner --mode=go+rX,go-w -cf "$layout.tar" .
    umoci raw add-layer --history.created 1970-01-01T00:00:00Z --image "$layout:$reference" "$layout.tar"
    shift
  done
  shift
  umoci config --no-history --image "$layout:$reference" --created 1970-01-01T00:00:00Z --architecture "$(go_arch)" "$@"
  umoci gc --layout "$layout"
  tar -C "$layout" -cf "$archive" oci-layout index.json blobs
  rm -rf "$layout" "$layout.tar"
}
