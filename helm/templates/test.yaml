# 'helm test' runs 'kubectl flushpoint doctor' in the cluster. Its rights only read.
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "flushpoint.metadata" (list $ "flushpoint-test" "test") | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "flushpoint.clusterMetadata" (list $ "flushpoint-test" "test") | nindent 2 }}
rules:
- apiGroups: [flushpoint.dev]
  resources: [noderuns, nodedataplanes]
  verbs: [list]
- apiGroups: [apps]
  resources: [deployments, daemonsets]
  verbs: [list]
- apiGroups: [""]
  resources: [nodes]
  verbs: [list]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [flushpoint-stop]
  verbs: [get]
{{ include "flushpoint.readOperatorLease" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "flushpoint.clusterMetadata" (list $ "flushpoint-test" "test") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: flushpoint-test}
subjects: [{kind: ServiceAccount, name: flushpoint-test, namespace: {{ quote .Release.Namespace }}}]
---
# To say why a pod is not Ready.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "flushpoint.metadata" (list $ "flushpoint-test" "test") | nindent 2 }}
rules:
- apiGroups: [""]
  resources: [pods, events]
  verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "flushpoint.metadata" (list $ "flushpoint-test" "test") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: flushpoint-test}
subjects: [{kind: ServiceAccount, name: flushpoint-test, namespace: {{ quote .Release.Namespace }}}]
---
apiVersion: v1
kind: Pod
metadata:
  {{- /* The pod stays for 'helm test --logs'. An uninstall removes it. */}}
  {{- $metadata := include "flushpoint.metadata" (list $ "flushpoint-test" "test" (dict "helm.sh/hook" "test")) | fromYaml }}
  {{- merge $metadata (include "flushpoint.unmeshedPodMetadata" (list $ "test") | fromYaml) | toYaml | nindent 2 }}
spec:
  {{- include "flushpoint.placement" (list $ (omit .Values.operator "affinity")) | nindent 2 }}
  {{- with dig "affinity" "nodeAffinity" false .Values.operator }}
  affinity: {nodeAffinity: {{ toJson . }}}
  {{- end }}
  serviceAccountName: flushpoint-test
  # New agents need a few seconds for their first check, so the doctor is asked until the deadline.
  restartPolicy: OnFailure
  activeDeadlineSeconds: 120
  containers:
  - name: doctor
    {{- include "flushpoint.image" (list $ "operator") | nindent 4 }}
    command: [/opt/java/bin/java, -XX:MaxRAMPercentage=50, -XX:+UseSerialGC, -XX:TieredStopAtLevel=1, -XX:-UsePerfData, -cp, "/opt/plugin/*:/opt/app/lib/main/*", dev.flushpoint.cli.Main, doctor]
    {{- include "flushpoint.unprivileged" . | nindent 4 }}
    resources: {{ toJson .Values.operator.resources }}
