apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "flushpoint.metadata" (list $ "flushpoint-operator" "operator") | nindent 2 }}
spec:
  replicas: {{ .Values.operator.replicas }}
  strategy:
    {{- include "flushpoint.strategy" .Values.operator.updateStrategy | nindent 4 }}
  selector:
    matchLabels:
      {{- include "flushpoint.selector" "operator" | nindent 6 }}
  template:
    metadata:
      {{- $annotations := dict "checksum/probe-pod" (include (print .Template.BasePath "/probe-pod.yaml") . | sha256sum) }}
      {{- /* The cluster autoscaler keeps a node that has a pod with an emptyDir, unless it is told that the volume may go. */}}
      {{- $_ := set $annotations "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes" "tmp" }}
      {{- include "flushpoint.podMetadata" (list $ "operator" (merge (dict "podAnnotations" $annotations) .Values.operator)) | nindent 6 }}
    spec:
      {{- include "flushpoint.placement" (list $ .Values.operator) | nindent 6 }}
      serviceAccountName: flushpoint-operator
      containers:
      - name: operator
        {{- include "flushpoint.image" (list $ "operator") | nindent 8 }}
        {{- include "flushpoint.unprivileged" . | nindent 8 }}
        resources: {{ toJson .Values.operator.resources }}
        env:
        - {name: FLUSHPOINT_NAMESPACE, value: {{ .Release.Namespace | quote }}}
        - {name: FLUSHPOINT_MAX_FAULT_DURATION, value: {{ .Values.limits.maxFaultDuration | quote }}}
        - {name: FLUSHPOINT_MAX_FAULTED_NODES, value: {{ .Values.limits.maxFaultedNodes | quote }}}
        - {name: CHURN_MAX_PER_SECOND, value: {{ .Values.limits.maxChurnPerSecond | quote }}}
        - {name: CHURN_MAX_SERVICES, value: {{ .Values.limits.maxChurnServices | quote }}}
        - {name: FLUSHPOINT_DIAGNOSE_ONLY, value: {{ .Values.diagnoseOnly | quote }}}
        - {name: FLUSHPOINT_DNS_SERVICE, value: {{ .Values.dns.service | quote }}}
        - {name: FLUSHPOINT_CLUSTER_DOMAIN, value: {{ .Values.dns.clusterDomain | quote }}}
        - {name: FLUSHPOINT_TRACE, value: {{ .Values.diagnosis.trace | quote }}}
        - {name: FLUSHPOINT_SHOW_NODE_DETAILS, value: {{ .Values.diagnosis.showNodeDetails | quote }}}
        {{- include "flushpoint.moreEnv" (list $ .Values.operator) | nindent 8 }}
        ports:
        - {name: metrics, containerPort: 8080}
        # A full conntrack table fails both probes, so each outlasts the longest fault.
        startupProbe:
          httpGet: {path: /q/health/live, port: metrics}
          periodSeconds: 1
          failureThreshold: {{ add 180 (include "flushpoint.maxFaultSeconds" .) }}
        livenessProbe:
          httpGet: {path: /q/health/live, port: metrics}
          periodSeconds: 30
          timeoutSeconds: 5
          failureThreshold: {{ div (add 89 (include "flushpoint.maxFaultSeconds" .)) 30 | max 12 }}
        volumeMounts:
        - {name: probe-pod, mountPath: /etc/flushpoint, readOnly: true}
        - {name: tmp, mountPath: /tmp}
      volumes:
      - {name: probe-pod, configMap: {name: flushpoint-probe-pod}}
      - {name: tmp, emptyDir: {sizeLimit: 16Mi}}
{{- $budget := .Values.operator.podDisruptionBudget }}
{{- if $budget.enabled }}
---
{{ include "flushpoint.budget" (list $ "operator" $budget) }}
{{- end }}
