groups:
- name: flushpoint
  rules:
  - alert: FlushpointRulesDrifted
    expr: flushpoint_dataplane_condition{type="RulesInSync"} == 0
    for: 1m
    labels: {severity: critical}
    annotations:
      summary: The Service rules on {{ $labels.node }} differ from the API. Run 'kubectl describe nodedataplane {{ $labels.node }}'.
  - alert: FlushpointRulesKeepVanishing
    expr: flushpoint_dataplane_condition{type="RulesStable"} == 0
    labels: {severity: warning}
    annotations:
      summary: Something keeps removing the Service rules on {{ $labels.node }}. Its NodeDataplane names the writer.
  - alert: FlushpointKubeProxyUnhealthy
    expr: flushpoint_dataplane_condition{type="ProxyHealthy"} == 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: kube-proxy on {{ $labels.node }} is gone, frozen or failing.
  - alert: FlushpointConntrackNearlyFull
    expr: flushpoint_conntrack_entries / flushpoint_conntrack_limit > 0.8
    for: 2m
    labels: {severity: warning}
    annotations:
      summary: The conntrack table on {{ $labels.node }} is over 80% full. Its NodeDataplane names the top consumers.
  - alert: FlushpointConntrackDropping
    expr: increase(flushpoint_conntrack_drops_total[5m]) > 0
    labels: {severity: critical}
    annotations:
      summary: The kernel on {{ $labels.node }} drops packets because its conntrack table is full.
  - alert: FlushpointServiceWithoutEndpoints
    expr: max(flushpoint_services_without_endpoints) > 0
    for: 15m
    labels: {severity: info}
    annotations:
      summary: Some Services have no ready endpoint. Run 'kubectl flushpoint diagnose -A'.
  - alert: FlushpointRestoreFailed
    expr: max(flushpoint_nodes_unrestored) > 0
    labels: {severity: critical}
    annotations:
      summary: An experiment has ended and its node is not known to be clean. Follow docs/runbook.md.
