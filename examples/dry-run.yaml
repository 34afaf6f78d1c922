# Reports what a flush would remove on one opted-in node, and when kube-proxy would repair it. Touches nothing.
apiVersion: flushpoint.dev/v1alpha1
kind: RuleFlushExperiment
metadata:
  name: dry-run
spec:
  nodes:
    selector:
      matchLabels: {flushpoint.dev/allow-faults: "true"}
  flush: Rules
  dryRun: true
