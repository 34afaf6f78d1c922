# A diagnosis repairs nothing and probes only its own namespace's Services, so whoever may edit there may run one.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "flushpoint.clusterMetadata" (list $ "flushpoint-diagnoser" "roles") | nindent 2 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
- apiGroups: [flushpoint.dev]
  resources: [servicediagnoses]
  verbs: [get, list, watch, create, update, patch, delete]
---
# The others are not aggregated, so that view, edit and admin gain no right to break a node.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "flushpoint.clusterMetadata" (list $ "flushpoint-viewer" "roles") | nindent 2 }}
rules:
- apiGroups: [flushpoint.dev]
  resources: [{{ include "flushpoint.experiments" . }}, experimentschedules, noderuns, nodedataplanes, servicediagnoses, diagnosisdetails, nodeinspections]
  verbs: [get, list, watch]
{{ include "flushpoint.readOperatorLease" . }}
{{- range $name, $more := dict "flushpoint-responder" "" "flushpoint-repairer" ", repair" }}
---
# A census and a repair are asked for by an annotation. An admission policy requires the verb repair for the second.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "flushpoint.clusterMetadata" (list $ $name "roles") | nindent 2 }}
rules:
- apiGroups: [flushpoint.dev]
  resources: [nodedataplanes]
  verbs: [get, list, watch, patch{{ $more }}]
# A detail's name is its diagnosis's UID, so this shows only those of the diagnoses that its holder can read.
- apiGroups: [flushpoint.dev]
  resources: [diagnosisdetails]
  verbs: [get]
{{- end }}
{{- if not .Values.diagnoseOnly }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "flushpoint.clusterMetadata" (list $ "flushpoint-experimenter" "roles") | nindent 2 }}
rules:
- apiGroups: [flushpoint.dev]
  resources: [{{ include "flushpoint.experiments" . }}, experimentschedules]
  verbs: [get, list, watch, create, update, patch, delete]
# Every namespace, also for an experimenter who belongs to a team that has flushpoint-rollout-creator.
- apiGroups: [flushpoint.dev]
  resources: [rolloutexperiments]
  verbs: [test]
# Only the operator and the agents write these.
- apiGroups: [flushpoint.dev]
  resources: [noderuns, nodedataplanes]
  verbs: [get, list, watch]
{{ include "flushpoint.readOperatorLease" . }}
---
# A team's right to the cluster-scoped RolloutExperiments. The verb confine makes an admission policy hold its holder to
# the namespaces where they have the verb test.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "flushpoint.clusterMetadata" (list $ "flushpoint-rollout-creator" "roles") | nindent 2 }}
rules:
- apiGroups: [flushpoint.dev]
  resources: [rolloutexperiments]
  verbs: [get, list, watch, create, update, patch, delete, confine]
# The plugin shows a run's progress from these.
- apiGroups: [flushpoint.dev]
  resources: [noderuns]
  verbs: [list]
{{ include "flushpoint.readOperatorLease" . }}
---
# For a RoleBinding in each of the team's namespaces.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "flushpoint.clusterMetadata" (list $ "flushpoint-rollout-tester" "roles") | nindent 2 }}
rules:
- apiGroups: [flushpoint.dev]
  resources: [rolloutexperiments]
  verbs: [test]
{{- end }}
