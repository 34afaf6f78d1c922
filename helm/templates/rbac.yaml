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
# create is for schedules, update for the finalizer, and delete for ttlAfterFinished and historyLimit.
- apiGroups: [flushpoint.dev]
  resources: [{{ include "flushpoint.experiments" . }}]
  verbs: [get, list, watch, {{ if not .Values.diagnoseOnly }}create, {{ end }}update, delete]
# update is for the uninstall hook, which stops each schedule by an annotation.
- apiGroups: [flushpoint.dev]
  resources: [experimentschedules]
  verbs: [get, list, watch, update]
# delete is what the API server asks of whoever sets an owner.
- apiGroups: [flushpoint.dev]
  resources: [noderuns]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [flushpoint.dev]
  resources: [{{ include "flushpoint.experiments" . | replace "," "/status," }}/status, experimentschedules/status, noderuns/status, nodedataplanes/status]
  verbs: [update]
- apiGroups: [flushpoint.dev]
  resources: [nodedataplanes]
  verbs: [get, list, watch]
- apiGroups: [flushpoint.dev]
  resources: [servicediagnoses, diagnosisdetails, nodeinspections]
  verbs: [get, list, watch, delete]
- apiGroups: [flushpoint.dev]
  resources: [nodeinspections]
  verbs: [create, deletecollection]
- apiGroups: [flushpoint.dev]
  resources: [diagnosisdetails]
  verbs: [create]
- apiGroups: [flushpoint.dev]
  resources: [servicediagnoses/status, diagnosisdetails/status, nodeinspections/status]
  verbs: [update]
- apiGroups: [node.k8s.io]
  resources: [runtimeclasses]
  verbs: [get]
- apiGroups: [networking.k8s.io]
  resources: [networkpolicies, ingresses, ingressclasses]
  verbs: [list]
- apiGroups: [gateway.networking.k8s.io]
  resources: [gatewayclasses, gateways, httproutes, grpcroutes, tlsroutes, tcproutes, udproutes, referencegrants]
  verbs: [get, list]
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list]
# To read a workload: for a rollout, a diagnosis, and the pods that a fault could get restarted.
- apiGroups: [""]
  resources: [pods, services, namespaces]
  verbs: [get, list, watch]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list]
{{- if not .Values.diagnoseOnly }}
# For a rollout. An admission policy holds both to namespaces that have opted in, and the patch to a restart.
- apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]
- apiGroups: [apps]
  resources: [deployments]
  verbs: [get, patch]
{{- end }}
# Events about cluster-scoped objects live in the default namespace, and a probed Service's in its own. A diagnosis reads its pods' Events.
- apiGroups: [""]
  resources: [events]
  verbs: [create, list]
# For a rollout and a diagnosis, and to learn the API servers' own addresses.
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list, watch]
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
{{- if not .Values.diagnoseOnly }}
# An outage's scratch Services.
- apiGroups: [""]
  resources: [services]
  verbs: [create, patch, delete]
{{- end }}
# To count the nodes that should have an agent and have none.
- apiGroups: [apps]
  resources: [daemonsets]
  verbs: [list, watch]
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
  resources: [noderuns, nodeinspections]
  verbs: [get, list, watch]
- apiGroups: [flushpoint.dev]
  resources: [nodedataplanes]
  verbs: [get, list, watch, create]
- apiGroups: [flushpoint.dev]
  resources: [noderuns/status, nodeinspections/status, nodedataplanes/status]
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
{{- if include "flushpoint.probing" . }}
# To tell whether a NetworkPolicy is why the probes fail.
- apiGroups: [networking.k8s.io]
  resources: [networkpolicies]
  verbs: [list]
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get]
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "flushpoint.metadata" (list $ "flushpoint-agent" "agent") | nindent 2 }}
rules:
# To find the probe pods' containers.
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list]
# To learn how many nodes probe, which sets the interval.
- apiGroups: [apps]
  resources: [daemonsets]
  resourceNames: [flushpoint-watch-probe]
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
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [flushpoint-resync]
  verbs: [get, update]
