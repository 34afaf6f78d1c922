# shellcheck shell=bash
# The cluster DNS: CoreDNS as a pod on the control node. It forwards nowhere, and has a wildcard for wildcard.test.

DNS_IP=198.19.0.10

# conda-forge's build where there is micromamba.
fetch_coredns() {
  local version=1.12.1 url
  url=https://github.com/coredns/coredns/releases/download/v$version/coredns_${version}_linux_$(go_arch).tgz
  if have micromamba; then
    from_conda coredns "$1"
  else
    download_checked "$url" "$1/bin/coredns.tgz" sha256
    tar -xzf "$1/bin/coredns.tgz" -C "$1/bin"
  fi
}

start_dns() {
  local root=$STATE/images/coredns image=flushpoint.test/coredns:lab
  install -D "$FLUSHPOINT_CACHE/coredns/bin/coredns" "$root/coredns"
  printf '.:53 {\n  kubernetes cluster.local {\n    ttl 1\n  }\n  ready\n}\n' >"$root/Corefile"
  printf 'wildcard.test:53 {\n  template IN A {\n    answer "{{ .Name }} 1 IN A 192.0.2.80"\n  }\n  template IN AAAA\n}\n' >>"$root/Corefile"
  copy_libraries "$root" "$root/coredns"
  oci_archive "$root.tar" "$image" "$root" -- --config.entrypoint /coredns --config.workingdir /
  load_image "$root.tar" "$image" control
  sed "s|@IMAGE@|$image|; s|@DNS_IP@|$DNS_IP|" "$REPO/e2e/lab.d/coredns.yaml" | in_hub kubectl apply -f - >/dev/null
  in_hub kubectl -n kube-system rollout status deployment/coredns --timeout 90s >/dev/null
}
