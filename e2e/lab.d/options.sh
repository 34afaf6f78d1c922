# shellcheck shell=bash
# The options of 'e2e/lab up' that later commands must know too. They are kept in the lab's state folder.

NETWORK=bridge CNI='' IPV6_ONLY='' TWO_API_SERVERS='' CGROUP_V2=''

save_options() { declare -p NETWORK CNI IPV6_ONLY TWO_API_SERVERS CGROUP_V2 | sed 's/^declare --//' >"$STATE/options"; }

use_options() {
  # shellcheck disable=SC1091 # save_options writes it.
  [[ ! -f $STATE/options ]] || source "$STATE/options"
  export FLUSHPOINT_LAB_TWO_API_SERVERS=$TWO_API_SERVERS FLUSHPOINT_LAB_CGROUP_V2=$CGROUP_V2 FLUSHPOINT_LAB_NETWORK=$NETWORK FLUSHPOINT_LAB_CNI=$CNI
  # shellcheck disable=SC2034 # The other files use them.
  if [[ -n $IPV6_ONLY ]]; then
    HUB=$HUB6 POD_RANGES=$PODS6 SERVICE_RANGES=${SERVICE_RANGES#*,}
    API_ALIAS=2001:2::2 API_SERVER='https://[2001:2::2]:6443' API_SERVICE_IP=2001:2:0:ffff::1 DNS_IP=2001:2:0:ffff::a
  fi
}
