{{- range list "operator" "agent" }}
{{- $name := print "flushpoint-" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "flushpoint.metadata" (list $ $name .) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "flushpoint.clusterMetadata" (list $ $name .) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects: [{kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote $.Release.Namespace }}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "flushpoint.metadata" (list $ $name .) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects: [{kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote $.Release.Namespace }}}]
---
{{- end }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "flushpoint.clusterMetadata" (list $ "flushpoint-operator" "operator") | nindent 2 }}
rules:
# update is for the finalizer, and delete for ttlAfterFinished.
- apiGroups: [flushpoint.dev]
  resources: [ruleflushexperiments, conntrackpressures]
  verbs: [get, list, watch, update, delete]
# delete is what the API server asks of whoever sets an owner.
- apiGroups: [flushpoint.dev]
  resources: [noderuns]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [flushpoint.dev]
  resources: [ruleflushexperiments/status, conntrackpressures/status, noderuns/status, nodedataplanes/status]
  verbs: [update]
- apiGroups: [flushpoint.dev]
  resources: [nodedataplanes]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list]
# For a pressure's dry run, which names the pods that their liveness probes would kill.
- apiGroups: [""]
  resources: [pods]
  verbs: [list]
# Events about cluster-scoped objects live in the default namespace.
- apiGroups: [""]
  resources: [events]
  verbs: [create]
# To learn the API servers' own addresses.
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "flushpoint.metadata" (list $ "flushpoint-operator" "operator") | nindent 2 }}
rules:
# Probe pods, and whether the agents are there.
- apiGroups: [""]
  resources: [pods]
  verbs: [{{ if not .Values.diagnoseOnly }}create, {{ end }}get, list, watch, delete]
# Leader election.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, update, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "flushpoint.clusterMetadata" (list $ "flushpoint-agent" "agent") | nindent 2 }}
rules:
- apiGroups: [flushpoint.dev]
  resources: [noderuns]
  verbs: [get, list, watch]
- apiGroups: [flushpoint.dev]
  resources: [nodedataplanes]
  verbs: [get, list, watch, create]
- apiGroups: [flushpoint.dev]
  resources: [noderuns/status, nodedataplanes/status]
  verbs: [update]
# To check the opt-in label itself.
- apiGroups: [""]
  resources: [nodes]
  verbs: [get]
# To compare the kernel with the API.
- apiGroups: [""]
  resources: [services]
  verbs: [list, watch]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "flushpoint.metadata" (list $ "flushpoint-agent" "agent") | nindent 2 }}
rules:
# To find the probe pod's container.
- apiGroups: [""]
  resources: [pods]
  verbs: [get]
# The stop switch.
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [flushpoint-stop]
  verbs: [get]
# To make kube-proxy sync.
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  resourceNames: [flushpoint-resync-ipv4, flushpoint-resync-ipv6]
  verbs: [get, patch]
