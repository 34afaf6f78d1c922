# shellcheck shell=bash
# With --two-api-servers: HAProxy at the address that clients use, in front of API servers on addresses of their own.

API_NUMBERS=(3 4 5 6 7 8 9)

need_balancer() { cached haproxy unpack_with_dependencies haproxy; }

haproxy_libraries() { echo "$FLUSHPOINT_CACHE/haproxy/usr/lib:$FLUSHPOINT_CACHE/haproxy/usr/lib/$(uname -m)-linux-gnu"; }

# run_haproxy NAME: in the hub, with $STATE/NAME.cfg.
run_haproxy() {
  daemon hub "$1" env "LD_LIBRARY_PATH=$(haproxy_libraries)" "$FLUSHPOINT_CACHE/haproxy/usr/sbin/haproxy" -db -f "$STATE/$1.cfg"
}

start_balancer() {
  local number
  {
    cat <<TEXT
defaults
  mode tcp
  timeout connect 2s
  timeout client 1h
  timeout server 1h
listen api
  bind $API_ALIAS:6443
  option redispatch
  option httpchk GET /readyz
  default-server check check-ssl verify none inter 1s fall 2 rise 1 on-marked-down shutdown-sessions
TEXT
    for number in "${API_NUMBERS[@]}"; do echo "  server api$number 198.18.0.$number:6443"; done
  } >"$STATE/haproxy.cfg"
  run_haproxy haproxy
}

# add_api_server NUMBER
add_api_server() {
  local address=198.18.0.$1
  on hub ip address add "$address/24" dev lab0
  run_api_server "apiserver-$1" --advertise-address "$address" --bind-address "$address"
  await 90 "the API server at $address" in_hub kubectl get --raw /readyz --server "https://$address:6443" \
    --tls-server-name kubernetes.default.svc
}

start_two_api_servers() {
  add_api_server "${API_NUMBERS[0]}"
  add_api_server "${API_NUMBERS[1]}"
  start_balancer
}

# The older server loses its address first, so that its clients get no reset, as when a machine is switched off.
replace_api_server() {
  local running old
  [[ -n $TWO_API_SERVERS ]] || die "this lab has one API server: start it with 'e2e/lab up --two-api-servers'"
  mapfile -t running < <(find "$STATE/logs" -name 'hub-apiserver-*.pid' | sed 's/.*-//; s/\.pid//' | sort)
  old=${running[0]}
  ((running[1] < API_NUMBERS[-1])) || die "the lab has no address left for another API server: start a new lab"
  on hub ip address delete "198.18.0.$old/24" dev lab0
  stop_daemon hub "apiserver-$old"
  add_api_server $((running[1] + 1))
}
