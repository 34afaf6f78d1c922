# Runs an experiment each night. The Job fails unless it passes. Put your registry, and your own nodes, here.
apiVersion: v1
kind: ServiceAccount
metadata: {name: nightly, namespace: flushpoint}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: flushpoint-nightly}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: flushpoint-experimenter}
subjects: [{kind: ServiceAccount, name: nightly, namespace: flushpoint}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: nightly, namespace: flushpoint}
data:
  experiment.yaml: |
    apiVersion: flushpoint.dev/v1alpha1
    kind: RuleFlushExperiment
    metadata: {generateName: nightly-}
    spec:
      nodes: {names: [worker-iptables]}
      flush: Everything
      ttlAfterFinished: 168h
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly, namespace: flushpoint}
spec:
  schedule: "17 3 * * *"
  concurrencyPolicy: Forbid
  # A missed night must not become a fault at noon.
  startingDeadlineSeconds: 600
  jobTemplate:
    spec:
      # A retry would be a second fault.
      backoffLimit: 0
      template:
        spec:
          serviceAccountName: nightly
          restartPolicy: Never
          containers:
          - name: run
            image: registry.example.com/sre/flushpoint-operator:0.1.0
            command: [/opt/java/bin/java, -Xmx128m, -cp, "/opt/plugin/*:/opt/app/lib/main/*", dev.flushpoint.cli.Main]
            args: [run, -f, /nightly/experiment.yaml]
            volumeMounts: [{name: nightly, mountPath: /nightly}]
          volumes: [{name: nightly, configMap: {name: nightly}}]
