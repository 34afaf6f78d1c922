# For promtool. Node a goes wrong at 10m; node b stays just short of each alert.
rule_files: [../../helm/monitoring/alerts.yaml]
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
  - {series: 'flushpoint_dataplane_condition{type="ServicesReachable",node="a"}', values: 1x9 0x30}
  - {series: 'flushpoint_dataplane_condition{type="ServicesReachable",node="b"}', values: -1x40}
  - {series: 'flushpoint_dataplane_condition{type="ServicesReachable",node="c"}', values: 1x40}
  - {series: 'flushpoint_conntrack_stale_udp_entries{node="a"}', values: 0x9 1x30}
  - {series: 'flushpoint_conntrack_stale_udp_entries{node="b"}', values: 0x27 1x12}
  - {series: 'flushpoint_conditions_unchecked{node="a"}', values: 0x9 1x30}
  - {series: 'flushpoint_conditions_unchecked{node="b"}', values: 0x24 1x15}
  - {series: 'flushpoint_nodes_unwatched{node="a"}', values: 0x9 1x30}
  - {series: 'flushpoint_nodes_unwatched{node="b"}', values: 0x40}
  - {series: 'flushpoint_nodes_held{node="a"}', values: 0x9 stale}
  - {series: 'flushpoint_nodes_held{node="b"}', values: 0x9 stale}
  - {series: 'flushpoint_experiment_in_progress{node="a"}', values: 0x40}
  - {series: 'flushpoint_experiment_in_progress{node="b"}', values: 0x19 1 0x20}
  - {series: 'flushpoint_faults_total{node="a"}', values: 0x27 1x12}
  - {series: 'flushpoint_faults_total{node="b"}', values: 0x19 1x20}
  - {series: 'flushpoint_agent_api_connected{job="any",instance="a",node="a"}', values: 1x9 stale}
  - {series: 'flushpoint_agent_api_connected{job="any",instance="b",node="b"}', values: 1x40}
  - {series: 'up{job="any",instance="a",node="a"}', values: 1x9 0x30}
  - {series: 'up{job="any",instance="b",node="b"}', values: 1x40}
  - {series: 'up{job="other",instance="b",node="b"}', values: 0x40}
  alert_rule_test:
  - {eval_time: 8m, alertname: FlushpointRulesDrifted, exp_alerts: []}
  - eval_time: 30m
    alertname: FlushpointRulesDrifted
    exp_alerts:
    - exp_labels: {node: a, type: RulesInSync, severity: critical}
      exp_annotations:
        summary: The Service rules on a differ from the API. Run 'kubectl describe nodedataplane a'.
        runbook_url: docs/runbook.md#flushpointrulesdrifted
  - {eval_time: 8m, alertname: FlushpointRulesKeepVanishing, exp_alerts: []}
  - eval_time: 30m
    alertname: FlushpointRulesKeepVanishing
    exp_alerts:
    - exp_labels: {node: a, type: RulesStable, severity: warning}
      exp_annotations:
        summary: Something keeps removing the Service rules on a. Its NodeDataplane names the writer.
        runbook_url: docs/runbook.md#flushpointruleskeepvanishing
  - {eval_time: 8m, alertname: FlushpointKubeProxyUnhealthy, exp_alerts: []}
  - eval_time: 30m
    alertname: FlushpointKubeProxyUnhealthy
    exp_alerts:
    - exp_labels: {node: a, type: ProxyHealthy, severity: warning}
      exp_annotations:
        summary: kube-proxy on a is gone, frozen or failing.
        runbook_url: docs/runbook.md#flushpointkubeproxyunhealthy
  - {eval_time: 8m, alertname: FlushpointConntrackNearlyFull, exp_alerts: []}
  - eval_time: 30m
    alertname: FlushpointConntrackNearlyFull
    exp_alerts:
    - exp_labels: {node: a, severity: warning}
      exp_annotations:
        summary: The conntrack table on a is over 80% full. Its NodeDataplane names the top consumers.
        runbook_url: docs/runbook.md#flushpointconntracknearlyfull
  - {eval_time: 8m, alertname: FlushpointConntrackDropping, exp_alerts: []}
  - eval_time: 30m
    alertname: FlushpointConntrackDropping
    exp_alerts:
    - exp_labels: {node: a, severity: critical}
      exp_annotations:
        summary: The kernel on a drops packets because its conntrack table is full.
        runbook_url: docs/runbook.md#flushpointconntrackdropping
  - {eval_time: 8m, alertname: FlushpointServiceWithoutEndpoints, exp_alerts: []}
  - eval_time: 30m
    alertname: FlushpointServiceWithoutEndpoints
    exp_alerts:
    - exp_labels: {severity: info}
      exp_annotations:
        summary: Some Services have no ready endpoint. Run 'kubectl flushpoint diagnose -A'.
        runbook_url: docs/runbook.md#flushpointservicewithoutendpoints
  - {eval_time: 8m, alertname: FlushpointRestoreFailed, exp_alerts: []}
  - eval_time: 30m
    alertname: FlushpointRestoreFailed
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations:
        summary: An experiment has ended and its node is not known to be clean. Follow docs/runbook.md.
        runbook_url: docs/runbook.md#flushpointrestorefailed
  - {eval_time: 8m, alertname: FlushpointServicesUnreachable, exp_alerts: []}
  - eval_time: 30m
    alertname: FlushpointServicesUnreachable
    exp_alerts:
    - exp_labels: {node: a, type: ServicesReachable, severity: critical}
      exp_annotations:
        summary: Pods on a cannot reach Services. Run 'kubectl flushpoint nodes a'.
        runbook_url: docs/runbook.md#flushpointservicesunreachable
  - {eval_time: 8m, alertname: FlushpointStaleUdpEntries, exp_alerts: []}
  - eval_time: 30m
    alertname: FlushpointStaleUdpEntries
    exp_alerts:
    - exp_labels: {node: a, severity: warning}
      exp_annotations:
        summary: UDP flows on a keep going to a backend that is gone. Its NodeDataplane lists them.
        runbook_url: docs/runbook.md#flushpointstaleudpentries
  - {eval_time: 8m, alertname: FlushpointAgentDown, exp_alerts: []}
  - eval_time: 30m
    alertname: FlushpointAgentDown
    exp_alerts:
    - exp_labels: {node: a, severity: warning}
      exp_annotations:
        summary: The agent on a does not answer, so nothing is checked there.
        runbook_url: docs/runbook.md#flushpointagentdown
  - {eval_time: 8m, alertname: FlushpointAgentMissing, exp_alerts: []}
  - eval_time: 30m
    alertname: FlushpointAgentMissing
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations:
        summary: Some nodes have no working agent, or no agent is scraped. Run 'kubectl flushpoint nodes --unhealthy'.
        runbook_url: docs/runbook.md#flushpointagentmissing
  - {eval_time: 8m, alertname: FlushpointAgentBlind, exp_alerts: []}
  - eval_time: 30m
    alertname: FlushpointAgentBlind
    exp_alerts:
    - exp_labels: {node: a, severity: warning}
      exp_annotations:
        summary: The agent on a runs, and cannot check everything. Run 'kubectl flushpoint nodes a'.
        runbook_url: docs/runbook.md#flushpointagentblind
  - {eval_time: 8m, alertname: FlushpointOperatorMissing, exp_alerts: []}
  - eval_time: 30m
    alertname: FlushpointOperatorMissing
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations:
        summary: No operator is scraped, so experiments and diagnoses may not run. Run 'kubectl flushpoint doctor'.
        runbook_url: docs/runbook.md#flushpointoperatormissing
  - {eval_time: 8m, alertname: FlushpointExperimentInProgress, exp_alerts: []}
  - eval_time: 30m
    alertname: FlushpointExperimentInProgress
    exp_alerts:
    - exp_labels: {node: a, severity: none}
      exp_annotations:
        summary: An experiment has faulted a in the last 6 minutes.
        runbook_url: docs/runbook.md#flushpointexperimentinprogress
  - {eval_time: 4m, alertname: FlushpointProbedBackendsDown, exp_alerts: []}
  - eval_time: 20m
    alertname: FlushpointProbedBackendsDown
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations:
        summary: On 1 nodes the probed backends do not answer. They are down, or the network between nodes is.
        runbook_url: docs/runbook.md#flushpointprobedbackendsdown
  - {eval_time: 30m, alertname: FlushpointProbedBackendsDown, exp_alerts: []}
# Schedule a goes wrong at 10m, and at 30m the operator is between two leaders. Schedule b stays just short of each alert.
- interval: 1m
  input_series:
  - {series: 'flushpoint_schedule_condition{type="Regressed",schedule="a"}', values: 0x9 1x18 stale}
  - {series: 'flushpoint_schedule_condition{type="Regressed",schedule="b"}', values: -1x40}
  - {series: 'flushpoint_schedule_condition{type="Ready",schedule="a"}', values: 1x9 0x18 stale}
  - {series: 'flushpoint_schedule_condition{type="Ready",schedule="b"}', values: 1x19 0x20}
  - {series: 'flushpoint_schedule_last_verdict{verdict="Error",schedule="a"}', values: _x10 1x18 stale}
  - {series: 'flushpoint_schedule_last_verdict{verdict="Error",schedule="b"}', values: _x10 1x9 stale}
  - {series: 'flushpoint_schedule_last_verdict{verdict="Failed",schedule="b"}', values: _x20 1x20}
  - {series: 'flushpoint_schedule_last_verdict{verdict="Refused",schedule="c"}', values: _x10 1x18 stale}
  - {series: 'flushpoint_schedule_last_miss_timestamp_seconds{schedule="a"}', values: _x10 600x18 stale}
  - {series: 'flushpoint_schedule_last_miss_timestamp_seconds{schedule="b"}', values: -43200x40}
  alert_rule_test:
  - {eval_time: 8m, alertname: FlushpointScheduleRegressed, exp_alerts: []}
  - eval_time: 30m
    alertname: FlushpointScheduleRegressed
    exp_alerts:
    - exp_labels: {schedule: a, severity: warning}
      exp_annotations:
        summary: A run of a was worse than the earlier ones. Run 'kubectl describe experimentschedule a'.
        runbook_url: docs/runbook.md#flushpointscheduleregressed
  - {eval_time: 8m, alertname: FlushpointScheduledRunError, exp_alerts: []}
  - eval_time: 30m
    alertname: FlushpointScheduledRunError
    exp_alerts:
    - exp_labels: {schedule: a, severity: warning}
      exp_annotations:
        summary: The last run of a ended in an Error. Its summary says whether the node is clean.
        runbook_url: docs/runbook.md#flushpointscheduledrunerror
  - {eval_time: 8m, alertname: FlushpointScheduledRunRefused, exp_alerts: []}
  - eval_time: 30m
    alertname: FlushpointScheduledRunRefused
    exp_alerts:
    - exp_labels: {schedule: c, severity: warning}
      exp_annotations:
        summary: The last run of c was refused, and measured nothing. Its summary says why.
        runbook_url: docs/runbook.md#flushpointscheduledrunrefused
  - {eval_time: 8m, alertname: FlushpointScheduledRunMissed, exp_alerts: []}
  - eval_time: 30m
    alertname: FlushpointScheduledRunMissed
    exp_alerts:
    - exp_labels: {schedule: a, severity: warning}
      exp_annotations:
        summary: The schedule a missed a run in the last 12 hours. Its status.missed says why.
        runbook_url: docs/runbook.md#flushpointscheduledrunmissed
  - {eval_time: 8m, alertname: FlushpointScheduleNotReady, exp_alerts: []}
  - eval_time: 30m
    alertname: FlushpointScheduleNotReady
    exp_alerts:
    - exp_labels: {schedule: a, severity: warning}
      exp_annotations:
        summary: The schedule a cannot run. Its Ready condition says why.
        runbook_url: docs/runbook.md#flushpointschedulenotready
