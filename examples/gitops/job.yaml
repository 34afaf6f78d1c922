# Runs one experiment from inside the cluster, with the plugin in the operator's image.
# The Job fails unless it passes. Put your registry, and your own nodes, here.
apiVersion: v1
kind: ServiceAccount
metadata: {name: experiment, namespace: flushpoint}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: flushpoint-experiment-job}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: flushpoint-experimenter}
subjects: [{kind: ServiceAccount, name: experiment, namespace: flushpoint}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: experiment, namespace: flushpoint}
data:
  experiment.yaml: |
    apiVersion: flushpoint.dev/v1alpha1
    kind: RuleFlushExperiment
    metadata: {generateName: job-}
    spec:
      nodes: {names: [worker-iptables]}
      flush: Everything
      ttlAfterFinished: 168h
---
apiVersion: batch/v1
kind: Job
metadata: {name: experiment, namespace: flushpoint}
spec:
  # A retry would be a second fault.
  backoffLimit: 0
  template:
    spec:
      serviceAccountName: experiment
      restartPolicy: Never
      containers:
      - name: run
        image: registry.example.com/sre/flushpoint-operator:0.3.0
        command: [/opt/java/bin/java, -Xmx128m, -cp, "/opt/plugin/*:/opt/app/lib/main/*", dev.flushpoint.cli.Main]
        args: [run, -f, /experiment/experiment.yaml]
        volumeMounts: [{name: experiment, mountPath: /experiment}]
      volumes: [{name: experiment, configMap: {name: experiment}}]
