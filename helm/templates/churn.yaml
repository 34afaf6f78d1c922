{{- if and (not .Values.diagnoseOnly) .Values.limits.maxChurnPerSecond }}
# The operator writes the endpoints of a ServiceChurnExperiment's scratch Services.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "flushpoint.metadata" (list $ "flushpoint-churn" "operator") | nindent 2 }}
rules:
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [get, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "flushpoint.metadata" (list $ "flushpoint-churn" "operator") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: flushpoint-churn}
subjects: [{kind: ServiceAccount, name: flushpoint-operator, namespace: {{ quote .Release.Namespace }}}]
{{- end }}
