# shellcheck shell=bash
# 'e2e/lab ingress': Traefik on the workers, for Ingress and the Gateway API, behind HAProxy in the hub as the cloud's balancer.

INGRESS_IP=198.18.0.100
# For a Service of a test's own, with the NodePort 30081. This balancer adds the PROXY line.
PROXY_LINE_IP=198.18.0.101
# Each is PLURAL:KIND:SCOPE.
GATEWAY_KINDS=(gatewayclasses:GatewayClass:Cluster gateways:Gateway:Namespaced httproutes:HTTPRoute:Namespaced
  grpcroutes:GRPCRoute:Namespaced tlsroutes:TLSRoute:Namespaced referencegrants:ReferenceGrant:Namespaced
  backendtlspolicies:BackendTLSPolicy:Namespaced)

fetch_traefik() {
  local version=3.7.0 release
  release=https://github.com/traefik/traefik/releases/download/v$version/traefik_v${version}
  if have micromamba; then
    from_conda 'traefik=3.7' "$1"
  else
    download "${release}_linux_$(go_arch).tar.gz" "$1/bin/traefik_v${version}_linux_$(go_arch).tar.gz"
    download "${release}_checksums.txt" "$1/bin/checksums.txt"
    (cd "$1/bin" && sha256sum --quiet --check --ignore-missing checksums.txt && tar -xzf ./*.tar.gz traefik)
  fi
}

need_ingress() {
  cached traefik fetch_traefik
  need_balancer
}

load_haproxy_image() {
  local root=$STATE/images/haproxy image=flushpoint.test/haproxy:lab
  install -D "$FLUSHPOINT_CACHE/haproxy/usr/sbin/haproxy" "$root/haproxy"
  LD_LIBRARY_PATH=$(haproxy_libraries) copy_libraries "$root" "$root/haproxy"
  oci_archive "$root.tar" "$image" "$root" -- --config.entrypoint /haproxy
  load_image "$root.tar" "$image" "${NODES[@]}"
}

# They have no schema, and so no defaults: an object must spell every field out.
gateway_crds() {
  local each plural kind scope schema='{openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}'
  for each in "${GATEWAY_KINDS[@]}"; do
    IFS=: read -r plural kind scope <<<"$each"
    cat <<TEXT
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: $plural.gateway.networking.k8s.io, labels: {lab: ingress}, annotations: {api-approved.kubernetes.io: unapproved}}
spec:
  group: gateway.networking.k8s.io
  scope: $scope
  names: {kind: $kind, plural: $plural}
  versions:
  - {name: v1, served: true, storage: true, subresources: {status: {}}, schema: $schema}
  - {name: v1beta1, served: true, storage: false, subresources: {status: {}}, schema: $schema}
TEXT
  done
}

# balance ADDRESS:PORT NODE_PORT [SERVER_OPTION]: with no health checks, as the simplest balancers have.
balance() {
  local node
  printf 'listen port%s\n  bind %s\n' "$2" "$1"
  for node in "${NODES[@]}"; do echo "  server $node $(node_ip4 "$node"):$2 ${3:-}"; done
}

start_ingress() {
  [[ -z $IPV6_ONLY ]] || die "the lab's balancer has only an IPv4 address: start the lab without --ipv6-only"
  load_haproxy_image
  gateway_crds | in_hub kubectl apply -f - >/dev/null
  in_hub kubectl wait --for=condition=Established crd -l lab=ingress >/dev/null
  sed "s|@PROGRAM@|$FLUSHPOINT_CACHE/traefik/bin/traefik|" "$REPO/e2e/lab.d/traefik.yaml" | in_hub kubectl apply -f - >/dev/null
  in_hub kubectl -n ingress patch service traefik --subresource status \
    -p "status: {loadBalancer: {ingress: [{ip: $INGRESS_IP}]}}" >/dev/null
  on hub ip address replace "$INGRESS_IP/24" dev lab0
  on hub ip address replace "$PROXY_LINE_IP/24" dev lab0
  {
    printf 'global\n  maxconn 1000\ndefaults\n  mode tcp\n  retries 0\n  timeout connect 5s\n  timeout client 1m\n  timeout server 1m\n'
    balance "$INGRESS_IP:80" 30080
    balance "$INGRESS_IP:443" 30443
    balance "$PROXY_LINE_IP:80" 30081 send-proxy
  } >"$STATE/ingress.cfg"
  stop_daemon hub ingress
  run_haproxy ingress
  in_hub kubectl -n ingress rollout status daemonset/traefik --timeout 2m >/dev/null
}

stop_ingress() {
  stop_daemon hub ingress
  in_hub kubectl -n ingress delete daemonset,service traefik --ignore-not-found --cascade=foreground >/dev/null
  in_hub kubectl delete ingressclass,crd -l lab=ingress >/dev/null
}
