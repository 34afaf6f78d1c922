# The chart's monitoring.alerts tunes these, and its monitoring.runbookUrl replaces docs/runbook.md.
groups:
- name: flushpoint
  rules:
  - alert: FlushpointServicesUnreachable
    expr: flushpoint_dataplane_condition{type="ServicesReachable"} == 0
    for: 1m
    labels: {severity: critical}
    annotations:
      summary: Pods on {{ $labels.node }} cannot reach Services. Run 'kubectl flushpoint nodes {{ $labels.node }}'.
      runbook_url: docs/runbook.md#flushpointservicesunreachable
  - alert: FlushpointProbedBackendsDown
    expr: count(flushpoint_dataplane_condition{type="ServicesReachable"} == -1 unless on (node) flushpoint_conditions_unchecked > 0) > 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: On {{ $value }} nodes the probed backends do not answer. They are down, or the network between nodes is.
      runbook_url: docs/runbook.md#flushpointprobedbackendsdown
  - alert: FlushpointRulesDrifted
    expr: flushpoint_dataplane_condition{type="RulesInSync"} == 0
    for: 1m
    labels: {severity: critical}
    annotations:
      summary: The Service rules on {{ $labels.node }} differ from the API. Run 'kubectl describe nodedataplane {{ $labels.node }}'.
      runbook_url: docs/runbook.md#flushpointrulesdrifted
  - alert: FlushpointRulesKeepVanishing
    expr: flushpoint_dataplane_condition{type="RulesStable"} == 0
    labels: {severity: warning}
    annotations:
      summary: Something keeps removing the Service rules on {{ $labels.node }}. Its NodeDataplane names the writer.
      runbook_url: docs/runbook.md#flushpointruleskeepvanishing
  - alert: FlushpointKubeProxyUnhealthy
    expr: flushpoint_dataplane_condition{type="ProxyHealthy"} == 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: kube-proxy on {{ $labels.node }} is gone, frozen or failing.
      runbook_url: docs/runbook.md#flushpointkubeproxyunhealthy
  - alert: FlushpointConntrackNearlyFull
    expr: flushpoint_conntrack_entries / flushpoint_conntrack_limit > 0.8
    for: 2m
    labels: {severity: warning}
    annotations:
      summary: The conntrack table on {{ $labels.node }} is over 80% full. Its NodeDataplane names the top consumers.
      runbook_url: docs/runbook.md#flushpointconntracknearlyfull
  - alert: FlushpointConntrackDropping
    expr: increase(flushpoint_conntrack_drops_total[5m]) > 0
    labels: {severity: critical}
    annotations:
      summary: The kernel on {{ $labels.node }} drops packets because its conntrack table is full.
      runbook_url: docs/runbook.md#flushpointconntrackdropping
  - alert: FlushpointStaleUdpEntries
    expr: flushpoint_conntrack_stale_udp_entries > 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: UDP flows on {{ $labels.node }} keep going to a backend that is gone. Its NodeDataplane lists them.
      runbook_url: docs/runbook.md#flushpointstaleudpentries
  - alert: FlushpointServiceWithoutEndpoints
    expr: max(flushpoint_services_without_endpoints) > 0
    for: 15m
    labels: {severity: info}
    annotations:
      summary: Some Services have no ready endpoint. Run 'kubectl flushpoint diagnose -A'.
      runbook_url: docs/runbook.md#flushpointservicewithoutendpoints
  - alert: FlushpointRestoreFailed
    expr: max(flushpoint_nodes_unrestored) > 0
    labels: {severity: critical}
    annotations:
      summary: An experiment has ended and its node is not known to be clean. Follow docs/runbook.md.
      runbook_url: docs/runbook.md#flushpointrestorefailed
  # Only the leader serves a schedule's metrics. The ranges keep these alerts firing through a failover.
  - alert: FlushpointScheduleRegressed
    expr: max by (schedule) (last_over_time(flushpoint_schedule_condition{type="Regressed"}[5m])) == 1
    labels: {severity: warning}
    annotations:
      summary: A run of {{ $labels.schedule }} was worse than the earlier ones. Run 'kubectl describe experimentschedule {{ $labels.schedule }}'.
      runbook_url: docs/runbook.md#flushpointscheduleregressed
  - alert: FlushpointScheduledRunError
    expr: max by (schedule) (last_over_time(flushpoint_schedule_last_verdict{verdict="Error"}[5m])) == 1
    labels: {severity: warning}
    annotations:
      summary: The last run of {{ $labels.schedule }} ended in an Error. Its summary says whether the node is clean.
      runbook_url: docs/runbook.md#flushpointscheduledrunerror
  - alert: FlushpointScheduledRunRefused
    expr: max by (schedule) (last_over_time(flushpoint_schedule_last_verdict{verdict="Refused"}[5m])) == 1
    labels: {severity: warning}
    annotations:
      summary: The last run of {{ $labels.schedule }} was refused, and measured nothing. Its summary says why.
      runbook_url: docs/runbook.md#flushpointscheduledrunrefused
  - alert: FlushpointScheduledRunMissed
    expr: time() - max by (schedule) (last_over_time(flushpoint_schedule_last_miss_timestamp_seconds[5m])) < 12 * 3600
    labels: {severity: warning}
    annotations:
      summary: The schedule {{ $labels.schedule }} missed a run in the last 12 hours. Its status.missed says why.
      runbook_url: docs/runbook.md#flushpointscheduledrunmissed
  - alert: FlushpointScheduleNotReady
    expr: max by (schedule) (last_over_time(flushpoint_schedule_condition{type="Ready"}[5m])) == 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The schedule {{ $labels.schedule }} cannot run. Its Ready condition says why.
      runbook_url: docs/runbook.md#flushpointschedulenotready
  # A target counts as an agent by a metric that it once served, whatever its job is called.
  - alert: FlushpointAgentDown
    expr: max by (node) (up == 0 and on (job, instance) last_over_time(flushpoint_agent_api_connected[1d]))
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: The agent on {{ $labels.node }} does not answer, so nothing is checked there.
      runbook_url: docs/runbook.md#flushpointagentdown
  - alert: FlushpointAgentMissing
    expr: max(flushpoint_nodes_unwatched) > 0 or absent(flushpoint_agent_api_connected)
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Some nodes have no working agent, or no agent is scraped. Run 'kubectl flushpoint nodes --unhealthy'.
      runbook_url: docs/runbook.md#flushpointagentmissing
  - alert: FlushpointAgentBlind
    expr: max by (node) (flushpoint_agent_api_connected == 0 or flushpoint_conditions_unchecked > 0)
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: The agent on {{ $labels.node }} runs, and cannot check everything. Run 'kubectl flushpoint nodes {{ $labels.node }}'.
      runbook_url: docs/runbook.md#flushpointagentblind
  - alert: FlushpointOperatorMissing
    expr: absent(flushpoint_nodes_held)
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: No operator is scraped, so experiments and diagnoses may not run. Run 'kubectl flushpoint doctor'.
      runbook_url: docs/runbook.md#flushpointoperatormissing
  # Only for inhibition. It outlasts the fault as FlushpointConntrackDropping does, and the counter shows a fault that
  # fell between two scrapes.
  - alert: FlushpointExperimentInProgress
    expr: max by (node) (max_over_time(flushpoint_experiment_in_progress[6m]) > 0 or increase(flushpoint_faults_total[6m]) > 0)
    labels: {severity: none}
    annotations:
      summary: An experiment has faulted {{ $labels.node }} in the last 6 minutes.
      runbook_url: docs/runbook.md#flushpointexperimentinprogress
