# For promtool. Node a goes wrong at 10m; node b stays just short of each alert.
rule_files: [../helm/monitoring/alerts.yaml]
tests:
- interval: 1m
  input_series:
  - {series: 'flushpoint_dataplane_condition{type="RulesInSync",node="a"}', values: 1x9 0x30}
  - {series: 'flushpoint_dataplane_condition{type="RulesInSync",node="b"}', values: -1x40}
  - {series: 'flushpoint_dataplane_condition{type="RulesStable",node="a"}', values: 1x9 0x30}
  - {series: 'flushpoint_dataplane_condition{type="RulesStable",node="b"}', values: 1x40}
  - {series: 'flushpoint_dataplane_condition{type="ProxyHealthy",node="a"}', values: 1x9 0x30}
  - {series: 'flushpoint_dataplane_condition{type="ProxyHealthy",node="b"}', values: 1x27 0x12}
  - {series: 'flushpoint_conntrack_entries{node="a"}', values: 10x9 81x30}
  - {series: 'flushpoint_conntrack_entries{node="b"}', values: 80x40}
  - {series: 'flushpoint_conntrack_drops_total{node="a"}', values: 0x9 0+5x30}
  - {series: 'flushpoint_conntrack_drops_total{node="b"}', values: 7x40}
  - {series: 'flushpoint_services_without_endpoints{node="a"}', values: 0x9 2x30}
  - {series: 'flushpoint_services_without_endpoints{node="b"}', values: 0x40}
  - {series: 'flushpoint_nodes_unrestored{node="a"}', values: 0x9 1x30}
  - {series: 'flushpoint_nodes_unrestored{node="b"}', values: 0x40}
  - {series: 'flushpoint_conntrack_limit{node="a"}', values: 100x40}
  - {series: 'flushpoint_conntrack_limit{node="b"}', values: 100x40}
  alert_rule_test:
  - {eval_time: 8m, alertname: FlushpointRulesDrifted, exp_alerts: []}
  - eval_time: 30m
    alertname: FlushpointRulesDrifted
    exp_alerts:
    - exp_labels: {node: a, type: RulesInSync, severity: critical}
      exp_annotations:
        summary: The Service rules on a differ from the API. Run 'kubectl describe nodedataplane a'.
  - {eval_time: 8m, alertname: FlushpointRulesKeepVanishing, exp_alerts: []}
  - eval_time: 30m
    alertname: FlushpointRulesKeepVanishing
    exp_alerts:
    - exp_labels: {node: a, type: RulesStable, severity: warning}
      exp_annotations:
        summary: Something keeps removing the Service rules on a. Its NodeDataplane names the writer.
  - {eval_time: 8m, alertname: FlushpointKubeProxyUnhealthy, exp_alerts: []}
  - eval_time: 30m
    alertname: FlushpointKubeProxyUnhealthy
    exp_alerts:
    - exp_labels: {node: a, type: ProxyHealthy, severity: warning}
      exp_annotations:
        summary: kube-proxy on a is gone, frozen or failing.
  - {eval_time: 8m, alertname: FlushpointConntrackNearlyFull, exp_alerts: []}
  - eval_time: 30m
    alertname: FlushpointConntrackNearlyFull
    exp_alerts:
    - exp_labels: {node: a, severity: warning}
      exp_annotations:
        summary: The conntrack table on a is over 80% full. Its NodeDataplane names the top consumers.
  - {eval_time: 8m, alertname: FlushpointConntrackDropping, exp_alerts: []}
  - eval_time: 30m
    alertname: FlushpointConntrackDropping
    exp_alerts:
    - exp_labels: {node: a, severity: critical}
      exp_annotations:
        summary: The kernel on a drops packets because its conntrack table is full.
  - {eval_time: 8m, alertname: FlushpointServiceWithoutEndpoints, exp_alerts: []}
  - eval_time: 30m
    alertname: FlushpointServiceWithoutEndpoints
    exp_alerts:
    - exp_labels: {severity: info}
      exp_annotations:
        summary: Some Services have no ready endpoint. Run 'kubectl flushpoint diagnose -A'.
  - {eval_time: 8m, alertname: FlushpointRestoreFailed, exp_alerts: []}
  - eval_time: 30m
    alertname: FlushpointRestoreFailed
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations:
        summary: An experiment has ended and its node is not known to be clean. Follow docs/runbook.md.
