{{- /* The agents are on the host's network, where no NetworkPolicy applies. */}}
{{- define "flushpoint.policyFor" -}}
{{- $root := index . 0 -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "flushpoint.metadata" (list $root (print "flushpoint-" (index . 1)) (index . 1)) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: flushpoint}
    matchExpressions: [{key: app.kubernetes.io/component, operator: In, values: {{ rest . | toJson }}}]
  policyTypes: [Ingress, Egress]
{{- end }}
{{- if .Values.networkPolicy.enabled }}
{{ include "flushpoint.policyFor" (list $ "operator" "uninstall" "test") }}
  ingress:
  - ports: [{port: 8080}]
    {{- with .Values.networkPolicy.metricsFrom }}
    from: {{ toJson . }}
    {{- end }}
  {{- include "flushpoint.apiEgress" . | nindent 2 }}
---
# An experiment may probe any Service.
{{ include "flushpoint.policyFor" (list $ "probe" "watch-probe") }}
  egress: [{}]
{{- if not .Values.diagnoseOnly }}
---
# Probes come from the nodes' own addresses too.
{{ include "flushpoint.policyFor" (list $ "echo") }}
  ingress:
  - ports: [{port: 8080}, {port: 7007}, {port: 7007, protocol: UDP}]
{{- end }}
{{- end }}
