{{- if include "flushpoint.probing" . }}
# An idle pod beside each agent. The agent probes Services from its network namespace.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "flushpoint.metadata" (list $ "flushpoint-watch-probe" "watch-probe") | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "flushpoint.selector" "watch-probe" | nindent 6 }}
  updateStrategy:
    {{- include "flushpoint.strategy" .Values.agent.updateStrategy | nindent 4 }}
  template:
    metadata:
      {{- include "flushpoint.unmeshedPodMetadata" (list $ "watch-probe") | nindent 6 }}
    spec:
      {{- /* With the agent's priority too. Without it, the pod would stay Pending on a full node, and Helm would wait for it. */}}
      {{- include "flushpoint.nodePlacement" (list $ (include "flushpoint.probeTolerations" . | fromJsonArray)) | nindent 6 }}
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 1
      containers:
      - name: idle
        {{- include "flushpoint.image" (list $ "agent") | nindent 8 }}
        command: [/opt/catatonit, -P]
        {{- include "flushpoint.unprivileged" . | nindent 8 }}
        # The container runtime itself needs most of this limit, for a moment.
        resources:
          requests: {cpu: 1m, memory: 2Mi}
          limits: {memory: 24Mi}
{{- end }}
